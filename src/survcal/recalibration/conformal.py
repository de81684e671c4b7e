"""CiPOT (Qi, Yu and Greiner 2024): one rising map that makes the curves D-calibrated."""

from dataclasses import replace

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.ordering import tilted
from survcal.recalibration.pool import Pool
from survcal.recalibration.whole_curve import fit_cox_map

_NODES = np.linspace(-1, 1, 129)[None]


def fit_conformal(pool: Pool) -> RiskMap:
    """Replace each risk by the share of patients who fail before their curve reaches it.

    A score has no curves of its own, so it starts from those of its Cox map.
    """
    o = pool.outcomes
    if o.competing or o.entry is not None:
        raise NotEstimable("`conformal` supports neither competing events nor delayed entry")
    if pool.curves:
        start = RiskMap(pool.knots, _NODES, pool.scales[0].own_risk(_NODES), pool.marginal)
    else:
        start = fit_cox_map(pool)
    reached, failed = [], []
    for sample, scale in zip(pool.samples, pool.scales, strict=False):
        given, seen = sample.predictions, sample.outcomes
        curves = start.curves(given, scale) if given.curves is None else given.curves
        reached.append(curves.risk_at(np.minimum(seen.time, curves.end)))
        failed.append(seen.is_event & (seen.time <= curves.end))
    risk = np.concatenate(reached)
    is_event = np.concatenate(failed)
    return replace(start, risk=tilted(_share_below(start.risk, risk[is_event], risk[~is_event])))


def _share_below(levels: Floats, events: Floats, censored: Floats) -> Floats:
    """The distribution of the risk at failure. A censored patient's is uniform above their last."""
    events, censored = np.sort(events), np.sort(np.minimum(censored, 1 - 1e-9))
    passed = censored.searchsorted(levels, side="right")
    weights = np.append(0.0, np.cumsum(1 / (1 - censored)))
    # Joining the events' steps by lines keeps distinct risks distinct.
    distinct, counts = np.unique(np.concatenate([[0.0], events, [1.0]]), return_counts=True)
    failed = np.interp(levels, distinct, np.minimum(counts.cumsum() - 1, len(events)))
    share: Floats = failed + passed - (1 - levels) * weights[passed]
    return (share / (len(events) + len(censored))).clip(0, 1)
