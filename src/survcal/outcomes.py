"""What happened to a group of patients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survcal.arrays import Bools, Floats, Ints, Rows, finite, read_only, require, same_length


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Follow-up of each patient. Build one from unchecked values with `Outcomes.of`.

    Instances hash by identity, so estimators can cache what they derive from one.

    Attributes
    ----------
    time
        End of follow-up, zero or more, in any one unit.
    event
        0 censored, 1 the event, 2 and up a competing event.
    entry
        Time of delayed entry, or `None` if everyone is followed from the start. A patient is at
        risk at ``u`` when ``entry < u <= time``; an entry of 0 includes time 0.
    """

    time: Floats
    event: Ints
    entry: Floats | None = None

    @classmethod
    def of(cls, time: ArrayLike, event: ArrayLike, entry: ArrayLike | None = None) -> Outcomes:
        """Check the values and build the outcomes."""
        times, codes = finite(time, "time"), finite(event, "event")
        entries = None if entry is None else finite(entry, "entry")
        same_length(time=times, event=codes, entry=entries)
        require(times >= 0, times, "time", "is negative. Correct the time or drop the row.")
        require(
            (codes >= 0) & (codes < 100) & (codes == np.floor(codes)),
            codes,
            "event",
            "is not an event code. Use 0 for censored, 1 for the event, 2 and up for a "
            "competing event.",
        )
        if entries is not None:
            require(entries >= 0, entries, "entry", "is negative. Use 0 for no delay.")
            require(
                (entries < times) | (entries == 0),
                entries,
                "entry",
                "is not before the end of follow-up. Measure `entry` and `time` from the same "
                "origin, and drop patients who were never at risk.",
            )
        return cls(times, read_only(codes.astype(np.int64)), _if_delayed(entries))

    @classmethod
    def concat(cls, parts: Sequence[Outcomes]) -> Outcomes:
        """The patients of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        entry = None
        if any(part.entry is not None for part in parts):
            entry = np.concatenate(
                [np.zeros(len(p)) if p.entry is None else p.entry for p in parts]
            )
        time = np.concatenate([part.time for part in parts])
        return cls(time, np.concatenate([part.event for part in parts]), entry)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Rows) -> Outcomes:
        """The outcomes of some patients."""
        entry = None if self.entry is None else _if_delayed(self.entry[rows])
        return Outcomes(self.time[rows], self.event[rows], entry)

    @cached_property
    def is_event(self) -> Bools:
        """Who had the event of interest."""
        return read_only(np.equal(self.event, 1))

    @cached_property
    def events(self) -> int:
        """How many had the event of interest."""
        return int(np.count_nonzero(self.is_event))

    @cached_property
    def median_event_time(self) -> float | None:
        """The median of the times of the event of interest, if anyone had it."""
        return float(np.median(self.time[self.is_event])) if self.events else None

    @cached_property
    def competing(self) -> bool:
        """Whether anyone had a competing event."""
        return bool((self.event > 1).any())


def _if_delayed(entry: Floats | None) -> Floats | None:
    return entry if entry is not None and entry.any() else None
