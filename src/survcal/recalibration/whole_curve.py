"""The methods that model the hazard over all follow-up: `recalibrated` and `cox`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from survcal.arrays import Floats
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
        return averaged_effect(cause.counts(cells), cells, True, 1).gain if cells.vary else 0.0

    return max(pool, replace(pool, by_fold=True), key=gain)


def fit_recalibrated(pool: Pool) -> RiskMap:
    """Average over hazard models, and keep of a model's own risks what the data do not dispute."""
    fitted, signal = _fit(pool, partial(averaged_effect, detail=pool.detail))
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
    follow = Follow(pool.outcomes, pool.intervals, pool.incidence.values)
    anchors = np.zeros(1, dtype=np.int64)
    if pool.curves:
        edges = pool.edges[np.ceil(_ANCHORS * len(pool.edges)).astype(np.int64) - 1]
        anchors = pool.knots.searchsorted(np.union1d(edges, pool.stated))
    surfaces = [_surface(pool, follow, anchor, fit) for anchor in anchors]
    fitted = _joined(pool, surfaces, pool.knots[anchors]) if pool.curves else surfaces[0]
    return RiskMap(pool.knots, fitted.nodes, tilted(fitted.risk), pool.marginal), fitted.signal


def _surface(pool: Pool, follow: Follow, anchor: int, fit: _Fit) -> _Surface:
    cells = Cells.of(pool.standardised(anchor), pool.detail)
    flat = Effect(np.ones((len(pool.intervals), len(cells.nodes))), 0.0, 0.0)
    effects = [
        fit(cause.counts(cells), cells, cause is follow.causes[0]) if cells.vary else flat
        for cause in follow.causes
    ]
    risk = in_order(follow.risk([effect.ratio for effect in effects]), cells.share)
    edge, share = RiskMap(pool.intervals, cells.nodes, risk, pool.incidence).between(pool.knots)
    before = np.vstack([np.zeros(len(cells.nodes)), risk])[edge]
    at_knots = before + share[:, None] * (risk[edge] - before)
    return _Surface(cells.nodes, np.maximum.accumulate(at_knots), effects[0].signal)


def _joined(pool: Pool, surfaces: list[_Surface], anchors: Floats) -> _Surface:
    """One table, each row of which blends the surfaces of the anchors on either side of it."""
    every = np.unique(np.concatenate([surface.nodes[1:-1] for surface in surfaces]))
    inner = np.union1d(every[:: len(every) // (64 * pool.detail) + 1], every[-1])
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
    knots = pool.knots.searchsorted(pool.edges)
    distances = []
    for knot, variance in zip(knots, pool.noise.at(pool.edges), strict=True):
        own, z = pool.examples_at(knot)
        moved = fitted.at_knot(knot, own, z) - own
        distances.append(np.mean(moved**2) / variance)
    if len(distances) > 1:
        distances.pop()  # The last knot may rest on a single patient.
    return float(_NOISE_PARAMETERS / max(np.mean(distances), _NOISE_PARAMETERS)) ** 2
