"""One axis for every form of prediction: a standardised value, on which the maps are defined."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.predictions import Predictions

_TRIMMED = 0.05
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
    return z / (4 + np.abs(z))


def unsquash(position: Floats) -> Floats:
    """The inverse of `squash`, finite at -1 and 1."""
    return 4 * position / np.maximum(1 - np.abs(position), 1e-9)


def score_scale(score: Floats) -> Scale:
    """The scale of one fitted model's scores."""
    ordered = np.sort(score)
    centre, spread = _moments(ordered[None])
    return Scale(centre, spread * (not _is_rounding_noise(ordered)))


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
