"""The default test of calibration at a horizon, for one sample and over folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.errors import NotEstimable, attempt
from survcal.metrics.hypotheses.residuals import residuals
from survcal.metrics.hypotheses.result import TestResult
from survcal.metrics.hypotheses.score import Score
from survcal.outcomes import Outcomes

# The part of the significance level that goes to the pooled test; disagreement gets the rest.
_POOLED_SHARE = 0.95
# A smaller fold cannot set its own scale, so all such folds share one.
_FEWEST_IN_FOLD = 10


@dataclass(frozen=True, slots=True)
class CombinedTest:
    """One model's test over the folds of a cross-validation.

    Attributes
    ----------
    folds
        Each fold's own test, or the reason why it has none.
    pooled
        The test for an error that the folds share.
    disagreement
        The test for errors that differ between folds, if at least two folds could be tested.
    p_value
        The verdict of both: either can reject.
    """

    folds: tuple[TestResult | NotEstimable, ...]
    pooled: TestResult
    disagreement: TestResult | None
    p_value: float


def calibration_test(o: Outcomes, risk: Floats, horizon: float) -> TestResult:
    """Test that `risk` is each patient's probability of event 1 by `horizon`.

    It looks for an error in the level and the slope of the log odds and, as the events allow, for
    bends. It holds its level when censoring depends on the prediction and when hazards are not
    proportional.
    """
    return _test(o, risk, horizon)[0]


def pooled_test(folds: Sequence[tuple[Outcomes, Floats]], horizon: float) -> TestResult:
    """Test for an error that the folds share, each fold on its own scale."""
    sizes = np.array([len(o) for o, _ in folds])
    scale = np.where(sizes < _FEWEST_IN_FOLD, 0, np.arange(1, len(folds) + 1)).repeat(sizes)
    outcomes, risks = zip(*folds, strict=True)
    return _test(Outcomes.concat(outcomes), np.concatenate(risks), horizon, scale)[0]


def combined_test(folds: Sequence[tuple[Outcomes, Floats]], horizon: float) -> CombinedTest:
    """Test each fold's (outcomes, risk), all of them together, and whether they disagree."""
    if len(folds) == 1:
        only = calibration_test(*folds[0], horizon)
        return CombinedTest((only,), only, None, only.p_value)
    pooled = pooled_test(folds, horizon)

    results: list[TestResult | NotEstimable] = []
    errors: list[list[tuple[float, float]]] = [[], []]
    for o, risk in folds:
        tested = attempt(_test, o, risk, horizon)
        if isinstance(tested, NotEstimable):
            results.append(tested)
            continue
        result, score = tested
        results.append(result)
        if len(o) >= _FEWEST_IN_FOLD:
            for kind, deviate in zip(errors, score.deviates(), strict=False):
                kind.append((deviate, score.information))
    disagreement = _disagreement([np.array(kind) for kind in errors if len(kind) > 1])
    p_value = pooled.p_value
    if disagreement is not None:
        p_value = min(1, p_value / _POOLED_SHARE, disagreement.p_value / (1 - _POOLED_SHARE))
    return CombinedTest(tuple(results), pooled, disagreement, float(p_value))


def _test(
    o: Outcomes, risk: Floats, horizon: float, fold: Ints | None = None
) -> tuple[TestResult, Score]:
    found = residuals(o, risk, horizon)
    score = Score.of(found, None if fold is None else fold[found.rows])
    return score.test(), score


def _disagreement(errors: list[Floats]) -> TestResult | None:
    """Cochran's Q over folds, summed over kinds of error. Each has rows of (z, information)."""
    statistic, df = 0.0, 0
    for kind in errors:
        z, share = kind[:, 0], kind[:, 1] / kind[:, 1].sum()
        apart = z - np.sqrt(share) * (np.sqrt(share) @ z)
        # A fold's model was fitted on the other folds and carries their chance deviations, which
        # stretches the fold's distance from the mean by 1 / (1 - share) even for a right method.
        statistic += float(np.square(apart * (1 - share)).sum())
        df += len(kind) - 1
    return TestResult.chi_squared(statistic, df) if df else None
