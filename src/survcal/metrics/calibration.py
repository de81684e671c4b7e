"""Calibration in the large and in spread: observed over expected, and the slope."""

from math import sqrt
from typing import Literal

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.estimators import (
    breslow,
    fit_cox,
    require_follow_up,
    status_at,
)
from survcal.metrics.estimate import Estimate, Z, from_log_scale
from survcal.metrics.influence import weighted_mean
from survcal.metrics.observed import events_by, observed_risk
from survcal.outcomes import Outcomes

RatioInterval = Literal["joint", "greenwood", "events"]

# Predictions of exactly 0 or 1 are moved inside, to where they have a log-log: -18.4 and 3.5.
_LOWEST, _HIGHEST = 1e-8, 1 - 1e-15
# Predictions whose log-logs span less than this differ by rounding alone.
_SAME = 1e-10


def cloglog(risk: Floats, low: float = 0.0, high: float = 1.0) -> Floats:
    """``log(-log(1 - risk))``, on which proportional hazards add, for risks cut to the limits."""
    low, high = (min(max(limit, _LOWEST), _HIGHEST) for limit in (low, high))
    return np.log(-np.log1p(-np.minimum(np.maximum(risk, low), high)))


def from_cloglog(x: Floats) -> Floats:
    """The risk whose `cloglog` is `x`."""
    return -np.expm1(-np.exp(np.minimum(x, 10)))


def is_constant(x: Floats) -> bool:
    """Whether the log-logs `x` are all one prediction."""
    return bool(x.max() - x.min() < _SAME)


def population_shares(o: Outcomes, risk: Floats) -> Floats:
    """The share of the population at time 0 that each patient stands for.

    Late entrants are survivors, so high-risk patients are too few among them. Each is weighted by
    one over their chance of reaching their entry, from a Cox model of any event on the prediction.
    """
    if o.entry is None:
        return np.full(len(o), 1 / len(o))
    any_event = Outcomes(o.time, np.minimum(o.event, 1), o.entry) if o.competing else o
    x = cloglog(risk)
    log_hazard = np.zeros(len(o))
    if any_event.events and not is_constant(x):
        z = (x - x.mean()) / x.std()
        # The slight ridge keeps the fit finite when there are only a few events.
        log_hazard = z * fit_cox(any_event, z[:, None], ridge=1.0).coefficients[0]
    hazard = breslow(any_event, log_hazard).at(o.entry) * (o.entry > 0) * np.exp(log_hazard)
    weight: Floats = np.exp(hazard - hazard.max())
    return weight / float(weight.sum())


def expected_risk(o: Outcomes, risk: Floats) -> float:
    """The mean predicted risk, weighted to undo delayed entry."""
    return float(population_shares(o, risk) @ risk)


def oe_ratio(
    o: Outcomes, risk: Floats, horizon: float, *, interval: RatioInterval = "joint"
) -> Estimate:
    """Observed over expected risk by `horizon`; above 1, the model predicts too little.

    The ``joint`` interval allows for both moving together from one sample of patients to the
    next. ``greenwood`` holds the expected risk fixed, and ``events`` takes the error of the log
    ratio to be one over the root of the number of events, as McLernon et al. (2023) do.
    """
    status = status_at(o, horizon)
    shares = population_shares(o, risk)
    expected = float(shares @ risk)
    if expected < _LOWEST**2:
        raise NotEstimable("every predicted risk is 0")
    observed, influence = weighted_mean(status, status.case)
    if not 0 < observed < 1 - 1e-12:
        bounds = observed_risk(o, horizon)
        assert bounds.lower is not None and bounds.upper is not None
        return Estimate(observed / expected, None, bounds.lower / expected, bounds.upper / expected)
    if interval == "events":
        log_se = 1 / sqrt(status.case.sum())
    elif interval == "greenwood":
        log_se = (observed_risk(o, horizon).se or 0.0) / observed
    else:
        shares *= risk - expected
        influence *= expected / observed
        influence -= shares.take(status.line.order)
        log_se = sqrt(influence @ influence) / expected
    return from_log_scale(observed / expected, log_se)


def calibration_slope(o: Outcomes, risk: Floats, horizon: float) -> Estimate:
    """The Cox (or Fine-Gray) coefficient of `cloglog(risk)`, on follow-up cut at `horizon`.

    Under 1, predictions are too extreme; over 1, too timid. Predictions of exactly 0 or 1 have no
    log-log, and any stand-in would set the slope, so those patients are left out.
    """
    require_follow_up(o, horizon)
    if not events_by(o, horizon):
        raise NotEstimable(f"there are no events by {horizon:g}")
    x = cloglog(risk)
    if is_constant(x):
        raise NotEstimable("every patient has the same prediction")
    if not (inside := (risk > 0) & (risk < 1)).all():
        o, x = o.take(inside), x[inside]
        if not len(x) or is_constant(x):
            raise NotEstimable("the predictions differ only in being exactly 0 or 1")
    fit = fit_cox(o, x[:, None], horizon=horizon, subdistribution=True)
    slope, se = float(fit.coefficients[0]), sqrt(fit.covariance[0, 0])
    return Estimate(slope, se, slope - Z * se, slope + Z * se)
