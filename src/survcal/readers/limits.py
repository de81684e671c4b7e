"""Bounds on input, far above real use, so that a damaged file cannot exhaust the machine."""

from typing import NamedTuple

from survcal.errors import InputError


class Limit(NamedTuple):
    """The most of something that one input may hold."""

    most: int
    what: str

    def check(self, found: int, name: str) -> None:
        """Refuse the input called `name` if `found` is past the limit."""
        if found > self.most:
            raise InputError(
                f"{name} is past the limit of {self.most:,} {self.what}. Check that it is the "
                "right file and is not damaged; if so, split it or leave out what is not needed."
            )


BYTES = Limit(2**31, "bytes in a table, after decompression")
ROWS = Limit(20_000_000, "rows")
COLUMNS = Limit(200_000, "columns")
CELLS = Limit(300_000_000, "cells")
LINE = Limit(2**24, "bytes in a line")
LABEL = Limit(256, "characters in an identifier or label")
WORKBOOK_BYTES = Limit(2**28, "bytes in a workbook, after decompression")
SHEET_CELLS = Limit(10_000_000, "cells in a sheet, counting from A1 to the last one used")
PICKLE_BYTES = Limit(2**28, "bytes in a pickle")
PICKLE_STEPS = Limit(4_000_000, "instructions in a pickle")


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table that is too long, too wide or too large."""
    ROWS.check(rows, name)
    COLUMNS.check(columns, name)
    CELLS.check(rows * columns, name)
