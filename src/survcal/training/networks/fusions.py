"""Ways to join a slide vector and a gene vector, of 256 values each, into one."""

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch
from survcal.training.networks.dropout import Dropout, dense
from survcal.training.networks.genes import WIDTH

_NARROW = 32


class Concat(nn.Module):
    """Two layers on the vectors side by side."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )

    def forward(self, slide: Tensor, genes: Tensor) -> Tensor:
        fused: Tensor = self.layers(torch.cat([slide, genes], dim=1))
        return fused


class Bilinear(nn.Module):
    """Two layers on the outer product of the vectors, each first narrowed and gated."""

    def __init__(self) -> None:
        super().__init__()
        self.slide, self.genes = _Narrow(), _Narrow()
        self.layers = nn.Sequential(
            Dropout(), dense((_NARROW + 1) ** 2, WIDTH), dense(WIDTH, WIDTH)
        )

    def forward(self, slide: Tensor, genes: Tensor) -> Tensor:
        both = torch.cat([slide, genes], dim=1)
        product = self.slide(slide, both)[:, :, None] * self.genes(genes, both)[:, None, :]
        fused: Tensor = self.layers(product.flatten(1))
        return fused


class _Narrow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.value = nn.Linear(WIDTH, _NARROW)
        self.gate = nn.Linear(2 * WIDTH, _NARROW)
        self.out = dense(_NARROW, _NARROW)

    def forward(self, own: Tensor, both: Tensor) -> Tensor:
        narrowed = self.out(self.gate(both).sigmoid() * self.value(own).relu())
        return nn.functional.pad(narrowed, (0, 1), value=1.0)


class Gated(nn.Module):
    """A gated multimodal unit (Arevalo et al. 2017): each value is a learned mix of the two."""

    def __init__(self) -> None:
        super().__init__()
        self.slide, self.genes = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.gate = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, slide: Tensor, genes: Tensor) -> Tensor:
        share = self.gate(torch.cat([slide, genes], dim=1)).sigmoid()
        fused: Tensor = share * self.slide(slide).tanh() + (1 - share) * self.genes(genes).tanh()
        return fused


class Fused(nn.Module):
    """A slide encoder and a gene encoder, joined by a fusion."""

    def __init__(self, slide: nn.Module, genes: nn.Module, fusion: nn.Module) -> None:
        super().__init__()
        self.slide, self.genes, self.fusion = slide, genes, fusion

    def forward(self, batch: Batch) -> Tensor:
        fused: Tensor = self.fusion(self.slide(batch), self.genes(batch))
        return fused


FUSIONS: dict[str, type[nn.Module]] = {"concat": Concat, "bilinear": Bilinear, "gated": Gated}
