"""The feature store: slide files converted once to half precision, a bag for each patient."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from survcal.errors import InputError
from survcal.files import whole_files
from survcal.progress import track
from survcal.training.bags import Bags
from survcal.training.formats import FORMAT, digest, read_record
from survcal.training.inputs.slides import read_features

_KIND, _INDEX, _PATCHES, _DTYPE = "feature store", "index.json", "patches.f16", "<f2"


@dataclass(frozen=True, eq=False)
class Store:
    """The bags of `ids`, who are the patients with at least one patch, and their SHA-256."""

    ids: Sequence[str]
    bags: Bags
    sha256: str


def open_store(folder: Path, slides: Mapping[str, Sequence[Path]]) -> Store:
    """The store in `folder`, made again unless it came from just these files as they now are."""
    source = digest(
        [
            (patient, str(path.resolve()), (stat := path.stat()).st_size, stat.st_mtime_ns)
            for patient, paths in slides.items()
            for path in paths
        ]
    )
    if (folder / _INDEX).exists() and read_record(folder / _INDEX, _KIND)["source"] == source:
        store = read_store(folder)
        size = 2 * store.bags.width * store.bags.offsets[-1]
        if store.bags.path.exists() and store.bags.path.stat().st_size == size:
            return store
    _write(folder, slides, source)
    return read_store(folder)


def read_store(folder: Path) -> Store:
    """Open a store as it is."""
    index = read_record(folder / _INDEX, _KIND)
    bags = Bags(folder / _PATCHES, _DTYPE, index["width"], np.array(index["offsets"]))
    return Store(index["ids"], bags, index["sha256"])


def _write(folder: Path, slides: Mapping[str, Sequence[Path]], source: str) -> None:
    ids, content = [], hashlib.sha256()
    widths: dict[int, Path] = {}

    def bags() -> Iterator[NDArray[np.float16]]:
        for patient, paths in track(slides.items(), "Reading slides", len(slides)):
            parts = {path: values for path in paths if len(values := read_features(path))}
            widths.update((values.shape[1], path) for path, values in parts.items())
            if len(widths) > 1:
                found = " but ".join(f"{path} has {width}" for width, path in widths.items())
                raise InputError(f"{found} features a patch. Use files of one encoder.")
            if parts:
                bag = np.ascontiguousarray(np.concatenate(list(parts.values())))
                ids.append(patient)
                content.update(str(bag.shape).encode())
                content.update(bag.data)
                yield bag

    with whole_files(folder) as scratch:
        written = Bags.write(scratch / _PATCHES, bags(), _DTYPE)
        index = {
            "kind": _KIND,
            "format": FORMAT,
            "source": source,
            "sha256": content.hexdigest(),
            "width": written.width,
            "ids": ids,
            "offsets": written.offsets.tolist(),
        }
        (scratch / _INDEX).write_text(json.dumps(index), encoding="utf-8")
