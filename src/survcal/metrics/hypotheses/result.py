"""What a test returns."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TestResult:
    """A statistic that is about chi-squared on `df` degrees of freedom if predictions are right."""

    __test__ = False  # pytest would collect a class of this name.

    statistic: float
    df: int
    p_value: float

    @classmethod
    def chi_squared(cls, statistic: float, df: int) -> TestResult:
        """The result for `statistic`, with its upper tail probability."""
        return cls(float(statistic), df, chi_squared_tail(statistic, df))


def chi_squared_tail(statistic: float, df: int) -> float:
    """The upper tail, as the finite sum that it is for a whole `df`.

    Importing SciPy for this would take longer than the 275 tests of the paper's audit.
    """
    half = statistic / 2
    if half <= 0 or math.isinf(half):
        return float(half <= 0)
    powers = (df / 2 - k for k in range(1, df // 2 + 1))
    tail = sum(math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers)
    return min(1.0, tail + (math.erfc(math.sqrt(half)) if df % 2 else 0.0))
