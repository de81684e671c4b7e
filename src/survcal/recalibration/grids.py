"""The times at which a model gave its probabilities: part of the form that a calibrator takes."""

from collections.abc import Iterable, Sequence

import numpy as np

from survcal.arrays import Floats
from survcal.curves import GridCurves
from survcal.errors import InputError

# The same time, written to four digits or more.
_SAME = 1e-3
# Networks fitted to like patients have like times, and no two units of time are this close.
_ALIKE = 2.0
_MOST_SHOWN = 6


def distinct(curves: Iterable[GridCurves]) -> tuple[Floats, ...]:
    """Each set of times once."""
    return tuple({each.times.tobytes(): each.times for each in curves}.values())


def conformed(new: GridCurves, grids: Sequence[Floats]) -> GridCurves:
    """New curves as a calibrator fitted to `grids` takes them.

    Risks read off a straight line between other times, or in another unit, are not what it was
    fitted to. So if all folds shared their times, new curves need those times, as far as they go.
    If each fold had its own, a further network may too.
    """
    if len(grids) > 1:
        middles = [np.median(grid) for grid in grids]
        if min(middles) / _ALIKE <= np.median(new.times) <= max(middles) * _ALIKE:
            return new
    else:
        times = grids[0][grids[0] <= new.end * (1 + _SAME)]
        nearest = np.interp(times, new.times, np.arange(len(new.times))).round().astype(np.int64)
        if times.any() and np.allclose(new.times[nearest], times, rtol=_SAME, atol=0):
            return GridCurves(times, new.risk[:, nearest])
    raise InputError(
        f"These predictions are at the times {described(new.times)}, but the calibrator was "
        f"fitted to predictions at {'times like ' * (len(grids) > 1)}{described(grids[0])}. Give "
        "those times, in the same unit, or fit a calibrator to predictions at these."
    )


def goes_past(new: GridCurves, grid: Floats) -> bool:
    """Whether new curves have a time after the last of `grid`."""
    return bool(new.end > grid[-1] * (1 + _SAME))


def described(times: Floats) -> str:
    """Times for a message: all of a few, or the first and last of many."""
    words = [f"{time:g}" for time in times.tolist()]
    return ", ".join(words if len(words) <= _MOST_SHOWN else [*words[:3], "...", words[-1]])
