"""Each patient's patches, end to end in one file that is never held in memory."""

from __future__ import annotations

import mmap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from survcal.arrays import Ints


@dataclass(frozen=True, eq=False)
class Bags:
    """A file of rows of `width` values. Patient `i` has rows ``offsets[i]:offsets[i + 1]``."""

    path: Path
    dtype: str
    width: int
    offsets: Ints

    @classmethod
    def write(cls, path: Path, bags: Iterable[NDArray[Any]], dtype: str) -> Bags:
        """Write bags of one width, holding one at a time."""
        sizes, width = [0], 0
        with path.open("wb") as file:
            for bag in bags:
                file.write(np.ascontiguousarray(bag, dtype=dtype).data)
                sizes.append(len(bag))
                width = bag.shape[1]
        return cls(path, dtype, width, np.cumsum(sizes))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def sizes(self, rows: Ints) -> Ints:
        """How many patches these patients have."""
        return self.offsets[rows + 1] - self.offsets[rows]

    def __getitem__(self, patient: int) -> NDArray[Any]:
        """One bag, mapped alone so that its pages leave the process when it is dropped."""
        row = self.width * np.dtype(self.dtype).itemsize
        start, stop = (int(offset) * row for offset in self.offsets[patient : patient + 2])
        lead = start % mmap.ALLOCATIONGRANULARITY
        with self.path.open("rb") as file:
            window = mmap.mmap(
                file.fileno(), stop - start + lead, offset=start - lead, access=mmap.ACCESS_COPY
            )
        return np.frombuffer(window, self.dtype, offset=lead).reshape(-1, self.width)

    def sample(self, patient: int, most: int | None) -> NDArray[Any]:
        """A bag, or `most` of its patches drawn by torch's global generator."""
        bag = self[patient]
        if most is None or len(bag) <= most:
            return bag
        drawn = torch.randperm(len(bag))[:most].sort().values
        return torch.from_numpy(bag).index_select(0, drawn).numpy()
