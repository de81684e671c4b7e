"""Columns without a role that would change what a table's rows mean if they had one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import names
from survcal.readers.columns import Columns
from survcal.readers.patients import Key, Patients
from survcal.readers.tables.table import listed, shown

# This many different outcomes are all repeated evenly by chance in under one table in a million.
_ENOUGH_OUTCOMES = 20


def check_passed_over(columns: Columns, groups: Sequence[Patients], seen: Outcomes) -> list[str]:
    """Refuse a table that cannot be read safely without one of them, and note lesser doubts."""
    used = {*columns.settled.values(), *(h for s in columns.series.values() for h in s.values())}
    unused = [header for header in columns.table.columns if header not in used]
    _refuse_unread_split(columns, unused)
    _refuse_unread_start(columns, unused)
    notes = []
    if any(group.predictions.curves is None for group in groups):
        notes += _unread_probabilities(columns, unused)
    if all(group.predictions.form == "risk" for group in groups):
        _refuse_unread_horizon(columns)
    if "id" not in columns.settled:
        runs: dict[Key, list[Ints]] = {}
        for group in (group for group in groups if not group.key.train):
            runs.setdefault(group.key._replace(fold=None), []).append(group.positions)
        for parts in runs.values():
            notes += _repeated_outcomes(columns, unused, np.concatenate(parts), seen)
    return notes


def _refuse_unread_split(columns: Columns, unused: list[str]) -> None:
    """Training rows that were evaluated would flatter the model."""
    if "split" in columns.chosen or columns.candidates.get("split"):
        return
    table = columns.table
    for header in [*unused, *filter(None, [columns.settled.get("fold")])]:
        is_flag = names.flags_training(header) is not None
        first = str(table.frame[header][0]).strip().lower()
        if not is_flag and first not in names.TRAIN + names.EVALUATED:
            continue
        words = table.keys(header).drop_nulls().unique().str.to_lowercase().unique()
        is_flag = is_flag and words.is_in(list(names.FLAGS)).all()
        if len(words) > 1 and (is_flag or words.is_in(names.TRAIN).any()):
            raise InputError(
                f"{table.name}, column {shown(header)}: seems to mark training rows, which must "
                f"not be evaluated. If it does, give --column split={header}; to evaluate every "
                "row, give --column split=."
            )


def _refuse_unread_start(columns: Columns, unused: list[str]) -> None:
    """Beside `stop`, `start` is a delayed entry; elsewhere it could be anything."""
    if names.key(columns.settled.get("time", "")) != "stop" or "entry" in columns.chosen:
        return
    for header in (header for header in unused if names.key(header) == "start"):
        raise InputError(
            f"{columns.table.name}, column {shown(header)}: seems to be when follow-up began. If "
            f"it is, give --column entry={header}; if not, give --column entry=."
        )


def _refuse_unread_horizon(columns: Columns) -> None:
    """A `risk` by a horizon is a probability, and as a score its calibration would go unaudited."""
    risk, horizon = columns.settled["risk"], columns.get("horizon")
    values = columns.table.numbers(risk) if horizon else None
    if values is not None and values.min() >= 0 and values.max() <= 1:
        raise InputError(
            f"{columns.table.name}, column {shown(risk)}: beside {shown(horizon)}, this seems to "
            f"be the probability of the event by that time. If it is, give --column incidence="
            f"{risk}; if it is a score, give --column horizon=."
        )


def _unread_probabilities(columns: Columns, unused: list[str]) -> list[str]:
    if not (unread := list(filter(names.looks_predicted, unused))):
        return []
    return [
        f"{columns.table.source.name}: passed over {listed(unread, 5)}. If these are predicted "
        'probabilities, name each with its time, as in --column "S(12)=NAME".'
    ]


def _repeated_outcomes(
    columns: Columns, unused: list[str], rows: Ints, seen: Outcomes
) -> list[str]:
    """Without identifiers, only the outcomes can show that one model has each patient twice."""
    table, time = columns.table, seen.time[rows]
    if np.count_nonzero(time == time[0]) < 2:
        return []
    outcomes = pl.DataFrame({"time": time, "event": seen.event[rows]})
    counts = outcomes.group_by("time", "event").len()["len"].to_numpy()
    copies = int(np.gcd.reduce(counts))
    if copies < 2 or len(counts) < _ENOUGH_OUTCOMES:
        return []
    for header in unused:
        labels = table.frame[header].gather(rows).alias("label")
        kinds = labels.n_unique()
        if 1 < kinds <= copies and outcomes.with_columns(labels).n_unique() == kinds * len(counts):
            raise InputError(
                f"{table.name}, column {shown(header)}: each of its {kinds} values has the same "
                "outcomes, so patients would be counted more than once. If it tells models or "
                f"repeats apart, give --column model={header}; if it is the time of a prediction, "
                f"give --column horizon={header} and add an `id` column."
            )
    return [
        f"{table.source.name}: every outcome appears a multiple of {copies} times in one model. If "
        "patients are repeated, the intervals and tests are too sure: add an `id` column to check."
    ]
