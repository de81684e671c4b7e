"""Run every measure on one cohort, and flatten what comes back."""

import dataclasses

import numpy as np

from survcal import metrics
from survcal.curves import GridCurves
from survcal.errors import NotEstimable

AT_A_HORIZON = [
    "harrell_c",
    "uno_c",
    "auc",
    "brier",
    "ipa",
    "oe_ratio",
    "calibration_slope",
    "smooth_calibration",
    "binned_calibration",
]


def every_measure(o, risk, horizon):
    """Each measure's result, or the `NotEstimable` that it raised."""
    curves = GridCurves(np.array([horizon]), risk[:, None])
    calls = dict.fromkeys(AT_A_HORIZON, (o, risk, horizon)) | {
        "observed_risk": (o, horizon),
        "effective_sample_size": (o, horizon),
        "antolini_c": (o, curves),
        "integrated_brier": (o, curves),
        "sensitivity_specificity": (o, risk, horizon, 0.4),
        "net_benefit": (o, risk, horizon, np.array([0.0, 0.3])),
    }
    results = {}
    for name, arguments in calls.items():
        try:
            results[name] = getattr(metrics, name)(*arguments)
        except NotEstimable as reason:
            results[name] = reason
    return results


def numbers(result):
    """All the numbers in a result that depend on neither the order of rows nor the time unit."""
    if result is None or isinstance(result, str | NotEstimable):
        return []
    if not dataclasses.is_dataclass(result):
        return np.ravel(result).tolist()
    names = [f.name for f in dataclasses.fields(result) if f.name not in ("influence", "end")]
    return [number for name in names for number in numbers(getattr(result, name))]


def estimates(result):
    """The estimates that a result is or holds."""
    if isinstance(result, metrics.Estimate):
        return [result]
    return [v for v in getattr(result, "__dict__", {}).values() if isinstance(v, metrics.Estimate)]
