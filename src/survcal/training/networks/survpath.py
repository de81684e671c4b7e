"""SurvPath (Jaume et al. 2024): pathways attend to everything, patches only to pathways."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Batch
from survcal.training.networks.dropout import Dropout
from survcal.training.networks.genes import WIDTH, GeneSetEncoder
from survcal.training.networks.patches import PatchLayer
from survcal.training.networks.products import Linear, product

_INNER = 128


class SurvPath(nn.Module):
    """Attention without queries, keys or values for each patch.

    Those maps, and the gain and bias of the normalisation before them, move onto the pathways. So
    do the first two layers of `feed`, since all that a patch brings there is a mix of their values.
    """

    width = 64

    def __init__(self, features: int, sets: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.patches = PatchLayer(features, WIDTH, rectify=False)
        self.genes = GeneSetEncoder(sets)
        self.norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * _INNER, bias=False)
        self.feed = nn.Sequential(
            nn.LayerNorm(_INNER),
            nn.Linear(_INNER, _INNER),
            nn.GELU(),
            Dropout(0.1),
            Linear(_INNER, _INNER),
            nn.LayerNorm(_INNER),
        )
        self.out = nn.Sequential(nn.Linear(2 * _INNER, self.width), nn.ReLU())

    def forward(self, batch: Batch) -> Tensor:
        to_query, to_key, to_value = self.qkv.weight.chunk(3)
        query, key, value = self.qkv(self.norm(self.genes(batch))).chunk(3, dim=2)
        sets, scale = query.shape[1], _INNER**-0.5
        # A patch's score with each pathway, as a key and then as a query, is affine in the patch.
        probes = torch.cat([query @ to_key, key @ to_query], dim=1) * scale
        norm, first, rest = self.feed[0], self.feed[1], self.feed[2:]
        assert isinstance(norm, nn.LayerNorm)
        assert isinstance(first, nn.Linear)
        centred, bias = value - value.mean(2, keepdim=True), first(norm.bias)
        patients = zip(
            probes * self.norm.weight,
            (probes @ self.norm.bias)[..., None],
            query @ key.mT * scale,
            centred,
            centred @ (first.weight * norm.weight).T,
            strict=True,
        )

        shares, patch_sums, patch_means = [], [], []
        for pack in batch.packs:
            normed = nn.functional.layer_norm(self.patches.embed(pack), (WIDTH,))
            attended = []
            for bag in pack.by_patient(normed):
                probe, offset, among_pathways, values, mapped = next(patients)
                as_key, as_query = product(probe, bag.T, len(bag)).add_(offset).chunk(2)
                joint = torch.cat([among_pathways, as_key], dim=1).softmax(1)
                on_pathways, on_patches = torch.split(joint, [sets, len(bag)], dim=1)
                shares.append(on_pathways)
                patch_sums.append(product(on_patches, bag, len(bag)))
                mix = as_query.softmax(0)
                mix = mix * (_variances(values, mix) + norm.eps).rsqrt()
                attended.append(product(mix.T, mapped, len(bag)))
            fed = rest(torch.cat(attended).add_(bias))
            patch_means += [bag.mean(0) for bag in pack.by_patient(fed)]

        share = torch.stack(shares)
        left_for_patches = 1 - share.sum(2, keepdim=True)
        from_patches = (
            torch.stack(patch_sums) * self.norm.weight + left_for_patches * self.norm.bias
        )
        pathways = self.feed(share @ value + from_patches @ to_value.T)
        encoded: Tensor = self.out(torch.cat([pathways.mean(1), torch.stack(patch_means)], dim=1))
        return encoded


def _variances(centred: Tensor, mix: Tensor) -> Tensor:
    """The variance of each row of ``mix.T @ centred``, by the cheaper of two routes."""
    (sets, width), patches = centred.shape, mix.shape[1]
    if sets > width:
        return product(centred.T, mix, patches).square().mean(0)
    return (product(centred @ centred.T / width, mix, patches) * mix).sum(0).clamp(min=0)
