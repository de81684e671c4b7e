"""Logistic recalibration of the residuals, and its likelihood ratio against no error at all."""

from bisect import bisect
from math import copysign, sqrt

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.metrics.hypotheses.residuals import FLAT, Residuals

# Each term costs power against the others, so a bend is added only as the information (about the
# number of events, when they are rare) reaches each of these.
_BENDS_FROM = (50, 200, 800, 3200)
# Keeps the fit finite when the terms separate the events from the rest. In units of information.
_RIDGE = 0.02
_MOST_STEPS = 60


def bends(information: float) -> int:
    """How many terms beyond level and slope the test spends on a sample."""
    return bisect(_BENDS_FROM, information)


def error_terms(found: Residuals, scale: Ints | None = None) -> Floats:
    """The shapes of error to look for, as (terms, patients): level, slope, then bends.

    They are orthonormal under the information. A shape that the predictions take too few values to
    show is left out. The log odds are standardised within each value of `scale`: between folds of
    a cross-validation they run against the outcomes by construction, which would pass for a slope.
    """
    weight = found.information
    total = float(weight.sum())
    if scale is None:
        z = _standardised(found.log_odds, weight)
    else:
        z = np.empty(len(weight))
        for label in np.flatnonzero(np.bincount(scale)):
            rows = np.flatnonzero(scale == label)
            z[rows] = _standardised(found.log_odds[rows], weight[rows])
    terms = np.empty((2 + bends(total), len(z)))
    terms[0], kept = 1 / sqrt(total), 1
    # Bends are polynomials in a bounded function, so that no single patient can carry one.
    bounded = power = np.tanh(z / 2)
    for degree in range(1, len(terms)):
        term = z if degree == 1 else (power := power * bounded)
        term = term - (terms[:kept] @ (term * weight)) @ terms[:kept]
        if (size := float(weight @ term**2)) > 1e-12 * total:
            terms[kept] = term / sqrt(size)
            kept += 1
    return terms[:kept]


def _standardised(values: Floats, weight: Floats) -> Floats:
    if values.max() - values.min() < FLAT:
        return np.zeros(len(values))
    centred: Floats = values - weight @ values / weight.sum()
    return centred / max(sqrt(weight @ centred**2 / weight.sum()), FLAT / 10)


def likelihood_ratio(found: Residuals, terms: Floats) -> float:
    """A statistic for errors of the shapes in `terms`, chi-squared if there are none.

    The score statistic is, in large samples. With few events it is skewed, and the likelihood
    ratio is not. So each residual is read as a weighted success or failure, and the score
    statistic is multiplied by that logistic regression's ratio of the two. With complete follow-up
    the result is the ordinary likelihood ratio.
    """
    moved = found.share * found.value
    score = terms @ moved
    if (statistic := float(score @ score)) < 1e-8:
        return statistic
    case = moved > 0
    sign = 1.0 - 2 * case
    ridge = _RIDGE / found.information.sum() * np.eye(len(terms))
    # The weight makes a patient's score `moved`; `kept` is the predicted chance of what was seen.
    weight = np.abs(moved / (case - found.risk))
    curvature = (terms * (weight * found.risk * (1 - found.risk))) @ terms.T + ridge
    step = np.linalg.solve(curvature, score)
    gain = _gain(terms * sign, found.log_odds * sign, weight, ridge, step)
    return statistic * 2 * gain / float(score @ step)


def signed_root(found: Residuals, term: Floats) -> float:
    """A standard normal statistic for one term, positive if outcomes exceed predictions along it."""
    return copysign(sqrt(likelihood_ratio(found, term[None])), term @ (found.share * found.value))


def _gain(terms: Floats, offset: Floats, weight: Floats, ridge: Floats, step: Floats) -> float:
    """How far Newton's method, starting with `step`, lowers a logistic loss."""
    beta = np.zeros(len(step))
    start = lowest = float(weight @ np.log1p(np.exp(offset)))
    for _ in range(_MOST_STEPS):
        trial = beta + step
        odds = np.exp(np.minimum(offset + trial @ terms, 700))
        reached = float(weight @ np.log1p(odds) + trial @ ridge @ trial / 2)
        if reached > lowest:
            step = step / 4
            continue
        beta, lowest = trial, reached
        chance = 1 / (1 + odds)
        missed = weight * (odds * chance)
        gradient = terms @ missed + ridge @ beta
        step = -np.linalg.solve((terms * (missed * chance)) @ terms.T + ridge, gradient)
        if (further := -float(gradient @ step) / 2) < 1e-5 * (start - lowest):
            return start - lowest + further
    return start - lowest
