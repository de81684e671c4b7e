"""Gradient descent on one network, and the settings of torch under which it runs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor

from survcal.arrays import Floats, Ints
from survcal.training.catalogue import Model
from survcal.training.feed import Feed
from survcal.training.losses import Targets, loss
from survcal.training.networks.build import Network
from survcal.training.recipes import Recipe

_PUBLISHED_L1 = 1e-4
_PUBLISHED_SURVPATH_PATCHES = 4096
_PREDICTED_AT_ONCE = 64


@contextmanager
def repeatable(seed: int) -> Iterator[torch.device]:
    """Seed torch and yield the device to use; the caller's generator and threads are put back."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    threads = torch.get_num_threads()
    with _own_generators(device):
        torch.manual_seed(seed)
        torch.set_num_threads(1)  # Sums depend on how many threads share them.
        torch.set_flush_denormal(True)  # Sharp softmaxes yield denormals, which are slow.
        try:
            yield device
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def _own_generators(device: torch.device) -> AbstractContextManager[None]:
    return torch.random.fork_rng([torch.cuda.current_device()] if device.type == "cuda" else [])


def _precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on a GPU that has it, and otherwise float32."""
    lower = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=lower)


def predict_outputs(network: Network, feed: Feed, rows: Ints) -> Floats:
    """The network's outputs for these patients, from all their patches and without dropout."""
    network.eval()
    groups = np.split(rows, range(_PREDICTED_AT_ONCE, len(rows), _PREDICTED_AT_ONCE))
    with torch.no_grad(), _precision(feed.device):
        parts = [network(feed.batch(run)) for group in groups for run in feed.passes(group)]
    outputs: Floats = torch.cat(parts).double().cpu().numpy()
    if not np.isfinite(outputs).all():
        raise FloatingPointError("the network's outputs overflowed; check the scale of the inputs")
    return outputs


class Trainer:
    """One network, its optimiser and its patients. `targets` has a row for each of `rows`."""

    def __init__(
        self,
        model: Model,
        network: Network,
        feed: Feed,
        rows: Ints,
        targets: Targets,
        recipe: Recipe,
    ) -> None:
        self.network, self.feed, self.recipe = network.to(feed.device), feed, recipe
        self.rows, self.targets = rows, targets
        adam = torch.optim.Adam if recipe.as_published else torch.optim.AdamW
        self.optimiser = adam(
            network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        self.max_patches, self.l1 = recipe.max_patches, 0.0
        if model.family == "MMP":  # Its bags hold prototypes, not patches.
            self.max_patches = None
        elif recipe.as_published and model.family == "SurvPath":
            self.max_patches = _PUBLISHED_SURVPATH_PATCHES
        elif recipe.as_published and model.family == "SNN":  # Added once for each patient.
            self.l1 = _PUBLISHED_L1 * recipe.batch_size

    def epoch(self) -> None:
        """Train on as many patients as there are."""
        self.network.train()
        order, size = self._order().numpy(), self.recipe.batch_size
        for positions in np.split(order, range(size, len(order), size)):
            self.backward(positions)
            self.optimiser.step()
            self.optimiser.zero_grad()

    def backward(self, positions: Ints) -> None:
        """Add the gradient of one batch's loss, in as many passes as memory requires."""
        passes = self.feed.passes(self.rows[positions], self.max_patches)
        sizes = [len(rows) for rows in passes]
        if len(passes) > 1 and (self.recipe.loss == "cox" or self.recipe.xcal):
            # These losses tie the batch together. Find their gradient at the outputs first, then
            # repeat each pass with the same dropout and patches to carry it to the weights.
            with _own_generators(self.feed.device), torch.no_grad():
                outputs = torch.cat([self._forward(rows) for rows in passes])
            (slopes,) = torch.autograd.grad(
                self._loss(outputs.requires_grad_(), positions), outputs
            )
            for rows, slope in zip(passes, torch.split(slopes, sizes), strict=True):
                torch.autograd.backward(self._forward(rows), slope)
        else:
            for rows, part in zip(passes, np.split(positions, np.cumsum(sizes)[:-1]), strict=True):
                share = len(part) / len(positions)
                torch.autograd.backward(self._loss(self._forward(rows), part) * share)
        if self.l1:
            for weight in self.network.parameters():
                assert weight.grad is not None
                weight.grad.add_(weight.detach().sign(), alpha=self.l1)

    def _forward(self, rows: Ints) -> Tensor:
        with _precision(self.feed.device):
            outputs: Tensor = self.network(self.feed.batch(rows, self.max_patches))
        return outputs

    def _loss(self, outputs: Tensor, positions: Ints) -> Tensor:
        return loss(outputs, self.targets.take(positions, self.feed.device), self.recipe)

    def _order(self) -> Tensor:
        if not self.recipe.balanced_sampling:
            return torch.randperm(len(self.rows))
        kinds = 2 * self.targets.interval + self.targets.event
        return torch.multinomial(1 / kinds.bincount()[kinds], len(kinds), replacement=True)
