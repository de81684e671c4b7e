"""Array types, and the checks that the core types share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from survcal.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Codes = NDArray[np.unsignedinteger]
Texts = NDArray[np.str_]
Rows = Ints | Bools | slice

_Array = TypeVar("_Array", bound=NDArray[Any])


class CellError(InputError):
    """A bad value at a known position, which a reader can restate as a file's row and column."""

    def __init__(self, name: str, row: int, problem: str, column: int | None = None) -> None:
        super().__init__(name, row, problem, column)
        self.name, self.row, self.problem, self.column = name, row, problem, column

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column + 1}"
        return f"{self.name}, row {self.row + 1}{column}: {self.problem}"


def require(ok: Bools, values: NDArray[Any], name: str, problem: str) -> None:
    """Raise at the first cell that is not `ok`; `problem` continues a sentence about its value."""
    if ok.all():
        return
    first = np.unravel_index(int(np.argmin(ok)), ok.shape)
    bad = ok.size - int(np.count_nonzero(ok))
    others = f" ({bad:,} such values in all)" if bad > 1 else ""
    column = int(first[1]) if ok.ndim == 2 else None
    raise CellError(name, int(first[0]), f"{values[first]:g} {problem}{others}", column)


def read_only(array: _Array) -> _Array:
    """A view that cannot be written through. The caller's array is left as it was."""
    view = array.view()
    view.flags.writeable = False
    return view


def floats(values: ArrayLike, name: str, ndim: int = 1) -> Floats:
    """`values` as read-only floats with `ndim` dimensions."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}.")
    return read_only(array)


def finite(values: ArrayLike, name: str, ndim: int = 1) -> Floats:
    """`values` as `floats`, none of them NaN or infinite."""
    array = floats(values, name, ndim)
    require(np.isfinite(array), array, name, "is not a finite number. Fill it in or drop the row.")
    return array


def probabilities(values: ArrayLike, name: str, ndim: int = 1) -> Floats:
    """`values` as `floats` in [0, 1]."""
    array = finite(values, name, ndim)
    require(
        (array >= 0) & (array <= 1),
        array,
        name,
        "is not a probability between 0 and 1. Divide percentages by 100; give a score as `risk`.",
    )
    return array


def same_length(**arrays: Any) -> None:
    """Refuse arguments that do not have one entry for each patient. `None` is skipped."""
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"Expected one entry for each patient, but {found}.")
