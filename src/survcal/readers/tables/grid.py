"""Finding the table in a grid of text that may have a title above it and empty rows in it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import names

HEAD_ROWS = 60
"""How far down a header is looked for."""

Row = Sequence[str | None]


def filled(row: Row) -> int:
    """How many of a row's cells hold something."""
    return sum(1 for cell in row if cell and not cell.isspace())


def find_header(head: Sequence[Row], hints: Sequence[str]) -> tuple[int, int]:
    """The position of the header among the first rows, and how many of its names are known."""
    known = [names.count_known(row[:200], hints) for row in head]
    if max(known, default=0) >= 2:
        # A comment may list the columns, though NumPy writes its only header as one.
        plain = [not (row[0] or "").startswith("#") if row else True for row in head]
        best = max(range(len(head)), key=lambda at: (known[at] >= 2 and plain[at], known[at]))
        return best, known[best]
    # Nothing familiar: a title is narrower than the table, whose header may lack an index's name.
    widths = [filled(row) for row in head]
    widest = max(widths, default=0)
    for position, row in enumerate(head):
        blank_corner = bool(row) and not filled(row[:1])
        if widths[position] and widths[position] + blank_corner > widest / 2:
            return position, 0
    return 0, 0


def below_header(grid: pl.DataFrame, header: Row, rows: Ints) -> tuple[pl.DataFrame, Ints]:
    """The cells of `grid` under their names, less empty rows and repeats of the header."""
    cells = grid.get_columns()
    empty, repeat = np.ones(grid.height, dtype=bool), np.ones(grid.height, dtype=bool)
    for column, name in zip(cells, header, strict=True):
        if not (empty.any() or repeat.any()):
            break
        text = column.fill_null("").str.strip_chars().str.strip_prefix("\ufeff")
        empty &= (text == "").to_numpy()
        repeat &= (text == (name or "").strip()).to_numpy()
    named = [
        column.alias(name)
        for column, name in zip(cells, names.distinct(header), strict=True)
        if not (names.is_unnamed(name) and column.null_count() == len(column))
    ]
    frame = pl.DataFrame(named)
    keep = ~(empty | repeat)
    return (frame, rows) if keep.all() or not frame.width else (frame.filter(keep), rows[keep])


def no_table(name: str) -> InputError:
    """The error for a file with nothing in it."""
    return InputError(f"{name} has no rows. Give a header, then a row for each patient.")
