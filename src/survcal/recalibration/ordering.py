"""Making a table of risks keep patients in their order."""

from dataclasses import replace

import numpy as np

from survcal.arrays import Floats
from survcal.recalibration.maps import RiskMap, locate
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
    root mean square rise of at most half the standard error of the cohort's risk.
    """
    fitted = replace(fitted, risk=fitted.risk.copy())
    reach = np.concatenate([np.full(risk.shape[1], len(risk)) for risk in pool.examples])
    held, allowed = np.zeros(len(reach)), pool.noise.at(fitted.knots) / 4
    for knot, (row, position) in enumerate(zip(fitted.risk, pool.positions, strict=True)):
        held, reach = held[reach > knot], reach[reach > knot]
        mapped = fitted.at_knot(knot, position)
        if (short := held - mapped > _FLAT).any():
            node, _ = locate(fitted.nodes[knot], position[short])
            lift, unlifted = np.zeros(len(row)), row.copy()
            np.maximum.at(lift, np.append(node, node + 1), np.tile((held - mapped)[short], 2))
            row[:] = tilted(np.minimum((row + lift)[None] / (1 - _TILT), 1))[0]
            raised = fitted.at_knot(knot, position)
            if np.mean((raised - mapped) ** 2) <= allowed[knot]:
                mapped = raised
            else:
                row[:] = unlifted
        held = np.maximum(held, mapped)
    return fitted
