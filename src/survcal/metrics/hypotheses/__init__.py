"""Tests of calibration, what they can detect, and adjustment for making many of them."""

from survcal.metrics.hypotheses.default import (
    CombinedTest,
    calibration_test,
    combined_test,
    pooled_test,
)
from survcal.metrics.hypotheses.distribution import a_calibration, d_calibration
from survcal.metrics.hypotheses.grouped import dagostino_nam
from survcal.metrics.hypotheses.multiplicity import Adjustment, adjust
from survcal.metrics.hypotheses.result import TestResult
from survcal.metrics.hypotheses.sensitivity import DetectableError, detectable_error, growth_needed

__all__ = [
    "Adjustment",
    "CombinedTest",
    "DetectableError",
    "TestResult",
    "a_calibration",
    "adjust",
    "calibration_test",
    "combined_test",
    "d_calibration",
    "dagostino_nam",
    "detectable_error",
    "growth_needed",
    "pooled_test",
]
