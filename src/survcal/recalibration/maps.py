"""What every method fits: a table of risk by time and standardised prediction, and its curves."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcal.arrays import Floats, Ints, Rows
from survcal.curves import Curves, GridCurves
from survcal.estimators import StepFunction
from survcal.predictions import Predictions
from survcal.recalibration.scales import Scale, on_axis, score_of, squash

_SAME_TIME = 1 + 1e-12


@dataclass(frozen=True, eq=False)
class RiskMap:
    """A calibrated risk for each time and prediction.

    Attributes
    ----------
    knots
        Increasing times. The last is the end of the range for which the map is valid.
    nodes
        Increasing positions from -1 to 1: standardised predictions, squashed.
    risk
        The risk at each knot (rows) and node (columns). No row falls; straight lines join nodes.
    marginal
        The training cohort's risk. Between knots, every curve rises in step with it.
    kept
        The weight of the model's own risk in the result, beside that of the table.
    """

    knots: Floats
    nodes: Floats
    risk: Floats
    marginal: StepFunction
    kept: float = 0.0

    def curves(self, given: Predictions, scale: Scale) -> Curves:
        """The calibrated curves of some patients, each from their own prediction alone."""
        if given.curves is not None:
            return _FromCurves(self, given.curves, scale)
        return _FromScores(self, *self.locate(scale.standardise(score_of(given), 0)))

    def locate(self, z: Floats) -> tuple[Ints, Floats]:
        """The node below each standardised prediction, and the share of the way to the next."""
        position = squash(z)
        node = self.nodes[1:-1].searchsorted(position, side="right")
        return node, (position - self.nodes[node]) / np.diff(self.nodes)[node]

    def at_knot(self, knot: int, own: Floats, z: Floats) -> Floats:
        """What a model's `own` risks by a knot, which standardise to `z`, are mapped to."""
        mapped: Floats = np.interp(squash(z), self.nodes, self.risk[knot])
        return mapped + self.kept * (own - mapped) if self.kept else mapped

    def between(self, times: Floats) -> tuple[Ints, Floats]:
        """The first knot at or after each time, and the share of the way from the one before."""
        knot = self.knots.searchsorted(times / _SAME_TIME)
        start, rise = self._levels[knot], np.diff(self._levels)[knot]
        reached = times * _SAME_TIME >= self.knots[knot]
        done = self.marginal.at(times * _SAME_TIME) - start
        return knot, np.divide(done, rise, out=reached * 1.0, where=(rise > 0) & ~reached)

    @cached_property
    def _levels(self) -> Floats:
        return np.append(0.0, self.marginal.at(self.knots * _SAME_TIME))


def _blend(low: Floats, high: Floats, share: Floats) -> Floats:
    """The point between `low` and `high`, which rounding never takes past `high`."""
    return np.minimum(low + share * (high - low), high)


class _Mapped(Curves):
    """Curves that are computed knot by knot as they are read."""

    fitted: RiskMap

    @abstractmethod
    def _around(self, knot: int) -> tuple[Floats, Floats]:
        """Everyone's risk at the knot before `knot`, and at `knot`."""

    def _steps(self, end: float) -> Floats:
        steps = np.union1d(self.fitted.marginal.times, self.fitted.knots)
        return np.append(steps[steps < end], end)

    def _risk(self, time: float | Floats) -> Floats:
        knot, share = self.fitted.between(np.atleast_1d(time))
        if not np.ndim(time):
            return _blend(*self._around(knot[0]), share)
        risk = np.empty(len(self))
        for each in np.bincount(knot).nonzero()[0]:
            rows = (knot == each).nonzero()[0]
            low, high = self._around(each)
            risk[rows] = _blend(low[rows], high[rows], share[rows])
        return risk

    def _risk_on(self, times: Floats) -> Floats:
        knot, share = self.fitted.between(times)
        risk = np.empty((len(times), len(self)))
        for each in np.bincount(knot).nonzero()[0]:
            rows = knot == each
            risk[rows] = _blend(*self._around(each), share[rows, None])
        return risk.T


@dataclass(frozen=True, eq=False)
class _FromScores(_Mapped):
    fitted: RiskMap
    node: Ints
    share: Floats

    @cached_property
    def times(self) -> Floats:  # type: ignore[override]
        return self._steps(self.end)

    @property
    def end(self) -> float:
        return float(self.fitted.knots[-1])

    def __len__(self) -> int:
        return len(self.node)

    def take(self, rows: Rows) -> _FromScores:
        return replace(self, node=self.node[rows], share=self.share[rows])

    def _around(self, knot: int) -> tuple[Floats, Floats]:
        high = self._at_knot(knot)
        return self._at_knot(knot - 1) if knot else np.zeros(len(self)), high

    def _at_knot(self, knot: int) -> Floats:
        row = self.fitted.risk[knot]
        return _blend(row.take(self.node), row[1:].take(self.node), self.share)


class _FromCurves(_Mapped):
    """A risk never falls, so each knot needs those before it. The last two read are kept."""

    def __init__(self, fitted: RiskMap, own: GridCurves, scale: Scale) -> None:
        self.fitted, self._own, self._scale = fitted, own, scale
        # The curves of a new patient may end between knots, and are then read to the one before.
        reached = fitted.knots[fitted.knots <= own.end * _SAME_TIME]
        self.times = self._steps(reached.max(initial=0))
        self._last = self._start()

    def __len__(self) -> int:
        return len(self._own)

    def take(self, rows: Rows) -> _FromCurves:
        return _FromCurves(self.fitted, self._own.take(rows), self._scale)

    def _start(self) -> tuple[int, Floats, Floats]:
        return -1, np.zeros(len(self)), np.zeros(len(self))

    def _around(self, knot: int) -> tuple[Floats, Floats]:
        last, low, high = self._last if self._last[0] <= knot else self._start()
        for each in range(last + 1, knot + 1):
            own = self._own.risk_at(min(self.fitted.knots[each], self._own.end))
            z = self._scale.standardise(on_axis(own), each)
            low, high = high, np.maximum(high, self.fitted.at_knot(each, own, z))
        self._last = knot, low, high
        return low, high
