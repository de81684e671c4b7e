"""The cohorts that every tool is timed on."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

HORIZON = 2.0
HORIZONS = np.array([1.0, 2.0, 4.0])
END = 4.0
GRID = np.arange(1, 101) * END / 100
# The times at which survcal's integrated Brier score reads the curves.
MIDPOINTS = (np.arange(100) + 0.5) * (END / 100 * (1 + 1e-9))
THRESHOLDS = np.arange(1, 11) / 20 + 0.1
CUT = 0.4


class Case(NamedTuple):
    """A size of job. Each function is called once for each of `folds` cohorts of `rows`."""

    rows: int
    ties: bool
    folds: int = 1

    def cohorts(self) -> list["Cohort"]:
        return [Cohort(self.rows, self.ties, seed) for seed in range(self.folds)]

    @property
    def size(self) -> str:
        return f"{self.rows:,} rows" if self.folds == 1 else f"{self.folds} folds of {self.rows}"


class Cohort:
    """Weibull times, one normal score, about half censored, and the true model's predictions.

    With ties, times are rounded up to 0.05 (about 200 values) and scores to two decimals.
    """

    def __init__(self, rows: int, ties: bool, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        score = rng.normal(scale=0.7, size=rows)
        self.score = score.round(2) if ties else score
        death = 3 * (rng.exponential(size=rows) / np.exp(self.score)) ** (1 / 1.5)
        leaving = rng.exponential(3.5, rows)
        time = np.minimum(death, leaving)
        self.time = np.ceil(time * 20) / 20 if ties else time
        self.event = (death <= leaving).astype(np.int32)
        self.fold = np.arange(rows) % 5
        self.risk = self.risk_on(np.array([HORIZON]))[:, 0]
        self.rival = self.score + rng.normal(size=rows).round(2 if ties else 15)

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

    @cached_property
    def midpoints(self) -> np.ndarray:
        """The curves read between their times, as survcal does itself. The peers are spared it."""
        risk = self.curves / 2
        risk[:, 1:] += self.curves[:, :-1] / 2
        return risk

    def table(self) -> dict[str, np.ndarray]:
        """The columns of a prediction table with five folds and three horizons."""
        risks = {f"F({time:g})": risk for time, risk in zip(HORIZONS, self.risks.T, strict=True)}
        return {"time": self.time, "event": self.event, "fold": self.fold} | risks
