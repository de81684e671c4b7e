"""Reading a prediction table, with outcomes for an audit or without them for new patients."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from survcal.arrays import Ints, Texts
from survcal.outcomes import Outcomes
from survcal.predictions import Predictions
from survcal.readers import names
from survcal.readers.assembly import Block
from survcal.readers.columns import Columns, find_columns
from survcal.readers.consistency import require_one_unit
from survcal.readers.joining import join, read_groups
from survcal.readers.outcomes import outcome_notes, read_outcomes
from survcal.readers.passed_over import check_passed_over
from survcal.readers.patients import Patients, natural, read_labels, read_patients
from survcal.readers.tables import TableInput, read_table
from survcal.readers.tables.table import listed, shown
from survcal.study import Sample


def read_blocks(
    columns: Columns, model: str, by: Sequence[str], separate: Columns | None
) -> tuple[list[Block], list[str]]:
    """A table's samples, and notes on how it was read. `separate` is a table of outcomes."""
    table, labels, known = columns.table, read_labels(columns), columns
    notes = []
    if separate is not None:
        _take_time_as_horizon(columns)
        header = columns.need("id")
        table.ids(header)
        where = partial(table.where, column=header)
        positions = join(separate, table.keys(header), labels.get("cohort"), where)
        known = replace(separate, table=separate.table.take(positions))
        labels = {k: v for k, v in read_labels(known).items() if k != "model"} | labels
        if columns.candidates.get("time"):
            notes.append(f"{table.source.name}: its own outcomes give way to those joined to it.")
    if "model" in labels:
        problem = "is not a model's name, which other rows have. Fill it in or drop the row."
        table.refuse(labels["model"].is_null().to_numpy(), columns.need("model"), problem)
    outcomes, groups = (
        read_outcomes(known),
        read_groups(by, [table, known.table][: 1 + bool(separate)]),
    )
    blocks, patients = [], list(read_patients(columns, labels))
    if separate is not None and any(found.predictions.curves is not None for found in patients):
        _check_unit(columns, known, outcomes)
    for found in patients:
        rows = found.positions
        subgroups = {name: values[rows] for name, values in groups.items()}
        sample = Sample(outcomes.take(rows), found.predictions, found.ids, subgroups)
        key = found.key._replace(model=found.key.model or model)
        blocks.append(Block(key, sample, partial(_where, columns, rows)))
    notes += [*columns.notes, *known.notes, *outcome_notes(known, outcomes)]
    notes += check_passed_over(columns, patients, outcomes)
    return blocks, notes + _split_notes(columns if columns.get("split") else known, patients)


def _where(columns: Columns, rows: Ints, row: int, role: str) -> str:
    return columns.table.where(rows[row], columns.settled.get(role))


def _take_time_as_horizon(columns: Columns) -> None:
    """In a long table that has no outcomes, `time` can only be the time of the prediction."""
    has = columns.candidates.get
    is_long = has("survival") or has("incidence")
    if is_long and has("time") and not (has("horizon") or has("event") or has("censorship")):
        columns.candidates["horizon"] = columns.candidates.pop("time")


def _check_unit(columns: Columns, known: Columns, outcomes: Outcomes) -> None:
    """The times of a table's curves are in the unit of its own outcomes, even if those give way."""
    table, found = columns.table, [header for _, header in columns.candidates.get("time", [])]
    if len(found) == 1 and table.numeric_columns(found):
        require_one_unit(
            table.numbers(found[0], missing=True),
            outcomes.time,
            f"{table.name} and {known.table.name}",
            "Give --outcomes in the unit of the predictions.",
        )


def _split_notes(columns: Columns, patients: Sequence[Patients]) -> list[str]:
    if not (header := columns.get("split")):
        return []
    name, notes = columns.table.source.name, []
    if count := sum(len(found.positions) for found in patients if found.key.train):
        notes.append(f"{name}: {count:,} training rows, by {shown(header)}, are not evaluated.")
    words = columns.table.keys(header).str.to_lowercase().unique().sort()
    if len(evaluated := words.filter(words.is_in(names.EVALUATED)).to_list()) > 1:
        notes.append(
            f"{name}: the splits {listed(evaluated)} are evaluated together. Drop any rows that "
            "helped to choose the model."
        )
    return notes


@dataclass(frozen=True, eq=False)
class NewPatients:
    """One fitted model's predictions for patients whose outcomes are not needed.

    `model`, `cohort`, `fold` and `ids` are `None` where the table does not give them. `positions`
    counts from 0 over the table's patients, in the table's order.
    """

    model: str | None
    cohort: str | None
    fold: str | None
    ids: Texts | None
    positions: Ints
    predictions: Predictions


def read_new_patients(
    given: TableInput, *, columns: Mapping[str, str] | None = None
) -> tuple[NewPatients, ...]:
    """The predictions in a table, by model, cohort and fold. Outcomes and `split` are not read."""
    found = find_columns(read_table(given, list((columns or {}).values())), columns)
    found.candidates.pop("split", None)
    _take_time_as_horizon(found)
    groups = sorted(
        read_patients(found, read_labels(found)),
        key=lambda group: [natural(label) for label in group.key[:3]],
    )
    first_rows = np.sort(np.concatenate([group.positions for group in groups]))
    return tuple(
        NewPatients(*g.key[:3], g.ids, np.searchsorted(first_rows, g.positions), g.predictions)
        for g in groups
    )
