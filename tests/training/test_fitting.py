import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from benchmarks.training.cohorts import NONE, STRONG
from benchmarks.training.recipes import trial
from survcal.curves import GridCurves
from survcal.outcomes import Outcomes
from survcal.training import MODELS, RECIPES
from survcal.training.bags import Bags
from survcal.training.calibrator import Calibrator
from survcal.training.loop import repeatable
from survcal.training.losses import bin_edges
from survcal.training.preprocessing import Patients, Preprocessing, k_means


def test_calibrator_recovers_true_risks_when_a_scores_effect_fades():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    shape, by_one = np.exp(-0.15 * x), 0.5 * np.exp(x)
    time = (rng.exponential(size=5000) / by_one) ** (1 / shape)
    censored_at = rng.uniform(0, 4, 5000)
    outcomes = Outcomes.of(np.minimum(time, censored_at), time <= censored_at)
    edges, score = bin_edges(outcomes, 20), 40 * x + 7
    calibrator = Calibrator.fit(outcomes, score - 7, 7.0, edges)
    curves = GridCurves.from_hazards(edges, calibrator.hazards(score))
    assert calibrator.slopes[0] > 1.5 * calibrator.slopes[-1]
    for horizon in (0.2, 1.0, 2.0):
        true = -np.expm1(-by_one * horizon**shape)
        assert np.abs(curves.risk_at(horizon) - true).mean() < 0.012


@pytest.mark.parametrize("score", [[0, 0, 0, 0], [-3, -1, 1, 3]], ids=["constant", "backwards"])
def test_a_useless_score_gives_everyone_the_nelson_aalen_curve(score):
    outcomes, score = Outcomes.of([1, 2, 3, 4], [1, 0, 1, 1]), np.array(score, dtype=float)
    hazards = Calibrator.fit(outcomes, score, 0.0, np.array([2.0, 4.0])).hazards(score)
    assert_allclose(hazards, [-np.expm1([-1 / 4, -1 / 2 - 1])] * 4)


@pytest.mark.parametrize("name", ["SNN", "Cox"])
def test_the_default_recipe_learns_true_risks_and_invents_none(name):
    error, ratio, slope = trial(MODELS[name], RECIPES["default"], STRONG, 400, seed=0)
    assert error < 0.17  # A constant is off by 0.25.
    assert 0.8 < ratio < 1.25
    assert 0.75 < slope < 1.35
    assert trial(MODELS[name], RECIPES["default"], NONE, 400, seed=0)[0] < 0.05


def test_k_means_finds_clusters_and_copes_with_too_few_points():
    with repeatable(0):
        points = torch.tensor([[0.0, 0], [9, 9]]).repeat(50, 1) + 0.1 * torch.randn(100, 2)
        assert_allclose(k_means(points, 2).sort(0).values, [[0, 0], [9, 9]], atol=0.06)
        assert {*map(tuple, k_means(points[:3], 16).tolist())} == {*map(tuple, points[:3].tolist())}


@pytest.mark.parametrize("name", ["MMP", "MI-FCN-concat"])
def test_scales_and_centres_come_from_training_patients_only(name, tmp_path):
    fitted = []
    for shift in (0, 100):
        values = np.random.default_rng(0).normal(size=(12, 3, 4)).astype(np.float32)
        values[8:] += shift
        patients = Patients(values[:, 0], Bags.write(tmp_path / f"{shift}", values, "<f2"))
        with repeatable(0):
            rows = np.arange(8)
            fitted.append(
                Preprocessing.fit(MODELS[name], patients, rows, [[1]], as_published=False)
            )
    torch.testing.assert_close(vars(fitted[0]), vars(fitted[1]), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "published", "expected"),
    [
        ("SNN", False, [[-1, 0, 0], [1, 0, 0], [3, 0, 0]]),
        ("SNN", True, [[-1, 0, 0], [1, 0, 0], [9, 0, 0]]),
        ("SurvPath", True, [[0, 1, 0], [0, 1, 0], [4, 2, -0.5]]),
    ],
)
def test_gene_scaling_by_hand(name, published, expected, tmp_path):
    patients = Patients(np.float32([[0, 4, np.nan], [2, 4, np.nan], [10, 6, 1]]), None)
    model, cpu = MODELS[name], torch.device("cpu")
    inputs = Preprocessing.fit(model, patients, np.arange(2), [[0, 1, 2]], as_published=published)
    assert_allclose(
        inputs.feed(model, patients, cpu, tmp_path, as_published=published).genes, expected
    )
