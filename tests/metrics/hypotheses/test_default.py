from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.simulation_cohorts import COHORTS, TRUE_MODELS
from survcal.auditing.simulation import draw_outcomes, planned_cohort, true_risk
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses import calibration_test, combined_test, detectable_error
from survcal.metrics.hypotheses.residuals import residuals
from survcal.outcomes import Outcomes

LUAD = COHORTS["LUAD"]


def complete(case, horizon=1.0):
    """Outcomes in which everyone's status at the horizon is known."""
    case = np.asarray(case, dtype=bool)
    return Outcomes.of(np.where(case, np.linspace(0.1, 0.9, len(case)), 2) * horizon, case)


def test_with_complete_follow_up_it_is_the_score_test_of_a_cloglog_regression():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.8, 120)
    case = rng.random(120) < risk
    hazard = -np.log1p(-risk)
    x = np.array([np.ones(120), np.log(hazard)]) * hazard / risk
    score = x @ (case - risk)
    expected = score @ np.linalg.solve((x * risk * (1 - risk)) @ x.T, score)
    result = calibration_test(complete(case), risk, 1)
    assert (result.statistic, result.df) == (pytest.approx(expected), 2)
    assert result.p_value == pytest.approx(stats.chi2.sf(expected, 2), rel=0.1)


def test_residuals_of_a_case_worked_by_hand():
    # No events, so only the 3 imagined ones shape the hazard log(4), each half over an exposure of
    # 3 + (patients at risk) log(4). One of three is censored at time 1: the rest weighs e^(1/3).
    found = residuals(Outcomes.of([3, 1, 2], [0, 0, 0]), np.full(3, 0.75), 2)
    first, second = 1 / (3 + np.array([3, 2]) * np.log(4))
    q, later = 1 - 4 ** -(second / (first + second)), np.exp(1 / 3)
    assert found.rows.tolist() == [1, 2, 0]
    assert found.value == pytest.approx(q - 0.75 - np.array([0, later * q, later * q]))
    # Of the variance 3/16, q/4 is still unresolved at time 1.
    assert found.share == pytest.approx(np.full(3, 0.75 / (0.75 - q + later * q)))


@pytest.mark.parametrize("events", [8, 10, 14])
def test_with_few_expected_events_the_tail_is_near_the_exact_one(events):
    result = calibration_test(complete(np.arange(200) < events), np.full(200, 0.01), 1)
    at_least, above = stats.binom.sf([events - 1, events], 200, 0.01)
    assert result.df == 1
    assert above < result.p_value < at_least
    assert stats.chi2.sf(result.statistic, 1) < above / 10


def test_no_event_counts_against_a_high_risk_but_not_a_low_one():
    o = Outcomes.of(np.linspace(0.5, 3, 100), np.zeros(100))
    assert calibration_test(o, np.linspace(0.2, 0.4, 100), 1).p_value < 1e-6
    assert calibration_test(o, np.linspace(0.001, 0.01, 100), 1).p_value > 0.3


@pytest.mark.parametrize(
    ("risk", "time", "event", "impossible"),
    [
        (0, 0.5, 1, True),
        (1, 2, 0, True),
        (1, 2, 1, True),
        (1, 0.5, 2, True),
        (0, 2, 1, False),
        (0, 0.5, 2, False),
        (1, 0.5, 1, False),
        (1, 0.5, 0, False),
    ],
)
def test_beside_a_constant_a_certain_prediction_rejects_only_if_contradicted(
    risk, time, event, impossible
):
    rest = complete(np.arange(40) % 2)
    o = Outcomes.concat([rest, Outcomes.of([time], [event])])
    p_value = calibration_test(o, np.append(np.full(40, 0.5), risk), 1).p_value
    assert p_value < 1e-4 if impossible else p_value > 0.2


@pytest.mark.parametrize(("risk", "case"), [(0.004, True), (0.996, False)])
def test_one_surprise_among_rounded_predictions_counts_about_as_it_did_unrounded(risk, case):
    rng = np.random.default_rng(0)
    risks = np.append(rng.beta(0.7, 0.7, 400), risk)
    o = complete(np.append(rng.random(400) < risks[:-1], case))
    exact, rounded = (calibration_test(o, r, 1).p_value for r in (risks, risks.round(2)))
    assert rounded == pytest.approx(exact, abs=0.1)
    assert rounded > 0.05


@pytest.mark.parametrize("size", [200, 20_000])
def test_many_events_at_a_risk_of_0_reject(size):
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.1, 0.5, size)
    o = complete(rng.random(size) < truth)
    for risk in (np.where(truth < 0.3, 0, truth), np.zeros(size)):
        assert calibration_test(o, risk, 1).p_value < 1e-4


def test_near_certain_patients_do_not_hide_an_error_in_the_rest():
    risk = np.repeat([0.1, 1], 50)
    assert calibration_test(complete((np.arange(100) < 20) | (risk == 1)), risk, 1).p_value < 1e-5


def test_a_gross_error_in_extreme_predictions_always_gets_a_tiny_p_value():
    o, risk, horizon = planned_cohort(200, 0, 5)
    truth, rng = true_risk(o, risk, 0.75, 1), np.random.default_rng(0)
    drawn = (draw_outcomes(o, truth, horizon, rng) for _ in range(50))
    assert max(calibration_test(each, risk, horizon).p_value for each in drawn) < 1e-6


def test_censoring_among_near_certain_patients_raises_no_alarm():
    design, rng = TRUE_MODELS["half near certain"], np.random.default_rng(0)
    tests = [calibration_test(*design.draw(rng), design.horizon) for _ in range(150)]
    assert max(test.statistic for test in tests) < 30


def test_one_event_where_a_tenth_was_expected_is_not_significant():
    assert calibration_test(complete(np.arange(100) < 1), np.full(100, 0.001), 1).p_value > 0.05


def test_rounding_noise_in_a_constant_prediction_changes_nothing():
    o, _ = LUAD.draw(np.random.default_rng(1))
    noisy = 0.2 + 1e-7 * o.is_event
    exact, result = (calibration_test(o, r, LUAD.horizon) for r in (np.full(len(o), 0.2), noisy))
    assert result.df == exact.df == 1
    assert result.p_value == pytest.approx(exact.p_value, abs=1e-4)


@pytest.mark.parametrize(("levels", "df"), [(2, 2), (3, 3), (0, 5)])
def test_degrees_of_freedom_follow_the_distinct_predictions_and_the_size(levels, df):
    o, risk = replace(LUAD, n=8000, levels=levels).draw(np.random.default_rng(2))
    assert calibration_test(o, risk, LUAD.horizon).df == df


@pytest.mark.parametrize("bend", [lambda z: z**2, lambda z: np.sin(2 * z)])
def test_a_large_cohort_shows_a_bend_whose_level_and_slope_are_right(bend):
    rng = np.random.default_rng(3)
    z = rng.uniform(-2, 2, 8000)
    risk = -np.expm1(-np.exp(0.5 * z - 1))
    x = np.array([np.ones(len(z)), z]) * -np.log1p(-risk) / risk
    weight = risk * (1 - risk)
    error = bend(z) - np.linalg.solve((x * weight) @ x.T, x @ (weight * bend(z))) @ x
    case = rng.random(len(z)) < risk + 0.25 * weight * error / error.std()
    assert calibration_test(complete(case), risk, 1).p_value < 1e-6


def test_a_horizon_past_follow_up_gives_the_reason():
    with pytest.raises(NotEstimable, match="follow-up ends at 2, before the horizon 5"):
        calibration_test(complete([0, 1]), np.full(2, 0.5), 5)


def test_follow_up_past_the_horizon_plays_no_part():
    o, risk = LUAD.draw(np.random.default_rng(4))
    cut = Outcomes(np.minimum(o.time, LUAD.horizon), o.event * (o.time <= LUAD.horizon))
    whole, ended = (calibration_test(each, risk, LUAD.horizon) for each in (o, cut))
    assert ended.p_value == pytest.approx(whole.p_value)


@st.composite
def awkward(draw):
    """A small sample with ties, zeros, competing events, late entries and certain predictions."""
    risk = st.sampled_from([0, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-9, 1]) | st.floats(0, 1)
    entry = st.sampled_from([0, 0, 0.25, 0.5, 0.9] if draw(st.booleans()) else [0])
    row = st.tuples(st.integers(0, 8), st.sampled_from([0, 0, 1, 1, 2]), entry, risk)
    time, event, share, risk = np.array(draw(st.lists(row, min_size=1, max_size=30)), float).T
    return Outcomes.of(time, event, share * time), risk, draw(st.sampled_from([0.5, 2, 3.5, 8]))


@settings(max_examples=300)
@given(awkward(), st.randoms(use_true_random=False))
def test_any_sample_gives_a_p_value_free_of_row_order_and_time_unit(sample, random):
    o, risk, horizon = sample
    try:
        result = calibration_test(o, risk, horizon)
    except NotEstimable:
        assert horizon > o.time.max() or o.entry is not None
        return
    rows = np.array(random.sample(range(len(o)), len(o)))
    days = Outcomes(o.time * 365.25, o.event, None if o.entry is None else o.entry * 365.25)
    other = calibration_test(days.take(rows), risk[rows], horizon * 365.25)
    assert 0 <= result.p_value <= 1
    assert (other.p_value, other.df) == (pytest.approx(result.p_value, abs=1e-6), result.df)
    reach = detectable_error(o, risk, horizon)
    assert reach.oe_below is None or 0 <= reach.oe_below < 1
    assert reach.slope_above is None or 1 < reach.slope_above < np.inf


@pytest.mark.parametrize("name", ["tied times, both", "delayed entry, competing risks"])
def test_a_large_study_is_free_of_row_order_fold_order_and_time_unit(name):
    rng = np.random.default_rng(5)
    design = replace(TRUE_MODELS[name], n=2000)
    folds = [design.draw(rng) for _ in range(3)]
    rows = rng.permutation(design.n)
    moved = [
        (
            Outcomes(o.time / 7, o.event, None if o.entry is None else o.entry / 7).take(rows),
            r[rows],
        )
        for o, r in reversed(folds)
    ]
    first, second = combined_test(folds, design.horizon), combined_test(moved, design.horizon / 7)
    assert second.pooled.p_value == pytest.approx(first.pooled.p_value, rel=1e-9)
    assert second.disagreement.p_value == pytest.approx(first.disagreement.p_value, rel=1e-9)
