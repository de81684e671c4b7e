"""Encoders of genomic inputs: one for all genes, or one for each gene set."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch
from survcal.training.networks.dropout import AlphaDropout

WIDTH = 256


class GeneEncoder(nn.Module):
    """Blocks of an affine layer, ELU and alpha dropout."""

    def __init__(self, genes: int, depth: int = 2) -> None:
        super().__init__()
        widths = [genes] + [WIDTH] * (depth - 1)
        self.layers = nn.ModuleList(nn.Linear(width, WIDTH) for width in widths)
        self.dropout = AlphaDropout()

    def forward(self, batch: Batch) -> Tensor:
        x = batch.genes
        for layer in self.layers:
            x = self.dropout(nn.functional.elu(layer(x)))
        return x


class Stacked(nn.Module):
    """A separate affine layer for each token of a (tokens, patients, width) tensor."""

    def __init__(self, tokens: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(_uniform(inputs, tokens, inputs, outputs))
        self.bias = nn.Parameter(_uniform(inputs, tokens, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class GeneSetEncoder(nn.Module):
    """A two-block `GeneEncoder` for each set of columns, run together: (patients, sets, 256)."""

    columns: Tensor

    def __init__(self, sets: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.sizes = [len(members) for members in sets]
        columns = torch.tensor([column for members in sets for column in members])
        self.register_buffer("columns", columns, persistent=False)
        self.weights = nn.ParameterList(_uniform(size, size, WIDTH) for size in self.sizes)
        self.bias = nn.Parameter(torch.stack([_uniform(size, 1, WIDTH) for size in self.sizes]))
        self.second = Stacked(len(sets), WIDTH, WIDTH)
        self.dropout = AlphaDropout()

    def forward(self, batch: Batch) -> Tensor:
        members = torch.split(batch.genes[:, self.columns], self.sizes, dim=1)
        x = torch.stack([genes @ w for genes, w in zip(members, self.weights, strict=True)])
        x = self.dropout(nn.functional.elu(x + self.bias))
        tokens: Tensor = self.dropout(nn.functional.elu(self.second(x)))
        return tokens.transpose(0, 1)


def _uniform(fan_in: int, *shape: int) -> Tensor:
    """Starting values as `nn.Linear` draws them."""
    return torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5)
