"""Tables in text: CSV and its relatives."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables.grid import HEAD_ROWS, below_header, filled, find_header, no_table

SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 2**20


class _Layout(NamedTuple):
    """One way to split the first lines. Of two layouts, the greater is the likelier."""

    known_names: int
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_end: int


def read_delimited(text: str, name: str, hints: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
    """The cells as text under their headers, and the line on which each row starts."""
    head = _first_lines(text)
    limits.LINE.check(max(map(len, head), default=0), name)
    layouts = [found for mark in SEPARATORS if (found := _layout(head, mark, hints))]
    if not layouts:
        raise no_table(name)
    layout = max(layouts, key=lambda found: found[:3])
    body = text[sum(map(len, head[: layout.header_end])) :]
    lines = body.count("\n") + (bool(body) and not body.endswith("\n"))
    limits.check_shape(lines, layout.width, name)
    grid = _split_plain(body, layout)
    if grid is not None and grid.height == lines:
        rows = np.arange(lines) + layout.header_end + 1
    else:
        grid, rows = _split_carefully(body, layout, name)
    return below_header(grid, layout.header, rows)


def _first_lines(text: str) -> list[str]:
    lines = []
    for match in islice(re.finditer(r".*\n|.+", text), HEAD_ROWS):
        if match.start() > _HEAD_CHARACTERS:
            break
        lines.append(match[0])
    return lines


def _layout(head: list[str], separator: str, hints: Sequence[str]) -> _Layout | None:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    try:
        records = [(row, reader.line_num) for row in reader]
    except csv.Error:
        return None
    rows = [row for row, _ in records]
    if not any(map(filled, rows)):
        return None
    position, known = find_header(rows, hints)
    header, end = records[position]
    even = sum(len(row) == len(header) > 1 for row in rows[position:])
    return _Layout(known, even, len(header), separator, header, end)


def _split_plain(body: str, layout: _Layout) -> pl.DataFrame | None:
    """The fast way, for a body with no row wider than the header and no unusual quoting."""
    if f'{layout.separator} "' in body:
        return None
    try:
        return pl.read_csv(
            body.encode(),
            has_header=False,
            separator=layout.separator,
            schema=_schema(layout),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None


def _split_carefully(body: str, layout: _Layout, name: str) -> tuple[pl.DataFrame, Ints]:
    """Read cells that span lines, and name the line of a row that cannot be read."""
    # A space after a closing quote is harmless, but a strict reader would refuse it.
    body = re.sub(rf'" +(?=[{layout.separator}\n]|$)', '"', body)
    stream = io.StringIO(body)
    reader = csv.reader(stream, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows, starts, line = [], [], layout.header_end + 1
    try:
        for row in reader:
            if filled(row[layout.width :]):
                raise InputError(
                    f"{name}, row {line}: has {len(row)} cells, but the header has "
                    f"{layout.width}. Look for a {layout.separator!r} inside a value, such as a "
                    "decimal comma, and quote that value; or give every column a header."
                )
            if row:
                cells = [cell or None for cell in row[: layout.width]]
                rows.append(cells + [None] * (layout.width - len(cells)))
                starts.append(line)
            line = layout.header_end + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, row {line}: cannot be split into cells ({error}). Look for a quotation "
            "mark that is not closed."
        ) from None
    return pl.DataFrame(rows, _schema(layout), orient="row"), np.array(starts, dtype=np.int64)


def _schema(layout: _Layout) -> dict[str, pl.DataType]:
    return dict.fromkeys(map(str, range(layout.width)), pl.String())
