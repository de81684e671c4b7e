"""Writing outputs: whole or not at all, never over an input, and with text kept as text."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from survcal.errors import InputError

if TYPE_CHECKING:
    import polars as pl

# What a spreadsheet would run as a formula. A plain signed number is left as it is.
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]\d+(\.\d+)?$"


@contextmanager
def _scratch(directory: Path) -> Iterator[Path]:
    if directory.is_file():
        raise InputError(f"{directory} is a file, where a folder is needed. Choose another --out.")
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".survcal-", dir=directory) as name:
        yield Path(name)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only if the block finishes."""
    with _scratch(path.parent) as scratch:
        yield scratch / path.name
        os.replace(scratch / path.name, path)


@contextmanager
def whole_files(
    directory: Path, stale: Iterable[str] = (), inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a temporary folder whose files move into `directory` together if the block finishes.

    The files named in `stale`, relative to `directory`, are removed in the same step. All else in
    `directory` is left alone, and nothing moves if one of `inputs` would be lost. If the move
    itself is interrupted, it is undone.
    """
    with _scratch(directory) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        written = [path.relative_to(new) for path in sorted(new.rglob("*")) if path.is_file()]
        for name in written:
            if (directory / name).is_dir():
                raise InputError(f"{directory / name} is a folder. Move it, or write elsewhere.")
        outgoing = [n for n in {*written, *map(Path, stale)} if (directory / n).is_file()]
        refuse_overwrite((directory / name for name in outgoing), inputs)
        moves = [(directory / name, old / name) for name in outgoing]
        moves += [(new / name, directory / name) for name in written]
        _move_all(moves)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            shutil.move(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                shutil.move(target, source)
        raise


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Stop if writing any of `outputs` would replace one of `inputs`."""
    existing = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(
                f"{output} is an input and would be overwritten. Choose another --out."
            )


def check_output(out: Path, example: str, inputs: Iterable[Path]) -> None:
    """Refuse early. Asking for the ending of `example` keeps a slip from replacing other data."""
    refuse_overwrite([out], inputs)
    ending = Path(example).suffix
    if out.is_dir() or out.suffix.lower() != ending:
        raise InputError(
            f"--out must name a {ending} file, which {out} is not. Try --out {example}."
        )


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write `table`, with an apostrophe before any text that a spreadsheet would run."""
    import polars as pl

    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    table.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep()).write_csv(path)
