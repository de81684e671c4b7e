"""Fitting one model to one fold's training patients, whose outcomes are all that it is given."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from survcal.arrays import Floats, Ints
from survcal.outcomes import Outcomes
from survcal.training.calibrator import Calibrator, fit_slope
from survcal.training.catalogue import Model
from survcal.training.feed import Feed
from survcal.training.inputs.splits import stratified_folds
from survcal.training.loop import Trainer, predict_outputs
from survcal.training.losses import Targets, base_rate, bin_edges
from survcal.training.networks.build import Network, Shape, build
from survcal.training.recipes import Recipe
from survcal.training.ridge import RidgePath, principal_components

# A baseline that is fitted after training need not keep to the loss's few intervals.
_CURVE_EDGES = 20


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Networks trained for `epochs`. Without a calibrator, there is one, and it gives logits."""

    networks: Sequence[Network]
    edges: Floats
    calibrator: Calibrator | None
    epochs: int

    def hazards(self, feed: Feed, rows: Ints) -> Floats:
        """These patients' hazards, a column for the interval that ends at each edge."""
        outputs = np.mean([predict_outputs(net, feed, rows) for net in self.networks], axis=0)
        if self.calibrator is not None:
            return self.calibrator.hazards(outputs.mean(axis=1))
        hazards: Floats = np.exp(-np.logaddexp(0, -outputs))
        return hazards


def fit_ensemble(
    model: Model, shape: Shape, feed: Feed, rows: Ints, outcomes: Outcomes, recipe: Recipe
) -> Ensemble:
    """Train on the patients at `rows`, whose `outcomes` these are, from torch's generator."""
    edges = bin_edges(outcomes, recipe.bins)
    members = min(recipe.members, outcomes.events)
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    parts = stratified_folds(outcomes, members, rng)
    shares = [np.flatnonzero((parts != k) | (members == 1)) for k in range(members)]
    networks = [
        build(model, shape, as_published=recipe.as_published).to(feed.device) for _ in shares
    ]

    trainers: list[Trainer | RidgePath] = []
    if model.family == "Cox":
        components, basis = principal_components(networks[0], feed, rows)
        for network, share in zip(networks, shares, strict=True):
            trainers.append(RidgePath(network, components[share], basis, outcomes.take(share)))
    else:
        for network, share in zip(networks, shares, strict=True):
            targets = Targets.of(outcomes.take(share), edges)
            if recipe.loss == "nll" and not recipe.as_published:
                _start_proportional(network, targets)
            trainers.append(Trainer(model, network, feed, rows[share], targets, recipe))
    if members > 1 or recipe.loss == "cox":
        edges = bin_edges(outcomes, _CURVE_EDGES)
    if members > 1:
        chosen = _cross_fit(trainers, feed, rows, parts, outcomes, edges, recipe)
        return _restore_spread(chosen, feed, rows)

    for _ in range(recipe.epochs):
        trainers[0].epoch()
    calibrator = None
    if recipe.loss == "cox":
        score = predict_outputs(networks[0], feed, rows)[:, 0]
        centre, ones = score.mean(), np.ones(len(edges))
        calibrator = Calibrator.with_slopes(outcomes, score - centre, centre, edges, ones)
    return Ensemble(networks, edges, calibrator, recipe.epochs)


def _start_proportional(network: Network, targets: Targets) -> None:
    """Start at the base rate, with every interval reading the same direction of the encoding.

    Separate random directions pull the encoder different ways, and it then learns little at first.
    """
    with torch.no_grad():
        network.offset.copy_(base_rate(targets))
        network.head.weight[1:] = network.head.weight[0]


def _cross_fit(
    trainers: Sequence[Trainer | RidgePath],
    feed: Feed,
    rows: Ints,
    parts: Ints,
    outcomes: Outcomes,
    edges: Floats,
    recipe: Recipe,
) -> Ensemble:
    """Train in step, and keep the epoch whose scores for unseen patients fit best once rescaled.

    One choice for all members, on all the training patients, is far less noisy than one for each.
    """
    networks = [trainer.network for trainer in trainers]
    best, waited = -np.inf, 0
    for epoch in range(1, recipe.epochs + 1):
        centred, centres = np.empty(len(rows)), []
        for k, trainer in enumerate(trainers):
            trainer.epoch()
            score = predict_outputs(trainer.network, feed, rows[parts == k]).mean(axis=1)
            centres.append(score.mean())
            centred[parts == k] = score - score.mean()
        slope, likelihood = fit_slope(outcomes, centred)
        if likelihood > best:
            best, waited = likelihood, 0
            calibrator = Calibrator.fit(outcomes, centred, float(np.mean(centres)), edges)
            kept = Ensemble(copy.deepcopy(networks), edges, calibrator, epoch)
        elif slope < 1:  # While its scores are still too timid, a network is only on a plateau.
            waited += 1
            if waited == recipe.patience:
                break
    return kept


def _restore_spread(ensemble: Ensemble, feed: Feed, rows: Ints) -> Ensemble:
    """Stretch the mean score to the spread of one network's, which the calibrator was fitted to.

    Averaging cancels noise, so the mean varies less; left so, risks would be too near the average.
    """
    assert ensemble.calibrator is not None
    scores = np.array([predict_outputs(net, feed, rows).mean(axis=1) for net in ensemble.networks])
    one, mean = scores.var(axis=1).mean(), scores.mean(axis=0).var()
    slopes = ensemble.calibrator.slopes * (np.sqrt(one / mean) if mean > 0 else 0)
    return replace(ensemble, calibrator=replace(ensemble.calibrator, slopes=slopes))
