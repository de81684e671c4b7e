"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence

import numpy as np
import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits, names
from survcal.readers.tables.grid import HEAD_ROWS, below_header, find_header, no_table
from survcal.readers.tables.table import listed

_CELL_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_CELL_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,18})""")
_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,20})""")
_STRING_USE = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")


def read_workbook(data: bytes, name: str, hints: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
    """The cells, as text, of the one sheet that holds the table; and their rows in the sheet."""
    import fastexcel

    _check_size(data, name)
    try:
        book = fastexcel.read_excel(data)
        grids = {}
        for title in book.sheet_names:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.height and sheet.visible == "visible":
                grids[title] = sheet.to_polars()
        title, position = _choose(grids, name, hints)
        numbers = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is a damaged workbook ({cause}). Save it again.") from None
    grid = pl.DataFrame(list(map(_in_full, grids[title], numbers)))
    rows = np.arange(position + 1, grid.height) + 1
    return below_header(grid[position + 1 :], grid.row(position), rows)


def _in_full(text: pl.Series, number: pl.Series) -> pl.Series:
    """Put back the digits that a number loses when the library shows it as text."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(rounded, text).alias(text.name)


def _choose(grids: dict[str, pl.DataFrame], name: str, hints: Sequence[str]) -> tuple[str, int]:
    """The sheet with the table, and the position of its header."""
    if not grids:
        raise no_table(name)
    found = {title: find_header(g.head(HEAD_ROWS).rows(), hints) for title, g in grids.items()}
    titles = [title for title, (_, known) in found.items() if known] or list(found)
    wanted = set(map(names.key, hints))
    matches = {
        title: len(wanted & {names.key(cell or "") for cell in grids[title].row(found[title][0])})
        for title in titles
    }
    titles = [title for title in titles if matches[title] == max(matches.values())]
    if len(titles) > 1:
        raise InputError(
            f"{name} has several sheets that could be the table: {listed(titles)}. Save the one "
            "that you want as a file of its own, or name with --column a column that only it has."
        )
    return titles[0], found[titles[0]][0]


def _check_size(data: bytes, name: str) -> None:
    """Refuse a small file that would fill the memory, before the library reads it.

    The library holds every cell between A1 and the last one used, and copies a shared string into
    each cell that uses it.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        limits.WORKBOOK_BYTES.check(sum(part.file_size for part in parts), name)
        lengths, uses = np.zeros(1, dtype=np.int64), []
        for part in parts:
            xml = archive.read(part)
            letters = max({m[1] for m in _CELL_COLUMN.finditer(xml)} or {b"A"}, key=_column_number)
            last_row = max((int(match[1]) for match in _CELL_ROW.finditer(xml)), default=0)
            limits.SHEET_CELLS.check(last_row * _column_number(letters), name)
            if count := _STRING_COUNT.search(xml):
                limits.SHEET_CELLS.check(int(count[1]), name)
            if part.filename.casefold().endswith("sharedstrings.xml"):
                ends = (match.end() for match in re.finditer(rb"</(?:\w+:)?si>", xml))
                lengths = np.append(np.diff(np.fromiter(ends, np.int64), prepend=0), 0)
            uses.append(np.fromiter((int(m[1]) for m in _STRING_USE.finditer(xml)), np.int64))
    limits.WORKBOOK_BYTES.check(int(lengths.take(np.concatenate(uses), mode="clip").sum()), name)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:8].upper()[::-1]))
