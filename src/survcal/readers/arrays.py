"""Other libraries' arrays as NumPy's, without importing those libraries."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from survcal.errors import InputError


def as_array(given: Any, name: str) -> NDArray[Any]:
    """A list, a NumPy array, a pandas or polars object or a torch tensor, as a NumPy array."""
    try:
        return _convert(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array: {error}") from None


def _convert(given: Any) -> NDArray[Any]:
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        # NumPy has no bfloat16, and widening loses nothing.
        return np.asarray(tensor.double() if tensor.is_floating_point() else tensor)
    if isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        return np.asarray([_convert(item) for item in given])
    if isinstance(given, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(given), np.nan, given.data)
    array = np.asarray(given)
    if array.dtype == object and hasattr(given, "isna"):
        return np.where(np.asarray(given.isna()), np.array(None), array)
    return array


def as_column(values: NDArray[Any], name: str) -> pl.Series:
    """A vector as a table's column. Objects become text, to be read as a file's cells are."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{name} must have one value a patient, but has shape {values.shape}.")
    if values.dtype.kind in "mM":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[ms]"))
    if values.dtype.kind in "biuf":
        return pl.Series(name, values.astype(float) if values.dtype.kind == "f" else values)
    texts = values.astype(str) if values.dtype.kind == "S" else values
    return pl.Series(name, [v if v is None else str(v) for v in texts.tolist()], dtype=pl.String)


def row_labels(given: Any) -> Any:
    """The index of a pandas object; `None` for anything else."""
    return given.index if hasattr(given, "iloc") else None
