"""The score of the residuals for errors in level, slope and shape."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass
from math import sqrt

import numpy as np

from survcal.arrays import Floats, Ints, Rows
from survcal.metrics.hypotheses.residuals import Residuals
from survcal.metrics.hypotheses.result import TestResult, chi_squared_tail
from survcal.metrics.hypotheses.saddlepoint import NullScore
from survcal.metrics.hypotheses.working import FLAT

# Each term costs power against the others, so a bend is added only as the information (about the
# number of events, when they are rare) reaches each of these.
BENDS_FROM = (50, 200, 800, 3200)
# Below this the normal law is as good as the saddlepoint, whose equation loses its digits.
_NEAR_ZERO = 1e-3
# Log odds move faster than log hazard as the risk nears 1. Followed all the way, that would let one
# near-certain prediction outweigh the rest.
_STEEPEST = 3.0


@dataclass(frozen=True, eq=False)
class Score:
    """Evidence of error: for level, slope, then bends, each with mean 0 and variance 1 if none."""

    values: Floats
    information: float
    null: NullScore

    @classmethod
    def of(cls, found: Residuals, fold: Ints | None = None) -> Score:
        """The score of one sample, or of pooled folds if `fold` labels the patients."""
        z = standardised(found, fold)
        information = float(found.information.sum())
        terms = error_terms(found, z, bends(information))
        values = terms @ (found.share * found.value)
        return cls(values, information, NullScore.of(found, terms, bands(z)))

    def test(self) -> TestResult:
        """All terms together. The p-value is the larger of the saddlepoint's and chi-squared's."""
        statistic, df = float(self.values @ self.values), len(self.values)
        p_value = chi_squared_tail(statistic, df)
        if statistic > _NEAR_ZERO:
            p_value = max(p_value, self.null.tail(statistic))
        return TestResult(statistic, df, p_value)

    def deviates(self) -> Floats:
        """Each term alone, shrunk to a normal deviate where its tail is heavier than that."""
        size, sign = np.abs(self.values), np.sign(self.values)
        rare = self.null.deviance(np.diag(sign), np.maximum(size, _NEAR_ZERO))
        return sign * np.minimum(size, np.sqrt(rare))


def bends(information: float) -> int:
    """How many terms beyond level and slope the test spends on a sample."""
    return bisect(BENDS_FROM, information)


def bands(z: Floats) -> Ints:
    """Labels that cut `z` into quarters of a standard deviation, and wider steps outwards."""
    # The offset makes labels positive, and keeps round values of z off the edges.
    place: Floats = np.arcsinh(z) * 4 + 80.618
    return place.astype(np.int64)


def standardised(found: Residuals, fold: Ints | None = None) -> Floats:
    """The predictions' complementary log-log, standardised within each fold.

    Between the folds of a cross-validation, predictions run against the outcomes by construction,
    which would pass for a wrong slope.
    """
    values, weight = found.position, found.information
    z = np.zeros(len(values))
    groups: list[Rows] = [slice(None)]
    if fold is not None:
        groups = [np.flatnonzero(fold == label) for label in np.flatnonzero(np.bincount(fold))]
    for rows in groups:
        own, mass = values[rows], weight[rows] / weight[rows].sum()
        if own.max() - own.min() > FLAT:
            centred = own - mass @ own
            z[rows] = centred / max(sqrt(mass @ centred**2), FLAT / 10)
    return z


def error_terms(found: Residuals, z: Floats, curved: int) -> Floats:
    """Shapes of error in the log odds, as (terms, patients), orthonormal under the information.

    They are level, slope in `z`, and `curved` bends. A shape that the predictions take too few
    values to show is left out.
    """
    weight = found.information
    total = float(weight.sum())
    # Errors are polynomials on the scale of log hazard; `level` turns that into log odds. Bends are
    # powers of a bounded function, so that no single patient can carry one.
    level, bounded = np.minimum(found.hazard / found.risk, _STEEPEST), np.tanh(z / 2)
    shapes, power = [level, level * z], level * bounded
    shapes += [power := power * bounded for _ in range(curved)]
    terms, kept = np.empty((len(shapes), len(z))), 0
    for shape in shapes:
        term = shape - (terms[:kept] @ (shape * weight)) @ terms[:kept]
        if (size := float(weight @ term**2)) > 1e-12 * total:
            terms[kept] = term / sqrt(size)
            kept += 1
    return terms[:kept]
