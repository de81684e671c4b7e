"""Tables whose columns already have types: Parquet files and data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from survcal.arrays import Ints, same_length
from survcal.errors import InputError
from survcal.readers import limits, names
from survcal.readers.arrays import as_array, as_column, row_labels


def read_frame(given: Any, name: str) -> tuple[pl.DataFrame, Ints]:
    """The columns of a polars or pandas frame, or of a mapping from headers to arrays."""
    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if isinstance(given, pl.DataFrame):
        limits.check_shape(*given.shape, name)
        return _tidy(given.columns, given.get_columns())
    if not (isinstance(given, Mapping) or (hasattr(given, "iloc") and given.ndim == 2)):
        raise InputError(
            f"Expected a path or a pandas or polars frame, but got {type(given).__name__}. To "
            "audit arrays, build a table from them with survcal.prediction_table."
        )
    arrays = [*_index_columns(given), *((h, as_array(v, str(h))) for h, v in given.items())]
    columns = [as_column(values, str(header)) for header, values in arrays]
    same_length(**{str(h): column for (h, _), column in zip(arrays, columns, strict=True)})
    limits.check_shape(len(columns[0]) if columns else 0, len(columns), name)
    return _tidy([header for header, _ in arrays], columns)


def _index_columns(given: Any) -> list[tuple[object, Any]]:
    """A pandas index as columns, unless it only counts the rows or repeats a column."""
    index = row_labels(given)
    if index is None or (index.names == [None] and index.dtype.kind in "iu"):
        return []
    levels = [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
    return [(name, as_array(level, "index")) for name, level in levels if name not in given]


def _tidy(headers: list[Any], columns: list[pl.Series]) -> tuple[pl.DataFrame, Ints]:
    """Keep the columns that can hold a label or a number, and the rows that are not empty."""
    kept = []
    for column, header in zip(columns, names.distinct(headers), strict=True):
        kind = column.dtype
        if kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean:
            kept.append(column.alias(header))
        elif kind in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            kept.append(column.cast(pl.String).alias(header))
    frame = pl.DataFrame(kept)
    empty = np.ones(frame.height, dtype=bool)
    for column in kept:
        if not empty.any():
            return frame, np.arange(frame.height) + 1
        empty &= (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()
    return frame.filter(~empty) if kept else frame, np.flatnonzero(~empty) + 1
