"""Turning patients into batches whose size in memory is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from survcal.arrays import Ints
from survcal.training.bags import Bags
from survcal.training.networks.batch import Batch, Pack

# The most patches that are joined into one pack, and that share one backward pass.
_PACK = {"cpu": 4096, "cuda": 2**17}
_PASS = {"cpu": 2**15, "cuda": 2**17}


@dataclass(frozen=True, eq=False)
class Feed:
    """A cohort's inputs, ready for one model: scaled genes, and bags unless it reads none."""

    genes: Tensor
    bags: Bags | None
    scaling: tuple[Tensor, Tensor] | None
    device: torch.device

    def passes(self, rows: Ints, max_patches: int | None = None) -> list[Ints]:
        """`rows` cut into runs that fit in memory together."""
        return list(self._runs(rows, max_patches, _PASS[self.device.type]))

    def batch(self, rows: Ints, max_patches: int | None = None) -> Batch:
        """These patients, with larger bags cut to a random `max_patches`."""
        runs = self._runs(rows, max_patches, _PACK[self.device.type]) if self.bags else ()
        return Batch(self._move(self.genes[rows]), [self.pack(run, max_patches) for run in runs])

    def pack(self, rows: Ints, max_patches: int | None = None) -> Pack:
        """The bags of these patients, end to end."""
        assert self.bags is not None
        bags = [self._move(torch.from_numpy(self.bags.sample(row, max_patches))) for row in rows]
        patches = bags[0] if len(bags) == 1 else torch.cat(bags)
        return Pack(patches, [len(bag) for bag in bags], self.scaling)

    def _move(self, values: Tensor) -> Tensor:
        if self.device.type == "cpu":
            return values
        # From pinned memory the copy runs beside the GPU's work on the patients before.
        return values.pin_memory().to(self.device, non_blocking=True)

    def _runs(self, rows: Ints, max_patches: int | None, limit: int) -> Iterator[Ints]:
        sizes = np.zeros_like(rows) if self.bags is None else self.bags.sizes(rows)
        start = total = 0
        for position, size in enumerate(sizes.clip(0, max_patches)):
            if total and total + size > limit:
                yield rows[start:position]
                start, total = position, 0
            total += size
        yield rows[start:]
