"""Calibrators: fit, cross-fit, save and load."""

from survcal.recalibration.cross_fitting import SplitCurves, cross_fit
from survcal.recalibration.keeping import RunCalibrator, fit_run
from survcal.recalibration.methods import DEFAULT, METHODS

__all__ = ["DEFAULT", "METHODS", "RunCalibrator", "SplitCurves", "cross_fit", "fit_run"]
