"""How the hazard depends on a prediction: Cox's model, and an average of richer ones.

The average is over Gaussian priors, each weighted by its evidence (Laplace's approximation). They
range from no effect at all to an effect that bends with the prediction and changes over time.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from survcal.arrays import Floats
from survcal.recalibration.cells import Cells, Counts

# Prior SDs, in log hazard ratio for one SD of the prediction.
_SLOPES = (0.3, 1.0)
_DRIFTS = (0.0, 0.15, 0.5)
_BENDS = (0.0, 0.1, 0.4)
# Prior chances of no effect, and of one that runs backwards. Both give the cohort's hazard to all.
_NO_EFFECT, _BACKWARDS = 0.5, 0.01
# At each level of detail: the terms in time, the bends, and the terms in time of each bend.
_TERMS = {1: (4, 5, 2), 2: (6, 8, 3), 3: (8, 12, 4)}
_MOST_STEPS = 40
_LONGEST_STEP = 2.0


@cache
def _priors(detail: int) -> Floats:
    """The prior SD of each term of `_design`, with a row for each prior."""
    in_time, in_shape, in_both = _TERMS[detail]
    rows = []
    for ranked, slope, drift, bend in product((0, 1), _SLOPES, _DRIFTS, _BENDS):
        drifts = drift / np.arange(1, in_time) ** 1.5
        line, bends = np.append(slope, drifts), bend / np.arange(1, in_shape + 1)
        moving = np.outer(2 * drifts[: in_both - 1], bends).ravel()
        rows.append(np.concatenate([line * (1 - ranked), line * ranked, bends, moving]))
    return np.array(rows)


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


def averaged_effect(counts: Counts, cells: Cells, rising: bool, detail: int) -> Effect:
    """The posterior mean over all priors. With `rising`, a higher prediction cannot be better."""
    design, priors = _design(counts, cells, detail), _priors(detail)
    # All priors share one expansion of the likelihood: near its maximum, which may not exist.
    beta, gradient, information = _maximise(counts, design[:, 1:-1], 1.5 * priors.max(axis=0))
    # In units of its own SDs each prior is a standard normal, which also suits an SD of 0.
    pull = priors * (gradient + information @ beta)
    precision = information * priors[:, :, None] * priors[:, None, :] + np.eye(len(beta))
    each, slope = np.arange(len(priors)), (priors > 0).argmax(axis=1)
    solved = np.linalg.solve(precision, np.stack([pull, np.eye(len(beta))[slope]], axis=2))
    mean, with_slope = solved[..., 0], solved[..., 1]
    evidence = (np.vecdot(pull, mean) - np.linalg.slogdet(precision)[1]) / 2
    flat = math.log(_NO_EFFECT)
    if rising:
        sd = np.sqrt(with_slope[each, slope])
        z = np.maximum(mean[each, slope] / sd, -30)
        above = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z.tolist()])
        shift = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) / above / sd
        backwards = evidence + np.log(np.maximum(2 - 2 * above, 1e-300) * _BACKWARDS / len(z))
        flat = np.logaddexp.reduce(backwards, initial=flat)
        mean, evidence = mean + with_slope * shift[:, None], evidence + np.log(2 * above)
    top = max(evidence.max(), flat)
    weights = np.exp(evidence - top) * (1 - _NO_EFFECT) / len(evidence)
    weights /= weights.sum() + math.exp(flat - top)
    return _effect(counts, design @ (weights @ (priors * mean)), min(float(weights.sum()), 1))


def _design(counts: Counts, cells: Cells, detail: int) -> Floats:
    """(intervals, nodes, terms): two straight lines and some bends, each also changing in time."""
    in_time, in_shape, in_both = _TERMS[detail]
    events = counts.events.sum(axis=1)
    progress = (events.cumsum() - events / 2) / max(events.sum(), 1)
    # The power stretches early follow-up, when hazard ratios change fastest.
    progress **= (1 + detail) ** -0.5
    waves = np.cos(np.pi * progress[:, None] * np.arange(in_time))
    waves[:, 1:] -= events @ waves[:, 1:] / max(events.sum(), 1)
    waves, ranked = waves[:, None, :], cells.ranked[:, None]
    bends = np.cos(np.pi * (ranked / 6 + 0.5).clip(0, 1) * np.arange(2, in_shape + 2))
    moving = (bends * waves[..., term, None] for term in range(in_both))
    return np.concatenate([cells.linear[:, None] * waves, ranked * waves, *moving], axis=2)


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
    relative: Floats = np.exp(np.maximum(log_hazard - log_hazard.max(axis=1, keepdims=True), -200))
    return relative


def _effect(counts: Counts, log_hazard: Floats, signal: float) -> Effect:
    """Hazards over their mean among those exposed, which is Breslow's baseline."""
    relative = _relative(log_hazard)
    weighted = np.vecdot(counts.exposure, relative[:, 1:-1])
    mean = np.divide(
        weighted, counts.exposure.sum(axis=1), out=np.ones(len(weighted)), where=weighted > 0
    )
    ratio = np.minimum(relative / mean[:, None], 1e6)
    return Effect(ratio, signal, float((counts.events * np.log(ratio[:, 1:-1])).sum()))
