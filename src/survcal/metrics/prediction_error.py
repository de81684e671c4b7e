"""The Brier score (Graf et al. 1999, Stat Med 18:2529), scaled and integrated."""

from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.curves import Curves
from survcal.errors import NotEstimable
from survcal.estimators import Status, Timeline, require_follow_up, status_at, timeline
from survcal.estimators.sequences import running_sum
from survcal.metrics.discrimination import case_share
from survcal.metrics.estimate import Estimate, from_influence
from survcal.metrics.influence import in_row_order, through_weights, weighted_mean
from survcal.outcomes import Outcomes

_CELLS = 100
# Few enough rows for the cache; a power of two would make its columns collide there.
_CHUNK = 1500
# Row k is 1 at the k-th time of the grid and after.
_FROM_CELL = np.triu(np.ones((_CELLS + 1, _CELLS)))
# Follow-up supports the integral for as long as no patient has to stand for more than this many.
_HEAVIEST = 20


@dataclass(frozen=True, kw_only=True)
class IntegratedBrier(Estimate):
    """The mean Brier score over the times from 0 to `end`."""

    end: float


def brier(o: Outcomes, risk: Floats, horizon: float) -> Estimate:
    """The censoring-weighted mean of ``(had the event by the horizon - risk)**2``."""
    status = status_at(o, horizon)
    value, influence = weighted_mean(status, _loss(status, risk))
    return Estimate(*from_influence(value, in_row_order(status.line, influence)))


def brier_over_time(o: Outcomes, curves: Curves, horizons: Floats) -> Floats:
    """The value of `brier` at each of `horizons`."""
    statuses = ((status_at(o, horizon), curves.risk_at(horizon)) for horizon in horizons.tolist())
    return np.array([status.mass @ _loss(status, risk) for status, risk in statuses])


def ipa(o: Outcomes, risk: Floats, horizon: float) -> Estimate:
    """The index of prediction accuracy: 1 - Brier / the Brier of the observed risk for all."""
    status = status_at(o, horizon)
    observed = case_share(status, horizon)
    loss, null = _loss(status, risk), observed * (1 - observed)
    ratio = float(status.mass @ loss) / null
    # The observed risk minimises the null loss, so its own error has no first-order effect.
    linear = (ratio * (status.case - observed) ** 2 - loss) / null
    influence = in_row_order(status.line, weighted_mean(status, linear)[1])
    return Estimate(*from_influence(1 - ratio, influence, low=-inf))


def integrated_brier(o: Outcomes, curves: Curves, end: float | None = None) -> IntegratedBrier:
    """The mean Brier score from time 0 to `end`, or to where curves or follow-up stop if sooner.

    The midpoint rule is used on 100 equal cells.
    """
    line = timeline(o)
    supported = line.times[line.mass * len(o) <= _HEAVIEST * (1 + 1e-9)].max(initial=0)
    end = float(min(inf if end is None else end, curves.end, supported))
    if end <= 0:
        raise NotEstimable("the curves and the follow-up share no time after 0")
    require_follow_up(o, end)
    # The nudge keeps a midpoint that meets an observed time on one side of it in any time unit.
    grid = (np.arange(_CELLS) + 0.5) * (end / _CELLS * (1 + 1e-9))
    steps = line.times.searchsorted(grid, side="right")
    exits = _cells_before(grid, o.time)
    entries = None if o.entry is None else _cells_before(grid, o.entry)
    followed = _spanning(exits) - (0 if entries is None else _spanning(entries))
    mass = line.survival[steps] / np.maximum(followed, 1) / _CELLS

    before, after, by_cell = _losses(o, curves, grid, mass, exits, entries)
    value, influence = _integral(line, steps, before, after, by_cell * mass)
    # One more patient followed at a time lightens all the others there.
    lightened = running_sum(by_cell * mass / np.maximum(followed, 1))
    influence -= lightened[exits] - (0 if entries is None else lightened[entries])
    influence *= (len(o) / max(len(o) - 1, 1)) ** 0.5
    return IntegratedBrier(*from_influence(value, influence), end=end)


def _loss(status: Status, risk: Floats) -> Floats:
    return (status.case - risk[status.line.order]) ** 2


def _cells_before(grid: Floats, time: Floats) -> Ints:
    """How many times of the evenly spaced `grid` are before each time."""
    cells: Floats = np.ceil(time / (2 * grid[0]) - 0.5)
    return cells.clip(0, len(grid)).astype(np.int64)


def _spanning(cells_before: Ints) -> Ints:
    """For each time of the grid, how many patients' times are after it."""
    ended: Ints = np.bincount(cells_before, minlength=_CELLS + 1)[:-1].cumsum()
    return len(cells_before) - ended


def _losses(
    o: Outcomes, curves: Curves, grid: Floats, mass: Floats, exits: Ints, entries: Ints | None
) -> tuple[Floats, Floats, Floats]:
    """Each patient's weighted loss while followed and plain loss after, and each time's total."""
    (before, squares, sums), by_cell = np.empty((3, len(o))), np.zeros(_CELLS)
    ones = np.ones(_CELLS + min(len(o), _CHUNK))
    for start in range(0, len(o), _CHUNK):
        rows = slice(start, start + _CHUNK)
        risk = curves.take(rows).risk_on(grid)
        # One buffer holds the risks after each patient's exit, and then the losses before it.
        part = _FROM_CELL.take(exits[rows], axis=0)
        part *= risk
        squares[rows], sums[rows] = np.vecdot(part, part), part @ ones[:_CELLS]
        part -= risk
        part *= part
        if entries is not None:
            part *= _FROM_CELL.take(entries[rows], axis=0)
        before[rows] = part @ mass
        by_cell += ones[: len(part)] @ part
    after = squares + o.is_event * (_CELLS - exits - 2 * sums)
    return before, after / _CELLS, by_cell


def _integral(
    line: Timeline, steps: Ints, before: Floats, after: Floats, survivors: Floats
) -> tuple[float, Floats]:
    """The weighted sum of the losses, and each row's influence on it, in the order of the rows."""
    ended = after[line.order] * line.to_patients(line.mass) * (line.event > 0)
    last = int(steps[-1])
    followed_past = survivors[::-1].cumsum()[::-1].repeat(np.diff(steps, prepend=0))
    influence = ended + through_weights(line, line.to_times(ended, last), followed_past)
    return float(ended.sum() + survivors.sum()), line.to_rows(influence) + before
