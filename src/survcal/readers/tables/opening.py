"""Opening a table: telling its kind from its content, and unpacking it within the limits."""

import codecs
import gzip
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

import polars as pl

from survcal.arrays import Ints
from survcal.errors import InputError
from survcal.readers import limits
from survcal.readers.tables.delimited import SEPARATORS, read_delimited
from survcal.readers.tables.frames import read_frame
from survcal.readers.tables.grid import no_table
from survcal.readers.tables.numerals import decimal_marks
from survcal.readers.tables.parquet import read_parquet
from survcal.readers.tables.table import Table, listed
from survcal.readers.tables.workbook import read_workbook
from survcal.study import Source

TableInput: TypeAlias = Any
"""A path, a polars or pandas frame, or a mapping from headers to arrays."""

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
# A smaller file fits in memory whatever it holds, and is measured as it is parsed.
_MEASURE_FIRST = 2**27
# zipfile reports an encrypted member as a RuntimeError, and a bad offset as a ValueError.
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)


def is_path(given: object) -> bool:
    """Whether an input names a file or folder."""
    return isinstance(given, str | os.PathLike)


def read_table(given: TableInput, hints: Sequence[str] = (), name: str = "the frame") -> Table:
    """Read CSV, TSV, Parquet or xlsx, plain, zipped or gzipped; or a frame, called `name`.

    `hints` are headers that the caller expects, which help to tell the header from a title.
    """
    if is_path(given):
        path = Path(given).expanduser()
        name = str(path)
        try:
            data = _bytes_of(path)
            source = Source(path.name, hashlib.sha256(data).hexdigest())
            frame, rows, separator = _parse(_unpack(data, name), name, hints)
        except InputError:
            raise
        except MemoryError:
            raise InputError(f"{name} does not fit in memory. Split it.") from None
        except _DAMAGED as error:
            raise InputError(f"{name} cannot be read ({error}). Save it again.") from None
    else:
        (frame, rows), separator = read_frame(given, name), ""
        source = Source(name, _digest(frame))
    if not frame.height:
        raise no_table(name)
    # Semicolons come from countries where `1.250` may well be in thousands.
    marks = decimal_marks(frame) or frozenset(".," if separator == ";" else "")
    return Table(name, frame, rows, source, marks)


def _bytes_of(path: Path) -> bytes:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a table is needed. Name the file.")
    size = path.stat().st_size
    limits.BYTES.check(size, str(path))
    with path.open("rb") as file:
        return _read_within_limits(file, str(path)) if size > _MEASURE_FIRST else file.read()


def _digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256(repr(frame.columns).encode())
    for column in frame:
        if column.dtype.is_float():
            digest.update(column.to_numpy().tobytes())
        else:
            column = column.to_physical() if column.dtype.is_temporal() else column
            digest.update(column.cast(pl.String).fill_null("").str.join("\n").item().encode())
    return digest.hexdigest()


def _unpack(data: bytes, name: str) -> bytes:
    """The content of a gzip file, or of the one file in a zip archive; else `data` itself."""
    if data.startswith(_GZIP):
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as unzipped:
            return _read_within_limits(unzipped, name)
    if not data.startswith(_ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "[Content_Types].xml" in archive.namelist():
            return data
        members = [member for member in archive.infolist() if _is_visible(member)]
        if len(members) != 1:
            inside = listed([member.filename for member in members]) or "nothing"
            raise InputError(f"{name} holds {inside}, not one table. Unzip it and name the input.")
        limits.BYTES.check(members[0].file_size, name)
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} uses an unusual compression. Unzip it and name the table.")
        with archive.open(members[0]) as member:
            return _read_within_limits(member, name)


def _is_visible(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return not (member.filename.endswith("/") or "__MACOSX" in path.parts or path.name[:1] == ".")


def _read_within_limits(stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    """Measure a stream without keeping it, and only then read it."""
    head = stream.read(2**20)
    is_text = not head.startswith((_GZIP, _ZIP, _PARQUET))
    separator = max((mark.encode() for mark in SEPARATORS), key=head.count)
    stream.seek(0)
    size = lines = cells = 0
    while chunk := stream.read(limits.LINE.most + 1):
        size += len(chunk)
        limits.BYTES.check(size, name)
        if is_text:
            breaks = chunk.count(b"\n") or chunk.count(b"\r")
            lines += breaks
            cells += chunk.count(separator)
            limits.LINE.check(0 if breaks else len(chunk), name)
            limits.ROWS.check(lines - 1, name)
            limits.CELLS.check(cells + lines, name)
    stream.seek(0)
    return stream.read(size)


def _parse(data: bytes, name: str, hints: Sequence[str]) -> tuple[pl.DataFrame, Ints, str]:
    """The cells, their rows' numbers, and the separator if the table is text."""
    if data.startswith(_ZIP):
        return *read_workbook(data, name, hints), ""
    if data.startswith(_PARQUET) and b"\0" in data:
        return *read_parquet(data, name), ""
    # Text stays in bytes, and is copied only if it changes, since a table can fill the memory.
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise _not_text(name, data[: error.start], "the encoding is not UTF-8") from None
    if b"\0" in data:
        raise _not_text(name, data[: data.index(b"\0")], "there is a NUL character")
    return read_delimited(data, name, hints)


def _not_text(name: str, before: bytes, cause: str) -> InputError:
    row = before.count(b"\n") + 1
    return InputError(
        f"{name}, row {row}: {cause}, or this is not a table. Save "
        'it as "CSV UTF-8", xlsx or Parquet.'
    )
