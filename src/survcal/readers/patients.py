"""Sorting a table's rows into the patients of each model, cohort and fold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from survcal.arrays import Ints, Texts
from survcal.predictions import Predictions
from survcal.readers import names
from survcal.readers.columns import Columns
from survcal.readers.forms import PredictionReader
from survcal.readers.long_form import LongForm
from survcal.readers.tables import Table


class Key(NamedTuple):
    """What a set of rows belongs to. `None` stands for a label that was not given."""

    model: str | None
    cohort: str | None
    fold: str | None
    train: bool


@dataclass(frozen=True, eq=False)
class Patients:
    """Those who share a key. `positions` has each one's first row in the table."""

    key: Key
    positions: Ints
    ids: Texts | None
    predictions: Predictions


def natural(label: str | None) -> tuple[list[str | int], str]:
    """A sort key under which `fold 2` comes before `fold 10`."""
    parts = re.split(r"([0-9]+)", (label or "").casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], label or ""


def read_labels(columns: Columns) -> dict[str, pl.Series]:
    """Each row's `model`, `cohort`, `fold` and `train` flag, of those that the table has."""
    table, labels = columns.table, {}
    for role in ("model", "cohort", "fold"):
        if header := columns.get(role):
            cells = table.keys(header) if role == "fold" else table.texts(header)
            if cells.null_count() < len(cells):
                labels[role] = cells
                # Models that each have as many rows are whole, however alike their names.
                if role != "model" or cells.unique_counts().n_unique() > 1:
                    table.refuse_twins(cells, header)
    if header := columns.get("split"):
        labels["train"] = _is_training(columns.table, header, labels.get("model"))
    return labels


def _is_training(table: Table, header: str, models: pl.Series | None) -> pl.Series:
    words = table.keys(header).str.to_lowercase()
    if (marks_training := names.flags_training(header)) is not None:
        words = words.replace(
            {word: "train" if on == marks_training else "test" for word, on in names.FLAGS.items()}
        )
    problem = (
        "is not a split. Use `train` for rows that are only fitted on and `test` for the rest. "
        f"If the column numbers the folds, give --column fold={header}; to pass over it, give "
        "--column split=."
    )
    known = words.is_in(names.TRAIN + names.EVALUATED)
    table.refuse(~known.fill_null(True).to_numpy(), header, problem)
    # Merged cells in a spreadsheet leave all but the first row of each split empty.
    word = pl.col("word")
    both = word.is_in(names.TRAIN).any() & word.is_in(names.EVALUATED).any()
    frame = pl.DataFrame({"word": words, "model": models})
    doubtful = frame.select(word.is_null() & both.over("model")).to_series().to_numpy()
    problem = "is not a split, where this model's other rows say `train` or `test`. Fill it in."
    table.refuse(doubtful, header, problem)
    return words.is_in(names.TRAIN).fill_null(False)


def read_patients(columns: Columns, labels: Mapping[str, pl.Series]) -> Iterator[Patients]:
    """The table's patients and their predictions, grouped by `labels`."""
    table, header = columns.table, columns.get("id")
    ids = table.ids(header) if header else None
    long_form, read = LongForm.find(columns), PredictionReader(columns)
    for key, rows in _groups(columns, labels):
        curves = None
        if long_form is not None:
            rows, curves = long_form.gather(rows)
        yield Patients(key, rows, None if ids is None else ids[rows], read(rows, curves))


def _groups(columns: Columns, labels: Mapping[str, pl.Series]) -> list[tuple[Key, Ints]]:
    absent: dict[str, Any] = {"model": None, "cohort": None, "fold": None, "train": False}
    everyone = np.arange(len(columns.table))
    if not labels:
        return [(Key(None, None, None, False), everyone)]
    frame = pl.DataFrame({**labels, "rows": everyone})
    grouped = frame.group_by(list(labels), maintain_order=True).agg("rows")
    keys = [Key(**absent | found) for found in grouped.drop("rows").to_dicts()]
    return [(key, rows.to_numpy()) for key, rows in zip(keys, grouped["rows"], strict=True)]
