"""From a model's name and the shape of its inputs to an untrained network."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from survcal.training.catalogue import Model
from survcal.training.networks.batch import Batch
from survcal.training.networks.fusions import FUSIONS, Fused
from survcal.training.networks.genes import WIDTH, GeneEncoder
from survcal.training.networks.mcat import MCAT
from survcal.training.networks.mmp import MMP
from survcal.training.networks.slides import AMIL, MIFCN, DeepSets
from survcal.training.networks.survpath import SurvPath


@dataclass(frozen=True, eq=False)
class Shape:
    """What fixes a network's layers.

    `sets` lists each gene set's columns, and `centres` has a row for each cluster or prototype.
    """

    genes: int
    features: int
    sets: Sequence[Sequence[int]]
    centres: Tensor
    outputs: int


class Network(nn.Module):
    """An encoder and its last layer. `offset` is added to the outputs and is not trained."""

    offset: Tensor

    def __init__(self, body: nn.Module, head: nn.Linear) -> None:
        super().__init__()
        self.body, self.head = body, head
        self.register_buffer("offset", torch.zeros(head.out_features))

    def forward(self, batch: Batch) -> Tensor:
        encoded = self.body(batch)
        # bfloat16 would round different patients' outputs to the same few hundred values.
        with torch.autocast(encoded.device.type, enabled=False):
            outputs: Tensor = self.head(encoded.to(self.offset.dtype))
        return outputs + self.offset


class _MeanInputs(nn.Module):
    """The genes beside the mean patch: what the Cox control is linear in."""

    def forward(self, batch: Batch) -> Tensor:
        bags = (
            bag
            for pack in batch.packs
            for bag in pack.by_patient(pack.read(slice(None), batch.genes.dtype))
        )
        means = [bag.mean(0) for bag in bags]
        return torch.cat([batch.genes, torch.stack(means)], dim=1) if means else batch.genes


def build(model: Model, shape: Shape, *, as_published: bool) -> Network:
    """A new network, drawn from torch's global generator. See `Recipe.as_published`."""
    match model.family:
        case "Cox":
            return Network(_MeanInputs(), nn.Linear(shape.genes + shape.features, 1, bias=False))
        case "SNN":
            return _snn(shape)
        case "MCAT":
            mcat = MCAT(shape.features, shape.sets, FUSIONS[model.fusion]())
            return Network(mcat, nn.Linear(WIDTH, shape.outputs))
        case "SurvPath":
            survpath = SurvPath(shape.features, shape.sets)
            return Network(survpath, nn.Linear(SurvPath.width, shape.outputs))
        case "MMP":
            mmp = MMP(shape.centres, shape.sets, double_softmax=as_published)
            return Network(mmp, nn.Linear(MMP.width, shape.outputs, bias=False))
        case "DeepSets":
            body: nn.Module = DeepSets(shape.features, summed=as_published)
        case "AMIL":
            body = AMIL(shape.features)
        case "MI-FCN":
            body = MIFCN(shape.centres)
    if model.fusion:
        body = Fused(body, GeneEncoder(shape.genes), FUSIONS[model.fusion]())
    return Network(body, nn.Linear(WIDTH, shape.outputs))


def _snn(shape: Shape) -> Network:
    network = Network(GeneEncoder(shape.genes, depth=4), nn.Linear(WIDTH, shape.outputs))
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=layer.in_features**-0.5)
            nn.init.zeros_(layer.bias)
    return network
