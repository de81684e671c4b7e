"""Sums over the patients at risk at each event: the inner step of Cox and Fine-Gray models."""

from typing import Literal

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators.ordering import Timeline
from survcal.estimators.sequences import run_starts, running_count, running_sum

Ties = Literal["efron", "breslow"]

# With many event times and few patients between them, a sum for each time costs more than it saves.
_MANY_TIMES = 1000


class RiskSets:
    """The risk set of every event of type 1 up to `horizon`. Patients are sorted by time.

    With Efron's rule, the k-th of d tied events sees (d - k) / d of each of them. With
    `subdistribution`, patients stay in the risk set after a competing event, weighted by their
    chance of still being observed (Fine and Gray 1999, JASA 94:496).
    """

    def __init__(self, line: Timeline, ties: Ties, horizon: float, subdistribution: bool) -> None:
        left = line.starts[line.steps_by(horizon)]
        self.events: Ints = (line.event[:left] == 1).nonzero()[0]
        """The sorted position of each event."""
        step = line.step.take(self.events)
        bounds = run_starts(step)
        self.first: Ints = bounds[:-1]
        """For each distinct event time, its first index into `events`."""
        self.steps: Ints = step.take(self.first)
        """For each distinct event time, its index into the timeline."""
        self._starts = line.starts.take(self.steps)
        self._tied = len(self.first) < len(step)
        self._sizes = bounds[1:] - self.first
        self._gone: Floats | None = None
        if self._tied and ties == "efron":
            place = np.arange(len(step)) - self.first.repeat(self._sizes)
            self._gone = place / self._sizes.repeat(self._sizes)

        has_event = np.zeros(len(line.times), dtype=bool)
        has_event[self.steps] = True
        passed = running_count(has_event)
        self._exit = line.to_patients(passed[1:])
        self._entry = None if line.entry_step is None else passed[line.entry_step]
        self._staying = (line.event[:left] > 1).nonzero()[0] if subdistribution else step[:0]
        if len(self._staying):
            self._staying_mass = line.mass[line.step[self._staying]]
            self._observed = 1 / np.maximum(line.mass[self.steps], 1e-300)

    def total(self, values: Floats) -> Floats:
        """Sum each row of (k, patients) `values` over each event's risk set: (k, events)."""
        if len(self._starts) > max(values.shape[1] // 4, _MANY_TIMES):
            # Row by row, the temporary arrays stay small.
            sums, last = np.empty((len(values), len(self._starts))), self._starts[-1]
            behind = last - self._starts
            for row, out in zip(values, sums, strict=True):
                running_sum(row[:last][::-1]).take(behind, out=out, mode="clip")
                out += row[last:].sum()
        else:
            sums = _from_each(np.add.reduceat(values, self._starts, axis=1))
        if self._entry is not None:
            sums -= _from_each(self._by_time(self._entry, values)[:, 1:])
        if len(self._staying):
            stay = values[:, self._staying] * self._staying_mass
            stayed = running_sum(self._by_time(self._exit[self._staying], stay))[:, 1:-1]
            sums += stayed * self._observed
        if self._tied:
            sums = sums.repeat(self._sizes, axis=1)
        if self._gone is not None:
            tied = np.add.reduceat(values.take(self.events, axis=1), self.first, axis=1)
            sums -= self._gone * tied.repeat(self._sizes, axis=1)
        return sums

    def exposure(self, hazard: Floats, out: Floats) -> Floats:
        """For each patient, sum the events' `hazard` over the risk sets that they are in."""
        steps = np.add.reduceat(hazard, self.first) if self._tied else hazard
        running = running_sum(steps)
        exposure = running.take(self._exit, out=out, mode="clip")
        if self._entry is not None:
            exposure -= running.take(self._entry)
        if len(self._staying):
            running = running_sum(steps * self._observed)
            later = running[-1] - running[self._exit[self._staying]]
            exposure[self._staying] += self._staying_mass * later
        if self._gone is not None:
            missed = np.add.reduceat(hazard * self._gone, self.first)
            exposure[self.events] -= missed.repeat(self._sizes)
        return exposure

    def _by_time(self, passed: Ints, values: Floats) -> Floats:
        return np.array([np.bincount(passed, row, len(self.steps) + 1) for row in values])


def _from_each(values: Floats) -> Floats:
    """The sum of each row from each column to the end."""
    return running_sum(values[:, ::-1])[:, :0:-1]
