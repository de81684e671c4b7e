"""Discrimination, prediction error and calibration, each with its uncertainty.

These kernels trust their arguments. `survcal.measures` has the same measures for plain arrays.
"""

from survcal.metrics.calibration import (
    calibration_slope,
    cloglog,
    expected_risk,
    from_cloglog,
    oe_ratio,
    population_shares,
)
from survcal.metrics.concordance import Concordance, antolini_c, harrell_c, uno_c
from survcal.metrics.discrimination import Accuracy, auc, auc_over_time, sensitivity_specificity
from survcal.metrics.estimate import Difference, Estimate, difference
from survcal.metrics.groups import BinnedCalibration, NetBenefit, binned_calibration, net_benefit
from survcal.metrics.observed import effective_sample_size, events_by, observed_risk
from survcal.metrics.prediction_error import (
    IntegratedBrier,
    brier,
    brier_over_time,
    integrated_brier,
    ipa,
)
from survcal.metrics.smooth import SmoothCalibration, smooth_calibration

__all__ = [
    "Accuracy",
    "BinnedCalibration",
    "Concordance",
    "Difference",
    "Estimate",
    "IntegratedBrier",
    "NetBenefit",
    "SmoothCalibration",
    "antolini_c",
    "auc",
    "auc_over_time",
    "binned_calibration",
    "brier",
    "brier_over_time",
    "calibration_slope",
    "cloglog",
    "difference",
    "effective_sample_size",
    "events_by",
    "expected_risk",
    "from_cloglog",
    "harrell_c",
    "integrated_brier",
    "ipa",
    "net_benefit",
    "observed_risk",
    "oe_ratio",
    "population_shares",
    "sensitivity_specificity",
    "smooth_calibration",
    "uno_c",
]
