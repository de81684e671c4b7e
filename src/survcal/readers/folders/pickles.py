"""Loading result pickles without running anything that they name.

The few NumPy names that results need resolve to inert stand-ins, so not even NumPy sees a pickle's
arguments until they have been checked.
"""

import io
import math
import pickle
import pickletools
import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables.table import shown


class _Stored:
    """The arguments and state with which a pickle would build a NumPy object."""

    __slots__ = ("arguments", "state")

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Array(_Stored):
    __slots__ = ()


class _Buffer(_Stored):
    __slots__ = ()


class _Scalar(_Stored):
    __slots__ = ()


_ALLOWED = {("numpy", "ndarray"): _Stored, ("numpy", "dtype"): _Stored} | {
    (f"numpy.{core}.{module}", name): stand_in
    for core in ("core", "_core")
    for module, name, stand_in in [
        ("multiarray", "_reconstruct", _Array),
        ("multiarray", "scalar", _Scalar),
        ("numeric", "_frombuffer", _Buffer),
    ]
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(
                f"it names {shown(f'{module}.{name}')}, and only NumPy arrays are allowed; "
                "nothing in it was run"
            )
        stand_in = _ALLOWED[module, name]
        # A class would let the pickle set attributes that outlast it; a bound method does not.
        return stand_in.__call__


def load(data: bytes, name: str) -> Any:
    """The dictionaries, lists and numbers in a pickle. Pass what else it holds to `array`."""
    try:
        _check_instructions(data, name)
        # The loader is three times as fast on a stream that it can peek into.
        return _Unpickler(io.BufferedReader(io.BytesIO(data))).load()
    except InputError:
        raise
    except Exception as error:  # The documentation of pickle promises no narrower set.
        raise InputError(
            f"{name} is refused: {error or 'it is damaged'}. Copy the file again, or export the "
            "predictions as a table."
        ) from None


def array(stored: Any) -> NDArray[Any]:
    """A loaded number, list or NumPy stand-in as an array. Raises `ValueError` if it is none."""
    try:
        if isinstance(stored, _Scalar):
            return _build(stored.arguments[1], stored.arguments[0], (), False)
        if isinstance(stored, _Buffer):
            content, dtype, shape, order = stored.arguments
            return _build(content, dtype, shape, order == "F")
        if isinstance(stored, _Array):
            _, shape, dtype, fortran, content = stored.state
            return _build(content, dtype, shape, fortran)
        return _plain(stored)
    except (AttributeError, IndexError, TypeError, OverflowError) as error:
        raise ValueError("it is not an array") from error


def _plain(stored: Any) -> NDArray[Any]:
    items = stored if isinstance(stored, list) else [stored]
    items = [array(item).item() if isinstance(item, _Scalar) else item for item in items]
    for item in items:
        if not isinstance(item, float | int | str) or len(str(item)) > limits.LABEL.most:
            raise ValueError("it holds something other than numbers and labels")
    return np.array(items)


def _build(content: Any, dtype: Any, shape: Any, fortran: Any) -> NDArray[Any]:
    code, byte_order = dtype.arguments[0], dtype.state[1]
    if not re.fullmatch(r"[<>|=]([biuf]\d|[OUS]\d{1,3})", byte_order + code):
        raise ValueError("its type is not a number or text")
    values = _plain(content) if code[0] == "O" else np.frombuffer(content, byte_order + code)
    if not all(isinstance(size, int) for size in shape) or math.prod(shape[:8]) != len(values):
        raise ValueError("its shape does not match its content")
    return values.reshape(shape, order="F" if fortran else "C")


_BATCH = 10_000
_SHORT = 64
_COUNT_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_COUNTED = {
    ord(op.code): _COUNT_BYTES[op.arg.n]
    for op in pickletools.opcodes
    if op.arg and op.arg.n in _COUNT_BYTES
}


def _check_instructions(data: bytes, name: str) -> None:
    """Refuse a pickle that would claim far more memory than its size.

    The loader reserves whatever length or memo index an instruction declares. A pattern passes
    over the ordinary instructions, since a loop over them would take ten times as long as loading.
    """
    at = steps = 0
    while True:
        match = _ordinary().match(data, at)
        assert match is not None
        # An instruction takes at least a byte, which bounds the count in a short match.
        steps += min(_BATCH, match.end() - at)
        limits.PICKLE_STEPS.check(steps, name)
        if match.end() > at:
            at = match.end()
        elif data[at : at + 1] == pickle.STOP:
            return
        elif at < len(data) and (width := _COUNTED.get(data[at])):
            at += 1 + width + int.from_bytes(data[at + 1 : at + 1 + width], "little")
            at, steps = min(at, len(data)), steps + 4
        else:
            raise pickle.UnpicklingError("it is cut short, damaged, or not a file of results")


@cache
def _ordinary() -> re.Pattern[bytes]:
    """A batch of instructions that are small whatever their arguments."""
    special = {
        "LONG_BINPUT": rb"r..[\0-\x3f]\0",
        "PUT": rb"p\d{1,6}\n",
        "FRAME": rb"\x95...[\0-\x10]\0{4}",
        "GLOBAL": rb"c[^\n]*\n[^\n]*\n",
        "INST": rb"i[^\n]*\n[^\n]*\n",
    }
    codes: dict[int, bytes] = {}
    for op in pickletools.opcodes:
        if op.name not in (*special, "STOP", "EMPTY_SET", "FROZENSET"):
            size = op.arg.n if op.arg else 0
            codes[size] = codes.get(size, b"") + re.escape(op.code.encode("latin-1"))
    options = [b"[%s]%s" % (codes[size], b"." * size) for size in sorted(codes) if size >= 0]
    options[2:2] = [special.pop("LONG_BINPUT")]
    for size, width in _COUNT_BYTES.items():
        short = (re.escape(n.to_bytes(width, "little")) + b".{%d}" % n for n in range(_SHORT))
        options.append(b"[%s](?:%s)" % (codes[size], b"|".join(short)))
    options += [*special.values(), rb"[%s][^\n]*\n" % codes[pickletools.UP_TO_NEWLINE]]
    return re.compile(b"(?:%s){0,%d}+" % (b"|".join(options), _BATCH), re.DOTALL)
