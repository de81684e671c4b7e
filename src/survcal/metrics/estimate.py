"""A number with its uncertainty, and the paired difference of two."""

from dataclasses import dataclass, field
from functools import cache
from math import erfc, exp, sqrt

import numpy as np

from survcal.arrays import Floats, read_only
from survcal.errors import InputError, NotEstimable

Z = 1.959963984540054
"""Half the width of a 95% normal interval, in standard errors."""

# A standard error under this is the rounding left by terms that cancel exactly.
_NO_SPREAD = 1e-14


@dataclass(frozen=True)
class Estimate:
    """A measure and its 95% interval. ``float(estimate)`` is the value.

    Attributes
    ----------
    se, lower, upper
        `None` where the data show no variation to estimate them from.
    influence
        Each patient's contribution to the error, in the order of the rows; the squares sum to
        ``se**2``. Measures that have it can be compared by `difference`.
    """

    value: float
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    influence: Floats | None = field(default=None, repr=False, compare=False)

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class Difference:
    """One model's measure minus another's on the same patients, with a two-sided test."""

    value: float
    se: float
    lower: float
    upper: float
    p_value: float


def difference(a: Estimate, b: Estimate) -> Difference:
    """`b` minus `a`, which must be measured on the same patients in the same order."""
    if a.influence is None or b.influence is None or len(a.influence) != len(b.influence):
        raise InputError(
            "A paired difference needs two C, AUC, Brier or IPA estimates on the same patients."
        )
    value, se = b.value - a.value, float(np.linalg.norm(b.influence - a.influence))
    if se > _NO_SPREAD:
        return Difference(value, se, value - Z * se, value + Z * se, erfc(abs(value) / se / 2**0.5))
    if abs(value) > 1e-12:
        raise NotEstimable("the patients show no variation from which to judge the difference")
    return Difference(0.0, 0.0, 0.0, 0.0, 1.0)


def from_influence(
    value: float, influence: Floats, low: float = 0.0, high: float = 1.0
) -> tuple[float, float | None, float | None, float | None, Floats]:
    """The fields of an `Estimate` with a Wald interval, cut to the measure's range."""
    value, se = min(max(float(value), low), high), sqrt(influence @ influence)
    if se <= _NO_SPREAD:
        return value, None, None, None, influence
    return value, se, max(value - Z * se, low), min(value + Z * se, high), influence


def from_log_scale(value: float, log_se: float) -> Estimate:
    """A positive estimate whose interval is symmetric on the log scale."""
    if log_se <= _NO_SPREAD:
        return Estimate(value)
    factor = exp(Z * log_se)
    return Estimate(value, value * log_se, value / factor, value * factor)


@cache
def normal_points(dimensions: int) -> Floats:
    """Fixed points that stand for a standard normal law, with its exact mean and covariance.

    They carry a fit's uncertainty through a function without random numbers or refits.
    """
    pairs, count = (dimensions + 1) // 2, max(48, 12 * dimensions)
    # Roberts's additive recurrence fills the unit cube evenly, and Box-Muller makes it normal.
    root = 2.0
    for _ in range(50):
        root = (1 + root) ** (1 / (2 * pairs + 1))
    even = (0.5 + np.arange(1, count + 1)[:, None] / root ** np.arange(1, 2 * pairs + 1)) % 1
    radius = np.sqrt(-2 * np.log((even[:, :pairs].argsort(axis=0).argsort(axis=0) + 0.5) / count))
    angle = 2 * np.pi * even[:, pairs:]
    half = np.hstack([radius * np.cos(angle), radius * np.sin(angle)])[:, :dimensions]
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / count)).T
    return read_only(np.vstack([half, -half]))


def size_estimates(values: Floats, draws: Floats) -> list[Estimate]:
    """Intervals for sizes of error, such as ICI, that are positive even for a perfect model.

    For each value, `draws` has two rows: the size of the error under each draw of the fitted curve,
    and the distance of that draw from the fit. Convexity makes the upper end of the first a safe
    upper bound. By the triangle inequality the truth is at least the value less the second, so the
    lower bound reaches 0 when noise alone explains the value.
    """
    means = draws.sum(axis=-1) / draws.shape[-1]
    centred = draws - means[..., None]
    spreads = np.sqrt(np.vecdot(centred, centred) / draws.shape[-1])
    return [
        Estimate(value, se, max(value - noise - Z * sd, 0.0), min(max(mean, value) + Z * se, 1.0))
        for value, (mean, noise), (se, sd) in zip(
            values.tolist(), means.tolist(), spreads.tolist(), strict=True
        )
    ]
