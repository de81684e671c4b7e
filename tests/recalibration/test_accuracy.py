"""The default against a known truth and on real results: small runs of the benchmark."""

import numpy as np
import pytest

import survcal
from benchmarks.recalibration import errors, scores
from benchmarks.recalibration_cohorts import HORIZONS, RIGHT, WRONG, Design
from survcal.metrics.hypotheses import combined_test
from survcal.recalibration import DEFAULT, cross_fit


@pytest.mark.parametrize("design", WRONG, ids=str)
def test_a_wrong_model_comes_near_the_truth_on_3000_rows(design):
    absolute, _ = errors(design, 3000, DEFAULT, replicates=10)
    assert absolute.mean(axis=0).max() < 0.02


@pytest.mark.parametrize("design", RIGHT, ids=str)
def test_a_right_model_loses_little_on_500_rows(design):
    _, lost = errors(design, 500, DEFAULT, replicates=20)
    assert lost.mean(axis=0).max() < 0.01


@pytest.mark.parametrize(("model", "n"), [("right", 20_000), ("score", 150_000)])
def test_the_repair_of_a_large_cohort_passes_the_test(model, n):
    run = Design("log-normal", model, folds=5).run(n, np.random.default_rng(1))
    fitted = cross_fit(run, DEFAULT, horizons=HORIZONS.tolist(), seed=0)
    for horizon in HORIZONS[:3]:
        pairs = zip(run.folds, fitted, strict=True)
        folds = [(fold.sample.outcomes, curves.risk_at(horizon)) for fold, curves in pairs]
        assert combined_test(folds, horizon).p_value > 0.01


def test_the_55_published_pairs_are_repaired(shared):
    audit = survcal.audit(shared / "data/mcat/results/ICCV", workers=1)
    assert len(audit.summary.filter(method=DEFAULT).drop_nulls("p_value")) == 55 * 3
    (found,) = scores(audit).filter(method=DEFAULT).to_dicts()
    assert found["ipa"] >= 0.048
    assert found["log_oe"] <= 0.03
    assert found["rejected"] <= 3
    assert found["reranked"] == 0
