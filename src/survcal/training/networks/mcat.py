"""MCAT (Chen et al. 2021): gene sets query the patches, and a Transformer reads each side."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch
from survcal.training.networks.dropout import Dropout, dense
from survcal.training.networks.genes import WIDTH, GeneSetEncoder
from survcal.training.networks.patches import GatedPool, PatchLayer

_HEADS = 8


class MCAT(nn.Module):
    """Co-attention without keys or values for each patch.

    The key map moves onto the few queries, and the value map onto the few weighted means.
    """

    def __init__(self, features: int, sets: Sequence[Sequence[int]], fusion: nn.Module) -> None:
        super().__init__()
        self.patches = PatchLayer(features, WIDTH)
        self.genes = GeneSetEncoder(sets)
        self.coattention = _Projections()
        self.slide_branch, self.gene_branch = _Branch(), _Branch()
        self.fusion = fusion

    def forward(self, batch: Batch) -> Tensor:
        genes, maps = self.genes(batch), self.coattention
        query, key, value = maps.weight.chunk(3)
        probes = nn.functional.linear(genes, query, maps.query_bias) @ key / WIDTH**0.5
        bags = (bag for pack in batch.packs for bag in pack.by_patient(self.patches.embed(pack)))
        means = [(probe @ bag.T).softmax(1) @ bag for probe, bag in zip(probes, bags, strict=True)]
        slide = maps.out(nn.functional.linear(torch.stack(means), value, maps.value_bias))
        fused: Tensor = self.fusion(self.slide_branch(slide), self.gene_branch(genes))
        return fused


class _Projections(nn.Module):
    """An attention layer's stacked query, key and value maps. Softmax would cancel a key bias."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3 * WIDTH, WIDTH)))
        self.query_bias = nn.Parameter(torch.zeros(WIDTH))
        self.value_bias = nn.Parameter(torch.zeros(WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        nn.init.zeros_(self.out.bias)


class _TransformerLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = _Projections()
        self.feed = nn.Sequential(dense(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH))
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.dropout = Dropout()

    def forward(self, x: Tensor) -> Tensor:
        maps = self.attention
        bias = torch.cat([maps.query_bias, torch.zeros_like(maps.query_bias), maps.value_bias])
        stacked = nn.functional.linear(x, maps.weight, bias).view(*x.shape[:2], 3, _HEADS, -1)
        query, key, value = stacked.permute(2, 0, 3, 1, 4)
        shares = self.dropout((query @ key.mT / (WIDTH / _HEADS) ** 0.5).softmax(-1))
        x = self.norm1(x + self.dropout(maps.out((shares @ value).transpose(1, 2).flatten(2))))
        out: Tensor = self.norm2(x + self.dropout(self.feed(x)))
        return out


class _Branch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layer = _TransformerLayer()
        self.layers = nn.Sequential(layer, copy.deepcopy(layer))
        self.pool = GatedPool(WIDTH)
        self.out = dense(WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        encoded: Tensor = self.out(self.pool.tokens(self.layers(tokens)))
        return encoded
