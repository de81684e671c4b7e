"""The default test of calibration at a horizon, for one sample and over folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses.regression import likelihood_ratio
from survcal.metrics.hypotheses.residuals import Residuals, residuals
from survcal.metrics.hypotheses.result import TestResult
from survcal.outcomes import Outcomes

_BEND_INFORMATION = (50, 200, 800)
_POOLED_SHARE = 0.9
FLAT = 1e-3


@dataclass(frozen=True, slots=True)
class CombinedTest:
    folds: tuple[TestResult | NotEstimable, ...]
    pooled: TestResult
    disagreement: TestResult | None
    p_value: float


def calibration_test(o: Outcomes, risk: Floats, horizon: float) -> TestResult:
    """Test that `risk` is the probability of event 1 by `horizon`."""
    return _test(o, risk, horizon, residuals(o, risk, horizon))


def combined_test(folds: Sequence[tuple[Outcomes, Floats]], horizon: float) -> CombinedTest:
    """Test one model over the folds of a cross-validation."""
    results: list[TestResult | NotEstimable] = []
    for o, risk in folds:
        try:
            results.append(calibration_test(o, risk, horizon))
        except NotEstimable as reason:
            results.append(reason)
    o = Outcomes.concat([o for o, _ in folds])
    pooled = calibration_test(o, np.concatenate([risk for _, risk in folds]), horizon)
    return CombinedTest(tuple(results), pooled, None, pooled.p_value)


def _test(o: Outcomes, risk: Floats, horizon: float, found: Residuals) -> TestResult:
    design = _design(found)
    return TestResult.chi_squared(likelihood_ratio(found, design), len(design))


def _design(found: Residuals) -> Floats:
    weight = found.information
    total = weight.sum()
    z = np.log(found.risk / (1 - found.risk))
    z -= weight @ z / total
    z = z / max(np.sqrt(weight @ z**2 / total), FLAT) if z.std() > FLAT else 0 * z
    bends = int(np.searchsorted(_BEND_INFORMATION, total))
    terms = np.array([np.ones(len(z)), z, *(np.tanh(z / 2) ** (2 + k) for k in range(bends))])
    sizes, axes = np.linalg.eigh((terms * weight) @ terms.T)
    kept = sizes > 1e-9 * total
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ terms
