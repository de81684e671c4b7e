"""Tail probabilities of the score, which few events make far heavier than a normal law's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.metrics.hypotheses.residuals import Residuals
from survcal.metrics.hypotheses.result import chi_squared_tail

_NEWTON_STEPS, _MOST_STEPS = 8, 30
_LARGEST_TILT = 30.0
_ORDINARY_JUMP = 2.0
_FINE_JUMP = 0.4


@dataclass(frozen=True, eq=False)
class NullScore:
    """The score under true predictions, as a sum of centred binomials: one for each band of risk.

    Attributes
    ----------
    jump
        (terms, bands): how far one event moves the score.
    trials, risk
        The binomials, which match the residuals' variance and skewness.
    """

    jump: Floats
    trials: Floats
    risk: Floats

    @classmethod
    def of(cls, found: Residuals, terms: Floats, band: Ints) -> NullScore:
        """Summarise the patients by `band`, so that what follows costs the same for any number."""
        weight = found.information
        columns = (np.ones(len(band)), found.risk, found.lumpiness, *terms)
        sums = np.array([np.bincount(band, weight * column) for column in columns])
        sums = sums[:, sums[0] > 0]
        information, (risk, lumpiness), mean = sums[0], sums[1:3] / sums[0], sums[3:] / sums[0]
        return cls(mean * lumpiness, information / (risk * (1 - risk) * lumpiness**2), risk)

    def deviance(self, directions: Floats, distance: Floats) -> Floats:
        """The squared normal deviate as rare as going `distance` along each of `directions`.

        It is twice the largest value of ``t distance - K(t)``, K being the cumulant generating
        function, and is found by Newton's method on a log scale within a shrinking bracket.
        """
        jump = directions @ self.jump
        jump /= np.sqrt(jump**2 @ (self.trials * self.risk * (1 - self.risk)) + 1e-300)[:, None]
        # One outcome that covers the distance is as good as one that covers it many times. Left
        # whole, such jumps of near-certain patients would make any distance seem easy to reach.
        longest = np.maximum(distance, _ORDINARY_JUMP)[:, None]
        jump = np.minimum(np.maximum(jump, -longest), longest)
        pull, odds = jump * self.trials, self.risk / (1 - self.risk)
        centre = pull @ self.risk
        tilt = np.log(distance)
        # By Bennett's inequality, no smaller tilt gets that far with jumps of this length.
        low = np.log(np.log1p(distance * longest[:, 0]) / longest[:, 0])
        high = tilt + np.log(_LARGEST_TILT)
        for count in range(_MOST_STEPS):
            t = np.exp(tilt)
            exponent = t[:, None] * jump
            tilted = odds * np.exp(np.minimum(exponent, 100))
            chance = tilted / (1 + tilted)
            reached = np.maximum(np.vecdot(pull, chance) - centre, 1e-300)
            slope = t * np.vecdot(pull * jump, chance / (1 + tilted)) / reached
            step = np.log(distance / reached) / np.maximum(slope, 1e-3)
            low, high = np.where(step > 0, tilt, low), np.where(step > 0, high, tilt)
            found = np.minimum(np.abs(step), high - low) < 1e-3
            if found.all():
                break
            newton = np.minimum(tilt + step, high)
            # Extreme predictions can send Newton's steps to and fro for ever, so halving follows.
            halved = (newton <= low) | (count >= _NEWTON_STEPS)
            tilt = np.where(found, tilt, np.where(halved, (low + high) / 2, newton))
        generating = (np.logaddexp(0, exponent + np.log(odds)) - np.log1p(odds)) @ self.trials
        deviance: Floats = 2 * (t * (distance + centre) - generating)
        return np.maximum(deviance, 0)

    def tail(self, statistic: float) -> float:
        """The chance that the score's squared length reaches `statistic`.

        Each direction is given the chi-squared tail of its own deviance, and these are averaged.
        For a normal score that is exact.
        """
        df = len(self.jump)
        directions = _directions(df)
        distance = float(np.sqrt(statistic))
        if df == 1:
            # The score is then a count. With few events expected, allow for its whole steps.
            distance = max(distance - max(np.abs(self.jump).max() - _FINE_JUMP, 0) / 2, 1e-3)
        rare = self.deviance(directions, np.full(len(directions), distance))
        return sum(chi_squared_tail(value, df) for value in rare.tolist()) / len(rare)


@cache
def _directions(dimension: int) -> Floats:
    """Unit vectors spread evenly over a sphere, in opposite pairs."""
    if dimension <= 2:
        angle = np.linspace(0, np.pi, 1 if dimension == 1 else 12, endpoint=False)
        half = np.array([np.cos(angle), np.sin(angle)])[:dimension].T
    else:
        # Multiples of irrationals fill a cube evenly; Box and Muller's map makes them normal.
        cube: Floats = np.outer(np.sqrt([2, 3, 5, 7, 11, 13]), np.arange(1.0, 49)) % 1
        radius, angle = np.sqrt(-2 * np.log(cube[:3])), 2 * np.pi * cube[3:]
        half = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
        half = half.reshape(6, -1)[:dimension].T
        half /= np.linalg.norm(half, axis=1, keepdims=True)
    return np.concatenate([half, -half])
