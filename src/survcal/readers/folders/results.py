"""What the result folders of all four repositories have in common."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from survcal.arrays import CellError, Floats, Texts, finite, require
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.predictions import Predictions
from survcal.readers import limits
from survcal.readers.columns import Columns
from survcal.readers.folders import pickles
from survcal.readers.tables.table import shown
from survcal.study import Fold, Sample


@dataclass(eq=False)
class Reading:
    """The files that have been read and the notes made, and the user's table of outcomes."""

    outcomes: Columns | None
    hashes: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def unpickle(self, path: Path) -> dict[Any, Any]:
        """The dictionary in a result pickle."""
        limits.PICKLE_BYTES.check(path.stat().st_size, str(path))
        data = path.read_bytes()
        self.hashes[path] = hashlib.sha256(data).hexdigest()
        content = pickles.load(data, str(path))
        if not isinstance(content, dict) or not content:
            raise unexpected(path, "it holds no dictionary of results")
        return content


@dataclass(frozen=True, eq=False)
class Found:
    """A run that has been found but not yet read.

    Attributes
    ----------
    details
        Words that may tell this run from another with the same model and cohort.
    files
        The result pickle of each fold.
    """

    model: str
    cohort: str | None
    details: Sequence[str]
    files: Mapping[str, Path]
    read: Callable[[Found, Reading], list[Fold]]
    notes: Sequence[str] = ()


def folder_of(path: Path) -> Path:
    """The folder that holds a file, named even if the user wrote `.` or `..`."""
    return Path(os.path.abspath(path)).parent


def cohort_in(name: str) -> str | None:
    """The TCGA cohort in a folder's name, in capitals."""
    match = re.search(r"tcga[_-]([a-z0-9]+)", name, re.IGNORECASE)
    return match[1].upper() if match else None


def words_of(folder: Path) -> list[str]:
    """The words in a run's path, less its cohort."""
    parts = (re.sub(r"(?i)tcga[_-][a-z0-9]+", "", part) for part in folder.parts[1:])
    return [word for part in parts for word in re.split(r"[_:]+", part) if word]


def unexpected(path: Path, problem: str) -> InputError:
    """The error for a pickle that loads but is not laid out as its name promises."""
    return InputError(
        f"{path} is not laid out as expected: {problem}. If your code saves results in its own "
        "way, export them as a prediction table."
    )


def stored_array(path: Path, record: Any, key: str) -> Any:
    """One entry of a pickled dictionary, as an array."""
    if not isinstance(record, dict) or key not in record:
        raise unexpected(path, f"there is no {key!r}")
    try:
        return pickles.array(record[key])
    except ValueError as error:
        raise unexpected(path, f"{key!r} cannot be read, as {error}") from None


def by_patient(path: Path, records: dict[Any, Any], key: str, width: int = 1) -> Floats:
    """One entry of each patient's dictionary: a vector, or a matrix if `width` is not 1."""
    values = [record.get(key) if type(record) is dict else None for record in records.values()]
    if width == 1 and set(map(type, values)) == {float}:
        return np.array(values)
    arrays = [stored_array(path, record, key) for record in records.values()]
    if any(array.size != width or array.dtype.kind not in "biuf" for array in arrays):
        raise unexpected(path, f"{key!r} is not {width} number(s) for each patient")
    matrix = np.array([array.ravel() for array in arrays], dtype=np.float64)
    return matrix[:, 0] if width == 1 else matrix


def patients_in(path: Path, records: dict[Any, Any]) -> Texts:
    """The identifiers that are the keys of a pickled dictionary."""
    keys = list(records)
    if set(map(type, keys)) == {str} and max(map(len, keys)) <= limits.LABEL.most:
        return np.array(keys)
    return np.asarray(stored_array(path, {"identifiers": keys}, "identifiers"), dtype=np.str_)


def scored(path: Path, ids: Texts | None, time: Floats, censorship: Floats, risk: Floats) -> Sample:
    """Patients with a score, from the three entries that every repository saves."""
    try:
        known = (censorship == 0) | (censorship == 1)
        require(known, censorship, "censorship", "is neither 1 (censored) nor 0 (the event).")
        predictions = Predictions("risk", risk=finite(risk, "risk"))
        return Sample(Outcomes.of(time, 1 - censorship), predictions, ids)
    except CellError as error:
        raise restated(path, ids, error) from None


def restated(path: Path, ids: Texts | None, error: CellError) -> InputError:
    """An error about a cell, as an error about a patient in a pickle."""
    who = f"row {error.row + 1}" if ids is None else f"patient {shown(ids[error.row])}"
    return InputError(f"{path}, {who}, {error.name}: {error.problem}")


def absent_folds(found: Found) -> list[str]:
    """The folds that a run's name or numbering promises, but that have no results."""
    folder = folder_of(next(iter(found.files.values())))
    promised = re.search(r"(\d{1,2})foldcv", folder.name)
    count = max(int(promised[1]) if promised else 0, *(int(fold) + 1 for fold in found.files))
    return [str(fold) for fold in range(count) if str(fold) not in found.files]
