"""Outcomes put in order of time once, with the counts that every estimator starts from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from survcal.arrays import Codes, Floats, Ints
from survcal.errors import NotEstimable
from survcal.estimators.sequences import run_starts, sort
from survcal.outcomes import Outcomes

_Values = TypeVar("_Values", Floats, Ints)
_timelines: WeakKeyDictionary[Outcomes, Timeline] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Timeline:
    """Who is at risk, and what happens, at each distinct time.

    Counts have an entry for each of `times`. "Sorted" arrays have one for each patient, in order
    of time, so those who leave by any horizon come first.

    Attributes
    ----------
    order
        The rows in order of time: ``values[order]`` is sorted.
    times
        The distinct times, increasing.
    starts
        The sorted position at which each time begins, and last the number of patients.
    event, entry
        Sorted event codes and entry times.
    """

    order: Ints
    times: Floats
    starts: Ints
    event: Codes
    entry: Floats | None

    @cached_property
    def step(self) -> Ints:
        """Sorted: each patient's index into `times`."""
        return self.to_patients(np.arange(len(self.times)))

    @cached_property
    def index(self) -> Ints:
        """In the order of the rows: each patient's index into `times`."""
        return self.to_rows(self.step)

    @cached_property
    def entry_step(self) -> Ints | None:
        """Sorted: the index of the first time at which each patient is at risk, if any is late."""
        if self.entry is None:
            return None
        return np.where(self.entry > 0, np.searchsorted(self.times, self.entry, side="right"), 0)

    @cached_property
    def at_risk(self) -> Floats:
        """How many are at risk, counting those who leave at that time."""
        entered: int | Ints = len(self.order)
        if self.entry_step is not None:
            entered = np.bincount(self.entry_step, minlength=len(self.times)).cumsum()
        at_risk: Floats = np.subtract(entered, self.starts[:-1], dtype=np.float64)
        return at_risk

    @cached_property
    def events(self) -> Floats:
        """How many have the event of interest."""
        return self.to_times((self.event == 1).astype(np.float64))

    @cached_property
    def failures(self) -> Floats:
        """How many have an event of any kind."""
        if self.event.max() <= 1:
            return self.events
        return self.to_times((self.event > 0).astype(np.float64))

    @property
    def competing(self) -> Floats:
        """How many have a competing event."""
        return self.failures - self.events

    @property
    def censored(self) -> Floats:
        """How many are censored."""
        return np.diff(self.starts) - self.failures

    @cached_property
    def survival(self) -> Floats:
        """Kaplan-Meier survival just before each time, and last its value after the last time."""
        survival = np.ones(len(self.times) + 1)
        np.cumprod(1 - self.failures / self.at_risk, out=survival[1:])
        return survival

    @cached_property
    def mass(self) -> Floats:
        """The share of the population that one patient at risk stands for: ``1 / (n G(t-))``.

        Written as survival over the number at risk, it also undoes delayed entry (Geskus 2011,
        Biometrics 67:39).
        """
        return self.survival[:-1] / self.at_risk

    def steps_by(self, time: float) -> int:
        """How many of `times` are at or before `time`."""
        return int(self.times.searchsorted(time, side="right"))

    def to_times(self, values: Floats, steps: int | None = None) -> Floats:
        """Sum sorted values within each time, or within each of the first `steps` times."""
        if len(self.times) == len(self.order):
            return values[:steps]
        steps = len(self.times) if steps is None else steps
        return np.add.reduceat(values[: self.starts[steps]], self.starts[:steps])

    def to_patients(self, values: _Values) -> _Values:
        """Repeat the values of the first times for the sorted patients who leave at each."""
        if len(self.times) == len(self.order):
            return values
        return values.repeat(self._leaving[: len(values)])

    def to_rows(self, values: _Values) -> _Values:
        """Put sorted values back in the order of the rows."""
        rows = np.empty_like(values)
        rows[self.order] = values
        return rows

    @cached_property
    def _leaving(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]


def timeline(o: Outcomes) -> Timeline:
    """The timeline of `o`, built on first use and kept for as long as `o` lives."""
    if (line := _timelines.get(o)) is None:
        if not len(o):
            raise NotEstimable("there are no patients")
        order, time = sort(o.time)
        starts = run_starts(time)
        times = time if len(starts) > len(time) else time[starts[:-1]]
        entry = None if o.entry is None else o.entry[order]
        event = o.event.astype(np.uint8).take(order)
        line = _timelines[o] = Timeline(order, times, starts, event, entry)
    return line
