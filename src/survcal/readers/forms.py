"""A table's predictions, in whichever of the five forms each model gave."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from survcal.arrays import CellError, Floats, Ints
from survcal.curves import GridCurves
from survcal.errors import InputError
from survcal.predictions import Form, Predictions
from survcal.readers import names
from survcal.readers.columns import Columns
from survcal.readers.tables import Table
from survcal.readers.tables.table import MISSING_NUMBER, listed, shown

FORMS: dict[str, Form] = {
    "S": "survival",
    "F": "incidence",
    "logit": "hazards",
    "hazard": "hazards",
}
_BUILD = {
    "S": GridCurves.from_survival,
    "F": GridCurves.from_risk,
    "logit": GridCurves.from_logits,
    "hazard": GridCurves.from_hazards,
}
_SCORES = ("log_hazard", "risk")
_FORMS_HELP = (
    "Give S(t) or F(t) columns, logit_k or hazard_k with edge_k, `log_hazard`, or `risk` (higher "
    'is worse); or name yours, as in --column risk=score or --column "S(12)=surv_1y".'
)
# A probability computed in single precision can land this far outside [0, 1].
_ROUNDING = 1e-6
# Two forms of one curve may each have been rounded when they were saved.
_AGREEMENT = 2e-3


@dataclass(frozen=True, eq=False)
class Cells:
    """A patients-by-times matrix, and the table's row and column behind each of its cells."""

    table: Table
    values: Floats
    positions: Ints
    headers: list[str]

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error about one cell of the matrix."""
        position = np.broadcast_to(self.positions, self.values.shape)[row, column]
        return self.table.error(int(position), self.headers[column], problem)

    def require_all(self) -> None:
        """Refuse a missing value."""
        missing = np.isnan(self.values)
        if missing.any():
            row, column = np.unravel_index(missing.argmax(), missing.shape)
            raise self.error(int(row), int(column), f"the prediction {MISSING_NUMBER}")

    def curves(self, family: str, times: Floats) -> GridCurves:
        """The cells as checked curves of one family: `S`, `F`, `logit` or `hazard`."""
        self.require_all()
        values = self.values
        if family != "logit" and values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING:
            values = values.clip(0, 1)
        try:
            return _BUILD[family](times, values)
        except CellError as error:
            row, column = (0, error.row) if error.column is None else (error.row, error.column)
            raise self.error(row, column, error.problem) from None


class PredictionReader:
    """Reads the predictions in any set of a table's rows that one fitted model produced."""

    def __init__(self, columns: Columns) -> None:
        self.table, self.series = columns.table, columns.series
        self.scores = {role: header for role in _SCORES if (header := columns.get(role))}
        self.families = [family for family in FORMS if self.series.get(family)]
        numbered = [h for f in self.families for h in self.series[f].values()]
        if {"logit", "hazard"} & set(self.families):
            numbered += self.series["edge"].values()
        self._refuse_unread_times(numbered)
        headers = [*self.scores.values(), *numbered]
        self.values = {header: self.table.numbers(header, missing=True) for header in headers}

    def __call__(
        self, positions: Ints, given: tuple[Form, GridCurves] | None = None
    ) -> Predictions:
        """The predictions in these rows, beside any curves `given` in long form."""
        scores = {role: self._score(header, positions) for role, header in self.scores.items()}
        log_hazard, risk = scores.get("log_hazard"), scores.get("risk")
        if curves := given or self._only_curves(positions):
            return Predictions(*curves, log_hazard, risk)
        if log_hazard is not None or risk is not None:
            return Predictions(
                "risk" if log_hazard is None else "log_hazard", None, log_hazard, risk
            )
        if not self.values:
            have = listed(self.table.columns)
            raise InputError(f"{self.table.name} has no predictions among {have}. {_FORMS_HELP}")
        header = next(iter(self.values))
        raise self.table.error(positions[0], header, f"the prediction {MISSING_NUMBER}")

    def _refuse_unread_times(self, numbered: list[str]) -> None:
        """Stop at a header like ``S(1 year)``, since passing over it would change the curve."""
        for header in sorted(set(self.table.columns) - set(numbered)):
            if re.fullmatch(r"[SsFf] ?\(.*\d.*\)(\.\d+)?", header) and not names.series_of(header):
                raise InputError(
                    f"{self.table.name}, column {shown(header)}: the time cannot be read. Write "
                    "one plain number in the unit of the time column, as in S(12), once."
                )

    def _filled(self, family: str, positions: Ints) -> dict[float, str]:
        """The columns of a family that these rows use, in order."""
        return {
            number: header
            for number, header in sorted(self.series[family].items())
            if not np.isnan(self.values[header][positions]).all()
        }

    def _cells(self, headers: list[str], positions: Ints) -> Cells:
        values = np.stack([self.values[header][positions] for header in headers]).T
        return Cells(self.table, values, positions[:, None], headers)

    def _score(self, header: str, positions: Ints) -> Floats | None:
        cells = self._cells([header], positions)
        if np.isnan(cells.values).all():
            return None
        cells.require_all()
        return cells.values[:, 0]

    def _only_curves(self, positions: Ints) -> tuple[Form, GridCurves] | None:
        """The rows' curves. If they are given in two forms, the forms must agree."""
        found = {}
        for family in self.families:
            if used := self._filled(family, positions):
                cells = self._cells(list(used.values()), positions)
                cells.require_all()
                on_grid = family in ("S", "F")
                times = np.array(list(used)) if on_grid else self._edges(used, positions)
                found[family] = cells.curves(family, times), cells.headers[0]
        if not found:
            return None
        best = max(found, key=lambda family: len(found[family][0].times))
        curves, first = found[best]
        for other, header in found.values():
            if other is not curves and not _agree(curves, other):
                raise self.table.error(
                    positions[0],
                    header,
                    f"this model has different curves here and in {shown(first)}. Keep one form "
                    "for each model. With competing events, keep F(t).",
                )
        return FORMS[best], curves

    def _edges(self, bins: dict[float, str], positions: Ints) -> Floats:
        """The right edge of each bin, which the rows of one fitted model must share."""
        edges, numbers = self._filled("edge", positions), list(bins)
        if numbers[0] == 1:
            edges.pop(0, None)
        if numbers[0] > 1 or numbers[-1] - numbers[0] >= len(numbers) or list(edges) != numbers:
            raise self.table.error(
                positions[0],
                bins[numbers[0]],
                f"the bins {listed(list(bins.values()))} do not match the edges "
                f"({listed(list(edges.values())) or 'none'}). Number the bins from 1, and give "
                "each its right edge, in the unit of the time column, as edge_1, edge_2 and so on.",
            )
        cells = self._cells(list(edges.values()), positions)
        cells.require_all()
        times: Floats = cells.values.max(axis=0)
        differs = ~np.isclose(cells.values, cells.values[0], rtol=_ROUNDING, atol=0)
        for row, column in np.argwhere(differs)[:1]:
            problem = "differs within one model and fold. Add a `fold` column, or correct it."
            raise cells.error(row, column, f"the edge {problem}")
        for column in np.flatnonzero((np.diff(times, prepend=-np.inf) <= 0) | (times < 0))[:1]:
            raise cells.error(0, column, "edges must be zero or more, and must increase.")
        return times


def _agree(curves: GridCurves, other: GridCurves) -> bool:
    if other.end > curves.end:
        return False
    return bool(np.abs(curves.risk_on(other.times) - other.risk).max() <= _AGREEMENT)
