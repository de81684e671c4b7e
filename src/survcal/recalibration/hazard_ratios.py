"""How the hazard depends on a prediction: Cox's model, and an average of richer ones.

The average is over Gaussian priors, each weighted by its evidence (Laplace's approximation). They
range from no effect at all to an effect that bends with the prediction and changes over time.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from survcal.arrays import Floats
from survcal.recalibration.cells import Cells, Counts

# Prior SDs, in log hazard ratio for one SD of the prediction.
_SLOPES = (0.3, 1.0)
_DRIFTS = (0.0, 0.15, 0.5)
_BENDS = (0.0, 0.1, 0.4)
_NO_EFFECT = 0.5
_TIME_TERMS, _BEND_TERMS = 3, 5
_MOST_STEPS = 40
_LONGEST_STEP = 2.0


def _priors() -> Floats:
    """The prior SD of each term of `_design`, with a row for each prior."""
    in_time = 1 / np.arange(1, _TIME_TERMS + 1) ** 1.5
    in_shape = 1 / np.arange(1, _BEND_TERMS + 1)
    rows = []
    for ranked, slope, drift, bend in product((0, 1), _SLOPES, _DRIFTS, _BENDS):
        line = np.append(slope, drift * in_time)
        bends = bend * in_shape
        rows.append(np.concatenate([line * (1 - ranked), line * ranked, bends, bends * drift * 2]))
    return np.array(rows)


_PRIORS = _priors()
_SLOPE_TERM = (_PRIORS > 0).argmax(axis=1)
# Where one likelihood is expanded for all priors to share: near its maximum, which may not exist.
_WIDE = 1.5 * _PRIORS.max(axis=0)


@dataclass(frozen=True, eq=False)
class Effect:
    """A fitted dependence.

    Attributes
    ----------
    ratio
        The hazard over the cohort's, as (intervals, nodes).
    signal
        The posterior probability that the prediction has an effect.
    gain
        The log likelihood of the fit, over that of no effect.
    """

    ratio: Floats
    signal: float
    gain: float


def cox_effect(counts: Counts, cells: Cells) -> Effect:
    """One hazard ratio for each unit of the prediction, at all times."""
    design = np.broadcast_to(cells.linear[:, None], (len(counts.events), len(cells.nodes), 1))
    # The prior only keeps the fit finite when the prediction separates the events from the rest.
    slope, _, _ = _maximise(counts, design[:, 1:-1], np.array([10.0]))
    return _effect(counts, design @ slope, 1.0)


def averaged_effect(counts: Counts, cells: Cells, rising: bool) -> Effect:
    """The posterior mean over all priors. With `rising`, a higher prediction cannot be better."""
    design = _design(counts, cells)
    beta, gradient, information = _maximise(counts, design[:, 1:-1], _WIDE)
    # In units of its own SDs each prior is a standard normal, which also suits an SD of 0.
    pull = _PRIORS * (gradient + information @ beta)
    precision = information * _PRIORS[:, :, None] * _PRIORS[:, None, :] + np.eye(len(beta))
    each = np.arange(len(_PRIORS))
    solved = np.linalg.solve(precision, np.stack([pull, np.eye(len(beta))[_SLOPE_TERM]], axis=2))
    mean, with_slope = solved[..., 0], solved[..., 1]
    evidence = (np.vecdot(pull, mean) - np.linalg.slogdet(precision)[1]) / 2
    if rising:
        sd = np.sqrt(with_slope[each, _SLOPE_TERM])
        z = np.maximum(mean[each, _SLOPE_TERM] / sd, -30)
        above = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z.tolist()])
        shift = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) / above / sd
        mean, evidence = mean + with_slope * shift[:, None], evidence + np.log(2 * above)
    top = max(evidence.max(), 0)
    weights = np.exp(evidence - top) * (1 - _NO_EFFECT) / len(evidence)
    weights /= weights.sum() + _NO_EFFECT * math.exp(-top)
    return _effect(counts, design @ (weights @ (_PRIORS * mean)), min(float(weights.sum()), 1))


def _design(counts: Counts, cells: Cells) -> Floats:
    """(intervals, nodes, terms): two straight lines and some bends, each also changing in time."""
    events = counts.events.sum(axis=1)
    progress = (events.cumsum() - events / 2) / max(events.sum(), 1)
    in_time = np.cos(np.pi * progress[:, None] * np.arange(_TIME_TERMS + 1))[:, None, :]
    ranked = cells.ranked[:, None]
    bends = np.cos(np.pi * (ranked / 6 + 0.5).clip(0, 1) * np.arange(2, _BEND_TERMS + 2))
    terms = (cells.linear[:, None] * in_time, ranked * in_time)
    return np.concatenate([*terms, bends * in_time[..., :1], bends * in_time[..., 1:2]], axis=2)


def _maximise(counts: Counts, design: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
    """A point near the posterior mode, and the likelihood's gradient and information there.

    The likelihood is Poisson's with each interval's baseline profiled out: Cox's, for grouped data.
    """
    flat = design.reshape(-1, design.shape[2])
    events, observed = counts.events.sum(axis=1), counts.events.ravel() @ flat
    beta, ridge = np.zeros(len(prior)), np.diag(prior**-2)
    for _ in range(_MOST_STEPS):
        share = counts.exposure * _relative(design @ beta)
        share /= np.maximum(share.sum(axis=1, keepdims=True), 1e-300)
        means, expected = (share[:, None] @ design)[:, 0], (share * events[:, None]).ravel()
        gradient = observed - events @ means
        information = (flat.T * expected) @ flat - (means.T * events) @ means
        pull = gradient - ridge @ beta
        step = np.linalg.solve(information + ridge, pull)
        if step @ pull < 1e-4:
            break
        beta = beta + step * min(1, _LONGEST_STEP / np.abs(flat @ step).max())
    return beta, gradient, information


def _relative(log_hazard: Floats) -> Floats:
    return np.exp(np.maximum(log_hazard - log_hazard.max(axis=1, keepdims=True), -200))


def _effect(counts: Counts, log_hazard: Floats, signal: float) -> Effect:
    """Hazards over their mean among those exposed, which is Breslow's baseline."""
    relative = _relative(log_hazard)
    weighted = np.vecdot(counts.exposure, relative[:, 1:-1])
    mean = np.divide(
        weighted, counts.exposure.sum(axis=1), out=np.ones(len(weighted)), where=weighted > 0
    )
    ratio = np.minimum(relative / mean[:, None], 1e6)
    return Effect(ratio, signal, float((counts.events * np.log(ratio[:, 1:-1])).sum()))
