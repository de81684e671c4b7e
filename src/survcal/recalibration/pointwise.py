"""Platt and isotonic scaling at each horizon, with censoring weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.estimators import censoring_weights
from survcal.recalibration.cells import Cells
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.ordering import tilted
from survcal.recalibration.pool import Pool
from survcal.recalibration.scales import as_node, off_axis, squash, unsquash

_MOST_STEPS = 50
# Keeps a slope finite where the prediction separates the events from the rest.
_RIDGE = 0.01


_Row = tuple[Floats, Floats]
"""Nodes, and the risk at each."""


@dataclass(frozen=True, eq=False)
class _Known:
    """The patients whose status at a knot is known, with their standardised predictions."""

    knot: int
    z: Floats
    case: Floats
    weight: Floats

    @property
    def level(self) -> _Row:
        """The same risk for everyone."""
        return np.zeros(1), np.array([np.average(self.case, weights=self.weight)])


def fit_platt(pool: Pool) -> RiskMap:
    """Logistic regression on the score, or on the logit of the model's own risk."""
    return _fit(pool, _platt_row)


def fit_isotonic(pool: Pool) -> RiskMap:
    """Isotonic regression on the prediction."""
    return _fit(pool, _isotonic_row)


def logistic(x: Floats, case: Floats, weight: Floats, ridge: float) -> tuple[float, float]:
    """The intercept and slope that minimise the weighted log loss plus ``ridge / 2 * slope**2``."""
    rate = float(weight @ case / weight.sum())
    design, penalty = np.stack([np.ones(len(x)), x]), np.array([1e-12, ridge])
    beta = np.array([np.log(rate / (1 - rate)), 0.0])
    for _ in range(_MOST_STEPS):
        fitted = expit(beta @ design)
        information = (design * (weight * fitted * (1 - fitted))) @ design.T + np.diag(penalty)
        pull = design @ (weight * (case - fitted)) - penalty * beta
        step = np.linalg.solve(information, pull)
        beta += step * min(1, 2 / max(np.sqrt(np.mean((step @ design) ** 2)), 1))
        if step @ pull < 1e-12:
            break
    return float(beta[0]), float(beta[1])


def expit(x: Floats) -> Floats:
    """The logistic function."""
    chance: Floats = 1 / (1 + np.exp(-np.clip(x, -700, 700)))
    return chance


def isotonic_blocks(x: Floats, case: Floats, weight: Floats) -> _Row:
    """Isotonic regression of `case` on `x`, as the points at which each level starts and ends."""
    from scipy.optimize import isotonic_regression

    values, index = np.unique(x, return_inverse=True)
    total = np.bincount(index, weight)
    fit = isotonic_regression(np.bincount(index, weight * case) / total, weights=total)
    ends = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
    return values[ends], fit.x[ends].clip(0, 1)


def _platt_row(pool: Pool, known: _Known) -> _Row:
    if np.ptp(known.case) == 0 or np.ptp(known.z) == 0:
        return known.level

    def covariate(z: Floats) -> Floats:
        if not pool.curves:
            return z
        scale = pool.scales[0]
        own = off_axis(scale.centre[known.knot] + z * scale.spread[known.knot]).clip(1e-9, 1 - 1e-9)
        logit: Floats = np.log(own / (1 - own))
        return logit

    x = covariate(known.z)
    centre, spread = x.mean(), x.std() or 1.0
    intercept, slope = logistic((x - centre) / spread, known.case, known.weight, _RIDGE)
    if slope <= 0:
        return known.level
    nodes = np.union1d(np.linspace(-1, 1, 129), Cells.of(known.z).nodes)
    return nodes, expit(intercept + slope * (covariate(unsquash(nodes)) - centre) / spread)


def _isotonic_row(_: Pool, known: _Known) -> _Row:
    """One more case at the bottom and one more control at the top keep the ends off 0 and 1."""
    x = as_node(squash(known.z))
    if np.ptp(known.case) == 0 or np.ptp(x) == 0:
        return known.level
    x, case = np.append(x, [x.min(), x.max()]), np.append(known.case, [1.0, 0.0])
    return isotonic_blocks(x, case, np.append(known.weight, [1.0, 1.0]))


def _fit(pool: Pool, fit_row: Callable[[Pool, _Known], _Row]) -> RiskMap:
    """Fit at each horizon. Past the last, all who are left share the cohort's hazard."""
    o, knots = pool.outcomes, pool.knots
    fitted = knots.searchsorted(pool.pointwise)
    rows = []
    for knot in fitted:
        weight = censoring_weights(o, knots[knot])
        case, seen = (o.is_event & (o.time <= knots[knot])) * 1.0, weight > 0
        known = _Known(knot, pool.standardised(knot)[seen], case[seen], weight[seen])
        rows.append(fit_row(pool, known))
    nodes = np.unique(np.concatenate([[-1.0, 1.0], *(row[0] for row in rows)]))
    risk = np.array([np.interp(nodes, *row) for row in rows])

    cohort = np.append(0.0, pool.marginal.at(knots[fitted]))
    left = (1 - pool.marginal.values[-1]) / max(1 - cohort[-1], 1e-12)
    table = np.vstack([np.zeros(len(nodes)), risk, 1 - (1 - risk[-1]) * min(left, 1)])
    levels = np.append(cohort, pool.marginal.values[-1])
    after = fitted.searchsorted(np.arange(len(knots))) + 1
    rise = levels[after] - levels[after - 1]
    done = pool.marginal.at(knots) - levels[after - 1]
    share = np.divide(done, rise, out=np.ones(len(knots)), where=rise > 0)[:, None]
    risk = np.maximum.accumulate(table[after - 1] * (1 - share) + table[after] * share)
    return RiskMap(knots, nodes[None], tilted(risk.clip(0, 1)), pool.marginal)
