"""What is learned from the training patients' inputs alone: scales, clusters and prototypes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from survcal.arrays import Ints
from survcal.training.bags import Bags
from survcal.training.catalogue import Model
from survcal.training.feed import Feed
from survcal.training.networks.build import Shape
from survcal.training.networks.mmp import summarise
from survcal.training.networks.slides import closeness

_SAMPLED_PATCHES = 20_000
# Expression and rare mutations lie tens of standard deviations out, and would swamp a layer.
_GENE_LIMIT = 3.0
_STARTS, _ITERATIONS = 3, 50


@dataclass(frozen=True, eq=False)
class Patients:
    """A cohort's inputs. `genes` has a row a patient, and NaN where a value is missing."""

    genes: NDArray[np.float32]
    bags: Bags | None


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Which gene `columns` a model reads, and how. Parts that a model does not use are empty.

    `set_members` lists positions in `columns`, one gene set after another. `gene_scale` and
    `patch_scale` each stack a row of centres on a row of factors.
    """

    columns: Tensor
    set_sizes: Tensor
    set_members: Tensor
    gene_scale: Tensor
    patch_scale: Tensor
    centres: Tensor

    @classmethod
    def fit(
        cls,
        model: Model,
        patients: Patients,
        rows: Ints,
        sets: Sequence[Sequence[int]],
        *,
        as_published: bool,
    ) -> Preprocessing:
        """Fit to the patients at `rows`. `sets` lists each gene set's columns."""
        listed = torch.tensor([column for members in sets for column in members], dtype=torch.int64)
        columns, members = torch.unique(listed, return_inverse=True)
        if not model.needs_gene_sets and (model.needs_genes or model.family == "Cox"):
            columns = torch.arange(patients.genes.shape[1])
        genes = torch.from_numpy(patients.genes[np.ix_(rows, columns.numpy())])
        gene_scale = _min_max(genes) if _uses_min_max(model, as_published) else _z_score(genes)

        patch_scale, centres = torch.empty(2, 0), torch.empty(0, 0)
        if patients.bags is not None and model.family != "SNN":
            quota = math.ceil(_SAMPLED_PATCHES / len(rows))
            # A copy lets go of each bag's mapping, and with it an open file.
            sampled = [torch.tensor(patients.bags.sample(row, quota)) for row in rows]
            points = torch.cat(sampled).float()
            patch_scale = _z_score(points)
            if not as_published:
                points.sub_(patch_scale[0]).mul_(patch_scale[1])
            centres = k_means(points, model.centres) if model.centres else centres
        sizes = torch.tensor([len(members) for members in sets], dtype=torch.int64)
        return cls(columns, sizes, members, gene_scale, patch_scale, centres)

    def shape(self, outputs: int) -> Shape:
        """The shape of a network on these inputs."""
        sets = [part.tolist() for part in torch.split(self.set_members, self.set_sizes.tolist())]
        return Shape(len(self.columns), self.patch_scale.shape[1], sets, self.centres, outputs)

    def feed(
        self,
        model: Model,
        patients: Patients,
        device: torch.device,
        scratch: Path,
        *,
        as_published: bool,
    ) -> Feed:
        """Apply to all `patients`. MMP's summaries of their bags are written under `scratch`."""
        genes = torch.from_numpy(patients.genes.take(self.columns.numpy(), axis=1))
        if _uses_min_max(model, as_published):  # Zeros stay 0, as missing values do.
            genes[genes == 0] = math.nan
        genes.sub_(self.gene_scale[0]).mul_(self.gene_scale[1]).nan_to_num_(0)
        if not as_published:
            genes.clamp_(-_GENE_LIMIT, _GENE_LIMIT)
        if not self.patch_scale.numel():
            return Feed(genes, None, None, device)

        mean, factor = self.patch_scale.to(device)
        feed = Feed(genes, patients.bags, None if as_published else (mean, factor), device)
        if model.family != "MMP":
            return feed
        centres = self.centres.to(device)
        tokens = (summarise(feed.pack(row), centres) for row in np.arange(len(genes))[:, None])
        bags = Bags.write(scratch / "tokens", (part.cpu().numpy() for part in tokens), "<f4")
        return Feed(genes, bags, None, device)


def _uses_min_max(model: Model, as_published: bool) -> bool:
    return as_published and model.family == "SurvPath"


def _z_score(values: Tensor) -> Tensor:
    """Each column's mean, and 1 over its standard deviation, or 0 if it has none."""
    parts = [torch.empty(2, 0)]
    for start in range(0, values.shape[1], 256):
        block = values[:, start : start + 256].double()
        mean = block.nanmean(0)
        spread = (block - mean).square().nanmean(0).sqrt()
        parts.append(torch.stack([mean, torch.where(spread > 1e-7 * mean.abs(), 1 / spread, 0)]))
    return torch.cat(parts, dim=1).nan_to_num(0).float()


def _min_max(values: Tensor) -> Tensor:
    """One map of the whole matrix onto [-1, 1]."""
    low, high = map(float, values[~values.isnan()].aminmax())
    scale = torch.tensor([[(low + high) / 2], [2 / (high - low) if high > low else 0.0]])
    return scale.repeat(1, values.shape[1])


def k_means(points: Tensor, count: int) -> Tensor:
    """The best centres of a few runs of Lloyd's algorithm, each from randomly chosen points."""
    runs = []
    for _ in range(_STARTS):
        centres = points[torch.randperm(len(points)).repeat(count)[:count]]
        for _ in range(_ITERATIONS):
            fit, labels = closeness(points, centres).max(1)
            sizes = labels.bincount(minlength=count)[:, None]
            sums = torch.zeros_like(centres).index_add_(0, labels, points)
            centres, before = torch.where(sizes > 0, sums / sizes, centres), centres
            if torch.equal(centres, before):
                break
        runs.append((float(fit.double().sum()), centres))
    return max(runs, key=lambda run: run[0])[1]
