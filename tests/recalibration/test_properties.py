"""What holds for any input: valid curves, kept order, and no dependence on what is arbitrary."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from survcal import Calibrator, NotEstimable
from survcal.recalibration import METHODS
from survcal.recalibration.methods import FITS
from tests.recalibration.tables import FORMS, TIMES, crossed, predictions, refitted, risks, table


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("form", FORMS)
def test_new_patients_get_rising_curves_in_their_own_order(form, method):
    calibrator = Calibrator.fit(table(form, folds=1), method=method)
    new = pl.DataFrame(predictions(form, np.linspace(-12, 8, 200)))
    risk = risks(calibrator.predict(new, np.linspace(0, calibrator.runs[0].end, 60)))
    assert risk.min() == 0 and risk.max() <= 1
    assert (np.diff(risk, axis=1) >= 0).all()
    assert (np.diff(risk, axis=0) >= 0).all()
    assert (np.diff(risk[50:150, 15]) > 0).all()


@given(
    form=st.sampled_from(FORMS),
    method=st.sampled_from(METHODS),
    n=st.sampled_from([3, 7, 30, 90]),
    folds=st.sampled_from([1, 3]),
    signal=st.sampled_from([-1.0, 0.0, 6.0]),
    ticks=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_awkward_cohorts_give_valid_curves_or_a_reason(form, method, n, folds, signal, ticks, seed):
    known = table(form, n, seed=seed, folds=folds, signal=signal)
    for curves in crossed(known.with_columns(pl.col("time").floor()) if ticks else known, method):
        if isinstance(curves, NotEstimable):
            assert str(curves)
            continue
        risk = curves.risk_on(np.linspace(0, curves.end, 25))
        assert risk.min() >= 0 and risk.max() <= 1
        assert np.diff(risk, axis=1).min() >= -1e-15


def test_crossing_curves_never_fall_and_nearly_all_pairs_keep_their_order():
    known = table("incidence", 600, folds=1)
    shape = np.exp(0.4 * np.random.default_rng(1).normal(size=600))
    hazard = -np.log1p(-known["F(1)"].to_numpy())
    own = np.column_stack([-np.expm1(-hazard * t**shape) for t in TIMES])
    known = known.with_columns(**{f"F({t:g})": own[:, k] for k, t in enumerate(TIMES)})
    risk = refitted(known)
    assert (np.diff(risk, axis=1) >= 0).all()
    swapped = (own[:, None] - own) * (risk[:, None] - risk) < 0
    assert swapped.mean(axis=(0, 1)).max() < 0.005


@pytest.mark.parametrize("method", FITS)
def test_each_folds_scale_and_shift_are_immaterial(method):
    known = table()
    fold = known["fold"].to_numpy()
    moved = known["risk"] * np.array([1e-3, 7.0, 1e200])[fold] + np.array([5.0, -300.0, 0.0])[fold]
    other = known.with_columns(risk=moved)
    assert_allclose(refitted(other, method=method), refitted(known, method=method), atol=1e-7)
    for ours, theirs in zip(crossed(known, method), crossed(other, method), strict=True):
        assert_allclose(theirs.risk_at(1.0), ours.risk_at(1.0), atol=1e-7)


@pytest.mark.parametrize("form", ["risk", "hazards"])
def test_neither_row_order_nor_time_unit_matters(form):
    known = table(form, competing=True, entry=True).drop("id")
    expected = refitted(known)
    assert_array_equal(refitted(known.reverse())[::-1], expected)
    in_days = known.with_columns(pl.col("^(time|entry|edge_.)$") * 365.25)
    assert_allclose(refitted(in_days, np.array(TIMES) * 365.25), expected, atol=1e-9)


def test_the_forms_that_say_the_same_give_the_same():
    assert_array_equal(refitted(table("risk")), refitted(table("log_hazard")))
    for form in ("survival", "hazards"):
        assert_allclose(refitted(table(form)), refitted(table("incidence")), atol=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_a_patient_alone_gets_what_they_get_among_others(form):
    calibrator, new = Calibrator.fit(table(form)), table(form, 40, seed=1).drop("time", "event")
    together = calibrator.predict(new)
    for row in (0, 17, 39):
        assert calibrator.predict(new[row]).equals(together[row])


@pytest.mark.parametrize("form", ["risk", "survival"])
def test_every_way_of_reading_the_curves_agrees(form):
    curves = crossed(table(form))[0]
    times = np.random.default_rng(0).uniform(0, curves.end, len(curves))
    assert_array_equal(curves.risk_at(times), curves.risk_on(times).diagonal())
    assert_array_equal(curves.take(np.array([5, 2])).risk_at(0.7), curves.risk_at(0.7)[[5, 2]])
    with pytest.raises(NotEstimable, match="curves end at"):
        curves.risk_at(curves.end * 1.01)
