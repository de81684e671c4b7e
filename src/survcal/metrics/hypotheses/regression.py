"""A likelihood-ratio statistic for the residuals' dependence on the prediction."""

import numpy as np

from survcal.arrays import Floats
from survcal.metrics.hypotheses.residuals import Residuals

_RIDGE = 0.02
_MOST_STEPS = 60


def likelihood_ratio(found: Residuals, design: Floats) -> float:
    """Test the (terms, patients) `design`, whose rows are orthonormal under the information."""
    risk, moved = found.risk, found.share * found.value
    case = moved > 0
    weight = np.abs(moved) / np.where(case, 1 - risk, risk)
    score = design @ moved
    ridge = _RIDGE / found.information.sum() * np.eye(len(design))
    own = (design * (weight * risk * (1 - risk))) @ design.T + ridge
    step = np.linalg.solve(own, score)
    if (quadratic := float(score @ step)) < 1e-8:
        return float(score @ score)
    sign = np.where(case, -1.0, 1.0)
    gain = _gain(design * sign, sign * np.log(risk / (1 - risk)), weight, ridge, step)
    return 2 * gain * float(score @ score) / quadratic


def _gain(design: Floats, offset: Floats, weight: Floats, ridge: Floats, step: Floats) -> float:
    """How far Newton's method lowers a logistic loss."""

    def loss(beta: Floats) -> tuple[float, Floats]:
        each = np.logaddexp(0, offset + beta @ design)
        return float(weight @ each + beta @ ridge @ beta / 2), each

    beta = np.zeros(len(step))
    start = lowest = loss(beta)[0]
    for _ in range(_MOST_STEPS):
        reached, each = loss(beta + step)
        if reached > lowest:
            step = step / 4
            continue
        beta, lowest = beta + step, reached
        missed = -np.expm1(-each)
        gradient = design @ (weight * missed) + ridge @ beta
        curvature = (design * (weight * missed * (1 - missed))) @ design.T + ridge
        step = -np.linalg.solve(curvature, gradient)
        if (further := -float(gradient @ step) / 2) < 1e-6 * (1 + start - lowest):
            return start - lowest + further
    return start - lowest
