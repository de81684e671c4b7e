"""Each calibrator against a case by hand, or against another library."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from survcal import Calibrator, NotEstimable
from survcal.estimators import breslow, censoring_weights, cumulative_incidence, fit_cox
from survcal.estimators.reconstruction import km_shift
from survcal.outcomes import Outcomes
from survcal.recalibration.conformal import _share_below
from survcal.recalibration.ordering import isotonic
from tests.recalibration.tables import TIMES, crossed, predictions, refitted, risks, table


def outcomes(known):
    return Outcomes.of(known["time"], known["event"])


@pytest.mark.parametrize("method", ["recalibrated", "platt", "isotonic", "cox"])
@pytest.mark.parametrize(
    ("follow_up", "expected"),
    [
        # At 2, 1 of 5 dies; at 4, 1 of 4, with one censored then; at 7, 1 of 2.
        ({"event": [1, 0, 1, 0, 1]}, [0, 1 / 5, 1 / 5, 2 / 5, 7 / 10, 7 / 10]),
        # The first death competes, so the others take 1/4 of 4/5, then 1/2 of 3/5.
        ({"event": [1, 0, 2, 0, 1]}, [0, 0, 0, 1 / 5, 1 / 2, 1 / 2]),
        # The last patient enters at 5, so 1 of 4 dies, then 1 of 3, then 1 of 2.
        ({"event": [1, 0, 1, 0, 1], "entry": [0, 0, 0, 5, 0]}, [0, 1 / 4, 1 / 4, 0.5, 0.75, 0.75]),
    ],
)
def test_a_constant_score_gives_the_cohorts_curve(follow_up, expected, method):
    known = pl.DataFrame({"time": [7, 4, 2, 9, 4], "risk": 3.0, **follow_up})
    predicted = Calibrator.fit(known, method=method).predict(
        pl.DataFrame({"risk": [3.0, -50.0]}), [1, 2, 3, 4, 7, 9]
    )
    assert predicted.columns[0] == ("F(1)" if 2 in follow_up["event"] else "S(1)")
    assert_allclose(risks(predicted), [expected] * 2, atol=1e-12)


def test_so_it_does_with_many_events_and_with_noise_in_single_precision():
    known = table(n=6000, folds=1).with_columns((pl.col("risk").sign() * 1e-7 + 1).cast(pl.Float32))
    expected = cumulative_incidence(outcomes(known)).at(np.array([0.01, *TIMES]))
    assert_allclose(refitted(known, [0.01, *TIMES]) - expected, 0, atol=1e-12)


@pytest.mark.parametrize("signal", [0.0, -1.0])
def test_a_useless_or_backward_score_gives_nearly_kaplan_meier(signal):
    gaps = []
    for seed in range(8):
        known = table(n=600, seed=seed, signal=signal)
        gaps.append(np.abs(refitted(known, [1.0]) - cumulative_incidence(outcomes(known)).at(1.0)))
    # Kaplan-Meier's own standard error is 0.02 here.
    assert np.mean(gaps) < 0.004


def test_few_events_shrink_the_spread_more_than_many():
    def share_of_cox(n):
        tables = [table(n=n, seed=seed, folds=1, signal=0.5) for seed in range(10)]
        spread = [[refitted(t, [1.0], m).std() for m in ("recalibrated", "cox")] for t in tables]
        return np.divide(*np.mean(spread, axis=0))

    assert share_of_cox(25) < 0.8 < 0.95 < share_of_cox(1000)


def test_the_cox_map_is_a_cox_model():
    known = table(n=2000, folds=1)
    o, score = outcomes(known), known["risk"].to_numpy()
    log_hazard = score * fit_cox(o, score[:, None]).coefficients[0]
    expected = -np.expm1(-np.outer(np.exp(log_hazard), breslow(o, log_hazard).at(np.array(TIMES))))
    assert np.abs(refitted(known, method="cox") - expected).mean() < 0.002


def weighted(known):
    o = outcomes(known)
    weight = censoring_weights(o, 1.0)
    case = o.is_event & (o.time <= 1)
    return weight > 0, case[weight > 0], weight[weight > 0]


@pytest.mark.parametrize("form", ["risk", "incidence"])
def test_platt_is_a_weighted_logistic_regression(form):
    known = table(form, 800, folds=1)
    seen, case, weight = weighted(known)
    given = pl.col("risk") if form == "risk" else (pl.col("F(1)") / (1 - pl.col("F(1)"))).log()
    x = known.select(given).to_numpy()
    model = LogisticRegression(C=1e9, tol=1e-10).fit(x[seen], case, sample_weight=weight)
    assert_allclose(refitted(known, [1.0], "platt")[:, 0], model.predict_proba(x)[:, 1], atol=1e-3)


def test_isotonic_is_a_weighted_isotonic_regression_with_a_patient_added_at_each_end():
    known = table(n=800, folds=1)
    seen, case, weight = weighted(known)
    x = known["risk"].to_numpy()[seen]
    model = IsotonicRegression().fit([*x, x.min(), x.max()], [*case, 1, 0], [*weight, 1, 1])
    risk = refitted(known, [1.0], "isotonic")[:, 0]
    assert_allclose(risk[seen], model.predict(x), atol=2e-6)
    assert risk.min() > 0 and risk.max() < 1


def test_platt_is_fitted_at_a_models_own_times_if_none_are_named():
    known = table("survival")
    kept = Calibrator.fit(known, method="platt")
    assert_allclose(risks(kept.predict(known)), refitted(known, TIMES, "platt"))


def test_the_short_isotonic_regression():
    values, weights = np.random.default_rng(0).random((2, 40))
    expected = IsotonicRegression().fit_transform(np.arange(40), values, sample_weight=weights)
    assert_allclose(isotonic(values, weights), expected)


def test_conformal_spreads_a_censored_patient_evenly_above_their_last_risk():
    # By 0.6: both events, and half of the patient who was censored at 0.2.
    share = _share_below(np.array([0, 0.1, 0.6, 1]), np.array([0.1, 0.6]), np.array([0.2]))
    assert_allclose(share, [0, 1 / 3, 2.5 / 3, 1])


def test_conformal_makes_the_risk_at_failure_uniform():
    rng, grid = np.random.default_rng(0), np.linspace(0.05, 20, 100)
    x = rng.normal(size=2000)
    time = rng.exponential(np.exp(-0.3 * x)).clip(0.05, 20)
    curves = {f"F({t:g})": -np.expm1(-0.3 * t * np.exp(0.3 * x)) for t in grid}
    (fitted,) = crossed(pl.DataFrame({"time": time, "event": 1, **curves}), "conformal")
    reached = fitted.risk_at(np.minimum(time, fitted.end))
    assert_allclose(np.quantile(reached, [0.25, 0.5, 0.75]), [0.25, 0.5, 0.75], atol=0.02)


@pytest.mark.parametrize("method", ["conformal", "paper_platt", "paper_isotonic"])
@pytest.mark.parametrize("design", ["competing", "entry"])
def test_the_methods_for_plain_follow_up_decline_any_other(method, design):
    for curves in crossed(table(**{design: True}), method):
        assert isinstance(curves, NotEstimable) and "delayed entry" in str(curves)


@pytest.mark.parametrize("method", ["paper_platt", "paper_isotonic"])
def test_the_papers_scaling_is_scikit_learns_on_the_uncensored(method):
    known = table(n=450)
    curves, survival, survived = [], [], []
    for fold in range(3):
        own, others = known.filter(fold=fold), known.filter(pl.col("fold") != fold)
        curves.append(km_shift(outcomes(others), own["risk"].to_numpy()))
        horizon = own.filter(event=1)["time"].median()
        kept = ~((own["time"] < horizon) & (own["event"] == 0)).to_numpy()
        survival.append(1 - curves[-1].risk_at(horizon)[kept])
        survived.append((own["time"] > horizon).to_numpy()[kept])
    x, y, points = np.concatenate(survival[1:]), np.concatenate(survived[1:]), 1 - curves[0].risk
    if method == "paper_platt":
        model = LogisticRegression(tol=1e-12).fit(x[:, None], y)
        mapped = model.predict_proba(points.reshape(-1, 1))[:, 1]
    else:
        model = IsotonicRegression(y_min=0.001, y_max=0.999, out_of_bounds="clip").fit(x, y)
        mapped = model.predict(points.ravel())
    expected = np.minimum.accumulate(mapped.reshape(points.shape), axis=1)
    assert_allclose(1 - crossed(known, method)[0].risk_on(curves[0].times), expected, atol=1e-6)


def test_the_papers_scaling_maps_each_step_of_a_cox_curve():
    curves = crossed(table("log_hazard"), "paper_platt")[0]
    risk = curves.take(slice(20)).risk_on(np.append(0, curves.times))
    assert not risk[:, 0].any() and risk[:, 1].min() > 0.01
    assert (np.diff(risk, axis=1) >= 0).all()


def test_networks_that_differ_by_fold_get_a_scale_each_but_hospitals_that_do_share_one():
    known = table(n=900)
    shift = np.array([-2.0, 0, 2])[known["fold"].to_numpy()]
    networks = known.drop("risk").with_columns(**predictions("survival", known["risk"] + shift))
    assert_allclose(refitted(networks), refitted(known), atol=0.05)
    assert "and the fold" in repr(Calibrator.fit(networks))
    hospitals = networks.with_columns(time=known["time"] * np.exp(-shift / 2))
    assert "and the fold" not in repr(Calibrator.fit(hospitals))


def test_curves_that_bunch_up_near_1_are_repaired_as_well_as_their_score_is():
    known = table(n=600, folds=1)
    rate = (known["risk"] / 2 + 0.5).exp()
    curves = known.drop("risk").with_columns(**{f"S({t})": (-rate * t).exp() for t in (1, 2)})
    times = [0.25, 0.9, 1, 1.5, 2]
    found = risks(Calibrator.fit(curves).predict(curves, times))
    assert np.abs(found - refitted(known, times)).mean(axis=0).max() < 0.012


def test_a_right_model_is_left_as_it_is_at_its_own_times():
    known = table(n=600, folds=1, seed=1)
    rate = 0.4 * ((known["risk"] - 0.5) / 2).exp()
    curves = known.drop("risk").with_columns(**{f"F({t})": 1 - (-rate * t).exp() for t in (2, 4)})
    assert_allclose(refitted(curves, [2, 4]), risks(curves), atol=0.003)
