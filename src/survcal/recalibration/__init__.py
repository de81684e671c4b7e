"""Calibrators: fit, cross-fit, save and load."""

from survcal.recalibration.cross_fitting import SplitCurves, cross_fit
from survcal.recalibration.methods import DEFAULT, METHODS

__all__ = ["DEFAULT", "METHODS", "SplitCurves", "cross_fit"]
