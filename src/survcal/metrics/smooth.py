"""The smooth calibration curve and its distance from the diagonal.

Austin, Harrell and van Klaveren 2020, Stat Med 39:2714.
"""

from dataclasses import dataclass
from functools import cache
from math import sqrt

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.estimators import CoxFit, fit_cox, require_follow_up
from survcal.estimators.sequences import run_starts
from survcal.metrics.calibration import cloglog, from_cloglog, is_constant
from survcal.metrics.estimate import Estimate, Z, normal_points, size_estimates
from survcal.metrics.groups import calibration_between
from survcal.metrics.observed import events_by
from survcal.outcomes import Outcomes

_FEWEST_EVENTS = 5
# Ten events for each of the spline's two coefficients.
_ENOUGH_EVENTS = 20
_KNOTS = np.array([0.1, 0.5, 0.9])
# The extremes, and between them the middle patient of each of 40 equal groups.
_SAMPLE = np.concatenate([[0], (np.arange(40) + 0.5) / 40, [1]])
_CENTILES = np.array([0.5, 0.9])
# Beyond these centiles, the curve rests on too few patients to be worth drawing.
_DRAWN = np.array([0.01, 0.99])
_EVENLY = np.linspace(0, 1, 50)


@dataclass(frozen=True, eq=False)
class SmoothCalibration:
    """Observed against predicted risk.

    Attributes
    ----------
    ici, e50, e90, emax
        The mean, median, 90th centile and maximum over patients of the gap between the two.
    predicted, observed, lower, upper
        The curve from the 1st to the 99th centile of the predictions, with a pointwise 95% band.
    note
        A caution about this curve, or "".
    """

    ici: Estimate
    e50: Estimate
    e90: Estimate
    emax: Estimate
    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    note: str


def smooth_calibration(o: Outcomes, risk: Floats, horizon: float) -> SmoothCalibration:
    """Fit a Cox (or Fine-Gray) model to a three-knot spline of `cloglog(risk)`, up to `horizon`.

    With only one or two distinct predictions, the curve is the observed risk at each.
    """
    require_follow_up(o, horizon)
    events = events_by(o, horizon)
    note = "" if events >= _ENOUGH_EVENTS else f"too few events ({events}) for a reliable curve"
    ranked = np.sort(risk)
    limits = _limits(ranked)
    x = cloglog(ranked, *limits)
    levels = run_starts(x)[:-1]
    if is_constant(x):
        return _by_level(o, risk, horizon, ranked[:0], note)
    if len(levels) == 2:
        return _by_level(o, risk, horizon, ranked[levels[1:]], note)
    if events < _FEWEST_EVENTS:
        raise NotEstimable(f"too few events by {horizon:g} ({events}) for a calibration curve")
    knots = _quantiles(x, _KNOTS)
    if not knots[0] < knots[1] < knots[2]:
        knots = _quantiles(x[levels], _KNOTS)

    terms = _spline(cloglog(risk, *limits), knots)
    fit = fit_cox(o, terms, horizon=horizon, subdistribution=True)
    gaps = np.abs(from_cloglog(_log_hazard(fit, terms)) - risk)
    gaps.sort()
    values = np.array([gaps.sum() / len(gaps), *_quantiles(gaps, _CENTILES), gaps[-1]])

    low, high = _quantiles(ranked, _DRAWN).tolist()
    low, high = (low, high) if low < high else (ranked[0], ranked[-1])
    sample, predicted = _quantiles(ranked, _SAMPLE), low + (high - low) * _EVENLY
    terms = _spline(cloglog(np.concatenate([sample, predicted]), *limits), knots)
    log_hazard, errors, cut = _log_hazard(fit, terms), _errors(fit, terms), len(sample)
    ici, e50, e90, emax = _with_intervals(values, sample, log_hazard[:cut], errors[:, :cut])
    observed, lower, upper = _band(log_hazard[cut:], errors[:, cut:])
    return SmoothCalibration(ici, e50, e90, emax, predicted, observed, lower, upper, note)


def _by_level(
    o: Outcomes, risk: Floats, horizon: float, cuts: Floats, note: str
) -> SmoothCalibration:
    bins = calibration_between(o, risk, horizon, cuts)
    if len(bins.n) <= len(cuts):
        raise NotEstimable(f"patients with one of the two predictions all leave before {horizon:g}")
    gap = np.abs(bins.observed - bins.predicted)
    most = np.maximum(bins.upper - bins.predicted, bins.predicted - bins.lower)
    least = np.maximum(np.maximum(bins.lower - bins.predicted, bins.predicted - bins.upper), 0)
    centiles = _quantiles(np.sort(np.repeat([gap, least, most], bins.n, axis=1)), _CENTILES)
    e50, e90 = (Estimate(value, None, low, high) for value, low, high in centiles.T.tolist())
    curve = bins.predicted, bins.observed, bins.lower, bins.upper
    return SmoothCalibration(bins.ece, e50, e90, bins.mce, *curve, note)


def _limits(ranked: Floats) -> tuple[float, float]:
    """Where predictions of 0 and 1 go on the spline's axis: half way to the nearest other one.

    They are usually rounded, and further out they would pull the whole curve flat.
    """
    inside = ranked[ranked.searchsorted(0, side="right") : ranked.searchsorted(1)]
    return (inside[0] / 2, (1 + inside[-1]) / 2) if len(inside) else (0.0, 1.0)


def _quantiles(ranked: Floats, levels: Floats) -> Floats:
    """R's default quantiles, along a last axis that is already sorted."""
    place = levels * (ranked.shape[-1] - 1)
    below = place.astype(np.int64)
    low, high = ranked.take(below, axis=-1), ranked.take(below + 1, axis=-1, mode="clip")
    quantiles: Floats = low + (place - below) * (high - low)
    return quantiles


def _spline(x: Floats, knots: Floats) -> Floats:
    """Harrell's restricted cubic spline on three knots, as (patients, 2)."""
    first, middle, last = knots.tolist()
    mix = np.array([last - middle, first - last, middle - first])
    past = x - knots[:, None]
    np.maximum(past, 0, out=past)
    past *= np.square(past)
    return np.array([x, (mix / ((last - middle) * (last - first) ** 2)) @ past]).T


def _log_hazard(fit: CoxFit, terms: Floats) -> Floats:
    return terms @ fit.coefficients + float(fit.log_baseline - fit.centre @ fit.coefficients)


def _errors(fit: CoxFit, terms: Floats) -> Floats:
    """How the log hazard at each row of `terms` moves with three independent standard normals."""
    errors = np.full((3, len(terms)), sqrt(fit.baseline_variance))
    variances, axes = np.linalg.eigh(fit.covariance)
    # The symmetric root, unlike the eigenvectors, has no arbitrary sign.
    errors[1:] = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T @ (terms - fit.centre).T
    return errors


def _band(log_hazard: Floats, errors: Floats) -> Floats:
    spread = Z * np.sqrt(np.square(errors).sum(axis=0))
    return from_cloglog(np.array([log_hazard, log_hazard - spread, log_hazard + spread]))


def _with_intervals(
    values: Floats, sample: Floats, log_hazard: Floats, errors: Floats
) -> list[Estimate]:
    """Carry the fit's uncertainty to the four sizes, on a `sample` that stands for all patients."""
    curves = from_cloglog(log_hazard + _fit_and_draws() @ errors)
    gaps = np.abs(curves - np.array([sample, curves[0]])[:, None])
    gaps[..., 1:-1].sort()
    sizes = np.empty((4, *gaps.shape[:2]))
    sizes[:3] = (gaps[..., 1:-1] @ _summaries()).transpose(2, 0, 1)
    sizes[3] = np.maximum(np.maximum(gaps[..., 0], gaps[..., -1]), gaps[..., -2])
    # The sample gives each draw's change from the fit; the level comes from all patients.
    sizes[:, 0] += (values - sizes[:, 0, 0])[:, None]
    return size_estimates(values, sizes[..., 1:])


@cache
def _summaries() -> Floats:
    """Columns of weights that give the mean and the centiles of the sample's sorted inner gaps."""
    each = np.eye(len(_SAMPLE) - 2)
    return np.column_stack([each.mean(axis=1), _quantiles(each, _CENTILES)])


@cache
def _fit_and_draws() -> Floats:
    return np.vstack([np.zeros(3), normal_points(3)])
