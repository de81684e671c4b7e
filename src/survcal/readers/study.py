"""From the inputs that a user names to a study."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from survcal.errors import InputError
from survcal.readers.assembly import assemble
from survcal.readers.columns import check_chosen, match_columns
from survcal.readers.consistency import compare_runs
from survcal.readers.folders import read_folders, result_files
from survcal.readers.prediction_tables import read_blocks
from survcal.readers.tables import TableInput, is_path, read_table
from survcal.study import Study

_TRAINED = "predictions.csv"
_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|tab|txt|parquet|pq|xlsx|gz|zip))+$")


def read_study(
    inputs: TableInput | Sequence[TableInput],
    *,
    columns: Mapping[str, str] | None = None,
    by: Sequence[str] = (),
    outcomes: TableInput | None = None,
) -> Study:
    """Read prediction tables and result folders.

    Parameters
    ----------
    inputs
        A path or a frame, or a list of them.
    columns
        The column for each role whose name is not recognised, as in ``{"time": "OS.time"}``.
    by
        Columns whose labels define subgroups.
    outcomes
        A table of outcomes, joined to the predictions by identifier.
    """
    chosen, by = dict(columns or {}), [by] if isinstance(by, str) else by
    given, folders = _sort_inputs(inputs)
    hints, models = list(chosen.values()), _default_models(given)
    tables = [
        read_table(one, hints, "the frame" if len(given) == 1 else f"frame {position + 1}")
        for position, one in enumerate(given)
    ]
    joined = [] if outcomes is None else [read_table(outcomes, hints, "the outcomes")]
    check_chosen(chosen, tables + joined)
    separate = match_columns(joined[0], chosen) if joined else None
    blocks, sources, notes = read_folders(folders, by, separate)
    for table, model in zip(tables, models, strict=True):
        found, said = read_blocks(match_columns(table, chosen), model, by, separate)
        blocks += found
        notes += said
    runs, said = assemble(blocks)
    notes += said + compare_runs(runs)
    sources += [table.source for table in tables + joined]
    return Study(runs, tuple(sources), tuple(dict.fromkeys(notes)))


def input_files(inputs: TableInput | Sequence[TableInput]) -> list[Path]:
    """The tables and result pickles that `inputs` name, which no output may replace."""
    tables, folders = _sort_inputs(inputs)
    return [*filter(is_path, tables), *(path for root in folders for path in result_files(root))]


def _sort_inputs(inputs: TableInput | Sequence[TableInput]) -> tuple[list[TableInput], list[Path]]:
    """The tables, and the result folders or single pickles."""
    several: list[TableInput] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not several:
        raise InputError("There is no input. Name a prediction table or a result folder.")
    tables, folders = [], []
    for one in several:
        if not is_path(one):
            tables.append(one)
        elif ((path := Path(one).expanduser()) / _TRAINED).is_file():
            tables.append(path / _TRAINED)
        elif path.is_dir() or (path.suffix == ".pkl" and path.is_file()):
            folders.append(path)
        else:
            tables.append(path)
    return tables, folders


def _default_models(tables: list[TableInput]) -> list[str]:
    """A name for the model of each table: the file's, with its folders if files share a name."""
    paths = {i: Path(os.path.abspath(one)) for i, one in enumerate(tables) if is_path(one)}
    stems = {i: _EXTENSIONS.sub("", path.name) or path.name for i, path in paths.items()}
    models = []
    for position in range(len(tables)):
        if position not in paths:
            models.append("model" if len(tables) == 1 else f"model {position + 1}")
            continue
        alike = {paths[i] for i, stem in stems.items() if stem == stems[position]}
        if len(alike) == 1:
            models.append(stems[position])
            continue
        relative = paths[position].relative_to(os.path.commonpath(list(alike)))
        models.append(
            (relative.parent / stems[position]).as_posix()
            if relative.parent.name
            else relative.name
        )
    return models
