import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from survcal import metrics
from survcal.curves import GridCurves
from survcal.errors import InputError, NotEstimable
from survcal.estimators import risk_sets, sequences
from survcal.metrics import groups, prediction_error
from survcal.metrics.estimate import normal_points
from survcal.outcomes import Outcomes
from tests.metrics.cohorts import KINDS, cohort, cohorts, kind_name
from tests.metrics.every_measure import estimates, every_measure, numbers


def assert_same(first, second):
    for name in first:
        assert numbers(second[name]) == approx(numbers(first[name]), abs=1e-7, nan_ok=True), name


@given(cohorts, st.integers(0, 99))
def test_row_order_changes_nothing(case, seed):
    o, risk = case
    rows = np.random.default_rng(seed).permutation(len(o))
    assert_same(every_measure(o, risk, 3.0), every_measure(o.take(rows), risk[rows], 3.0))


@given(cohorts, st.sampled_from([365.25, 1 / 12, 1e-9, 86400e3]))
def test_time_unit_changes_nothing(case, unit):
    o, risk = case
    scaled = Outcomes.of(o.time * unit, o.event, None if o.entry is None else o.entry * unit)
    assert_same(every_measure(o, risk, 3.0), every_measure(scaled, risk, 3.0 * unit))


@pytest.mark.parametrize("kind", KINDS, ids=kind_name)
def test_the_ways_of_working_large_cohorts_change_nothing(kind, monkeypatch):
    plain = every_measure(*cohort(0, 400, **kind), 3.0)
    monkeypatch.setattr(sequences, "_LONG", 20)
    monkeypatch.setattr(risk_sets, "_MANY_TIMES", 0)
    monkeypatch.setattr(groups, "_CELLS", 1)
    monkeypatch.setattr(prediction_error, "_CHUNK", 70)
    assert_same(plain, every_measure(*cohort(0, 400, **kind), 3.0))


patient = st.tuples(
    st.integers(0, 4),
    st.sampled_from([0, 1, 1, 2]),
    st.sampled_from([0, 0, 0, 0.5, 1, 3]),
    st.sampled_from([0, 1, 0.5, 0.5 + 1e-16, 0.2, 0.9, 1e-300, 1 - 1e-15]) | st.floats(0, 1),
)


@settings(max_examples=400)
@given(
    st.lists(patient, min_size=1, max_size=14), st.sampled_from([0, 1, 2.5, 4, 9]), st.booleans()
)
def test_degenerate_data_give_a_number_or_a_reason(patients, horizon, delayed):
    time, event, entry, risk = np.array(patients, dtype=float).T
    o = Outcomes.of(time, event, entry * (entry < time) * delayed)
    for name, result in every_measure(o, risk, float(horizon)).items():
        if isinstance(result, NotEstimable):
            assert str(result)[0].islower()
        elif name != "net_benefit":
            assert np.isfinite(numbers(result)).all(), name
        for found in estimates(result):
            assert found.lower is None or found.lower - 1e-12 <= found.value <= found.upper + 1e-12


def test_no_patients():
    results = every_measure(Outcomes.of([], []), np.zeros(0), 1.0)
    assert {str(reason) for reason in results.values()} == {"there are no patients"}


def test_no_events_still_bound_the_risk():
    found = every_measure(Outcomes.of([5] * 100, [0] * 100), np.full(100, 0.2), 3.0)
    for name in ["harrell_c", "auc", "ipa", "calibration_slope"]:
        assert str(found[name]) == "there are no events by 3"
    assert found["brier"].value == approx(0.04)
    assert (found["oe_ratio"].value, found["oe_ratio"].upper) == approx((0, 0.0362 / 0.2), abs=1e-3)


def test_a_perfect_sensitivity_has_wilsons_bound():
    o, risk = Outcomes.of([1] * 20 + [5] * 30, [1] * 20 + [0] * 30), np.linspace(0.9, 0.1, 50)
    found = metrics.sensitivity_specificity(o, risk, 3.0, 0.3).sensitivity
    assert (found.value, found.lower, found.upper) == approx((1, 20 / (20 + 1.959964**2), 1))


def test_nothing_is_measured_past_follow_up():
    o, risk = cohort(0)
    found = every_measure(o, risk, 3 * o.time.max())
    given_anyway = {name for name, result in found.items() if not isinstance(result, NotEstimable)}
    assert given_anyway == {"harrell_c", "uno_c", "antolini_c", "integrated_brier"}
    assert found["integrated_brier"].end <= o.time.max()


def test_constant_predictions():
    o, _ = cohort(0, 200)
    found = every_measure(o, np.full(200, 0.3), 3.0)
    assert (found["harrell_c"].value, found["auc"].value) == approx((0.5, 0.5))
    assert found["auc"].se is None
    assert str(found["calibration_slope"]) == "every patient has the same prediction"
    gap = abs(found["observed_risk"].value - 0.3)
    assert found["smooth_calibration"].ici.value == approx(gap)
    assert found["binned_calibration"].n.tolist() == [200]


def test_separation_has_no_slope():
    o, risk = Outcomes.of(range(1, 21), [1] * 20), np.linspace(0.9, 0.1, 20)
    for measure in [metrics.calibration_slope, metrics.smooth_calibration]:
        with pytest.raises(NotEstimable, match="separate"):
            measure(o, risk, 10.0)


def test_a_curve_is_fitted_when_most_predictions_are_one_value():
    o, risk = cohort(0, 400)
    curve = metrics.smooth_calibration(o, np.maximum(risk, np.quantile(risk, 0.8)), 3.0)
    assert len(curve.predicted) == 50
    assert (curve.lower < curve.observed).all() and (curve.observed < curve.upper).all()


def test_the_curve_is_drawn_where_there_are_patients():
    o, risk = cohort(0, 400)
    drawn = metrics.smooth_calibration(o, risk, 3.0).predicted
    assert drawn[[0, -1]] == approx(np.quantile(risk, [0.01, 0.99]))


def test_net_benefit_takes_thresholds_in_any_order_and_number():
    o, risk = cohort(0, 200)
    thresholds = np.random.default_rng(0).choice(risk[risk < 0.7], 300)
    each = [metrics.net_benefit(o, risk, 3.0, np.array([t])).upper[0] for t in thresholds[:9]]
    assert metrics.net_benefit(o, risk, 3.0, thresholds).upper[:9] == approx(each)
    assert metrics.net_benefit(o, risk, 3.0, np.zeros(0)).model.size == 0


def test_bins_keep_ties_together_and_merge_those_that_end_early():
    risk = np.repeat([0.1, 0.2, 0.3, 0.4], [2, 4, 2, 2])
    o = Outcomes.of([5, 5, 1, 5, 5, 5, 1, 2, 1, 5], [0, 0, 1, 0, 0, 0, 1, 0, 1, 0])
    bins = metrics.binned_calibration(o, risk, 3.0)
    assert bins.n.tolist() == [2, 4, 4]
    assert bins.observed == approx([0, 0.25, 0.5])
    assert (bins.ece.value, bins.mce.value) == approx((0.2 * 0.1 + 0.4 * 0.05 + 0.4 * 0.15, 0.15))


def test_integrated_brier_stops_before_the_weights_run_away():
    o = Outcomes.of([*np.linspace(0.01, 1, 97), 9, 9.5, 10], [0] * 97 + [1, 1, 0])
    found = metrics.integrated_brier(o, GridCurves.from_risk([10], np.full((100, 1), 0.1)))
    assert found.end < 1 and found.value < 1e-4


@pytest.mark.parametrize(
    "time, event, entry, reason",
    [
        ([62, 70, 75], [1, 0, 0], [60, 61, 60], "nobody is at risk"),
        ([10, 70, 75], [0, 1, 0], [0, 50, 50], "nobody is at risk"),
        ([1, 70, 75], [1, 1, 0], [0, 1, 1], "before others entered"),
    ],
)
def test_delayed_entry_that_hides_part_of_the_horizon_is_refused(time, event, entry, reason):
    with pytest.raises(NotEstimable, match=reason):
        metrics.observed_risk(Outcomes.of(time, event, entry), 72.0)


def test_a_model_does_not_differ_from_itself():
    o, risk = cohort(0)
    same = metrics.difference(metrics.auc(o, risk, 3), metrics.auc(o, 2 * risk, 3))
    assert (same.value, same.p_value) == (0, 1)
    with pytest.raises(InputError, match="same patients"):
        metrics.difference(metrics.auc(o, risk, 3), metrics.oe_ratio(o, risk, 3))


@pytest.mark.parametrize("dimensions", [1, 2, 3, 10, 100])
def test_the_fixed_points_have_normal_moments(dimensions):
    points = normal_points(dimensions)
    assert points.T @ points / len(points) == approx(np.eye(dimensions), abs=1e-10)
    assert np.abs(points).mean() == approx((2 / np.pi) ** 0.5, abs=0.02)


def test_ties_leave_no_tiny_bin():
    o, _ = cohort(0, 200)
    risk = np.repeat([0.1, 0.3, 0.5], [1, 150, 49])
    assert metrics.binned_calibration(o, risk, 3.0).n.tolist() == [151, 49]


def test_one_prediction_rounded_to_zero_does_not_set_the_slope_or_the_curve():
    o, risk = cohort(0, 1000)
    rounded = risk.copy()
    rounded[np.argmin(np.where(o.is_event & (o.time < 3), risk, 1))] = 0
    before, after = every_measure(o, risk, 3.0), every_measure(o, rounded, 3.0)
    assert after["calibration_slope"].value == approx(before["calibration_slope"].value, abs=0.03)
    ici = before["smooth_calibration"].ici.value
    assert after["smooth_calibration"].ici.value == approx(ici, abs=0.01)
