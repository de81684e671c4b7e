"""The control: a ridge Cox model on the genes and the mean patch."""

import numpy as np
import torch

from survcal.arrays import Floats, Ints
from survcal.estimators import fit_cox
from survcal.outcomes import Outcomes
from survcal.training.feed import Feed
from survcal.training.networks.build import Network

_MOST_COMPONENTS = 128
_EASING = 2.0


def principal_components(network: Network, feed: Feed, rows: Ints) -> tuple[Floats, Floats]:
    """The leading components of these patients' inputs, and the map from inputs to them.

    Genes and mean patch are first given the same total variance, however many columns each has.
    """
    inputs = torch.cat([network.body(feed.batch(row)).cpu() for row in rows[:, None]])
    inputs -= inputs.mean(0)
    factor = torch.empty(inputs.shape[1])
    for part in (slice(0, feed.genes.shape[1]), slice(feed.genes.shape[1], None)):
        factor[part] = (len(rows) ** 0.5 / inputs[:, part].norm()).nan_to_num(posinf=0)
    count = min(_MOST_COMPONENTS, *inputs.shape)
    basis = factor[:, None] * torch.svd_lowrank(inputs * factor, count, niter=4)[2]
    return (inputs @ basis).double().numpy(), basis.double().numpy()


class RidgePath:
    """Stands in for a `Trainer`. Each "epoch" refits the linear network with a smaller penalty."""

    def __init__(
        self, network: Network, components: Floats, basis: Floats, outcomes: Outcomes
    ) -> None:
        self.network, self.components, self.basis = network, components, basis
        self.outcomes, self.penalty = outcomes, float(outcomes.events)

    def epoch(self) -> None:
        """Move one step along the path."""
        fit = fit_cox(self.outcomes, self.components, ridge=self.penalty)
        self.penalty /= _EASING
        with torch.no_grad():
            self.network.head.weight.copy_(torch.from_numpy(np.dot(self.basis, fit.coefficients)))
