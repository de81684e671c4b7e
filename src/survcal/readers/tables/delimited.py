"""Tables in text: CSV and its relatives."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits, names
from survcal.readers.tables.grid import HEAD_ROWS, below_header, filled, find_header, no_table

SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**20
# As Python objects, cells take ten times the memory that they do in a frame.
_BATCH_CELLS = 2**20


class _Layout(NamedTuple):
    """One way to split the first lines. Of two layouts, the greater is the likelier."""

    known_names: int
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_end: int


def read_delimited(text: bytes, name: str, hints: Sequence[str]) -> tuple[pl.DataFrame, Ints, str]:
    """The cells as text under their headers, the line on which each row starts, the separator."""
    first = _first_lines(text)
    limits.LINE.check(max(map(len, first), default=0), name)
    head = [line.decode() for line in first]
    layouts = [found for mark in SEPARATORS if (found := _layout(head, mark, hints))]
    if not layouts:
        raise no_table(name)
    layout = max(layouts, key=lambda found: found[:3])
    start = sum(map(len, first[: layout.header_end]))
    lines = text.count(b"\n", start) + (start < len(text) and not text.endswith(b"\n"))
    limits.check_shape(lines, layout.width, name)
    grid = _split_plain(text, layout)
    if grid is not None and grid.height == lines and _is_full(grid, text, start, layout.separator):
        rows = np.arange(lines) + layout.header_end + 1
    else:
        grid, rows = _split_carefully(text[start:], layout, name)
    return *below_header(grid, layout.header, rows), layout.separator


def _first_lines(text: bytes) -> list[bytes]:
    stream, lines = io.BytesIO(text), list[bytes]()
    while len(lines) < HEAD_ROWS and stream.tell() <= _HEAD_BYTES and (line := stream.readline()):
        lines.append(line)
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


def _split_plain(text: bytes, layout: _Layout) -> pl.DataFrame | None:
    """The fast way, for a body with no row wider than the header and no unusual quoting."""
    if b'"' in text and f'{layout.separator} "'.encode() in text:
        return None
    try:
        return pl.read_csv(
            text,
            skip_lines=layout.header_end,
            has_header=False,
            separator=layout.separator,
            schema=_schema(layout),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None


def _is_full(grid: pl.DataFrame, text: bytes, start: int, separator: str) -> bool:
    """Whether every row has all its cells. polars pads a short row without a word."""
    if not grid.to_series(-1).null_count():
        return True
    between = text.count(separator.encode(), start)
    if b'"' in text:
        between -= sum(int(c.str.count_matches(separator, literal=True).sum()) for c in grid)
    rows = grid.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    return bool(between == rows * (grid.width - 1))


def _split_carefully(body: bytes, layout: _Layout, name: str) -> tuple[pl.DataFrame, Ints]:
    """Read cells that span lines, and name the line of a row that cannot be read."""
    # A space after a closing quote is harmless, but a strict reader would refuse it.
    body = re.sub(rf'" +(?=[{layout.separator}\n]|$)'.encode(), b'"', body)
    stream = map(bytes.decode, io.BytesIO(body))
    reader = csv.reader(stream, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows: list[list[str | None]] = []
    batches, starts, widths, line = [], [], [], layout.header_end + 1
    try:
        for row in reader:
            if filled(row[layout.width :]):
                raise _uneven(name, line, len(row), layout)
            if filled(row):
                cells = [cell or None for cell in row[: layout.width]]
                rows.append(cells + [None] * (layout.width - len(cells)))
                starts.append(line)
                widths.append(len(row))
            if len(rows) * layout.width > _BATCH_CELLS:
                batches.append(pl.DataFrame(rows, _schema(layout), orient="row"))
                rows = []
            line = layout.header_end + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, row {line}: cannot be split into cells ({error}). Look for a quotation "
            "mark that is not closed."
        ) from None
    # Among patients, a cell too few or too many shifts the rest. Lists of genes may be ragged.
    roles = filter(None, map(names.role_of, layout.header))
    if widths and (layout.known_names > 2 or any(role == "id" for role, _ in roles)):
        named = max(place for place, header in enumerate(layout.header, 1) if header.strip())
        usual = layout.width if layout.width in widths or widths[0] < named else widths[0]
        for position in np.flatnonzero(np.array(widths) != usual)[:1]:
            raise _uneven(name, starts[position], widths[position], layout)
    batches.append(pl.DataFrame(rows, _schema(layout), orient="row"))
    return pl.concat(batches), np.array(starts, dtype=np.int64)


def _uneven(name: str, line: int, cells: int, layout: _Layout) -> InputError:
    fix = (
        f"Look for a {layout.separator!r} inside a value, such as a decimal comma, and quote that "
        "value; or give every column a header."
        if cells > layout.width
        else f"Check that the file is whole, and keep the {layout.separator!r} of an empty cell."
    )
    return InputError(
        f"{name}, row {line}: has {cells} cells, but the header has {layout.width}. {fix}"
    )


def _schema(layout: _Layout) -> dict[str, pl.DataType]:
    return dict.fromkeys(map(str, range(layout.width)), pl.String())
