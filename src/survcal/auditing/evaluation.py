"""One model under one method at one horizon: a row for each fold, and one for them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Floats
from survcal.auditing import measuring
from survcal.auditing.cells import Cells
from survcal.auditing.protocols import FoldTests, run_tests
from survcal.auditing.scored import Folds, Scored
from survcal.auditing.settings import Settings
from survcal.errors import NotEstimable, attempt
from survcal.metrics.hypotheses import detectable_error


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The folds with their rows, and the pooled sample and risks that `summary` describes."""

    parts: Sequence[Scored]
    folds: list[Cells]
    summary: Cells
    tests: FoldTests
    pooled: Scored
    risk: Floats | NotEstimable


def evaluate(
    folds: Folds, horizon: float, settings: Settings, *, each_fold: bool = True
) -> Evaluation:
    """Test and measure `folds`. Without `each_fold`, fold rows hold only the concordances."""
    folds = folds.at(horizon)
    tests = run_tests(folds.parts, horizon, settings)
    single = len(folds.parts) == 1
    rows = [
        _fold_row(part, tests, position, settings, each_fold or single or settings.paper)
        for position, part in enumerate(folds.parts)
    ]

    risks = [
        risk if at == horizon else part.risk_at(horizon)
        for part, risk, at in zip(folds.parts, tests.risks, tests.horizons, strict=True)
    ]
    usable = {p: r for p, r in zip(folds.parts, risks, strict=True) if isinstance(r, np.ndarray)}
    pooled = folds.pooled(list(usable or folds.parts))
    risk = np.concatenate(list(usable.values())) if usable else risks[0]

    if single and tests.horizons[0] == horizon:
        summary = rows[0].copy()
    else:
        summary = _pooled_row(rows, pooled, risk, horizon, settings)
    if 0 < len(usable) < len(risks):
        missing = next(each for each in risks if isinstance(each, NotEstimable))
        summary.remark(f"only {len(usable)} of the {len(risks)} folds are pooled, as {missing}")
    if len(usable) > 1 and _vary_between_folds(list(usable.values())):
        summary.remark(
            "the predictions differ more between folds than within them, and each fold's were "
            "fitted on the others, which pulls the pooled slope and AUC down"
        )

    for row, test in zip(rows, tests.folds, strict=True):
        if result := row.keep("p_value", test):
            row.values |= {
                "statistic": result.statistic,
                "df": result.df,
                "p_value": result.p_value,
            }
    _add_combined_test(summary, tests, pooled, risk, horizon)
    return Evaluation(folds.parts, rows, summary, tests, pooled, risk)


def _vary_between_folds(risks: list[Floats]) -> bool:
    within = sum(len(each) * each.var() for each in risks)
    pooled = np.concatenate(risks)
    return bool(len(pooled) * pooled.var() > 2 * within + 1e-12)


def _fold_row(
    part: Scored, tests: FoldTests, position: int, settings: Settings, whole: bool
) -> Cells:
    horizon, risk = tests.horizons[position], tests.risks[position]
    row = Cells(fold=part.fold, horizon=horizon)
    measuring.measure_ranking(row, part, risk, horizon, settings.paper)
    if whole:
        measuring.measure_probabilities(row, part, risk, horizon, settings)
        measuring.measure_ibs(row, part, inf if settings.paper else horizon)
    return row


def _pooled_row(
    rows: list[Cells],
    pooled: Scored,
    risk: Floats | NotEstimable,
    horizon: float,
    settings: Settings,
) -> Cells:
    summary = Cells(horizon=horizon)
    for name in ("c_index", "ibs") if settings.paper else measuring.CONCORDANCES:
        measuring.average_folds(summary, rows, name)
    measuring.measure_probabilities(summary, pooled, risk, horizon, settings)
    if not settings.paper:
        measuring.measure_ibs(summary, pooled, horizon)
    return summary


def _add_combined_test(
    summary: Cells, tests: FoldTests, pooled: Scored, risk: Floats | NotEstimable, horizon: float
) -> None:
    test = summary.keep("p_value", tests.combined)
    if test is None:
        reasons = (*tests.folds, tests.combined)
        summary.values["untested"] = next(str(r) for r in reasons if isinstance(r, NotEstimable))
        return
    summary.values |= {
        "p_value": test.p_value,
        "p_pooled": test.pooled.p_value,
        "p_disagreement": test.disagreement and test.disagreement.p_value,
    }
    reach = attempt(detectable_error, pooled.outcomes, risk, horizon)
    if not isinstance(reach, NotEstimable):
        summary.values |= {
            "detectable_oe_low": reach.oe_below,
            "detectable_oe_high": reach.oe_above,
            "detectable_slope_low": reach.slope_below,
            "detectable_slope_high": reach.slope_above,
        }
