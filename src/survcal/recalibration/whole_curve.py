"""The methods that model the hazard over all follow-up: `recalibrated` and `cox`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from survcal.arrays import Floats
from survcal.estimators import timeline
from survcal.recalibration.cells import Cause, Cells, Counts, Follow
from survcal.recalibration.hazard_ratios import Effect, averaged_effect, cox_effect
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.ordering import in_order, lifted, tilted
from survcal.recalibration.pool import Pool

_Fit = Callable[[Counts, Cells, bool], Effect]
# Curves can cross, so their ranking is taken afresh at these shares of the way through the events.
_ANCHORS = np.array([0.1, 0.3, 0.5, 0.75, 1.0])
# A fit to a model that was right differs from it by about this many parameters' worth of noise.
_NOISE_PARAMETERS = 3.0


def best_scaled(pool: Pool) -> Pool:
    """The pool with a scale for each fold, if the outcomes say that their differences are spurious.

    Networks fitted to the same kind of patients can differ widely in the level of their risks. But
    folds that are hospitals may truly differ, and then a common scale fits better.
    """
    if not pool.folds_differ:
        return pool
    cause = Cause(pool.outcomes, pool.edges, competing=False)
    middle = int(pool.knots.searchsorted(pool.edges[len(pool.edges) // 2]))

    def gain(candidate: Pool) -> float:
        cells = Cells.of(candidate.standardised(middle))
        return averaged_effect(cause.counts(cells), cells, True).gain if cells.vary else 0.0

    return max(pool, replace(pool, by_fold=True), key=gain)


def fit_recalibrated(pool: Pool) -> RiskMap:
    """Average over hazard models, and keep of a model's own risks what the data do not dispute."""
    fitted, signal = _fit(pool, averaged_effect)
    if not pool.curves:
        return fitted
    return lifted(replace(fitted, kept=signal * _undisputed(fitted, pool)), pool)


def fit_cox_map(pool: Pool) -> RiskMap:
    """A Cox model of each cause on the standardised prediction."""
    fitted, _ = _fit(pool, lambda counts, cells, _: cox_effect(counts, cells))
    return lifted(fitted, pool) if pool.curves else fitted


@dataclass(frozen=True, eq=False)
class _Surface:
    """The risk at each (knot, node), from the ranking at one time."""

    nodes: Floats
    risk: Floats
    signal: float


def _fit(pool: Pool, fit: _Fit) -> tuple[RiskMap, float]:
    follow = Follow(pool.outcomes, pool.edges, pool.incidence)
    anchors = np.zeros(1, dtype=np.int64)
    if pool.curves:
        edges = pool.edges[np.ceil(_ANCHORS * len(pool.edges)).astype(np.int64) - 1]
        anchors = np.unique(pool.knots.searchsorted(edges))
    surfaces = [_surface(pool, follow, Cells.of(pool.standardised(a)), fit) for a in anchors]
    fitted = _joined(pool, surfaces, pool.knots[anchors]) if pool.curves else surfaces[0]
    return RiskMap(pool.knots, fitted.nodes, tilted(fitted.risk), pool.marginal), fitted.signal


def _surface(pool: Pool, follow: Follow, cells: Cells, fit: _Fit) -> _Surface:
    flat = Effect(np.ones((len(pool.edges), len(cells.nodes))), 0.0, 0.0)
    effects = [
        fit(cause.counts(cells), cells, cause is follow.causes[0]) if cells.vary else flat
        for cause in follow.causes
    ]
    risk = in_order(follow.risk([effect.ratio for effect in effects]), cells.share)
    edge, share = RiskMap(pool.edges, cells.nodes, risk, pool.marginal).between(pool.knots)
    before = np.vstack([np.zeros(len(cells.nodes)), risk])[edge]
    at_knots = before + share[:, None] * (risk[edge] - before)
    return _Surface(cells.nodes, np.maximum.accumulate(at_knots), effects[0].signal)


def _joined(pool: Pool, surfaces: list[_Surface], anchors: Floats) -> _Surface:
    """One table, each row of which blends the surfaces of the anchors on either side of it."""
    every = np.unique(np.concatenate([surface.nodes[1:-1] for surface in surfaces]))
    inner = np.union1d(every[:: len(every) // 64 + 1], every[-1])
    nodes = np.concatenate([[-1.0], inner, [1.0]])
    place = np.interp(pool.knots, anchors, np.arange(len(anchors)))
    risk = np.zeros((len(pool.knots), len(nodes)))
    for index, surface in enumerate(surfaces):
        weights = 1 - np.abs(place - index)
        for knot in (weights > 0).nonzero()[0]:
            risk[knot] += weights[knot] * np.interp(nodes, surface.nodes, surface.risk[knot])
    return _Surface(nodes, np.minimum(risk, 1), max(surface.signal for surface in surfaces))


def _undisputed(fitted: RiskMap, pool: Pool) -> float:
    """The weight that the model's own risks deserve: 1 if the fit moved them by noise alone.

    This is James and Stein's rule, squared so that a model that is plainly wrong keeps nothing.
    """
    line = timeline(pool.outcomes)
    knots = np.unique(pool.knots.searchsorted(pool.edges))
    steps = line.times.searchsorted(pool.knots[knots], side="right") - 1
    # The binomial variance of the cohort's risk, widened by censoring and delayed entry.
    cohort = pool.incidence[steps]
    noise = (1 - cohort) * (line.mass**2 * line.events).cumsum()[steps]
    distances = []
    for knot, variance in zip(knots, noise, strict=True):
        own, z = pool.examples_at(knot)
        moved = fitted.at_knot(knot, own, z) - own
        distances.append(np.mean(moved**2) / max(variance, 1e-12))
    if len(distances) > 1:
        distances.pop()  # The last knot may rest on a single patient.
    return float(_NOISE_PARAMETERS / max(np.mean(distances), _NOISE_PARAMETERS)) ** 2
