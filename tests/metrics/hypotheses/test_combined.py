from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation_cohorts import COHORTS
from survcal.errors import NotEstimable
from survcal.estimators import cumulative_incidence
from survcal.estimators.reconstruction import base_curves
from survcal.metrics.hypotheses import calibration_test, combined_test
from survcal.outcomes import Outcomes
from survcal.readers import read_study

DESIGN = replace(COHORTS["LUAD"], n=400)
HORIZON = DESIGN.horizon


def shifted(shifts, seed=0, n=DESIGN.n):
    """A fold for each shift of the predicted log hazard."""
    rng = np.random.default_rng(seed)
    return [replace(DESIGN, n=n, model=lambda x, *_, s=s: x + s).draw(rng) for s in shifts]


def test_one_fold_is_the_plain_test():
    [fold] = shifted([0])
    result, plain = combined_test([fold], HORIZON), calibration_test(*fold, HORIZON)
    assert (result.folds, result.pooled, result.disagreement) == ((plain,), plain, None)
    assert result.p_value == plain.p_value


def test_errors_that_cancel_in_the_pool_fail_by_disagreement():
    result = combined_test(shifted([0.45, -0.65, 0.45, -0.65, 0]), HORIZON)
    assert result.pooled.p_value > 0.05
    assert result.disagreement.df == 8
    assert result.p_value < 1e-4


def test_a_shared_error_fails_in_the_pool_and_is_no_disagreement():
    result = combined_test(shifted([-1.5] * 5), HORIZON)
    assert result.p_value < 1e-20
    assert result.disagreement.p_value > 0.05


def test_a_fold_with_short_follow_up_gives_its_reason_and_still_counts():
    short = Outcomes.of(np.linspace(1, 10, 60), np.ones(60)), np.full(60, 0.05)
    folds = shifted([0, 0], n=100)
    result = combined_test([*folds, short], HORIZON)
    assert isinstance(result.folds[2], NotEstimable)
    assert result.p_value < 1e-6 < 0.05 < combined_test(folds, HORIZON).p_value


def test_no_fold_reaching_the_horizon_gives_the_reason():
    with pytest.raises(NotEstimable, match="follow-up ends"):
        combined_test(shifted([0, 0]), 1e4)


def test_leaving_one_out_is_tested_as_one_sample():
    [(o, risk)] = shifted([0], n=60)
    result = combined_test([(o.take(slice(i, i + 1)), risk[i : i + 1]) for i in range(60)], HORIZON)
    assert result.disagreement is None
    assert result.p_value == pytest.approx(calibration_test(o, risk, HORIZON).p_value)


def test_cross_validating_kaplan_meier_is_not_taken_for_an_error():
    # Each fold's prediction is low where its own risk happens to be high. Pooled without regard to
    # folds, that looks like a reversed slope.
    rng = np.random.default_rng(1)
    combined, naive = [], []
    for _ in range(50):
        o, _ = DESIGN.draw(rng)
        fold = np.arange(len(o)) % 5
        risk = np.array([cumulative_incidence(o.take(fold != k)).at(HORIZON) for k in range(5)])[
            fold
        ]
        folds = [(o.take(fold == k), risk[fold == k]) for k in range(5)]
        combined.append(combined_test(folds, HORIZON).p_value)
        naive.append(calibration_test(o, risk, HORIZON).p_value)
    assert np.mean(np.array(combined) <= 0.05) <= 0.05 < 0.2 < np.mean(np.array(naive) <= 0.05)


def test_the_all_but_constant_published_model_is_tested_and_not_rejected(shared):
    runs = read_study(shared / "data/mcat/results/ICCV/DSsm_nll_surv_a0.0_5foldcv_gc32_sig").runs
    assert len(runs) == 5
    for run in runs:
        horizon = float(np.median(run.outcomes.time[run.outcomes.is_event]))
        folds = [(f.sample.outcomes, base_curves(run, f).risk_at(horizon)) for f in run.folds]
        result = combined_test(folds, horizon)
        assert min(test.p_value for test in (result, *result.folds)) > 0.05
