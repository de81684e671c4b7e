"""What a network is given: several patients, their bags laid end to end and never padded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

# A block of this many rows, and what is computed from it, stays in a CPU's cache.
_CPU_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Pack:
    """The patches of consecutive patients, in the precision in which they are stored.

    `scaling` holds each feature's mean and reciprocal standard deviation, if they are to be used.
    """

    patches: Tensor
    sizes: Sequence[int]
    scaling: tuple[Tensor, Tensor] | None = None

    def read(self, rows: slice, dtype: torch.dtype) -> Tensor:
        """Some patches, ready to compute with."""
        block = self.patches[rows]
        if self.scaling is None:
            return block.to(dtype)
        mean, factor = self.scaling
        return block.to(mean.dtype, copy=True).sub_(mean).mul_(factor).to(dtype)

    def by_patient(self, rows: Tensor) -> Sequence[Tensor]:
        """Cut a tensor that has a row for each patch into one for each patient."""
        # A split's gradient is a copy, which one large bag need not pay for.
        return [rows] if len(self.sizes) == 1 else torch.split(rows, list(self.sizes))


@dataclass(frozen=True, eq=False)
class Batch:
    """Scaled genes, a row a patient, and the same patients' bags in the same order."""

    genes: Tensor
    packs: Sequence[Pack]


def blocks(rows: Tensor) -> list[slice]:
    """The runs of `rows` to work on at a time. A GPU takes them all at once."""
    size = _CPU_BLOCK if rows.device.type == "cpu" else max(len(rows), 1)
    return [slice(start, start + size) for start in range(0, len(rows), size)]


def working_dtype(weight: Tensor) -> torch.dtype:
    """The precision of matrix products with `weight`, which autocast lowers."""
    device = weight.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
