"""A cohort table, as one row for each patient who can be used, in order of identifier."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcal.arrays import Bools, Ints, Texts
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import Columns, Table, find_columns, names, read_outcomes
from survcal.readers.tables.table import listed, shown
from survcal.training.inputs.features import choose_genes, gene_values
from survcal.training.inputs.slides import find_slides, match_slides
from survcal.training.inputs.store import Store, open_store


@dataclass(frozen=True, eq=False)
class Cohort:
    """Patients, the slides that the table lists for each, and why others were left out."""

    ids: Texts
    outcomes: Outcomes | None
    gene_names: Sequence[str]
    genes: NDArray[np.float32]
    slides: Mapping[str, Sequence[str]]
    left_out: Mapping[str, str] = field(default_factory=dict)

    def keeping(self, kept: Bools, reason: str) -> Cohort:
        """The `kept` patients; `reason` is recorded for the rest."""
        if kept.all():
            return self
        if not kept.any():
            raise InputError(
                f"No patient is left: each has {reason}. The first is {shown(self.ids[0])}. "
                "See docs/training.md for how patients, slides and genes are matched."
            )
        return replace(
            self,
            ids=self.ids[kept],
            outcomes=None if self.outcomes is None else self.outcomes.take(kept),
            genes=self.genes[kept],
            left_out={**self.left_out, **dict.fromkeys(self.ids[~kept].tolist(), reason)},
        )

    def with_genes(self) -> Cohort:
        """Those who have a value for some gene."""
        return self.keeping(np.asarray(~np.isnan(self.genes).all(axis=1)), "no gene values")

    def with_slides(self, folder: Path, store: Path, notes: list[str]) -> tuple[Cohort, Store]:
        """Those who have patches under `folder`, and their bags, converted into `store`."""
        matched = match_slides(find_slides(folder), self.slides)
        has_file = np.array([bool(matched[patient]) for patient in self.ids])
        cohort = self.keeping(has_file, "no slide features")
        files = {patient: matched[patient] for patient in cohort.ids.tolist()}
        if short := [p for p, paths in files.items() if _lacks_some(p, paths, self.slides[p])]:
            notes.append(f"Some listed slides have no feature file, for {listed(short, 3)}.")
        opened = open_store(store, files)
        return cohort.keeping(np.isin(cohort.ids, opened.ids), "no patches in any slide"), opened


def describe_left_out(left_out: Mapping[str, str], most: int) -> list[str]:
    """A sentence for each reason, naming at `most` some patients."""
    patients = defaultdict(list)
    for patient, reason in sorted(left_out.items()):
        patients[reason].append(patient)
    return [
        f"Left out {len(ids):,} with {why}: {listed(ids, most)}." for why, ids in patients.items()
    ]


def _lacks_some(patient: str, paths: Sequence[Path], slides: Sequence[str]) -> bool:
    return len(paths) < len(slides) and paths[0].stem.lower() != patient.lower()


def training_cohort(table: Table, columns: Mapping[str, str] | None, notes: list[str]) -> Cohort:
    """The patients who have outcomes, with every column that can be taken for a gene."""
    found = find_columns(table, columns)
    everyone = table.ids(found.need("id"))
    followed = _has_outcome(found)
    if not followed.all() and followed.any():
        found = find_columns(table.take(np.flatnonzero(followed)), columns)
    outcomes = read_outcomes(found)
    if outcomes.competing or outcomes.entry is not None:
        raise InputError(
            f"{table.name} has competing events or delayed entry, which these models' losses "
            "cannot represent. Train on one endpoint, coded 0 and 1, followed from time 0."
        )
    cohort = _by_patient(found, outcomes, *choose_genes(found, outcomes, notes))
    notes += found.notes
    missing = np.setdiff1d(everyone, cohort.ids).tolist()
    return replace(cohort, left_out=dict.fromkeys(missing, "no time or no event status"))


def new_cohort(
    table: Table, columns: Mapping[str, str] | None, known: Sequence[str], read: Ints
) -> Cohort:
    """Patients to score, with the `known` genes that are `read`, and outcomes if all have one."""
    genes = [known[position] for position in read]
    found = find_columns(table, columns)
    if missing := sorted(set(genes) - set(table.columns)):
        raise InputError(
            f"{table.name} lacks columns that the models were trained on: {listed(missing)}. Add "
            "them; an empty cell counts as the training mean."
        )
    # Genes such as `T` answer to an outcome's name when no better column does.
    for role in ("time", "event"):
        found.candidates[role] = [c for c in found.candidates[role] if c[1] not in known]
    stated = found.get("time") and (found.get("event") or found.get("censorship"))
    outcomes = read_outcomes(found) if stated and _has_outcome(found).all() else None
    return _by_patient(found, outcomes, genes, gene_values(table, genes))


def _has_outcome(found: Columns) -> Bools:
    table, flag = found.table, found.get("censorship") or found.get("event")
    known: Bools = ~np.isnan(table.numbers(found.need("time"), missing=True))
    return known & table.keys(flag).is_not_null().to_numpy() if flag else known


def _by_patient(
    found: Columns, outcomes: Outcomes | None, genes: Sequence[str], values: NDArray[np.float32]
) -> Cohort:
    table = found.table
    row_ids = table.ids(found.need("id"))
    ids, first, patient = np.unique(row_ids, return_index=True, return_inverse=True)
    _require_agreement(table, row_ids, first[patient], values, genes)
    if outcomes is not None:
        flag = found.settled.get("event") or found.settled["censorship"]
        stated = np.column_stack([outcomes.time, outcomes.event])
        _require_agreement(table, row_ids, first[patient], stated, [found.need("time"), flag])
        outcomes = outcomes.take(first)

    slides: dict[str, set[str]] = defaultdict(set)
    for header in table.columns:
        if re.fullmatch("slide_?(id)?", names.key(header)):
            for owner, slide in zip(row_ids.tolist(), table.keys(header), strict=True):
                slides[owner] |= {slide} - {None}
    return Cohort(ids, outcomes, genes, values[first], {p: sorted(slides[p]) for p in ids.tolist()})


def _require_agreement(
    table: Table, ids: Texts, first: Ints, values: NDArray[Any], headers: Sequence[str]
) -> None:
    """A patient has a row for each slide; `first` gives each row's patient's first one."""
    for row in np.flatnonzero(first != np.arange(len(first))):
        same = np.isclose(values[row], values[first[row]], rtol=1e-6, atol=0, equal_nan=True)
        if not same.all():
            problem = (
                f"differs from row {table.rows[first[row]]}, which is also patient "
                f"{shown(ids[row])}. A patient's rows may differ only in their slide."
            )
            table.refuse(np.arange(len(first)) == row, headers[same.argmin()], problem)
