"""Parquet files."""

import io
from typing import Any

import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables.frames import read_frame

# Field numbers and type codes of parquet.thrift and Thrift's compact protocol.
_NUM_ROWS, _ROW_GROUPS, _TOTAL_BYTE_SIZE = 3, 4, 2
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_DAMAGED = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(data: bytes, name: str) -> tuple[pl.DataFrame, Ints]:
    """The columns that hold one value a row, and the rows' numbers."""
    rows, size = _declared(data, name)
    limits.BYTES.check(size, name)
    try:
        scan = pl.scan_parquet(data)
        schema = scan.collect_schema()
        limits.check_shape(rows, len(schema), name)
        flat = [position for position, kind in enumerate(schema.dtypes()) if not kind.is_nested()]
        frame, numbers = read_frame(scan.select(pl.nth(flat)).collect(), name)
    except _DAMAGED as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Save it again.") from None
    # A long text is stored once however many rows have it, until it is used.
    lengths = (c.str.len_bytes().cast(pl.Int64).sum() for c in frame if c.dtype == pl.String)
    limits.BYTES.check(int(sum(lengths)), name)
    return frame, numbers


def _declared(data: bytes, name: str) -> tuple[int, int]:
    """The rows and the decompressed size in the footer. polars does not report the size."""
    length = int.from_bytes(data[-8:-4], "little")
    try:
        footer = _value(io.BytesIO(data[-8 - length : -8]), _STRUCT)
        size = sum(group[_TOTAL_BYTE_SIZE] for group in footer[_ROW_GROUPS])
        return int(footer[_NUM_ROWS]), int(size)
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{name} is a Parquet file that is cut short. Copy it again.") from None


def _value(stream: io.BytesIO, kind: int) -> Any:
    """One value of the footer: a whole number, a list or a structure. Others are passed over."""
    if kind in (_I16, _I32, _I64):
        number = _varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if kind in (_DOUBLE, _BINARY):
        stream.seek((8 if kind == _DOUBLE else _varint(stream)) - 1, io.SEEK_CUR)
        return stream.read(1)[0]
    if kind in (_LIST, _SET):
        count, item = divmod(stream.read(1)[0], 16)
        count = _varint(stream) if count == 15 else count
        return [_value(stream, item) for _ in range(count)]
    if kind != _STRUCT:
        raise ValueError(kind)
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, item = divmod(header, 16)
        number = number + step if step else _value(stream, _I16)
        fields[number] = item == _TRUE if item in (_TRUE, _FALSE) else _value(stream, item)
    return fields


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
