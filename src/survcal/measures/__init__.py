"""Each measure as a plain function on lists, arrays, tensors, or pandas or polars columns.

All take `time` and `event` (0 censored, 1 the event, 2 and up a competing event) and, where
patients enter late, `entry`. Pandas arguments are matched by label. Bad input raises `InputError`,
and valid input that cannot support the measure raises `NotEstimable`.
"""

from survcal.measures.accuracy import brier, brier_over_time, integrated_brier, ipa, net_benefit
from survcal.measures.calibration import (
    binned_calibration,
    calibration_slope,
    oe_ratio,
    smooth_calibration,
)
from survcal.measures.cohort import (
    censoring_weights,
    cumulative_incidence,
    kaplan_meier,
    observed_risk,
)
from survcal.measures.hypotheses import (
    a_calibration,
    adjust_p_values,
    calibration_test,
    combined_test,
    d_calibration,
    dagostino_nam,
    detectable_error,
)
from survcal.measures.ranking import (
    antolini_c,
    auc,
    auc_over_time,
    harrell_c,
    sensitivity_specificity,
    uno_c,
)
from survcal.metrics import Estimate, difference

__all__ = [
    "Estimate",
    "a_calibration",
    "adjust_p_values",
    "antolini_c",
    "auc",
    "auc_over_time",
    "binned_calibration",
    "brier",
    "brier_over_time",
    "calibration_slope",
    "calibration_test",
    "censoring_weights",
    "combined_test",
    "cumulative_incidence",
    "d_calibration",
    "dagostino_nam",
    "detectable_error",
    "difference",
    "harrell_c",
    "integrated_brier",
    "ipa",
    "kaplan_meier",
    "net_benefit",
    "observed_risk",
    "oe_ratio",
    "sensitivity_specificity",
    "smooth_calibration",
    "uno_c",
]
