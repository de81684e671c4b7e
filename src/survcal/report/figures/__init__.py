"""The report's figures, each as a function that draws on a Matplotlib axes and returns it.

Each takes an audit first. `model` and `cohort` may be left out where the audit has only one. With
no `ax`, a new pyplot figure is made.
"""

from survcal.report.figures.plots import (
    calibration_curves,
    calibration_grid,
    decision_curves,
    discrimination_and_calibration,
    error_over_time,
    failure_heat_map,
    recalibration_curves,
    reconstruction_control,
    smooth_curves,
)

__all__ = [
    "calibration_curves",
    "calibration_grid",
    "decision_curves",
    "discrimination_and_calibration",
    "error_over_time",
    "failure_heat_map",
    "recalibration_curves",
    "reconstruction_control",
    "smooth_curves",
]
