import numpy as np
import pytest
from pytest import approx

from survcal import estimators
from survcal.errors import NotEstimable
from survcal.outcomes import Outcomes
from tests.metrics.cohorts import KINDS, cohort, kind_name


def test_kaplan_meier_keeps_a_tied_censoring_at_risk():
    curve = estimators.kaplan_meier(Outcomes.of([7, 4, 2, 9, 4], [1, 0, 1, 0, 1]))
    assert curve.at(np.array([1.0, 2, 4, 7, 9])) == approx([1, 4 / 5, 3 / 5, 3 / 10, 3 / 10])
    assert curve.before(np.array([2.0, 4])) == approx([1, 4 / 5])


def test_a_late_entrant_is_not_at_risk_at_entry():
    line = estimators.timeline(Outcomes.of([0, 2, 3, 4], [1, 1, 0, 1], [0, 0, 2, 1]))
    assert line.at_risk.tolist() == [2, 2, 2, 1]


@pytest.mark.parametrize("kind", KINDS, ids=kind_name)
def test_weights_average_one_and_give_the_observed_risk(kind):
    o, _ = cohort(0, **kind)
    for horizon in [0.0, 3.0, o.time.max()]:
        weights = estimators.censoring_weights(o, horizon)
        observed = estimators.cumulative_incidence(o).at(horizon)
        assert weights.mean() == approx(1)
        assert np.mean(weights * (o.is_event & (o.time <= horizon))) == approx(observed)


def log_likelihood(o, x, beta, subdistribution):
    """Efron's partial likelihood, one event time at a time."""
    line, hazard, total = estimators.timeline(o), np.exp(x @ beta), 0.0
    entry = np.zeros(len(o)) if o.entry is None else o.entry
    for time in np.unique(o.time[o.is_event]):
        weight = 1.0 * ((o.time >= time) & ((entry < time) | (entry == 0)))
        if subdistribution:
            stays = (o.event > 1) & (o.time < time)
            weight += stays * line.mass[line.index] / line.mass[line.steps_by(time) - 1]
        tied = hazard[o.is_event & (o.time == time)]
        at_risk = weight @ hazard - np.arange(len(tied)) / len(tied) * tied.sum()
        total += np.log(tied / at_risk).sum()
    return total


@pytest.mark.parametrize("kind", KINDS, ids=kind_name)
@pytest.mark.parametrize("ridge, subdistribution", [(0, False), (0, True), (3, True)])
def test_cox_maximises_the_partial_likelihood(kind, ridge, subdistribution):
    o, risk = cohort(1, **kind)
    x = np.column_stack([risk, np.random.default_rng(9).normal(5, 2, len(o))])
    fit = estimators.fit_cox(o, x, ridge=ridge, subdistribution=subdistribution)

    def at(step):
        beta = fit.coefficients + step
        return log_likelihood(o, x, beta, subdistribution) - ridge / 2 * beta @ beta

    steps = 1e-3 * np.eye(2)
    curvature = [[at(a + b) - at(a - b) - at(b - a) + at(-a - b) for a in steps] for b in steps]
    assert [(at(step) - at(-step)) / 2e-3 for step in steps] == approx([0, 0], abs=1e-4)
    assert -np.array(curvature) / 4e-6 == approx(np.linalg.inv(fit.covariance), rel=1e-3)
    log_hazard = (x - fit.centre) @ fit.coefficients
    baseline = estimators.breslow(o, log_hazard, ties="efron", subdistribution=subdistribution)
    assert np.log(baseline.values[-1]) == approx(fit.log_baseline, abs=1e-5)


@pytest.mark.parametrize("scale, shift", [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_cox_is_indifferent_to_the_units_of_a_covariate(scale, shift):
    o, risk = cohort(2)
    plain = estimators.fit_cox(o, risk[:, None]).coefficients
    assert estimators.fit_cox(o, risk[:, None] * scale + shift).coefficients * scale == approx(
        plain
    )


@pytest.mark.parametrize(
    "x, reason",
    [
        ([[6], [5], [4], [3], [2], [1]], "separate"),
        ([[1], [1], [1], [0], [0], [0]], "separate"),
        ([[0.1]] * 6, "constant"),
        ([[1, 2], [3, 6], [2, 4], [5, 10], [0, 0], [1, 2]], "collinear"),
    ],
)
def test_cox_without_a_maximum_needs_a_ridge(x, reason):
    o, x = Outcomes.of(range(6), [1, 1, 1, 0, 0, 0]), np.array(x, dtype=float)
    with pytest.raises(NotEstimable, match=reason):
        estimators.fit_cox(o, x)
    assert np.isfinite(estimators.fit_cox(o, x, ridge=0.5).coefficients).all()


def test_breslow_with_no_events_or_extreme_hazards():
    assert estimators.breslow(Outcomes.of([1, 2], [0, 0]), np.zeros(2)).at(2.0) == 0
    extreme = estimators.breslow(Outcomes.of([1, 2, 3], [1, 1, 1]), np.array([900.0, 0, -900]))
    assert np.isfinite(extreme.values).all()
