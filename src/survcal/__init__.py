"""Tell whether a survival model's probabilities can be trusted, and repair them.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from survcal.errors import InputError, NotEstimable

if TYPE_CHECKING:
    from survcal.api import Audit, audit
    from survcal.auditing.settings import Margins
    from survcal.calibrator import Calibrator
    from survcal.measures import (
        Estimate,
        a_calibration,
        adjust_p_values,
        antolini_c,
        auc,
        auc_over_time,
        binned_calibration,
        brier,
        brier_over_time,
        calibration_slope,
        calibration_test,
        censoring_weights,
        combined_test,
        cumulative_incidence,
        d_calibration,
        dagostino_nam,
        detectable_error,
        difference,
        harrell_c,
        integrated_brier,
        ipa,
        kaplan_meier,
        net_benefit,
        observed_risk,
        oe_ratio,
        sensitivity_specificity,
        smooth_calibration,
        uno_c,
    )
    from survcal.planning import power
    from survcal.readers import prediction_table
    from survcal.scorer import make_scorer

__version__ = "0.1.0"
__all__ = [
    "Audit",
    "Calibrator",
    "Estimate",
    "InputError",
    "Margins",
    "NotEstimable",
    "a_calibration",
    "adjust_p_values",
    "antolini_c",
    "auc",
    "auc_over_time",
    "audit",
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
    "make_scorer",
    "net_benefit",
    "observed_risk",
    "oe_ratio",
    "power",
    "prediction_table",
    "sensitivity_specificity",
    "smooth_calibration",
    "uno_c",
]

# Every other name is in `survcal.measures`.
_HOMES = {
    "Audit": "api",
    "Calibrator": "calibrator",
    "Margins": "auditing.settings",
    "audit": "api",
    "make_scorer": "scorer",
    "power": "planning",
    "prediction_table": "readers",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'survcal' has no attribute {name!r}")
    found = getattr(import_module(f"survcal.{_HOMES.get(name, 'measures')}"), name)
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return __all__
