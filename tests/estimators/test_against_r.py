import numpy as np
import pytest
from pytest import approx

from survcal import estimators
from tests.oracles import load

SINGLE_EVENT = ["rotterdam_gbsg", "ties", "delayed_entry"]


@pytest.mark.parametrize("name", SINGLE_EVENT)
def test_kaplan_meier_and_greenwood(name):
    case = load(name)
    curve = estimators.kaplan_meier(case.outcomes)
    for horizon, _, r in case.horizons():
        assert curve.at(horizon) == approx(r["kaplan_meier"]["survival"], abs=1e-12)
        assert curve.se_at(horizon) == approx(r["kaplan_meier"]["se_greenwood"], abs=1e-12)


@pytest.mark.parametrize("name", ["rotterdam_gbsg", "ties", "competing"])
def test_censoring_survival(name):
    case = load(name)
    curve = estimators.censoring_survival(case.outcomes)
    for horizon, _, r in case.horizons():
        assert curve.at(horizon) == approx(r["censoring_survival"]["at_t"], abs=1e-12)
        assert curve.before(horizon) == approx(r["censoring_survival"]["just_before_t"], abs=1e-12)


def test_aalen_johansen():
    case = load("competing")
    curve = estimators.cumulative_incidence(case.outcomes)
    for horizon, _, r in case.horizons():
        assert curve.at(horizon) == approx(r["aalen_johansen"]["cause1"], abs=1e-12)
        assert curve.se_at(horizon) == approx(r["aalen_johansen"]["se_cause1"], abs=1e-12)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("name", ["rotterdam_gbsg", "ties"])
def test_baseline_hazard(name, ties):
    r = load(name).expected["baseline_cumhaz"]
    fitted = load(name, r["fitted_on"])
    baseline = estimators.breslow(fitted.outcomes, fitted.columns["risk"], ties=ties)
    assert baseline.at(np.array(r["times"])) == approx(r[ties], abs=1e-12)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
@pytest.mark.parametrize("name", SINGLE_EVENT)
def test_cox_coefficient_and_its_error(name, ties):
    case = load(name)
    for horizon, risk, r in case.horizons():
        x = np.log(-np.log1p(-risk))[:, None]
        for variant, cut in [("censored_at_horizon", horizon), ("full_followup", np.inf)]:
            fit = estimators.fit_cox(case.outcomes, x, ties=ties, horizon=cut)
            expected = r["calibration_slope"][variant][ties]
            assert fit.coefficients[0] == approx(expected["estimate"], abs=1e-6)
            assert fit.covariance[0, 0] ** 0.5 == approx(expected["se"], abs=1e-6)
