"""Predicted risk over time, one curve for each patient."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survcal.arrays import Floats, Ints, Rows, finite, floats, probabilities, require
from survcal.errors import InputError, NotEstimable

# Curves saved in single precision wobble by about 1e-7. More than this is a real reversal.
_ROUNDING = 1e-6
# A horizon and a curve's last time can be one number reached by two routes of arithmetic.
SAME_TIME = 1 + 1e-12


class Curves(ABC):
    """The probability of the event by each time, up to `end` and never past it.

    Subclasses need not hold a patients-by-times matrix, so read only the times that you need.
    """

    times: Floats
    """The increasing times at which the curves are defined."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> Curves:
        """The curves of some patients."""

    @abstractmethod
    def _risk(self, time: float | Floats) -> Floats:
        """Each patient's risk by one shared time, or by a time of their own. None is past `end`."""

    @property
    def end(self) -> float:
        """The last time with a prediction."""
        return float(self.times[-1])

    def _risk_on(self, times: Floats) -> Floats:
        return np.stack([self._risk(time) for time in times.tolist()]).T

    def risk_at(self, time: float | Floats) -> Floats:
        """Each patient's risk by `time`: one number, or one for each patient."""
        self._reach(time.max(initial=0) if isinstance(time, np.ndarray) else time)
        return self._risk(np.minimum(time, self.end))

    def risk_on(self, times: Floats) -> Floats:
        """The risks by each of `times`, with a row for each patient."""
        self._reach(times.max(initial=0))
        return self._risk_on(np.minimum(times, self.end))

    def _reach(self, time: float) -> None:
        if time > self.end * SAME_TIME:
            raise NotEstimable(f"the predicted curves end at {self.end:g}, before {time:g}")


@dataclass(frozen=True, eq=False)
class GridCurves(Curves):
    """Risks at shared times, joined by straight lines that start from no risk at time 0."""

    times: Floats
    risk: Floats

    @classmethod
    def from_risk(cls, times: ArrayLike, risk: ArrayLike) -> GridCurves:
        """Check a patients-by-times matrix of cumulative risks."""
        values = floats(risk, "risk curve", ndim=2)
        return cls._rising(times, values, values, "risk curve", "lower", "survival", "S(t)")

    @classmethod
    def from_survival(cls, times: ArrayLike, survival: ArrayLike) -> GridCurves:
        """Check a patients-by-times matrix of survival probabilities."""
        values = floats(survival, "survival curve", ndim=2)
        return cls._rising(times, 1 - values, values, "survival curve", "higher", "risks", "F(t)")

    @classmethod
    def from_hazards(cls, edges: ArrayLike, hazards: ArrayLike) -> GridCurves:
        """Check discrete hazards, each the chance of the event in a bin ending at its edge."""
        values = probabilities(hazards, "hazard", ndim=2)
        return cls(_grid(edges, values), 1 - np.cumprod(1 - values, axis=1))

    @classmethod
    def from_logits(cls, edges: ArrayLike, logits: ArrayLike) -> GridCurves:
        """Check the logits of discrete hazards."""
        return cls.from_hazards(edges, np.exp(-np.logaddexp(0, -finite(logits, "logit", ndim=2))))

    @classmethod
    def _rising(
        cls,
        times: ArrayLike,
        risk: Floats,
        given: Floats,
        name: str,
        way: str,
        other: str,
        as_: str,
    ) -> GridCurves:
        grid = _grid(times, risk)
        # One pass clears a large matrix: a curve that rises lies between its ends, and has no NaN.
        if (risk[:, 1:] >= risk[:, :-1]).all() and ((risk[:, 0] >= 0) & (risk[:, -1] <= 1)).all():
            return cls(grid, risk)
        probabilities(given, name, ndim=2)
        highest = np.maximum.accumulate(risk, axis=1)
        problem = (
            f"is {way} than at an earlier time, which a {name} cannot be. Check the order of the "
            f"times; if these are {other}, give them as {as_}."
        )
        require(highest - risk <= _ROUNDING, given, name, problem)
        return cls(grid, highest)

    def __len__(self) -> int:
        return len(self.risk)

    def take(self, rows: Rows) -> GridCurves:
        return GridCurves(self.times, self.risk[rows])

    def _risk(self, time: float | Floats) -> Floats:
        rows = np.arange(len(self)) if np.ndim(time) else slice(None)
        right, share, rest = self._around(time)
        risk: Floats = self.risk[rows, right] * share + self.risk[rows, right - 1] * rest
        return risk

    def _risk_on(self, times: Floats) -> Floats:
        right, share, rest = self._around(times)
        pair = self.risk.take([right, right - 1], axis=1)
        pair *= np.array([share, rest])
        risk: Floats = pair[:, 0] + pair[:, 1]
        return risk

    def _around(self, time: float | Floats) -> tuple[Any, Floats, Floats]:
        """The first column at or after `time`, its weight, and that of the column before it."""
        right = self.times.searchsorted(time)
        start = np.concatenate([[0], self.times])[right]
        width = self.times[right] - start
        # Only a first time of 0 has no width, and it is then read whole.
        share = (time - start + (width == 0)) / (width + (width == 0))
        return right, share, (1 - share) * (right > 0)


@dataclass(frozen=True, eq=False)
class ProportionalCurves(Curves):
    """Step curves ``1 - exp(-cumulative_hazard(t) * exp(log_hazard))``, as a Cox model gives."""

    times: Floats
    cumulative_hazard: Floats
    log_hazard: Floats

    def __len__(self) -> int:
        return len(self.log_hazard)

    def take(self, rows: Rows) -> ProportionalCurves:
        return ProportionalCurves(self.times, self.cumulative_hazard, self.log_hazard[rows])

    def _risk(self, time: float | Floats) -> Floats:
        return self._read(self.log_hazard, time)

    def _risk_on(self, times: Floats) -> Floats:
        return self._read(self.log_hazard[:, None], times)

    def _read(self, log_hazard: Floats, time: float | Floats) -> Floats:
        steps = np.searchsorted(self.times, time * SAME_TIME, side="right")
        baseline = np.where(steps > 0, self.cumulative_hazard[steps - 1], 0.0)
        risk: Floats = -np.expm1(-baseline * np.exp(np.minimum(log_hazard, 500)))
        return risk


class PooledCurves(Curves):
    """The patients of several sets of curves, in order, up to the earliest of their ends."""

    def __init__(self, parts: Sequence[Curves], rows: Ints | None = None) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *map(len, parts)])
        self._rows = np.arange(self._starts[-1]) if rows is None else rows
        self._whole = rows is None
        # The union of the parts' times would pass coarse curves off as fine ones.
        self.times = min(parts, key=lambda part: part.end).times

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Rows) -> PooledCurves:
        return PooledCurves(self._parts, self._rows[rows])

    def _risk(self, time: float | Floats) -> Floats:
        risk = np.empty(len(self))
        for mine, part in self._shares:
            risk[mine] = part._risk(time[mine] if isinstance(time, np.ndarray) else time)
        return risk

    def _risk_on(self, times: Floats) -> Floats:
        if len(self._shares) == 1:
            return self._shares[0][1]._risk_on(times)
        risk = np.empty((len(self), len(times)))
        for mine, part in self._shares:
            risk[mine] = part._risk_on(times)
        return risk

    @cached_property
    def _shares(self) -> list[tuple[Rows, Curves]]:
        """Each part's positions here, with the curves that stand at them."""
        shares: list[tuple[Rows, Curves]] = []
        for part, (start, stop) in zip(self._parts, pairwise(self._starts), strict=True):
            if self._whole:
                shares.append((slice(start, stop), part))
            elif (mine := (self._rows >= start) & (self._rows < stop)).any():
                shares.append((mine, part.take(self._rows[mine] - start)))
        return shares


def _grid(times: ArrayLike, values: Floats) -> Floats:
    grid = finite(times, "times")
    if len(grid) != values.shape[1] or not len(grid):
        raise InputError(
            f"There are {len(grid)} times but {values.shape[1]} predictions for each patient. "
            "Give a row for each patient and a column for each time."
        )
    require(grid >= 0, grid, "times", "is negative. Times start at 0.")
    rising = np.diff(grid, prepend=-1) > 0
    require(rising, grid, "times", "is not later than the time before it. Times must increase.")
    return grid
