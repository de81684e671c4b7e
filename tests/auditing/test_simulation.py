from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation_cohorts import TRUE_MODELS
from survcal.auditing.simulation import draw_outcomes, planned_cohort, true_risk
from survcal.errors import NotEstimable
from survcal.estimators import censoring_survival, cumulative_incidence
from survcal.metrics import calibration_slope, harrell_c, oe_ratio
from survcal.outcomes import Outcomes


def competing_risk(o, horizon):
    return cumulative_incidence(Outcomes(o.time, -o.event % 3, o.entry)).at(horizon)


@pytest.mark.parametrize(
    "name",
    ["BRCA", "tied times", "follow-up ends at the horizon", "delayed entry, competing risks"],
)
def test_drawn_outcomes_make_the_predictions_true_and_keep_the_cohorts_follow_up(name):
    rng = np.random.default_rng(0)
    design = replace(TRUE_MODELS[name], n=40_000)
    horizon = design.horizon
    o, risk = design.draw(rng)
    drawn = draw_outcomes(o, risk, horizon, rng)
    Outcomes.of(drawn.time, drawn.event, drawn.entry)
    assert np.isin(drawn.time, np.append(o.time, horizon)).all()
    assert oe_ratio(drawn, risk, horizon).value == pytest.approx(1, abs=0.04)
    assert calibration_slope(drawn, risk, horizon).value == pytest.approx(1, abs=0.07)
    times = horizon * np.array([0.4, 0.8])
    for curve in (censoring_survival, cumulative_incidence):
        assert curve(drawn).at(times) == pytest.approx(curve(o).at(times), abs=0.015)
    assert competing_risk(drawn, horizon) == pytest.approx(competing_risk(o, horizon), abs=0.015)


def test_the_truth_is_the_prediction_even_where_the_cohort_had_no_event():
    o = Outcomes.of(np.full(3000, 2.0), np.zeros(3000))
    drawn = draw_outcomes(o, np.tile([0, 0.4, 1], 1000), 1, np.random.default_rng(0))
    case = (drawn.is_event & (drawn.time <= 1)).reshape(-1, 3).mean(axis=0)
    assert case == pytest.approx([0, 0.4, 1], abs=0.05)
    assert (case[0], case[2]) == (0, 1)


def test_draws_do_not_depend_on_the_time_unit():
    design = TRUE_MODELS["competing risks"]
    o, risk = design.draw(np.random.default_rng(0))
    months, days = (
        draw_outcomes(
            Outcomes(o.time * k, o.event), risk, design.horizon * k, np.random.default_rng(1)
        )
        for k in (1, 30.4)
    )
    assert days.time == pytest.approx(months.time * 30.4)
    assert (days.event == months.event).all()


@pytest.mark.parametrize(("oe", "slope"), [(0.7, 1), (1, 0.5), (1.2, -1)])
def test_a_true_risk_has_the_error_that_was_asked_for(oe, slope):
    o, risk, horizon = planned_cohort(40_000, 0.5, 0.8)
    drawn = draw_outcomes(o, true_risk(o, risk, oe, slope), horizon, np.random.default_rng(0))
    assert oe_ratio(drawn, risk, horizon).value == pytest.approx(oe, abs=0.03)
    assert calibration_slope(drawn, risk, horizon).value == pytest.approx(slope, abs=0.04)


def test_an_error_that_cannot_exist_gives_the_reason():
    o, risk, _ = planned_cohort(100, 0, 0)
    with pytest.raises(NotEstimable, match="100% or more"):
        true_risk(o, risk, 3, 1)
    with pytest.raises(NotEstimable, match="no slope"):
        true_risk(o, risk, 1, 0.5)


@pytest.mark.parametrize("censoring", [0, 0.3, 0.9])
def test_a_planned_cohort_has_its_censoring_and_true_predictions(censoring):
    o, risk, horizon = planned_cohort(2000, censoring, 0.8)
    assert o.events == round(2000 * (1 - censoring))
    assert oe_ratio(o, risk, horizon).value == pytest.approx(1, abs=0.02)
    assert harrell_c(o, risk).value == pytest.approx(0.7, abs=0.03)
