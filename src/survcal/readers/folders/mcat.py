"""Result folders of MCAT and PORPOISE, which hold a score for each validation patient."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from survcal.readers.folders.results import (
    Found,
    Reading,
    by_patient,
    cohort_in,
    folder_of,
    patients_in,
    scored,
    words_of,
)
from survcal.study import Fold

# Training writes the first name, and PORPOISE's evaluation script the second.
_FILES = (r"split_latest_val_(\d{1,3})_results\.pkl", r"split_val_(\d{1,3})_results\.pkl")
_CODE = re.compile(r"(?:^|_)([A-Za-z-]+?)(?:sm)?_(?:nll|ce|cox)_surv(?:_|$)")
_NAMES = {"DS": "DeepSets", "MIFCN": "MI-FCN", "PorpoiseMMF": "PORPOISE"}
# For these, fusion is part of the architecture, and the default goes without saying.
_USUAL_FUSION = {"MCAT": "concat", "PORPOISE": "bilinear"}


def find(files: Sequence[Path]) -> Iterator[Found]:
    """The runs among `files`."""
    runs: dict[Path, dict[str, dict[str, Path]]] = {}
    for path in files:
        for pattern in _FILES:
            if match := re.fullmatch(pattern, path.name):
                kinds = runs.setdefault(folder_of(path), {})
                kinds.setdefault(pattern, {})[str(int(match[1]))] = path
    for folder, kinds in runs.items():
        notes = []
        if len(kinds) > 1:
            notes.append(f"{folder.name}: read split_latest_val_*, and passed over split_val_*.")
        folds = kinds.get(_FILES[0]) or kinds[_FILES[1]]
        yield Found(_model(folder), cohort_in(folder.name), words_of(folder), folds, _read, notes)


def _model(folder: Path) -> str:
    """The model's name, from the folder's: the experiment file is not always right."""
    match = _CODE.search(folder.name)
    if not match:
        return folder.name
    model = _NAMES.get(match[1], match[1])
    fusion = re.search(r"_(concat|bilinear)(?:_|$)", folder.name)
    return f"{model}-{fusion[1]}" if fusion and fusion[1] != _USUAL_FUSION.get(model) else model


def _read(found: Found, reading: Reading) -> list[Fold]:
    folds = []
    for name, path in found.files.items():
        records = reading.unpickle(path)
        entries = (by_patient(path, records, key) for key in ("survival", "censorship", "risk"))
        folds.append(Fold(name, scored(path, patients_in(path, records), *entries)))
    return folds
