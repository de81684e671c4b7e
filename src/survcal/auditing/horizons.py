"""The times at which a cohort is audited."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcal.outcomes import Outcomes
from survcal.study import Run

_MOST_STATED = 5


@dataclass(frozen=True)
class Horizons:
    """A cohort's horizons in rising order. The headline is the nearest to the median event time.

    `from_columns` tells that nobody asked for them: they are the times of S(t) or F(t) columns.
    """

    times: tuple[float, ...]
    headline: float
    from_columns: bool = False


def cohort_horizons(
    runs: Sequence[Run], asked: Sequence[float] = (), *, paper: bool = False
) -> Horizons:
    """The horizons that all `runs` of one cohort share.

    These are the ones `asked` for; else the times of the S(t) or F(t) columns, if there are five
    or fewer; else the quartiles of the event times. The paper's protocol has only the median.
    """
    outcomes = _cohort_outcomes(runs)
    seen = outcomes.time[outcomes.is_event] if outcomes.events else outcomes.time
    quartiles = np.quantile(seen, [0.25, 0.5, 0.75]).tolist()
    median = quartiles[1]
    stated = stated_times(runs)
    if asked:
        times = sorted(set(asked))
    elif paper:
        times = [median]
    elif 0 < len(stated) <= _MOST_STATED:
        times = stated
    else:
        times = sorted(set(quartiles) - {0.0}) or [float(outcomes.time.max())]
    # Rounding keeps the choice between two equally near horizons the same in every time unit.
    nearest = min(times, key=lambda time: round(abs(time - median) / (times[-1] or 1), 9))
    return Horizons(tuple(times), nearest, times is stated)


def stated_times(runs: Sequence[Run]) -> list[float]:
    """The times of the S(t) and F(t) columns of `runs`."""
    given = [fold.sample.predictions for run in runs for fold in run.folds]
    grids = [p.curves.times for p in given if p.curves is not None and p.form != "hazards"]
    return sorted({time for grid in grids for time in grid.tolist() if time > 0})


def _cohort_outcomes(runs: Sequence[Run]) -> Outcomes:
    """Each evaluated patient once. Without identifiers, the patients of the largest run."""
    ids = [run.ids for run in runs if run.ids is not None]
    if len(runs) == 1 or len(ids) < len(runs):
        return max((run.outcomes for run in runs), key=len)
    _, first = np.unique(np.concatenate(ids), return_index=True)
    return Outcomes.concat([run.outcomes for run in runs]).take(first)
