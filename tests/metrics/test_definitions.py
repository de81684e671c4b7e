"""The fast algorithms against slow, literal readings of their definitions."""

import numpy as np
import pytest
from pytest import approx

from survcal import metrics
from survcal.curves import GridCurves, ProportionalCurves
from survcal.metrics import concordance, pairs
from tests.metrics.cohorts import KINDS, cohort, kind_name

HORIZON = 3.0
every_kind = pytest.mark.parametrize("kind", KINDS, ids=kind_name)


def at_risk(o, time):
    entry = np.zeros(len(o)) if o.entry is None else o.entry
    return (o.time >= time) & ((entry < time) | (entry == 0))


def survival_before(o, time, count):
    steps = np.unique(o.time[o.time < time])
    return np.prod(
        [1 - count @ ((o.time == t) & (o.event > 0)) / (count @ at_risk(o, t)) for t in steps]
    )


def exit_mass(o, count):
    return np.array([survival_before(o, t, count) / (count @ at_risk(o, t)) for t in o.time])


def masses(o, horizon, count):
    followed = (o.time > horizon) & (True if o.entry is None else o.entry <= horizon)
    survivors = survival_before(o, np.nextafter(horizon, np.inf), count) / (count @ followed)
    ended = (o.time <= horizon) & (o.event > 0)
    return count * (ended * exit_mass(o, count) + followed * survivors)


def slow_brier(o, risk, horizon, count):
    return masses(o, horizon, count) @ ((o.is_event & (o.time <= horizon)) - risk) ** 2


def slow_ipa(o, risk, horizon, count):
    observed = masses(o, horizon, count) @ (o.is_event & (o.time <= horizon))
    return 1 - slow_brier(o, risk, horizon, count) / slow_brier(o, observed, horizon, count)


def slow_auc(o, risk, horizon, count):
    case, mass = o.is_event & (o.time <= horizon), masses(o, horizon, count)
    weight = np.outer(mass * case, mass * ~case)
    return (weight * (np.sign(risk[:, None] - risk) + 1) / 2).sum() / weight.sum()


def slow_concordance(o, score_at, weight, horizon):
    """The value, and each patient's influence, from a loop over the events."""
    credit, total = np.zeros((2, len(o), len(o)))
    for i in np.flatnonzero(o.is_event & (o.time <= horizon)):
        outlasts = at_risk(o, o.time[i]) & ~(o.is_event & (o.time == o.time[i]))
        total[i] = weight[i] * (
            outlasts * weight[i] + ((o.event > 1) & ~outlasts & (o.time < o.time[i])) * weight
        )
        score = score_at(o.time[i])
        credit[i] = total[i] * (np.sign(score[i] - score) + 1) / 2
    value = credit.sum() / total.sum()
    excess = (credit - value * total) / total.sum()
    return value, excess.sum(axis=0) + excess.sum(axis=1)


def crossing_curves(risk):
    shape = 0.5 + np.random.default_rng(0).integers(0, 3, len(risk))[:, None]
    times = np.array([1.0, 3.0, 6.0])
    return GridCurves.from_risk(times, 1 - (1 - risk[:, None]) ** (times / 3) ** shape)


@every_kind
@pytest.mark.parametrize("few_pairs, many_stages", [(10**9, 1024), (0, 1024), (0, 2)])
def test_concordance_counts_the_defined_pairs(kind, few_pairs, many_stages, monkeypatch):
    monkeypatch.setattr(pairs, "_FEW_PAIRS", few_pairs)
    monkeypatch.setattr(pairs, "_MANY_STAGES", many_stages)
    o, risk = cohort(1, 150, **kind)
    weights = {metrics.harrell_c: np.ones(len(o)), metrics.uno_c: exit_mass(o, np.ones(len(o)))}
    for measure, weight in weights.items():
        for horizon in [HORIZON, np.inf]:
            value, influence = slow_concordance(o, lambda _: risk, weight, horizon)
            found = measure(o, risk, horizon)
            assert found.value == approx(value, abs=1e-12)
            assert found.influence == approx(influence, abs=1e-12)


@every_kind
def test_antolini_ranks_each_pair_at_the_earlier_event(kind):
    o, risk = cohort(2, **kind)
    curves = crossing_curves(risk)
    value, influence = slow_concordance(o, curves.risk_at, np.ones(len(o)), curves.end)
    found = metrics.antolini_c(o, curves)
    assert found.value == approx(value, abs=1e-12)
    assert found.influence == approx(influence, abs=1e-12)


@every_kind
def test_antolini_in_time_groups_is_close_to_exact(kind, monkeypatch):
    o, risk = cohort(3, 1500, **kind)
    proportional = ProportionalCurves(np.array([0.0, 9]), np.array([1.0, 2]), metrics.cloglog(risk))
    both = [crossing_curves(risk), proportional]
    exact = [metrics.antolini_c(o, curves).value for curves in both]
    monkeypatch.setattr(concordance, "_EXACT_READINGS", 0)
    assert [metrics.antolini_c(o, curves).value for curves in both] == approx(exact, abs=1e-3)


def derivative(function, n, rows):
    """By central differences in the case weights of `rows`, on the scale of `influence`."""
    step = 1e-5 * np.eye(n)[rows]
    return np.array([function(1 + s) - function(1 - s) for s in step]) / 2e-5 * (n / (n - 1)) ** 0.5


@every_kind
@pytest.mark.parametrize(
    "name, slow", [("brier", slow_brier), ("ipa", slow_ipa), ("auc", slow_auc)]
)
def test_influence_is_the_derivative_in_the_case_weights(kind, name, slow):
    o, risk = cohort(4, 24, **kind)
    found, rows = getattr(metrics, name)(o, risk, HORIZON), np.arange(0, 24, 2)
    assert found.value == approx(slow(o, risk, HORIZON, np.ones(len(o))), abs=1e-12)
    expected = derivative(lambda count: slow(o, risk, HORIZON, count), len(o), rows)
    assert found.influence[rows] == approx(expected, abs=1e-7)


@every_kind
def test_integrated_brier_is_the_mean_of_brier_scores(kind):
    o, risk = cohort(5, 900, **kind)
    curves = crossing_curves(risk)
    found = metrics.integrated_brier(o, curves)
    grid = (np.arange(100) + 0.5) * found.end / 100
    scores = [metrics.brier(o, curves.risk_at(time), time) for time in grid]
    assert found.end == 6
    assert found.value == approx(np.mean([score.value for score in scores]), abs=1e-8)
    assert found.influence == approx(np.mean([s.influence for s in scores], axis=0), abs=1e-9)


@every_kind
def test_measures_over_time_equal_those_at_each_time(kind):
    o, risk = cohort(6, **kind)
    curves, times = crossing_curves(risk), np.array([4.0, 1.0, 2.5])
    aucs = [metrics.auc(o, risk, time).value for time in times]
    scores = [metrics.brier(o, curves.risk_at(time), time).value for time in times]
    assert metrics.auc_over_time(o, risk, times) == approx(aucs)
    assert metrics.brier_over_time(o, curves, times) == approx(scores)
