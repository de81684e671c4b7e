import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from survcal.errors import NotEstimable
from survcal.estimators import fit_cox
from survcal.outcomes import Outcomes
from survcal.training import MODELS, RECIPES, feed
from survcal.training.bags import Bags
from survcal.training.loop import Trainer, repeatable
from survcal.training.losses import Targets, base_rate, bin_edges, cox_nll, discrete_nll, loss, xcal
from survcal.training.networks.build import Shape, build

EDGES = np.array([2.0, 4.0, 8.0])


def targets(time, event, edges=EDGES):
    return Targets.of(Outcomes.of(time, event), edges)


@pytest.mark.parametrize(
    ("time", "event", "whole_bins", "alpha", "likelihood"),
    [
        (0, 1, False, 0, 0.1),
        (4, 1, False, 0.5, 0.9 * 0.2),  # An edge belongs to the interval that it ends.
        (5, 0, True, 0, 0.9 * 0.8 * 0.5),
        (5, 0, False, 0, 0.9 * 0.8 * 0.5**0.25),
        (3, 0, True, 0.5, (0.9 * 0.8) ** 0.5),
        (99, 0, False, 0, 0.9 * 0.8 * 0.5),
        (0, 0, False, 0, 1),
    ],
)
def test_discrete_likelihood_by_hand(time, event, whole_bins, alpha, likelihood):
    logits = torch.tensor([[0.1, 0.2, 0.5]], dtype=torch.float64).logit()
    value = discrete_nll(logits, targets([time], [event]), alpha=alpha, whole_bins=whole_bins)
    assert float(value) == pytest.approx(-math.log(likelihood), abs=1e-7)


def test_cox_loss_by_hand_and_at_the_cox_fit():
    tied = targets([1, 2, 2, 3], [1, 1, 0, 0])
    value = cox_nll(torch.tensor([1.0, 2, 3, 4]).log(), tied)
    assert float(value) == pytest.approx(-math.log(1 / 10 * 2 / 9) / 2)
    assert cox_nll(torch.ones(2), targets([1, 2], [0, 0])) == 0

    rng = np.random.default_rng(0)
    x, outcomes = (
        rng.normal(size=(40, 2)),
        Outcomes.of(rng.integers(1, 8, 40), rng.random(40) < 0.7),
    )
    beta = torch.tensor(fit_cox(outcomes, x, ties="breslow").coefficients, requires_grad=True)
    cox_nll(torch.tensor(x) @ beta, Targets.of(outcomes, EDGES)).backward()
    assert beta.grad.abs().max() < 1e-9


def test_true_hazards_have_the_least_xcal_and_are_the_base_rate():
    rng, edges = np.random.default_rng(0), np.linspace(0.25, 6, 24)
    time, censored_at = rng.exponential(size=20_000), rng.uniform(0, 6, 20_000)
    seen = targets(np.minimum(time, censored_at), time <= censored_at, edges)
    true = torch.full((20_000, 24), -math.expm1(-0.25)).logit()
    assert xcal(true, seen) < 3e-4
    assert min(xcal(true + 0.7, seen), xcal(true - 0.7, seen)) > 0.01
    assert_allclose(base_rate(seen)[:4], true[0, :4], atol=0.05)


def test_balanced_sampling_draws_each_kind_equally():
    seen = targets([1] * 3000 + [3] * 500 + [3] * 100, [0] * 3500 + [1] * 100)
    network = build(MODELS["SNN"], Shape(1, 0, [], torch.empty(0), 3), as_published=True)
    inputs = feed.Feed(torch.zeros(3600, 1), None, None, torch.device("cpu"))
    trainer = Trainer(MODELS["SNN"], network, inputs, np.arange(3600), seen, RECIPES["paper"])
    drawn = []
    trainer.backward = drawn.extend
    with repeatable(0):
        trainer.epoch()
    assert_allclose(np.histogram(drawn, [0, 3000, 3500, 3600])[0], 1200, atol=110)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.integers(1, 20))
def test_edges_rise_to_the_last_event_however_times_are_tied(times, bins):
    outcomes = Outcomes.of([*times, 9], [1] * len(times) + [0])
    try:
        edges = bin_edges(outcomes, bins)
    except NotEstimable:
        assert len(set(times) - {0}) < 2
    else:
        assert (len(edges), edges[-1]) == (bins, max(times))
        assert (np.diff(edges, prepend=0) > 0).all()


@pytest.mark.parametrize("change", [{}, {"loss": "cox"}, {"xcal": 3.0}])
def test_a_batch_too_large_for_one_pass_has_the_same_gradient(change, tmp_path, monkeypatch):
    monkeypatch.setitem(feed._PASS, "cpu", 7)
    recipe, model = replace(RECIPES["default"], max_patches=4, **change), MODELS["AMIL"]
    rng, rows = np.random.default_rng(0), np.arange(6)
    bags = Bags.write(tmp_path / "bags", (rng.normal(size=(n, 3)) for n in rows + 1), "<f2")
    seen = targets([1, 7, 3, 2, 8, 5], [1, 0, 1, 1, 1, 0])
    inputs = feed.Feed(torch.zeros(6, 0), bags, None, torch.device("cpu"))
    shape = Shape(0, 3, [], torch.empty(0), 1 if recipe.loss == "cox" else 3)
    network = build(model, shape, as_published=False)
    passes = inputs.passes(rows, 4)
    assert [part.tolist() for part in passes] == [[0, 1, 2], [3], [4], [5]]

    with repeatable(1):  # Dropout is on and patches are sampled, from the same draws.
        outputs = torch.cat([network(inputs.batch(part, 4)) for part in passes])
        expected = torch.autograd.grad(loss(outputs, seen, recipe), list(network.parameters()))
    with repeatable(1):
        Trainer(model, network, inputs, rows, seen, recipe).backward(rows)
    for weight, gradient in zip(network.parameters(), expected, strict=True):
        torch.testing.assert_close(weight.grad, gradient, atol=1e-6, rtol=1e-4)
