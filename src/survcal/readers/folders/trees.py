"""Finding the runs in trees of result folders, naming them and reading them."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from survcal.errors import InputError
from survcal.readers.assembly import Block
from survcal.readers.columns import Columns
from survcal.readers.folders import mcat, mmp, survpath
from survcal.readers.folders.results import Found, Reading, absent_folds
from survcal.readers.joining import join, read_groups
from survcal.readers.outcomes import outcome_notes, read_outcomes
from survcal.readers.patients import Key
from survcal.study import Sample, Source


def result_files(root: Path) -> list[Path]:
    """The result pickles under a folder, following links but passing over hidden folders."""
    if not root.is_dir():
        return [root] if root.is_file() else []
    files, seen = [], set()
    for folder, children, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        children[:] = [] if real in seen else sorted(c for c in children if c[0] != ".")
        if real not in seen:
            files += [Path(folder, name) for name in sorted(names) if name.endswith("results.pkl")]
        seen.add(real)
    return files


def read_folders(
    roots: Sequence[Path], by: Sequence[str], outcomes: Columns | None
) -> tuple[list[Block], list[Source], list[str]]:
    """The samples in result folders, a hash for each of `roots`, and notes on the reading."""
    trees = {root: result_files(root) for root in roots}
    files = list({os.path.abspath(p): p for tree in trees.values() for p in tree}.values())
    runs = [run for layout in (mcat, survpath, mmp) for run in layout.find(files)]
    used = {os.path.abspath(path) for run in runs for path in run.files.values()}
    for root, tree in trees.items():
        if used.isdisjoint(map(os.path.abspath, tree)):
            raise InputError(
                f"{root} holds no results of MCAT, PORPOISE, SurvPath or MMP (such as "
                "split_latest_val_0_results.pkl) and no predictions.csv. Name such a folder, or "
                "name the tables themselves."
            )
    reading, blocks = Reading(outcomes), []
    for run in _named(runs):
        reading.notes += run.notes
        if absent := absent_folds(run):
            label = f"{run.model} on {run.cohort or 'all'}"
            reading.notes.append(f"{label}: there are no results for fold {', '.join(absent)}.")
        for fold in run.read(run, reading):
            path, key = run.files[fold.name], Key(run.model, run.cohort, fold.name, False)
            sample = _joined(fold.sample, path, by, reading)
            blocks.append(Block(key, sample, partial(_where, path)))
            if fold.train is not None:
                blocks.append(Block(key._replace(train=True), fold.train, partial(_where, path)))
    return blocks, [_source(root, reading.hashes) for root in trees], reading.notes


def _where(path: Path, row: int, role: str = "") -> str:
    return f"{path}, entry {row + 1}"


def _joined(sample: Sample, path: Path, by: Sequence[str], reading: Reading) -> Sample:
    """The sample with its outcomes and groups from the user's table, if one was given."""
    if reading.outcomes is None:
        return replace(sample, groups=read_groups(by, []))
    ids = pl.Series(np.asarray(sample.ids))
    positions = join(reading.outcomes, ids, None, partial(_where, path))
    known = replace(reading.outcomes, table=reading.outcomes.table.take(positions))
    outcomes = read_outcomes(known)
    saved = sample.outcomes.time
    if sample.predictions.curves is not None and not np.allclose(outcomes.time, saved, rtol=0.05):
        raise InputError(
            f"The times in {known.table.name} are not those in {path}, whose bins are in the "
            "run's own unit and endpoint. Give the outcomes that the model trained on."
        )
    reading.notes += [
        f"The outcomes in {known.table.source.name} replace those saved with the results.",
        *known.notes,
        *outcome_notes(known, outcomes),
    ]
    return replace(sample, outcomes=outcomes, groups=read_groups(by, [known.table]))


def _named(runs: list[Found]) -> list[Found]:
    """Where a model has several runs on one cohort, add to its names the words that differ."""
    models = defaultdict(list)
    for run in runs:
        models[run.model].append(run)
    named = []
    for model, alike in models.items():
        cohorts = defaultdict(list)
        for run in alike:
            cohorts[run.cohort].append(set(run.details))
        telling = set().union(*(set.union(*d) - set.intersection(*d) for d in cohorts.values()))
        for run in alike:
            words = " ".join(word for word in dict.fromkeys(run.details) if word in telling)
            named.append(replace(run, model=f"{model} ({words})" if words else model))
    return named


def _source(root: Path, hashes: dict[Path, str]) -> Source:
    """A folder's hash is that of a list of the pickles read, as `sha256sum` would print it."""
    base = os.path.abspath(root)
    found = {os.path.abspath(path): digest for path, digest in hashes.items()}
    if base in found:
        return Source(root.name, found[base])
    prefix = os.path.join(base, "")
    inside = {
        p[len(prefix) :].replace(os.sep, "/"): found[p] for p in found if p.startswith(prefix)
    }
    listing = "".join(f"{inside[name]}  {name}\n" for name in sorted(inside))
    return Source(os.path.basename(base), hashlib.sha256(os.fsencode(listing)).hexdigest())
