"""Controls: predictions known to be wrong or right, put through the protocol's own test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from survcal import metrics
from survcal.arrays import Floats
from survcal.auditing.cells import Cells
from survcal.auditing.evaluation import Evaluation
from survcal.auditing.protocols import FoldTests, run_tests
from survcal.auditing.scored import Folds, Scored
from survcal.auditing.settings import Settings
from survcal.auditing.simulation import draw_outcomes
from survcal.auditing.tables import Row
from survcal.errors import NotEstimable, attempt
from survcal.metrics.hypotheses import calibration_test

VISIBLE_SPREAD = 0.01
"""Predicted risks with a smaller standard deviation are all but constant."""

_MOST_DRAWS = 20
_PATIENTS_DRAWN = 200_000


def shuffled(parts: Sequence[Scored], seed: int) -> list[Scored]:
    """The negative control: each fold's predictions, dealt to its patients at random."""
    rng = np.random.default_rng(seed)
    dealt = [part.take(rng.permutation(len(part.outcomes))) for part in parts]
    return [
        replace(other, outcomes=part.outcomes, ids=part.ids)
        for part, other in zip(parts, dealt, strict=True)
    ]


def control_row(parts: Sequence[Scored], horizon: float, settings: Settings) -> Cells:
    """A control's test, with its ranking and overall error."""
    tests = run_tests(parts, horizon, settings)
    row = _tally(_p_values(tests, settings), horizon, settings)
    ranked = map(Scored.c_index, parts, tests.risks, tests.horizons)
    if found := [each.value for each in ranked if not isinstance(each, NotEstimable)]:
        row.put("c_index", float(np.mean(found)))
    pooled = Folds(parts).pooled(parts)
    risk = pooled.risk_at(horizon)
    row.put("ipa", attempt(metrics.ipa, pooled.outcomes, risk, horizon))
    row.put("oe", attempt(metrics.oe_ratio, pooled.outcomes, risk, horizon))
    return row


def simulated_row(found: Evaluation, horizon: float, settings: Settings) -> Row:
    """The simulated positive control: outcomes drawn from the model's own predicted risks."""
    o, rng = found.pooled.outcomes, np.random.default_rng(settings.seed)

    def p_value(risk: Floats) -> float:
        return calibration_test(draw_outcomes(o, risk, horizon, rng), risk, horizon).p_value

    draws = min(max(_PATIENTS_DRAWN // len(o), 1), _MOST_DRAWS)
    return _tally([attempt(p_value, found.risk) for _ in range(draws)], horizon, settings).row()


def _p_values(tests: FoldTests, settings: Settings) -> Iterator[float | NotEstimable]:
    for test in tests.folds if settings.paper else [tests.combined]:
        yield test if isinstance(test, NotEstimable) else test.p_value


def _tally(
    results: Iterator[float | NotEstimable] | list[float | NotEstimable],
    horizon: float,
    settings: Settings,
) -> Cells:
    """How many tests reject, unadjusted, and their median p-value."""
    results = list(results)
    found = [each for each in results if not isinstance(each, NotEstimable)]
    row = Cells(horizon=horizon, tests=len(found), rejected=sum(p <= settings.alpha for p in found))
    row.put("p_value", float(np.median(found)) if found else results[0])
    return row
