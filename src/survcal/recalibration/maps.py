"""What every method fits: a table of risk by time and standardised prediction, and its curves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcal.arrays import Floats, Ints, Rows
from survcal.curves import SAME_TIME, Curves
from survcal.errors import NotEstimable
from survcal.estimators import StepFunction
from survcal.predictions import Predictions
from survcal.recalibration.scales import Scale, on_axis, score_of, squash

_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class RiskMap:
    """A calibrated risk for each time and prediction.

    Attributes
    ----------
    knots
        Increasing times. The last is the end of the range for which the map is valid.
    nodes
        Rising positions from -1 to 1: standardised predictions, squashed. There is a row for each
        knot, or one for all.
    risk
        The risk at each knot (rows) and node (columns). No row falls; straight lines join nodes.
    marginal
        The training cohort's risk. Between knots, every curve rises in step with it.
    """

    knots: Floats
    nodes: Floats
    risk: Floats
    marginal: StepFunction

    def curves(self, given: Predictions, scale: Scale) -> Curves:
        """The calibrated curves of some patients, each from their own prediction alone."""
        # Curves that end between two knots are read to the first of them.
        end = np.inf if given.curves is None else given.curves.end
        knots = self.knots[self.knots <= end * SAME_TIME]
        if not len(knots):
            raise NotEstimable(f"the predicted curves end at {end:g}, before {self.knots[0]:g}")
        risk = np.zeros((1 + len(knots), len(given)))
        for start in range(0, len(given), _CHUNK):
            rows = slice(start, start + _CHUNK)
            for knot, mapped in enumerate(self._mapped(given.take(rows), scale, knots)):
                np.maximum(risk[knot, rows], mapped, out=risk[knot + 1, rows])
        steps = np.union1d(self.marginal.times, knots)
        return _MappedCurves(self, steps[steps <= knots[-1]], risk)

    def _mapped(self, given: Predictions, scale: Scale, knots: Floats) -> Iterator[Floats]:
        """Everyone's risk by each of the first knots, which may yet be below an earlier one."""
        if given.curves is None:
            node, share = locate(self.nodes[0], squash(scale.standardise(score_of(given), 0)))
            for row in self.risk:
                yield _blend(row.take(node), row[1:].take(node), share)
            return
        for knot, own in enumerate(np.ascontiguousarray(given.curves.risk_on(knots).T)):
            yield self.at_knot(knot, squash(scale.standardise(on_axis(own), knot)))

    def at_knot(self, knot: int, position: Floats) -> Floats:
        """The risk by a knot at each `position`."""
        nodes = self.nodes[min(knot, len(self.nodes) - 1)]
        mapped: Floats = np.interp(position, nodes, self.risk[knot])
        return mapped

    def between(self, times: Floats) -> tuple[Ints, Floats]:
        """The first knot at or after each time, and the share of the way from the one before."""
        knot = self.knots.searchsorted(times / SAME_TIME)
        start, rise = self._levels[knot], np.diff(self._levels)[knot]
        reached = times * SAME_TIME >= self.knots[knot]
        done = self.marginal.at(times * SAME_TIME) - start
        return knot, np.divide(done, rise, out=reached * 1.0, where=(rise > 0) & ~reached)

    @cached_property
    def _levels(self) -> Floats:
        return np.append(0.0, self.marginal.at(self.knots * SAME_TIME))


def locate(nodes: Floats, position: Floats) -> tuple[Ints, Floats]:
    """The node below each position, and the share of the way to the next."""
    node = nodes[1:-1].searchsorted(position, side="right")
    return node, (position - nodes[node]) / np.diff(nodes)[node]


def _blend(low: Floats, high: Floats, share: Floats) -> Floats:
    """The point between `low` and `high`, which rounding never takes past `high`."""
    point = high - low
    point *= share
    point += low
    return np.minimum(point, high, out=point)


@dataclass(frozen=True, eq=False)
class _MappedCurves(Curves):
    """Each patient's risk at time 0 and at each knot, as (1 + knots, patients)."""

    fitted: RiskMap
    times: Floats
    risk: Floats

    def __len__(self) -> int:
        return len(self.risk[0])

    def take(self, rows: Rows) -> _MappedCurves:
        return _MappedCurves(self.fitted, self.times, self.risk[:, rows])

    def _risk(self, time: float | Floats) -> Floats:
        if not np.ndim(time):
            return self._risk_on(np.array([time]))[:, 0]
        knot, share = self.fitted.between(np.asarray(time))
        everyone = np.arange(len(self))
        return _blend(self.risk[knot, everyone], self.risk[knot + 1, everyone], share)

    def _risk_on(self, times: Floats) -> Floats:
        knot, share = self.fitted.between(times)
        return _blend(self.risk[knot], self.risk[knot + 1], share[:, None]).T
