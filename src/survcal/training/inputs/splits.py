"""Who is trained on and who is held out: stratified folds, or the user's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from survcal.arrays import Ints, Texts
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import find_columns, read_table
from survcal.readers.columns import header_called
from survcal.readers.tables.table import listed, shown


@dataclass(frozen=True, eq=False)
class Split:
    """One fold's patients, as positions in the cohort."""

    name: str
    train: Ints
    held_out: Ints


def stratified_folds(outcomes: Outcomes, count: int, rng: np.random.Generator) -> Ints:
    """A fold for each patient, so that folds are alike in size, events and follow-up."""
    order = np.lexsort((outcomes.time, ~outcomes.is_event))
    rounds = np.tile(np.arange(count), (len(order) // count + 1, 1))
    folds = np.empty(len(order), dtype=np.int64)
    folds[order] = rng.permuted(rounds, axis=1).ravel()[: len(order)]
    return folds


def make_splits(outcomes: Outcomes, count: int, seed: int) -> list[Split]:
    """Stratified cross-validation."""
    if not 2 <= count <= len(outcomes):
        raise InputError(f"--folds must be from 2 to the {len(outcomes)} patients, not {count}.")
    folds = stratified_folds(outcomes, count, np.random.default_rng(seed))
    return [
        Split(str(k), np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count)
    ]


def read_splits(folder: Path, ids: Texts) -> list[Split]:
    """The folds in `folder`, cut down to the patients in `ids`."""
    splits: dict[int, Split] = {}
    held_in: dict[str, Path] = {}
    for number, place, train, held_out in _listed_splits(folder):
        if number in splits:
            raise InputError(f"{folder} has two folds numbered {number}. Keep one cohort's in it.")
        if both := sorted(train & held_out):
            raise InputError(f"{place} both trains on and holds out {listed(both)}. Choose one.")
        if again := sorted(held_out & held_in.keys()):
            raise InputError(
                f"{held_in[again[0]]} and {place} both hold out {shown(again[0])}. An audit can "
                "count a patient only once: use folds that do not overlap."
            )
        held_in |= dict.fromkeys(held_out, place)
        rows = [np.flatnonzero(np.isin(ids, list(part))) for part in (train, held_out)]
        if not all(map(len, rows)):
            raise InputError(
                f"{place} has no usable patient to train on, or none to hold out. List patients "
                f"by their id in the table, such as {shown(ids[0])}."
            )
        splits[number] = Split(str(number), *rows)
    if not splits:
        raise InputError(
            f"{folder} holds no folds. Give a folder of splits_0.csv, splits_1.csv, ... with the "
            "columns `train` and `val`, or of folders *k=0, *k=1, ... with train.csv and test.csv."
        )
    return [splits[number] for number in sorted(splits)]


def _listed_splits(folder: Path) -> Iterator[tuple[int, Path, set[str], set[str]]]:
    for path in sorted(folder.glob("*")):
        if match := re.fullmatch(r"splits?_(\d+)\.csv", path.name, re.IGNORECASE):
            yield int(match[1]), path, *_from_columns(path)
        elif path.is_dir() and (match := re.search(r"k=(\d+)$", path.name)):
            yield int(match[1]), path, _patients(path / "train.csv"), _patients(path / "test.csv")


def _from_columns(path: Path) -> tuple[set[str], set[str]]:
    table = read_table(path, ["train", "val", "test"])
    train, val, test = (
        set(table.keys(header).drop_nulls()) if (header := header_called(table, name)) else set()
        for name in ("train", "val", "test")
    )
    if not train or not (test or val):
        raise InputError(f"{path} needs patients under `train`, and under `val` or `test`.")
    return train, test or val


def _patients(path: Path) -> set[str]:
    table = read_table(path)
    return set(table.ids(find_columns(table).need("id")).tolist())
