"""Leaving a model's own risks as they are, as far as the outcomes do not dispute them."""

from dataclasses import replace

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.pool import Pool

# A fit to a model that was right differs from it by about this many parameters' worth of noise.
_NOISE_PARAMETERS = 3.0


def toward_own(fitted: RiskMap, pool: Pool, signal: float) -> RiskMap:
    """The map moved back toward the model's own risks, which need a `signal` to count.

    A model is judged and followed only at the times that it states. Between them it is a mere
    straight line, so there each rank keeps the shape that was fitted.
    """
    is_stated = np.isin(pool.knots, pool.grid) | (not len(pool.grid))
    is_stated[-1] = True
    stated = is_stated.nonzero()[0]
    own = replace(fitted, risk=pool.scales[0].own_risk(fitted.nodes))
    risk = np.maximum.accumulate(fitted.risk)
    moved = risk + signal * _undisputed(fitted, own, pool, stated) * (own.risk - risk)

    after = stated.searchsorted(np.arange(len(risk)))
    low, rise = _spans(risk[stated], after)
    share = np.divide(risk - low, rise, out=np.zeros(risk.shape), where=rise > 0)
    share[stated] = 1
    low, rise = _spans(moved[stated], after)
    return replace(fitted, risk=(low + share * rise).clip(0, 1))


def _spans(rows: Floats, after: Ints) -> tuple[Floats, Floats]:
    """The row before each of `after`, which is no risk for the first, and the rise from it."""
    low = np.vstack([np.zeros(rows.shape[1]), rows])[after]
    return low, rows[after] - low


def _undisputed(fitted: RiskMap, own: RiskMap, pool: Pool, stated: Ints) -> float:
    """The weight that the model's own risks deserve: 1 if the fit moved them by noise alone.

    This is James and Stein's rule, squared so that a model that is plainly wrong keeps nothing.
    """
    # Each stated time counts as often as it is the next one after an edge: by its share of events.
    knots = stated[pool.knots[stated].searchsorted(pool.edges)]
    if len(knots) > 1 and (pool.end == pool.outcomes.time.max() or not len(pool.grid)):
        knots = knots[:-1]  # The last may rest on a single patient.
    moves = [
        np.mean((fitted.at_knot(k, pool.positions[k]) - own.at_knot(k, pool.positions[k])) ** 2)
        for k in knots
    ]
    distance = float(np.mean(moves / pool.noise.at(pool.knots[knots])))
    return (_NOISE_PARAMETERS / max(distance, _NOISE_PARAMETERS)) ** 2
