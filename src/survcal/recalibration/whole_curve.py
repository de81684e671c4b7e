"""The methods that model the hazard over all follow-up: `recalibrated` and `cox`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.recalibration.cells import Cause, Cells, Counts, Follow, shares
from survcal.recalibration.hazard_ratios import Effect, averaged_effect, cox_effect
from survcal.recalibration.maps import RiskMap, locate
from survcal.recalibration.ordering import in_order, lifted, tilted
from survcal.recalibration.own_risks import toward_own
from survcal.recalibration.pool import Pool
from survcal.recalibration.scales import as_node

_Fit = Callable[[Counts, Cells, bool], Effect]
# Curves can cross, so their ranking is taken afresh at the horizons, and at the model's own times
# or, if it has many, at these shares of the way through the events.
_ANCHORS = np.array([0.1, 0.3, 0.5, 0.75, 1.0])
_NODES = 48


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
    # Where each fold needs a scale of its own, their own risks are disputed already.
    if pool.curves and not pool.by_fold:
        fitted = toward_own(fitted, pool, signal)
    return _ordered(fitted, pool)


def fit_cox_map(pool: Pool) -> RiskMap:
    """A Cox model of each cause on the standardised prediction."""
    fitted, _ = _fit(pool, lambda counts, cells, _: cox_effect(counts, cells))
    return _ordered(fitted, pool)


def _ordered(fitted: RiskMap, pool: Pool) -> RiskMap:
    fitted = replace(fitted, risk=tilted(fitted.risk))
    return lifted(fitted, pool) if pool.curves else fitted


@dataclass(frozen=True, eq=False)
class _Surface:
    """The risk at each (knot, node), from the ranking at one time."""

    nodes: Floats
    risk: Floats
    signal: float


def _fit(pool: Pool, fit: _Fit) -> tuple[RiskMap, float]:
    """The map, and the posterior probability that the prediction has an effect."""
    follow = Follow(pool.outcomes, pool.intervals, pool.incidence.values)
    if not pool.curves:
        surface = _surface(pool, follow, 0, fit)
        return RiskMap(pool.knots, surface.nodes[None], surface.risk, pool.marginal), surface.signal
    spread = pool.edges[np.ceil(_ANCHORS * len(pool.edges)).astype(np.int64) - 1]
    times = np.union1d(pool.few_times if len(pool.few_times) else spread, pool.asked)
    anchors = pool.knots.searchsorted(times)
    surfaces = [_surface(pool, follow, anchor, fit) for anchor in anchors]
    return _joined(pool, surfaces, anchors), max(surface.signal for surface in surfaces)


def _surface(pool: Pool, follow: Follow, anchor: int, fit: _Fit) -> _Surface:
    cells = Cells.of(pool.standardised(anchor), pool.detail)
    flat = Effect(np.ones((len(pool.intervals), len(cells.nodes))), 0.0, 0.0)
    effects = [
        fit(cause.counts(cells), cells, cause is follow.causes[0]) if cells.vary else flat
        for cause in follow.causes
    ]
    risk = in_order(follow.risk([effect.ratio for effect in effects]), cells.share)
    edge, share = RiskMap(pool.intervals, cells.nodes[None], risk, pool.incidence).between(
        pool.knots
    )
    before = np.vstack([np.zeros(len(cells.nodes)), risk])[edge]
    at_knots = before + share[:, None] * (risk[edge] - before)
    return _Surface(cells.nodes, np.maximum.accumulate(at_knots), effects[0].signal)


def _joined(pool: Pool, surfaces: list[_Surface], anchors: Ints) -> RiskMap:
    """One table, each row of which blends the surfaces of the anchors on either side of it.

    A model's risks bunch up differently at each time, so a column stands for a rank: its node is
    the same quantile of the predictions at every knot.
    """
    below = np.concatenate([[0.0], shares(_NODES * pool.detail, pool.detail), [1.0]])
    inner = [np.sort(each)[np.rint(below * (len(each) - 1)).astype(int)] for each in pool.positions]
    nodes = np.pad(as_node(np.array(inner)), ((0, 0), (1, 1)), constant_values=(-1, 1))
    place = np.interp(pool.knots, pool.knots[anchors], np.arange(len(anchors)))
    risk = np.zeros(nodes.shape)
    for index, (anchor, surface) in enumerate(zip(anchors, surfaces, strict=True)):
        node, share = locate(surface.nodes, nodes[anchor])
        at_ranks = surface.risk[:, node] + share * np.diff(surface.risk)[:, node]
        risk += np.maximum(1 - np.abs(place - index), 0)[:, None] * at_ranks
    # Ranks that are tied at a knot share their mean risk there.
    tie = (np.diff(nodes.ravel(), prepend=-1) != 0).cumsum()
    width = np.tile(np.pad(np.gradient(below), 1, mode="edge"), len(nodes))
    risk = (np.bincount(tie, width * risk.ravel()) / np.bincount(tie, width))[tie]
    return RiskMap(pool.knots, nodes, risk.reshape(nodes.shape).clip(0, 1), pool.marginal)
