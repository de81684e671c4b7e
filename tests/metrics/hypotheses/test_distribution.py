import numpy as np
import pytest

from survcal.curves import GridCurves
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses import a_calibration, d_calibration
from survcal.outcomes import Outcomes

BOTH = pytest.mark.parametrize("test", [d_calibration, a_calibration])
TIMES = np.linspace(0.02, 4, 200)


def exponential(seed, n=400, censoring=0.3, overstated=1.0, times=TIMES, entry=False):
    rng = np.random.default_rng(seed)
    hazard = np.exp(rng.normal(0, 0.5, n))
    start = rng.uniform(0, 1, n) * entry
    time, lost = start + rng.exponential(size=(2, n)) / [hazard, np.full(n, censoring)]
    curves = GridCurves(times, -np.expm1(-np.outer(overstated * hazard, times)))
    return Outcomes.of(np.minimum(time, lost), time <= lost, start), curves


def at_exit(o, curves):
    return curves.risk_at(np.minimum(o.time, curves.end)), o.is_event & (o.time <= curves.end)


def test_d_calibration_equals_the_definition_patient_by_patient():
    o, curves = exponential(0)
    counts = np.zeros(10)
    for risk, event in zip(*at_exit(o, curves), strict=True):
        survival = 1 - risk
        cell = min(int(survival * 10), 9)
        counts[cell] += 1 if event else (survival - cell / 10) / survival
        counts[:cell] += 0 if event else 1 / (10 * survival)
    result = d_calibration(o, curves)
    assert (result.statistic, result.df) == (pytest.approx(((counts - 40) ** 2).sum() / 40), 9)


def test_a_calibration_equals_the_definition_cell_by_cell():
    o, curves = exponential(0)
    risk, event = at_exit(o, curves)
    edges = np.linspace(0, 1, 11)
    observed = np.histogram(risk[event], edges)[0]
    expected = np.diff([-np.log1p(-np.minimum(risk, edge)).sum() for edge in edges])
    result = a_calibration(o, curves)
    assert result.df == 10
    assert result.statistic == pytest.approx(((observed - expected) ** 2 / expected).sum())


def test_a_calibration_merges_cells_that_expect_few_events():
    assert a_calibration(*exponential(0, n=100, censoring=4)).df < 5


@BOTH
@pytest.mark.parametrize("kind", [{}, {"entry": True}, {"times": TIMES[:30]}])
def test_true_curves_are_rarely_rejected_and_wrong_ones_are(test, kind):
    p = np.array([test(*exponential(seed, **kind)).p_value for seed in range(100)])
    assert np.mean(p <= 0.05) <= 0.11
    assert test(*exponential(0, overstated=2, **kind)).p_value < 0.001


@BOTH
def test_coarse_curves_coarse_times_and_competing_events_give_the_reason(test):
    o, curves = exponential(0)
    with pytest.raises(NotEstimable, match="at least 10 times, and these have 4"):
        test(*exponential(0, times=TIMES[49::50]))
    with pytest.raises(NotEstimable, match="needs finer curves"):
        test(*exponential(0, times=np.arange(1.0, 13)))
    with pytest.raises(NotEstimable, match="needs finer follow-up times"):
        test(Outcomes(np.ceil(o.time * 2) / 2, o.event), curves)
    with pytest.raises(NotEstimable, match="competing events"):
        test(Outcomes(o.time, 2 - o.event), curves)
    with pytest.raises(NotEstimable, match="needs at least"):
        test(*exponential(0, n=3))
