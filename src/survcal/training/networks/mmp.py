"""MMP (Song et al. 2024): a bag becomes a token for each prototype, which attend with pathways."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch, Pack, blocks
from survcal.training.networks.dropout import Dropout
from survcal.training.networks.genes import WIDTH, GeneSetEncoder, Stacked
from survcal.training.networks.products import Linear
from survcal.training.networks.slides import closeness

_TAG, _INNER = 32, 144
_VARIANCE, _PRIOR = 0.1, 0.001


def summarise(bag: Pack, centres: Tensor) -> Tensor:
    """One EM step of a diagonal Gaussian mixture: each centre's [weight, mean, variance]."""
    count = centres.new_full((len(centres), 1), _PRIOR)
    first, second = _PRIOR * centres, _PRIOR * (_VARIANCE + centres.square())
    for rows in blocks(bag.patches):
        x = bag.read(rows, centres.dtype)
        share = (closeness(x, centres) / _VARIANCE).softmax(1).T
        count += share.sum(1, keepdim=True)
        first.addmm_(share, x)
        second.addmm_(share, x.square())
    mean = first / count
    return torch.cat([count / count.sum(), mean, second / count - mean.square()], dim=1)


class MMP(nn.Module):
    """The trained stage. Each patient's bag holds the rows that `summarise` gives.

    With `double_softmax`, a slide token's pathway scores pass through a softmax of their own
    before the joint one, as in the published code.
    """

    width = 2 * _INNER

    def __init__(
        self, centres: Tensor, sets: Sequence[Sequence[int]], *, double_softmax: bool
    ) -> None:
        super().__init__()
        self.counts, self.double_softmax = [len(sets), len(centres)], double_softmax
        tokens = sum(self.counts)
        self.genes = GeneSetEncoder(sets)
        self.slide = Linear(2 * centres.shape[1] + 1, WIDTH)
        self.tags = nn.Parameter(torch.randn(tokens, _TAG))
        self.norm = nn.LayerNorm(WIDTH + _TAG)
        self.qkv = Linear(WIDTH + _TAG, 3 * _INNER, bias=False)
        self.token_gain = nn.Parameter(torch.ones(tokens, 1, _INNER))
        self.token_bias = nn.Parameter(torch.zeros(tokens, 1, _INNER))
        self.feed = nn.Sequential(
            Stacked(tokens, _INNER, _INNER),
            nn.GELU(),
            Dropout(0.1),
            Stacked(tokens, _INNER, _INNER),
            nn.LayerNorm(_INNER),
        )

    def forward(self, batch: Batch) -> Tensor:
        genes, sets = self.genes(batch), self.counts[0]
        slide = torch.cat([self.slide(pack.patches) for pack in batch.packs])
        tokens = torch.cat([genes, slide.view(len(genes), -1, WIDTH)], dim=1)
        tagged = torch.cat([tokens, self.tags.expand(len(tokens), -1, -1)], dim=2)
        query, key, value = self.qkv(self.norm(tagged)).chunk(3, dim=2)
        scores = query @ key.mT / _INNER**0.5
        if self.double_softmax:
            scores[:, sets:, :sets] = scores[:, sets:, :sets].softmax(2)
        x = nn.functional.layer_norm((scores.softmax(2) @ value).transpose(0, 1), (_INNER,))
        x = self.feed(torch.addcmul(self.token_bias, x, self.token_gain))
        return torch.cat([part.mean(0) for part in x.split(self.counts)], dim=1)
