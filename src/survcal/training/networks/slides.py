"""Encoders that turn a patient's bag of patches into 256 values."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch, Pack, blocks
from survcal.training.networks.dropout import Dropout, dense
from survcal.training.networks.genes import WIDTH
from survcal.training.networks.patches import GatedPool, PatchLayer
from survcal.training.networks.products import ROUND, Linear

_HIDDEN = 512


class DeepSets(nn.Module):
    """The sum of embedded patches (Zaheer et al. 2017), or their mean, which cannot saturate."""

    def __init__(self, features: int, *, summed: bool) -> None:
        super().__init__()
        self.patches = PatchLayer(features, _HIDDEN)
        self.out = dense(_HIDDEN, WIDTH)
        self.pool = torch.sum if summed else torch.mean

    def forward(self, batch: Batch) -> Tensor:
        bags = (bag for pack in batch.packs for bag in pack.by_patient(self.patches.embed(pack)))
        encoded: Tensor = self.out(torch.stack([self.pool(bag, 0) for bag in bags]))
        return encoded


class AMIL(nn.Module):
    """An attention-weighted mean of embedded patches (Ilse et al. 2018)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.patches = PatchLayer(features, _HIDDEN)
        self.pool = GatedPool(_HIDDEN)
        self.out = dense(_HIDDEN, WIDTH)

    def forward(self, batch: Batch) -> Tensor:
        pooled = [self.pool(self.patches.embed(pack), pack.sizes) for pack in batch.packs]
        encoded: Tensor = self.out(torch.cat(pooled))
        return encoded


class MIFCN(nn.Module):
    """A network for each cluster of patches, then attention over clusters (Yao et al. 2020).

    A patch belongs to the nearest of `centres`. A cluster with none of a patient's patches is 0.
    """

    centres: Tensor

    def __init__(self, centres: Tensor) -> None:
        super().__init__()
        self.register_buffer("centres", centres, persistent=False)
        self.first = nn.ModuleList(PatchLayer(centres.shape[1], _HIDDEN) for _ in centres)
        *second, self.shared = (
            nn.Sequential(Linear(_HIDDEN, _HIDDEN), nn.ReLU(), Dropout())
            for _ in range(len(centres) + 1)
        )
        self.second = nn.ModuleList(second)
        self.pool = GatedPool(_HIDDEN)
        self.out = dense(_HIDDEN, WIDTH)

    def forward(self, batch: Batch) -> Tensor:
        clusters = torch.cat([self._cluster_means(pack) for pack in batch.packs])
        encoded: Tensor = self.out(self.pool.tokens(self.shared(clusters)))
        return encoded

    def _cluster_means(self, pack: Pack) -> Tensor:
        parts = (pack.read(rows, self.centres.dtype) for rows in blocks(pack.patches))
        labels = torch.cat([closeness(part, self.centres).argmax(1) for part in parts])
        owners = torch.repeat_interleave(torch.tensor(pack.sizes)).to(labels.device)
        patients = torch.arange(len(pack.sizes), device=labels.device)[:, None]
        means = []
        for cluster, (first, second) in enumerate(zip(self.first, self.second, strict=True)):
            assert isinstance(first, PatchLayer)
            rows = (labels == cluster).nonzero()[:, 0]
            # Spare rows, which no patient owns, make up a shape that `product` is fast on.
            spare = (0, -len(rows) % ROUND if 2 * len(rows) > ROUND else 0)
            patches = pack.patches[nn.functional.pad(rows, spare)]
            hidden = second(first.embed(replace(pack, patches=patches)))
            owned = nn.functional.pad(owners[rows] == patients, spare).to(self.centres.dtype)
            means.append(owned @ hidden / owned.sum(1, keepdim=True).clamp(min=1))
        return torch.stack(means, dim=1)


def closeness(points: Tensor, centres: Tensor) -> Tensor:
    """Minus half the squared distance to each centre, up to a constant for each point."""
    with torch.autocast(points.device.type, enabled=False):  # Near ties need full precision.
        return torch.addmm(centres.square().sum(1), points, centres.T, beta=-0.5)
