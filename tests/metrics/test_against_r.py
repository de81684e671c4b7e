"""Every measure against R on the five reference cases, and the published STRATOS figures."""

import numpy as np
import pytest
from pytest import approx

from survcal import estimators, metrics
from survcal.metrics import pairs
from tests.oracles import load

RIGHT_CENSORED = ["rotterdam_gbsg", "ties"]
FIELDS = ["estimate", "se", "lower", "upper"]


def fields(estimate):
    return [estimate.value, estimate.se, estimate.lower, estimate.upper]


def interval(estimate):
    return [estimate.value, estimate.lower, estimate.upper]


def sizes(curve):
    return [curve.ici.value, curve.e50.value, curve.e90.value, curve.emax.value]


@pytest.fixture(params=["sorting", "all pairs"])
def either_algorithm(request, monkeypatch):
    monkeypatch.setattr(pairs, "_FEW_PAIRS", 0 if request.param == "sorting" else 10**9)


@pytest.mark.usefixtures("either_algorithm")
@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "delayed_entry"])
def test_harrell_c_and_its_ties(name):
    case = load(name)
    c, r = metrics.harrell_c(case.outcomes, case.columns["risk"]), case.expected["harrell_c"]
    assert fields(c) == approx([r[key] for key in FIELDS], abs=1e-9)
    compared = r["pairs"]["concordant"] + r["pairs"]["discordant"] + r["pairs"]["tied_risk"]
    assert c.tied_share == approx(r["pairs"]["tied_risk"] / compared)


@pytest.mark.usefixtures("either_algorithm")
@pytest.mark.parametrize("measure", ["harrell_c", "uno_c"])
@pytest.mark.parametrize("name", RIGHT_CENSORED)
def test_concordance_up_to_each_horizon(name, measure):
    case = load(name)
    for horizon, _, r in [*case.horizons(), (None, None, case.expected)]:
        c = getattr(metrics, measure)(case.outcomes, case.columns["risk"], horizon)
        assert fields(c) == approx([r[measure][key] for key in FIELDS], abs=1e-9)


@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "competing"])
def test_auc_brier_and_ipa(name):
    case = load(name)
    for horizon, risk, r in case.horizons():
        assert metrics.ipa(case.outcomes, risk, horizon).value == approx(r["ipa"], abs=1e-9)
        for measure in ["auc", "brier"]:
            ours = getattr(metrics, measure)(case.outcomes, risk, horizon)
            assert ours.value == approx(r[measure]["estimate"], abs=1e-9)
            # R's error is approximate under ties, so the tied case also has the exact derivative.
            exact = r[measure].get("se_exact_derivative")
            assert ours.se == (approx(exact, rel=1e-6) if exact else approx(r[measure]["se"], 5e-4))


@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "competing"])
def test_observed_over_expected(name):
    case = load(name)
    for horizon, risk, r in case.horizons():
        r = r["oe"]
        assert metrics.observed_risk(case.outcomes, horizon).value == approx(r["observed"])
        assert metrics.expected_risk(case.outcomes, risk) == approx(r["expected"])
        assert metrics.oe_ratio(case.outcomes, risk, horizon).value == approx(r["ratio"], abs=1e-9)
        for ours, theirs in [("events", r["ci_events"]), ("greenwood", r["ci_delta"])]:
            ratio = metrics.oe_ratio(case.outcomes, risk, horizon, interval=ours)
            assert interval(ratio)[1:] == approx([theirs["lower"], theirs["upper"]], abs=1e-9)


@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "delayed_entry"])
def test_observed_risk_has_the_log_log_interval(name):
    case = load(name)
    for horizon, _, r in case.horizons():
        low, high = r["kaplan_meier"]["ci_loglog"]
        expected = [1 - r["kaplan_meier"]["survival"], 1 - high, 1 - low]
        assert interval(metrics.observed_risk(case.outcomes, horizon)) == approx(expected, abs=1e-9)


def test_expected_risk_undoes_delayed_entry():
    # The reference knows each patient's true chance of reaching entry, which we must estimate.
    case = load("delayed_entry")
    for horizon, risk, r in case.horizons():
        ratio = metrics.oe_ratio(case.outcomes, risk, horizon).value
        assert ratio == approx(r["oe_entry_weighted"]["ratio"], rel=0.01)
        assert ratio != approx(r["oe"]["ratio"], rel=0.02)


@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "delayed_entry"])
def test_slope(name):
    case = load(name)
    for horizon, risk, r in case.horizons():
        r = r["calibration_slope"]["censored_at_horizon"]["efron"]
        slope = metrics.calibration_slope(case.outcomes, risk, horizon)
        assert fields(slope) == approx([r[key] for key in FIELDS], abs=1e-6)


@pytest.mark.parametrize("name", RIGHT_CENSORED)
def test_smooth_calibration(name):
    case = load(name)
    for horizon, risk, r in case.horizons():
        r = r["smooth_calibration"]["censored_at_horizon"]["efron"]
        curve = metrics.smooth_calibration(case.outcomes, risk, horizon)
        assert sizes(curve) == approx([r["ici"], r["e50"], r["e90"], r["emax"]], abs=1e-6)


def test_fine_gray_spline():
    # cmprsk fits all follow-up with Breslow's ties, and its G lets censorings leave before events.
    case = load("competing")
    for _, risk, r in case.horizons():
        r = r["smooth_calibration_fine_gray"]
        terms = metrics.smooth._spline(metrics.cloglog(risk), np.array(r["knots"]))
        fit = estimators.fit_cox(case.outcomes, terms, ties="breslow", subdistribution=True)
        assert fit.coefficients == approx(r["coef"], abs=1e-3)


@pytest.mark.parametrize("name", [*RIGHT_CENSORED, "competing"])
def test_net_benefit(name):
    case = load(name)
    for horizon, risk, r in case.horizons():
        thresholds, model, treat_all = np.array(
            [(row["threshold"], row["model"], row["treat_all"]) for row in r["net_benefit"]], float
        ).T
        ours = metrics.net_benefit(case.outcomes, risk, horizon, thresholds)
        # R gives nothing where no one treated reaches the horizon, even if all had the event.
        for at in np.flatnonzero(np.isnan(model)):
            if case.outcomes.is_event[treated := risk > thresholds[at]].all():
                model[at] = treated.mean()
        assert ours.model == approx(model, abs=1e-9, nan_ok=True)
        assert ours.treat_all == approx(treat_all, abs=1e-9)


def test_paired_differences():
    a, b = load("paired", "model_a.csv"), load("paired", "model_b.csv")
    for measure in ["harrell_c", "uno_c"]:
        both = [getattr(metrics, measure)(m.outcomes, m.columns["risk"]) for m in (a, b)]
        delta, r = metrics.difference(*both), a.expected[measure]["delta"]
        assert [*fields(delta), delta.p_value] == approx([r[k] for k in [*FIELDS, "p"]], abs=1e-9)
    for (horizon, first, r), (_, second, _) in zip(a.horizons(), b.horizons(), strict=True):
        for measure in ["auc", "brier"]:
            both = [getattr(metrics, measure)(a.outcomes, p, horizon) for p in (first, second)]
            delta, expected = metrics.difference(*both), r[f"delta_{measure}"]
            assert delta.value == approx(expected["estimate"], abs=1e-9)
            assert delta.se == approx(expected["se"], rel=5e-4)
            assert delta.p_value == approx(expected["p"], rel=0.01)


def test_the_published_stratos_validation():
    case, training = load("rotterdam_gbsg"), load("rotterdam_gbsg", "train.csv")
    o, score = case.outcomes, case.columns["risk"]
    published = {
        key: value["published"]
        for key, value in case.expected["published_comparison"].items()
        if key != "note"
    }
    baseline = estimators.breslow(training.outcomes, training.columns["risk"], ties="efron")
    risk, just_before = 1 - np.exp(-baseline.at(5) * np.exp(score)), 1 - case.columns["S(4.99)"]

    assert interval(metrics.harrell_c(o, score)) == approx(published["harrell_c"], abs=0.005)
    assert interval(metrics.uno_c(o, score)) == approx(published["uno_c"], abs=0.005)
    assert interval(metrics.auc(o, score, 4.99)) == approx(published["auc"], abs=0.005)
    assert interval(metrics.brier(o, just_before, 4.99)) == approx(published["brier"], abs=0.005)
    assert metrics.ipa(o, just_before, 4.99).value == approx(published["ipa"], abs=0.005)
    ratio = metrics.oe_ratio(o, risk, 5, interval="events")
    assert interval(ratio) == approx(published["oe"], abs=1e-5)
    assert interval(metrics.calibration_slope(o, risk, 5)) == approx(published["slope"], abs=1e-5)
    # The published fit stopped before it converged.
    curve = metrics.smooth_calibration(o, risk, 5)
    assert sizes(curve) == approx(published["ici_e50_e90_emax"], abs=2e-4)
    benefit = metrics.net_benefit(o, risk, 5, np.array([0.23]))
    assert benefit.model[0] == approx(published["net_benefit_023"], abs=1e-7)
