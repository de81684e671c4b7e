"""Time intervals, and the losses: discrete likelihood, Cox's partial likelihood and X-CAL."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from survcal.arrays import Floats, Ints
from survcal.errors import NotEstimable
from survcal.outcomes import Outcomes
from survcal.training.recipes import Recipe

_LOG_FLOOR = math.log(1e-7)
_XCAL_BINS, _XCAL_SHARPNESS = 10, 50.0


def bin_edges(training: Outcomes, bins: int) -> Floats:
    """The right edges of intervals with equal numbers of events, ending at the last event."""
    times = training.time[training.is_event]
    levels = np.arange(1, bins + 1) / bins
    for candidates in (times, np.unique(times[times > 0])):  # Ties can merge the first edges.
        if len(candidates) > 1:
            edges: Floats = np.quantile(candidates, levels)
            if (np.diff(edges, prepend=0) > 0).all():
                return edges
    raise NotEstimable("the training patients have events at fewer than two different times")


class Targets(NamedTuple):
    """Outcomes as the losses read them. `followed` is the share seen of each interval."""

    rank: Tensor
    event: Tensor
    interval: Tensor
    followed: Tensor

    @classmethod
    def of(cls, outcomes: Outcomes, edges: Floats) -> Targets:
        """No event may be later than the last edge."""
        starts = np.append(0, edges[:-1])
        return cls(
            torch.tensor(np.unique(outcomes.time, return_inverse=True)[1]),
            torch.tensor(outcomes.is_event),
            torch.tensor(np.searchsorted(edges, outcomes.time).clip(max=len(edges) - 1)),
            torch.tensor(((outcomes.time[:, None] - starts) / (edges - starts)).clip(0, 1)).float(),
        )

    def take(self, rows: Ints, device: torch.device) -> Targets:
        """The targets of some patients."""
        return Targets(*(field[rows].to(device) for field in self))

    def counts(self, *, whole_bins: bool) -> tuple[Tensor, Tensor]:
        """How much of each interval a patient is credited with surviving, and where they died."""
        index = torch.arange(self.followed.shape[1], device=self.followed.device)
        died = (index == self.interval[:, None]) & self.event[:, None]
        survived = index <= self.interval[:, None] if whole_bins else self.followed
        return survived * ~died, died


def base_rate(targets: Targets) -> Tensor:
    """The logit of each interval's hazard when nothing is known of the patient."""
    survived, died = targets.counts(whole_bins=False)
    return ((died.sum(0) + 0.5) / (survived.sum(0) + 0.5)).log()


def discrete_nll(logits: Tensor, targets: Targets, *, alpha: float, whole_bins: bool) -> Tensor:
    """The mean negative log likelihood of discrete hazards (Zadeh and Schmid 2021)."""
    survived, died = targets.counts(whole_bins=whole_bins)
    log_survival = (survived * logsigmoid(-logits)).sum(1).clamp(min=_LOG_FLOOR)
    log_hazard = (died * logsigmoid(logits)).sum(1).clamp(min=_LOG_FLOOR)
    return -torch.where(targets.event, log_survival + log_hazard, (1 - alpha) * log_survival).mean()


def cox_nll(log_hazard: Tensor, targets: Targets) -> Tensor:
    """The negative log partial likelihood for each event, with Breslow's ties; 0 without events."""
    at_risk = targets.rank >= targets.rank[:, None]
    terms = torch.where(at_risk, log_hazard, -math.inf).logsumexp(1) - log_hazard
    return (terms * targets.event).sum() / targets.event.sum().clamp(min=1)


def xcal(logits: Tensor, targets: Targets) -> Tensor:
    """How far the risks reached by each patient's own time are from uniform, in soft bins.

    A censored patient's value is spread evenly over all higher ones (Goldstein et al. 2020).
    """
    reached = -(targets.followed * logsigmoid(-logits)).sum(1, keepdim=True).expm1()
    cuts = torch.arange(1, _XCAL_BINS, device=logits.device, dtype=logits.dtype) / _XCAL_BINS
    below = torch.where(
        targets.event[:, None],
        torch.sigmoid(_XCAL_SHARPNESS * (cuts - reached)),
        (cuts - reached).clamp(min=0) / (1 - reached).clamp(min=1e-6),
    ).mean(0)
    mass = below.diff(prepend=below.new_zeros(1), append=below.new_ones(1))
    return (mass - 1 / _XCAL_BINS).square().sum()


def loss(outputs: Tensor, targets: Targets, recipe: Recipe) -> Tensor:
    """The recipe's loss on one batch."""
    if recipe.loss == "cox":
        return cox_nll(outputs[:, 0], targets)
    value = discrete_nll(outputs, targets, alpha=recipe.alpha, whole_bins=recipe.whole_bins)
    return value + recipe.xcal * xcal(outputs, targets) if recipe.xcal else value
