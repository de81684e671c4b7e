"""Parquet files."""

import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables.frames import read_frame


def read_parquet(data: bytes, name: str) -> tuple[pl.DataFrame, Ints]:
    """The columns that hold one value a row, and the rows' numbers."""
    try:
        scan = pl.scan_parquet(data)
        schema = scan.collect_schema()
        limits.check_shape(scan.select(pl.len()).collect().item(), len(schema), name)
        flat = [position for position, kind in enumerate(schema.dtypes()) if not kind.is_nested()]
        return read_frame(scan.select(pl.nth(flat)).collect(), name)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Save it again.") from None
