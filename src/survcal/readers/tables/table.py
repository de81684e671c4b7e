"""A table of cells as they were saved, and their reading as labels and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from survcal.arrays import Bools, Floats, Ints, Texts
from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables import numerals
from survcal.study import Source

_MISSING = r"(?i)^(|na|n/a|#n/a|<na>|nan|null|none|\.|-+|\?|\[(not [a-z]+|unknown)\])$"
# An identifier or a label could really be "None" or "-", so fewer words mean nothing there.
_MISSING_LABEL = ["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL"]
# `survcal.files.write_csv` puts an apostrophe before text that a spreadsheet would run.
_GUARDED = r"^'\s*([=+\-@])"
_SUMMARY, _SUMMARY_ROWS = r"(?i)^((grand )?totals?|sum|mean|average|median):?$", 5
_UNTIDY = r"^$|[^!-&(-~]"


def shown(value: object) -> str:
    """A user's text, quoted, cut short and free of control characters, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Sequence[object], most: int = 12) -> str:
    """Some of a user's texts, for a message."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(shown(value) for value in values[:most]) + more


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under distinct headers, without empty rows.

    Attributes
    ----------
    name
        What messages call the table.
    rows
        Each row's number as its owner counts: the line or sheet row of a file, else from 1.
    marks
        The decimal marks that the table may use, as far as its numbers show.
    """

    name: str
    frame: pl.DataFrame
    rows: Ints
    source: Source
    marks: frozenset[str]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> list[str]:
        """The headers."""
        return self.frame.columns

    def take(self, positions: Ints) -> Table:
        """Some of the rows, which keep their numbers."""
        return replace(self, frame=self.frame[positions], rows=self.rows[positions])

    def where(self, position: int, column: str | None = None) -> str:
        """The place of a row or a cell, for a message."""
        place = f"{self.name}, row {self.rows[position]}"
        return place if column is None else f"{place}, column {shown(column)}"

    def error(self, position: int, column: str, problem: str) -> InputError:
        """An error about one cell."""
        return InputError(f"{self.where(position, column)}: {problem}")

    def refuse(self, bad: Bools, column: str, problem: str) -> None:
        """Raise at the first `bad` cell, if any; `problem` continues a sentence about it."""
        if not bad.any():
            return
        first, count = int(bad.argmax()), int(bad.sum())
        value = self.frame[column].slice(first, 1).cast(pl.String).item()
        subject = shown(value) if value and value.strip() else "an empty cell"
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        raise self.error(first, column, f"{subject} {problem}{others}")

    def texts(self, column: str) -> pl.Series:
        """A column's labels without stray spaces, and null where a cell is empty."""
        cells = self.frame[column]
        if cells.dtype.is_float():
            cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        cells = cells.cast(pl.String)
        longest = cells.str.len_bytes().fill_null(0).to_numpy()
        if longest.max(initial=0) > limits.LABEL.most:
            first = int(longest.argmax())
            limits.LABEL.check(len(cells[first]), self.where(first, column))
        if not cells.str.contains(_UNTIDY).any():
            return cells
        cells = cells.str.strip_chars().str.normalize("NFC").str.replace(_GUARDED, "$1")
        return cells.replace("", None)

    def keys(self, column: str) -> pl.Series:
        """Like `texts`, for identifiers and folds: `NA` is null, and pandas's `7.0` is `7`."""
        cells = self.texts(column)
        if cells.str.ends_with(".0").any():
            cells = cells.str.replace(r"^(\d+)\.0$", "$1")
        return cells.set(cells.is_in(_MISSING_LABEL).fill_null(False), None)

    def refuse_twins(self, labels: pl.Series, column: str) -> None:
        """Refuse labels like `BRCA` and `brca.`, which would split one group in two unseen."""
        counts = labels.alias("label").drop_nulls().value_counts().sort("count", "label")
        plain = pl.col("label").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
        twins = counts.with_columns(usual=pl.col("label").last().over(plain))
        for label, _, usual in twins.filter(pl.col("label") != pl.col("usual")).head(1).rows():
            problem = f"is nearly {shown(usual)}. Spell one label one way, or two labels apart."
            self.refuse((labels == label).fill_null(False).to_numpy(), column, problem)

    def ids(self, column: str) -> Texts:
        """A column of identifiers, none of them missing. Leading zeros are kept."""
        cells = self.keys(column)
        self.refuse(cells.is_null().to_numpy(), column, "is not an identifier. Fill it in.")
        tail = cells.tail(_SUMMARY_ROWS).str.contains(_SUMMARY).to_numpy()
        problem = "is a summary of other rows, not a patient. Drop the row."
        self.refuse(np.pad(tail, (len(cells) - len(tail), 0)), column, problem)
        return cells.to_numpy().astype(np.str_)

    def numbers(self, column: str, *, missing: bool = False) -> Floats:
        """A column's finite numbers. With `missing`, empty cells and `NA` give NaN."""
        values, unread = self._read(column)
        if unread is not None:
            self.refuse(numerals.is_grouped(self._strings(column)) & unread, column, _TWO_WAYS)
            self.refuse(unread, column, "is not a number. Give a plain number, with no unit.")
        self.refuse(np.isinf(values), column, "is not a finite number. Correct it or drop the row.")
        if not missing:
            self.refuse(np.isnan(values), column, MISSING_NUMBER)
        return values

    def matrix(self, columns: Sequence[str], *, missing: bool = False) -> Floats:
        """The `numbers` of several columns, side by side."""
        values = np.empty((len(self), len(columns)), order="F")
        for position, column in enumerate(columns):
            values[:, position] = self.numbers(column, missing=missing)
        return values

    def numeric_columns(self, columns: Sequence[str]) -> list[str]:
        """Those of `columns` in which most filled cells are numbers, so a typo hides no column."""
        found = []
        for column in columns:
            if self.frame[column].dtype.is_temporal():
                continue
            values, unread = self._read(column)
            if np.count_nonzero(~np.isnan(values)) > (0 if unread is None else unread.sum()):
                found.append(column)
        return found

    def _strings(self, column: str) -> pl.Series:
        return self.frame[column].cast(pl.String).str.strip_chars()

    def _read(self, column: str) -> tuple[Floats, Bools | None]:
        """The numbers, with NaN for every other cell; and which of those cells are not empty."""
        cells = self.frame[column]
        if cells.dtype.is_temporal():
            raise InputError(
                f"{self.name}, column {shown(column)}: holds dates or time spans. Give plain "
                "numbers, such as the days from the start of follow-up."
            )
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            numbers = values.to_numpy()
            sure = cells.dtype != pl.String or self.marks == {"."}
            if sure or not (self.marks or (numbers > np.floor(numbers)).any()):
                return numbers, None
        if self.marks == {","} and (plain := numerals.with_commas(cells)) is not None:
            return plain.to_numpy(), None
        cells = self._strings(column)
        numbers = numerals.parse(cells, self.marks).to_numpy()
        return numbers, np.isnan(numbers) & ~cells.str.contains(_MISSING).fill_null(True).to_numpy()


MISSING_NUMBER = "is a missing value (NaN), where a number is needed. Fill it in or drop the row."
_TWO_WAYS = (
    "could be a decimal or a number in thousands. Save the table without thousands separators, "
    "and with one decimal mark throughout."
)
