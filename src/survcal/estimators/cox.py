"""Cox's proportional hazards model, Fine and Gray's variant, and Breslow's baseline."""

from dataclasses import dataclass
from math import inf, log
from typing import NamedTuple

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.estimators.marginal import StepFunction
from survcal.estimators.ordering import timeline
from survcal.estimators.risk_sets import RiskSets, Ties
from survcal.outcomes import Outcomes

# Newton's method needs under ten steps when there is a maximum. When there is none, its steps stay
# large until rounding stops them, which takes more than this many.
_MAX_STEPS = 28
_TOLERANCE = 1e-6
_LOWEST_LOG_HAZARD = -300.0
_UNBOUNDED = "the predictors separate the events from the rest, so the Cox fit has no maximum"


@dataclass(frozen=True, eq=False)
class CoxFit:
    """A fitted model. By the horizon, ``log H(x) = log_baseline + (x - centre) @ coefficients``.

    Attributes
    ----------
    covariance
        The inverse of the (penalised) information.
    centre
        The covariates at which the baseline's error is independent of the coefficients'.
    log_baseline, baseline_variance
        The log cumulative hazard at `centre` by the horizon, and the variance of that log.
    """

    coefficients: Floats
    covariance: Floats
    centre: Floats
    log_baseline: float
    baseline_variance: float


class _Likelihood(NamedTuple):
    value: float
    gradient: Floats
    information: Floats
    hazard: Floats
    means: Floats
    shift: float


def fit_cox(
    o: Outcomes,
    x: Floats,
    *,
    ties: Ties = "efron",
    ridge: float = 0.0,
    horizon: float = inf,
    subdistribution: bool = False,
) -> CoxFit:
    """Fit the hazard of event 1 to the (patients, covariates) matrix `x`.

    Follow-up is cut at `horizon`, and ``ridge / 2 * sum(beta**2)`` is taken off the log partial
    likelihood. Competing events censor, or with `subdistribution` give Fine and Gray's model.
    """
    line = timeline(o)
    sets = RiskSets(line, ties, horizon, subdistribution)
    if not len(sets.events):
        raise NotEstimable("there are no events to fit a Cox model to")
    z = x.T.take(line.order, axis=1).astype(np.float64, copy=False)
    mean = z.sum(axis=1) / len(o)
    z -= mean[:, None]
    scale = np.sqrt(np.vecdot(z, z) / len(o))
    scale[scale <= 1e-13 * np.abs(mean)] = inf
    z /= scale[:, None]
    # A constant column is now all zeros; any penalty at all holds its coefficient at 0.
    unit = np.where(scale < inf, scale, 1)

    beta, covariance, at = _maximise(sets, z, ridge / unit**2)
    total = float(at.hazard.sum())
    centre = at.means @ at.hazard / total
    return CoxFit(
        coefficients=beta / scale,
        covariance=covariance / scale / scale[:, None],
        centre=mean + centre * unit,
        log_baseline=log(total) - at.shift + float(centre @ beta),
        baseline_variance=float((share := at.hazard / total) @ share),
    )


def breslow(
    o: Outcomes, log_hazard: Floats, *, ties: Ties = "breslow", subdistribution: bool = False
) -> StepFunction:
    """The cumulative hazard of event 1 at a `log_hazard` of 0, with its coefficient held at 1."""
    line = timeline(o)
    sets = RiskSets(line, ties, inf, subdistribution)
    times, values = line.times[sets.steps], np.zeros(0)
    if len(times):
        shift = float(log_hazard.max())
        relative = np.exp(np.maximum(log_hazard.take(line.order) - shift, _LOWEST_LOG_HAZARD))
        at_risk = np.maximum(sets.total(relative[None])[0], relative.min())
        values = np.add.reduceat(1 / at_risk, sets.first).cumsum() * np.exp(min(-shift, 300))
    if not len(times) or times[-1] < line.times[-1]:
        times, values = np.append(times, line.times[-1]), np.append(values, values.max(initial=0))
    return StepFunction(times, values, 0.0)


def _maximise(sets: RiskSets, z: Floats, penalty: Floats) -> tuple[Floats, Floats, _Likelihood]:
    observed = z.take(sets.events, axis=1).sum(axis=1)
    beta = np.zeros(len(penalty))
    # Fresh memory at each step would take a large cohort longer than the arithmetic.
    weighted = np.empty((len(z) + 1, z.shape[1]))
    at = _likelihood(sets, z, observed, beta, weighted)
    ridge = np.eye(len(penalty)) * penalty
    if at is None or np.linalg.eigvalsh(at.information + ridge)[0] <= 1e-11 * len(sets.events):
        raise NotEstimable("the predictors are constant or collinear among the patients at risk")
    value = at.value
    for _ in range(_MAX_STEPS):
        try:
            covariance = _inverse(at.information + ridge)
        except (np.linalg.LinAlgError, ZeroDivisionError):
            break
        step = covariance.dot(at.gradient - penalty * beta)
        if step.dot(step) < _TOLERANCE**2:
            if not 0 < covariance.trace() < 1e11:
                break
            return beta + step, covariance, at
        for _ in range(_MAX_STEPS):
            trial = beta + step
            at = _likelihood(sets, z, observed, trial, weighted)
            reached = -inf if at is None else at.value - float(trial.dot(penalty * trial)) / 2
            if at is not None and reached >= value - 1e-12 * (1 + abs(value)):
                break
            step /= 2
        else:
            break
        beta, value = trial, reached
    raise NotEstimable(_UNBOUNDED)


def _likelihood(
    sets: RiskSets, z: Floats, observed: Floats, beta: Floats, weighted: Floats
) -> _Likelihood | None:
    """The log partial likelihood and its derivatives, or `None` where rounding swamps them.

    `weighted` is filled with the hazards and the covariates times them, to be summed in one pass.
    """
    relative, moments = weighted[0], weighted[1:]
    # Over the largest hazard, none can overflow.
    shift = float(beta.dot(z, out=relative).max())
    relative -= shift
    np.multiply(z, np.exp(relative, out=relative), out=moments)
    sums = sets.total(weighted)
    if sums[0].min() <= 1e-120:
        return None
    hazard, means = np.reciprocal(sums[0], out=sums[0]), sums[1:]
    means *= hazard
    value = float(observed.dot(beta) + np.log(hazard).sum()) - shift * len(hazard)
    moments *= sets.exposure(hazard, out=relative)
    information = _products(moments, z) - _products(means, means)
    return _Likelihood(value, observed - means.sum(axis=1), information, hazard, means, shift)


def _products(a: Floats, b: Floats) -> Floats:
    """``a @ b.T``, which for a few long rows is much slower than their dot products."""
    products: Floats = np.vecdot(a[:, None], b) if len(a) <= 4 else a @ b.T
    return products


def _inverse(matrix: Floats) -> Floats:
    if len(matrix) == 1:
        return np.array([[1 / matrix.item()]])
    return np.asarray(np.linalg.inv(matrix), dtype=np.float64)
