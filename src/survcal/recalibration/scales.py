"""One axis for every form of prediction: a standardised value, on which the maps are defined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.predictions import Predictions

_TRIMMED = 0.05
# Shares of the patients at about every quarter of a normal SD, out to two and a half.
_SHARES = 1 / (1 + np.exp(np.linspace(4.25, -4.25, 21)))
_SINGLE, _DOUBLE = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)
_TINY = float(np.finfo(np.float64).tiny)
# Keeps the logarithm of a risk of 0 finite, and distinct small risks distinct.
_LEAST_HAZARD = 1e-12


@dataclass(frozen=True, eq=False)
class Scale:
    """Where one fitted model's predictions lie: one entry for a score, one a knot for curves.

    A spread of 0 says that the model does not tell patients apart.
    """

    centre: Floats
    spread: Floats

    def standardise(self, values: Floats, knot: int) -> Floats:
        """`values`, as `on_axis` gives them at a knot, in spreads from the centre."""
        entry = min(knot, len(self.centre) - 1)
        if self.spread[entry] == 0:
            return np.zeros(len(values))
        standardised: Floats = (values - self.centre[entry]) / self.spread[entry]
        return standardised

    def own_risk(self, nodes: Floats) -> Floats:
        """The model's own risk at the nodes of each knot, as (knots, nodes)."""
        return off_axis(self.centre[:, None] + self.spread[:, None] * unsquash(nodes))


def score_of(given: Predictions) -> Floats:
    """The score that stands for probabilities. Beside a log hazard, `risk` only ranks."""
    score = given.risk if given.log_hazard is None else given.log_hazard
    assert score is not None
    return score


def on_axis(risk: Floats) -> Floats:
    """The complementary log-log of a model's own risks, finite at 0 and 1."""
    return np.log(_LEAST_HAZARD - np.log1p(-np.minimum(risk, 1 - _DOUBLE)))


def off_axis(values: Floats) -> Floats:
    """The risks that `on_axis` turns into `values`."""
    return np.maximum(-np.expm1(_LEAST_HAZARD - np.exp(np.minimum(values, 5))), 0)


def squash(z: Floats) -> Floats:
    """The whole line on (-1, 1), so that a finite table keeps the order of the wildest scores."""
    position: Floats = z / (4 + np.abs(z))
    return position


def as_node(position: Floats) -> Floats:
    """Positions inside the ends of the axis, rounded so that ties hold across folds' scales."""
    return position.round(10).clip(-1 + 1e-9, 1 - 1e-9)


def unsquash(position: Floats) -> Floats:
    """The inverse of `squash`, finite at -1 and 1."""
    z: Floats = 4 * position / np.maximum(1 - np.abs(position), 1e-9)
    return z


def score_scales(scores: Sequence[Floats]) -> list[Scale]:
    """The scale of each fold's scores, such that the folds' quantiles line up.

    The mean and SD of a skewed score, such as a hazard ratio, are ruled by its long tail, and would
    leave the folds far apart where most patients are. So each fold's quantiles are regressed on the
    mean of all folds', weighted by how densely the scores lie there.
    """
    ordered = [np.sort(score) for score in scores]
    scales = [_score_moments(each) for each in ordered]
    varying = [fold for fold, scale in enumerate(scales) if scale.spread[0] > 0]
    if len(varying) < 2:
        return scales
    quantiles = np.array([scales[f].standardise(_quantiles(ordered[f]), 0) for f in varying])
    common = np.average(quantiles, axis=0, weights=[len(ordered[fold]) for fold in varying])
    weights = (_SHARES * (1 - _SHARES))[2:-2] / (common[4:] - common[:-4] + 1e-4) ** 2
    weights /= weights.sum()
    middle = weights @ common[2:-2]
    centred = common[2:-2] - middle
    for fold, own in zip(varying, quantiles[:, 2:-2], strict=True):
        if own[0] < own[-1]:
            level, centre, spread = weights @ own, scales[fold].centre, scales[fold].spread
            slope = weights @ (centred * (own - level)) / (weights @ centred**2)
            scales[fold] = Scale(centre + spread * (level - slope * middle), spread * slope)
    return scales


def _score_moments(ordered: Floats) -> Scale:
    centre, spread = _moments(ordered[None])
    return Scale(centre, spread * (not _is_rounding_noise(ordered)))


def _quantiles(ordered: Floats) -> Floats:
    quantiles: Floats = np.interp(_SHARES * len(ordered) - 0.5, np.arange(len(ordered)), ordered)
    return quantiles


def curve_scale(risk: Floats) -> Scale:
    """The scale at each knot of a (knots, patients) matrix of a model's own risks."""
    ordered = np.sort(risk, axis=1)
    centre, spread = _moments(on_axis(ordered))
    return Scale(centre, spread * (ordered[:, -1] - ordered[:, 0] > 8 * _SINGLE * ordered[:, -1]))


def _moments(ordered: Floats) -> tuple[Floats, Floats]:
    """Each row's winsorised mean and SD; the plain ones where nearly all values are the same."""
    cut = int(_TRIMMED * ordered.shape[1])
    low, high = ordered[:, cut, None], ordered[:, -1 - cut, None]
    kept = np.where(high > low, np.clip(ordered, low, high), ordered)
    # A score's squares may overflow or vanish; those of its share of the largest cannot.
    size = np.maximum(np.maximum(-kept[:, 0], kept[:, -1]), _TINY)
    kept /= size[:, None]
    return kept.mean(axis=1) * size, kept.std(axis=1) * size


def _is_rounding_noise(ordered: Floats) -> bool:
    """Whether the scores are one number but for the last bits of double or single precision.

    A narrow range alone would not do, as adding a large constant must change nothing. Noise in
    single precision also leaves nothing between its steps.
    """
    size, width = max(-ordered[0], ordered[-1]), ordered[-1] - ordered[0]
    if width <= 64 * _DOUBLE * size:
        return True
    if width > 32 * _SINGLE * size:
        return False
    gaps = np.diff(ordered)
    return bool(gaps[gaps > 0].min() >= _SINGLE * size / 8)
