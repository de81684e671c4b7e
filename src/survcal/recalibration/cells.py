"""Follow-up summed over intervals of time and cells of prediction, so that fits ignore n."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators import timeline
from survcal.outcomes import Outcomes
from survcal.recalibration.scales import as_node, squash, unsquash

_CUTS = 32
_LEAST_SURVIVAL = 1e-9


def shares(count: int, detail: int) -> Floats:
    """Rising shares of the patients: closer together in the tails, where risk moves fastest."""
    below: Floats = 1 / (1 + np.exp((4.8 + detail) * np.linspace(1, -1, count)))
    return below


@dataclass(frozen=True, eq=False)
class Cells:
    """Patients grouped by standardised prediction. Tied predictions share a cell.

    Attributes
    ----------
    index
        Each row's cell.
    share, position
        Each cell's share of the rows, and their mean squashed prediction.
    """

    index: Ints
    share: Floats
    position: Floats

    @classmethod
    def of(cls, z: Floats, detail: int = 1) -> Cells:
        """Group standardised predictions, the more finely the higher `detail` is."""
        position = as_node(squash(z))
        ordered = np.sort(position)
        cuts = np.unique(ordered[(shares(_CUTS * detail, detail) * len(z)).astype(np.int64)])
        index = cuts[cuts > ordered[0]].searchsorted(position, side="right")
        sizes = np.bincount(index)
        return cls(index, sizes / len(z), np.bincount(index, position) / sizes)

    @property
    def vary(self) -> bool:
        """Whether the predictions tell any patients apart."""
        return len(self.share) > 1

    @property
    def nodes(self) -> Floats:
        """The cells' positions, between the two ends of the axis."""
        return np.concatenate([[-1.0], self.position, [1.0]])

    @property
    def linear(self) -> Floats:
        """The prediction itself at each node, with mean 0 and SD 1."""
        return self._at_nodes(unsquash(self.position))

    @property
    def ranked(self) -> Floats:
        """The normal score of the prediction's rank at each node (Tukey's approximation)."""
        below = self.share.cumsum() - self.share / 2
        return self._at_nodes(below**0.14 - (1 - below) ** 0.14)

    def _at_nodes(self, values: Floats) -> Floats:
        values = values - self.share @ values
        values /= np.sqrt(self.share @ values**2)
        # A prediction beyond all those seen is taken to be at most one SD beyond them.
        return np.concatenate([[values[0] - 1], values, [values[-1] + 1]])


@dataclass(frozen=True, eq=False)
class Counts:
    """Events of one cause, and exposure to it, as (intervals, cells)."""

    events: Floats
    exposure: Floats


class Cause:
    """One cause of failure, with time measured in the cohort's cumulative hazard of it.

    On that clock the baseline is constant within an interval, whatever its shape in real time.
    """

    def __init__(self, o: Outcomes, edges: Floats, competing: bool) -> None:
        line = timeline(o)
        failing = line.competing if competing else line.events
        # Those who fail are exposed to half of their own step, which suits heavily tied times.
        step = failing / (line.at_risk - line.failures / 2)
        clock = step.cumsum()
        bounds = np.append(0.0, clock)[line.times.searchsorted(edges, side="right")]
        self._width = np.diff(bounds, prepend=0.0)
        starts = np.append(0.0, bounds)

        interval = edges.searchsorted(line.times)
        self._exit = interval[line.index]
        self._until = (clock - starts[interval])[line.index] - (o.event > 0) * step[line.index] / 2
        self._failed = (o.event > 1 if competing else o.is_event).nonzero()[0]
        self._entry: tuple[Ints, Floats] | None = None
        if line.entry_step is not None:
            first = line.to_rows(line.entry_step)
            self._entry = interval[first], (clock - step - starts[interval])[first]

    def counts(self, cells: Cells) -> Counts:
        """Sum the follow-up within `cells`."""
        exposure = self._up_to(self._exit, self._until, cells)
        if self._entry is not None:
            exposure -= self._up_to(*self._entry, cells)
        events = self._sum(self._exit[self._failed], cells.index[self._failed], cells)
        return Counts(events[:-1], np.maximum(exposure, 0))

    def _up_to(self, interval: Ints, part: Floats, cells: Cells) -> Floats:
        """The exposure from time 0 to a `part` of each row's `interval`."""
        later = self._sum(interval, cells.index, cells)[:0:-1].cumsum(axis=0)[::-1]
        exposure: Floats = (
            later * self._width[:, None] + self._sum(interval, cells.index, cells, part)[:-1]
        )
        return exposure

    def _sum(self, interval: Ints, cell: Ints, cells: Cells, of: Floats | None = None) -> Floats:
        """Totals by interval and cell. The last row is for the time after the last interval."""
        shape = len(self._width) + 1, len(cells.share)
        totals = np.bincount(interval * shape[1] + cell, of, minlength=shape[0] * shape[1])
        return totals.reshape(shape).astype(np.float64)


class Follow:
    """A cohort's follow-up in intervals, and the way back from hazard ratios to risks."""

    def __init__(self, o: Outcomes, edges: Floats, incidence: Floats) -> None:
        self.causes = [Cause(o, edges, other) for other in (False, True)[: 1 + o.competing]]
        line = timeline(o)
        steps = np.append(0, line.times.searchsorted(edges, side="right"))
        survival, rise = line.survival[steps], np.diff(np.append(0.0, incidence)[steps])
        fall = -np.diff(survival)
        hazard = -np.diff(np.log(np.maximum(survival, _LEAST_SURVIVAL)))
        own = np.divide(rise, fall, out=np.ones(len(fall)), where=fall > 0).clip(0, 1)
        self._hazards = np.stack([hazard * own, hazard * (1 - own)] if o.competing else [hazard])

    def risk(self, ratios: list[Floats]) -> Floats:
        """The risk by each edge from each cause's (intervals, nodes) hazards over the cohort's.

        Ratios of 1 give the Aalen-Johansen estimate.
        """
        hazards = self._hazards[:, :, None] * np.stack(ratios)
        total = hazards.sum(axis=0)
        failing = np.exp(total - total.cumsum(axis=0)) * -np.expm1(-total)
        risk: Floats = (failing * hazards[0] / np.maximum(total, 1e-300)).cumsum(axis=0)
        return np.minimum(risk, 1)
