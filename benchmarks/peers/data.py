"""The cohort that every tool is timed on. It needs only NumPy, so any interpreter can build it."""

from functools import cached_property

import numpy as np

HORIZON = 2.0
HORIZONS = np.array([1.0, 2.0, 4.0])
END = 4.0
GRID = (np.arange(100) + 0.5) * END / 100
THRESHOLDS = np.arange(1, 11) / 20 + 0.1


class Cohort:
    """Weibull times, one normal score, about half censored, and the true model's predictions.

    With ties, times are rounded up to 0.05 (about 200 values) and scores to two decimals.
    """

    def __init__(self, rows: int, ties: bool) -> None:
        rng = np.random.default_rng(0)
        score = rng.normal(size=rows)
        self.score = score.round(2) if ties else score
        death = 3 * (rng.exponential(size=rows) / np.exp(self.score)) ** (1 / 1.5)
        leaving = rng.exponential(3.5, rows)
        time = np.minimum(death, leaving)
        self.time = np.ceil(time * 20) / 20 if ties else time
        self.event = (death <= leaving).astype(np.int32)
        self.fold = np.arange(rows) % 5
        self.risk = self.risk_on(np.array([HORIZON]))[:, 0]
        self.survival = 1 - self.risk

    def risk_on(self, times: np.ndarray) -> np.ndarray:
        return -np.expm1(-np.outer(np.exp(self.score), (times / 3) ** 1.5))

    @cached_property
    def risks(self) -> np.ndarray:
        """At the three horizons."""
        return self.risk_on(HORIZONS)

    @cached_property
    def curves(self) -> np.ndarray:
        """Risks at the 100 times of the grid."""
        return self.risk_on(GRID)
