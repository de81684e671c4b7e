"""Making a table of risks keep patients in their order."""

from dataclasses import replace

import numpy as np

from survcal.arrays import Floats
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.pool import Pool

_TILT = 1e-6
_FLAT = 1e-12


def in_order(risk: Floats, share: Floats) -> Floats:
    """Each row's closest rising row; `share` weighs the columns between the two end ones.

    Isotonic regression keeps each row's mean, and a row that lay above another still does.
    """
    inner = risk[:, 1:-1]
    if (falling := (np.diff(inner, axis=1) < 0).any(axis=1)).any():
        inner = inner.copy()
        inner[falling] = [isotonic(row, share) for row in inner[falling]]
    ends = np.minimum(risk[:, :1], inner[:, :1]), np.maximum(risk[:, -1:], inner[:, -1:])
    return np.hstack([ends[0], inner, ends[1]])


def isotonic(values: Floats, weights: Floats) -> Floats:
    """Weighted isotonic regression of a short row, which spares the default importing SciPy."""
    blocks: list[tuple[float, float, int]] = []
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        size = 1
        while blocks and blocks[-1][0] > mean:
            earlier, earlier_weight, earlier_size = blocks.pop()
            mean += (earlier - mean) * earlier_weight / (weight + earlier_weight)
            weight, size = weight + earlier_weight, size + earlier_size
        blocks.append((mean, weight, size))
    return np.repeat([block[0] for block in blocks], [block[2] for block in blocks])


def tilted(risk: Floats) -> Floats:
    """The table with no level stretch in a row, so that it ties no patients; or else all level."""
    if (risk[:, -1] - risk[:, 0]).max() <= _FLAT:
        return np.repeat(risk[:, :1], risk.shape[1], axis=1)
    return np.maximum.accumulate(risk, axis=1) * np.linspace(1 - _TILT, 1, risk.shape[1])


def lifted(fitted: RiskMap, pool: Pool) -> RiskMap:
    """The map raised until no known curve would fall from one knot to the next, if that is cheap.

    Where a model's curves cross, a patient whose rank drops fast could be mapped below their own
    earlier risk. They would be held level, out of order with those whom they passed. Cheap is a
    mean rise of at most half the standard error of the cohort's risk.
    """
    if fitted.kept == 1:
        return fitted
    fitted = replace(fitted, risk=fitted.risk.copy())
    reach = np.concatenate([np.full(risk.shape[1], len(risk)) for risk in pool.examples])
    held = np.zeros(len(reach))
    for knot, row in enumerate(fitted.risk):
        held, reach = held[reach > knot], reach[reach > knot]
        own, z = pool.examples_at(knot)
        mapped = fitted.at_knot(knot, own, z)
        if (short := held - mapped > _FLAT).any():
            node, _ = fitted.locate(z[short])
            need, lift = (held - mapped)[short] / (1 - fitted.kept), np.zeros(len(row))
            np.maximum.at(lift, np.concatenate([node, node + 1]), np.tile(need, 2))
            unlifted = row.copy()
            row[:] = tilted(np.minimum((row + lift)[None] / (1 - _TILT), 1))[0]
            raised = fitted.at_knot(knot, own, z)
            if (raised - mapped).mean() <= np.sqrt(pool.noise.at(fitted.knots[knot])) / 2:
                mapped = raised
            else:
                row[:] = unlifted
        held = np.maximum(held, mapped)
    return fitted
