"""Weights that let the patients whose status at a horizon is known stand for everyone."""

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.estimators.ordering import Timeline, timeline
from survcal.outcomes import Outcomes

# With delayed entry, events go unseen while nobody is at risk. Some such time is unavoidable just
# after time 0; more than this share of the horizon would bias every risk visibly.
_UNWATCHED_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Status:
    """What is known at a horizon. Arrays are sorted by time, as in `Timeline`.

    Attributes
    ----------
    steps, left
        How many distinct times, and how many patients, end by the horizon.
    mass
        The share of the population that each patient stands for. It sums to 1, and is 0 for those
        censored before the horizon or entering after it.
    case
        1 for those with event 1 by the horizon, else 0.
    """

    line: Timeline
    steps: int
    left: int
    mass: Floats
    case: Floats


def status_at(o: Outcomes, horizon: float) -> Status:
    """Each patient's status at `horizon`, with inverse-probability weights.

    A patient with an event of any kind weighs ``1 / G(T-)`` and one still followed ``1 / G(t)``.
    Where follow-up ends exactly at the horizon, those censored then count as event-free.
    """
    require_follow_up(o, horizon)
    line = timeline(o)
    steps = line.steps_by(horizon)
    left = int(line.starts[steps])
    mass, case = np.empty(len(o)), np.zeros(len(o))
    case[:left] = line.event[:left] == 1
    np.multiply(line.to_patients(line.mass[:steps]), line.event[:left] > 0, out=mass[:left])
    if left == len(o):
        mass[line.starts[-2] :] = line.mass[-1]
    elif line.entry is None:
        mass[left:] = line.survival[steps] / (len(o) - left)
    else:
        followed = line.entry[left:] <= horizon
        mass[left:] = followed * (line.survival[steps] / np.count_nonzero(followed))
    return Status(line, steps, left, mass, case)


def censoring_weights(o: Outcomes, horizon: float) -> Floats:
    """The weights of `status_at` in the order of the rows, with a mean of 1."""
    status = status_at(o, horizon)
    return status.line.to_rows(status.mass * len(o))


def require_follow_up(o: Outcomes, horizon: float) -> None:
    """Raise `NotEstimable` unless the cohort is observed from time 0 to `horizon`."""
    line = timeline(o)
    if horizon > line.times[-1]:
        raise NotEstimable(f"follow-up ends at {line.times[-1]:g}, before the horizon {horizon:g}")
    if line.entry is None:
        return
    # Each time is watched since the earliest entry of anyone who leaves then or later.
    since = np.minimum.accumulate(line.entry[::-1])[::-1][line.starts[:-1]]
    previous = np.concatenate([[0.0], line.times[:-1]])
    unwatched = np.maximum(np.minimum(since, horizon) - previous, 0).sum()
    steps = line.steps_by(horizon)
    if unwatched > _UNWATCHED_SHARE * horizon or (steps < len(since) and since[steps] > horizon):
        raise NotEstimable(
            f"with delayed entry, nobody is at risk for part of the time from 0 to {horizon:g}"
        )
    if line.survival[min(steps, len(since) - 1)] == 0:
        raise NotEstimable("with delayed entry, all at risk had an event before others entered")
