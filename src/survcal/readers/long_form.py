"""Curves in long form: a row for each patient and time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from survcal.arrays import Floats, Ints
from survcal.curves import GridCurves
from survcal.errors import InputError
from survcal.predictions import Form
from survcal.readers.columns import Columns
from survcal.readers.forms import FORMS, Cells
from survcal.readers.tables.table import MISSING_NUMBER, shown

_FAMILIES = {"survival": "S", "incidence": "F"}
_PER_PATIENT = ("time", "event", "censorship", "entry", "risk", "log_hazard")


@dataclass(frozen=True, eq=False)
class LongForm:
    """The columns of a long table. `values` has the probabilities under each of their roles."""

    columns: Columns
    patient: Ints
    horizon: Floats
    values: dict[str, Floats]

    @classmethod
    def find(cls, columns: Columns) -> LongForm | None:
        """The long form of a table that has a `horizon` and a probability at that horizon."""
        table = columns.table
        if not any(columns.candidates.get(role) for role in _FAMILIES):
            return None
        if not (horizon := columns.get("horizon")):
            return None
        patient = np.arange(len(table))
        if header := columns.get("id"):
            patient = table.keys(header).rank("dense").to_numpy().astype(np.int64)
        headers = {role: header for role in _FAMILIES if (header := columns.get(role))}
        values = {role: table.numbers(header, missing=True) for role, header in headers.items()}
        return cls(columns, patient, table.numbers(horizon, missing=True), values)

    def gather(self, rows: Ints) -> tuple[Ints, tuple[Form, GridCurves] | None]:
        """Each patient's first row among one fitted model's `rows`, and the patients' curves."""
        table, settled = self.columns.table, self.columns.settled
        roles = [role for role, values in self.values.items() if not np.isnan(values[rows]).all()]
        if not roles:
            return rows, None
        # Under competing events only the incidence is the risk of event 1; otherwise both agree.
        role = roles[-1]
        for row in rows[np.isnan(self.horizon[rows])][:1]:
            raise table.error(row, settled["horizon"], f"the time {MISSING_NUMBER}")
        times, positions = self._grid(rows)
        self._check_constant(positions)
        cells = Cells(table, self.values[role][positions], positions, [settled[role]] * len(times))
        family = _FAMILIES[role]
        return positions.min(axis=1), (FORMS[family], cells.curves(family, times))

    def _grid(self, rows: Ints) -> tuple[Floats, Ints]:
        """The times, and the table's row for each patient and time."""
        table, header = self.columns.table, self.columns.settled["horizon"]
        rows = rows[np.lexsort((self.horizon[rows], self.patient[rows]))]
        patient, horizon = self.patient[rows], self.horizon[rows]
        for at in np.flatnonzero((np.diff(patient) == 0) & (np.diff(horizon) == 0))[:1]:
            raise table.error(
                rows[at + 1],
                header,
                f"this patient already has a prediction at {horizon[at]:g}, in row "
                f"{table.rows[rows[at]]}. Keep one, or tell them apart with a `model` column.",
            )
        times = np.unique(horizon)
        _, starts, counts = np.unique(patient, return_index=True, return_counts=True)
        for start, count in zip(
            starts[counts < len(times)], counts[counts < len(times)], strict=True
        ):
            absent = np.setdiff1d(times, horizon[start : start + count])[0]
            raise table.error(
                rows[start],
                header,
                f"this patient has no prediction at {absent:g}, as others have. Give all the "
                "patients of a model and fold the same times, and each an `id`.",
            )
        positions = rows.reshape(-1, len(times))
        return times, positions[np.argsort(positions.min(axis=1))]

    def _check_constant(self, positions: Ints) -> None:
        """Refuse outcomes or scores that change between the rows of one patient."""
        table, rows = self.columns.table, positions.ravel()
        first = np.repeat(positions[:, 0], positions.shape[1])
        for header in filter(None, map(self.columns.settled.get, _PER_PATIENT)):
            cells: pl.Series = table.frame[header]
            differs = cells.gather(rows).ne_missing(cells.gather(first)).to_numpy()
            for at in np.flatnonzero(differs)[:1]:
                raise InputError(
                    f"{table.where(rows[at], header)}: differs from row {table.rows[first[at]]}, "
                    f"of the same patient. In long form, {shown(header)} must be the same in all "
                    "of a patient's rows; the time of each prediction goes in `horizon`."
                )
