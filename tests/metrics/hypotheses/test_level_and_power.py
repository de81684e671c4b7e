"""A small, seeded version of benchmarks/simulation.py."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation import fold_p_values, p_values, stream
from benchmarks.simulation_cohorts import COHORTS, ERRORS, TRUE_MODELS
from survcal.auditing.simulation import draw_outcomes, planned_cohort, true_risk
from survcal.metrics.hypotheses import calibration_test, detectable_error, growth_needed


def margin(rate, count):
    """Three Monte Carlo standard errors."""
    return 3 * np.sqrt(rate * (1 - rate) / count)


def test_true_models_are_rejected_at_the_nominal_rate():
    found = [fold_p_values(design, 12, stream(0, name)) for name, design in TRUE_MODELS.items()]
    for p in map(np.concatenate, zip(*found, strict=True)):
        assert np.mean(p <= 0.05) == pytest.approx(0.05, abs=margin(0.05, len(p)))
        assert np.mean(p <= 0.001) <= 0.001 + margin(0.001, len(p))


@pytest.mark.parametrize(
    "name",
    [
        "BRCA, both",
        "tied times, both",
        "competing risks, both",
        "delayed entry, both",
        "censoring highest at both ends",
    ],
)
def test_a_large_cohort_finds_no_error_where_the_simple_working_models_are_wrong(name):
    design = replace(TRUE_MODELS[name], n=100_000)
    assert calibration_test(*design.draw(stream(0, name)), design.horizon).p_value > 0.002


def test_mean_power_over_the_thirty_wrong_models():
    p = np.concatenate(
        [
            p_values(replace(design, model=model), 50, stream(0, name + error))[:, 0]
            for name, design in COHORTS.items()
            for error, model in ERRORS.items()
        ]
    )
    assert np.mean(p <= 0.05) >= 0.52


def test_the_papers_test_rejects_a_true_model_that_the_default_keeps():
    default, paper = (p_values(COHORTS["BRCA"], 200, stream(0, "")) <= 0.05).mean(axis=0)
    assert default <= 0.05 + margin(0.05, 200)
    assert paper == pytest.approx(0.47, abs=margin(0.47, 200))


@pytest.mark.parametrize("field", ["oe_below", "oe_above", "slope_below", "slope_above"])
def test_a_detectable_error_is_found_four_times_in_five(field):
    o, risk, horizon = planned_cohort(300, 0.6, 0.8)
    error = getattr(detectable_error(o, risk, horizon), field)
    truth = true_risk(o, risk, *((error, 1) if field.startswith("oe") else (1, error)))
    rng = stream(0, field)
    drawn = (draw_outcomes(o, truth, horizon, rng) for _ in range(200))
    power = np.mean([calibration_test(each, risk, horizon).p_value <= 0.05 for each in drawn])
    assert power == pytest.approx(0.8, abs=margin(0.8, 200))
    assert growth_needed(o, risk, truth, horizon) == pytest.approx(1, abs=0.05)


def test_a_tiny_sample_can_detect_no_overprediction_and_constants_have_no_slope():
    o, risk, horizon = planned_cohort(10, 0.7, 0)
    reach = detectable_error(o, risk, horizon)
    assert (reach.oe_below, reach.slope_below, reach.slope_above) == (None, None, None)
    assert reach.oe_above > 2
