"""Result folders of MMP: a folder for each fold and each rerun, with times in days."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from survcal.arrays import CellError, require
from survcal.errors import InputError
from survcal.predictions import Predictions
from survcal.readers.folders.results import (
    Found,
    Reading,
    cohort_in,
    folder_of,
    restated,
    scored,
    stored_array,
    unexpected,
    words_of,
)
from survcal.study import Fold, Sample

_ENTRIES = ("all_event_times", "all_censorships", "all_risk_scores")
# Colons are illegal on Windows, so a copied folder may have anything in their place.
_TIMESTAMP = re.compile(r"\d\d(-\d\d){5}$")
_STAMP_LENGTH = len("yy-mm-dd-HH-MM-SS")
_FOLD = re.compile(r"k=(\d{1,3})")
_MEANING = {"loss_fn", "target_col"}
_INCIDENTAL = re.compile("results_dir|num_workers|overwrite|print_every|wandb.*")


def find(files: Sequence[Path]) -> Iterator[Found]:
    """The runs among `files`. Of a fold's reruns with the same settings, the latest is taken."""
    experiments: dict[Path, list[_Attempt]] = {}
    for path in files:
        if path.name == "test_results.pkl":
            folder = folder_of(path)
            fold = str(int((_FOLD.findall(str(folder)) or ["0"])[-1]))
            experiment = Path(_FOLD.sub("", _TIMESTAMP.sub("", str(folder))))
            experiments.setdefault(experiment, []).append(_Attempt(path, fold, _config(folder)))
    for experiment, attempts in experiments.items():
        cohort = cohort_in(experiment.name) or cohort_in(experiment.parent.as_posix())
        telling = sorted(_MEANING | _changed_between_reruns(attempts))
        runs: dict[tuple[str, ...], list[_Attempt]] = {}
        for attempt in sorted(attempts, key=lambda attempt: attempt.path):
            settings = tuple(f"{key}={attempt.config.get(key)}" for key in telling)
            runs.setdefault(settings, []).append(attempt)
        for settings, alike in runs.items():
            latest = {attempt.fold: attempt.path for attempt in alike}
            reruns = ", ".join(
                f"{latest[fold].parent.name[-_STAMP_LENGTH:]} for fold {fold}"
                for fold, count in Counter(attempt.fold for attempt in alike).items()
                if count > 1
            )
            note = f"MMP on {cohort or 'all'}: of several runs, read the latest: {reruns}."
            notes = [note] if reruns else []
            details = [*words_of(experiment), *settings]
            yield Found("MMP", cohort, details, latest, partial(_read, alike[0].config), notes)


class _Attempt(NamedTuple):
    path: Path
    fold: str
    config: dict[str, Any]


def _config(folder: Path) -> dict[str, Any]:
    """A run's settings, less those that only say where and when it ran."""
    path = folder / "config.json"
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        config = None
    if not isinstance(config, dict) or config.get("loss_fn") not in ("cox", "nll", "rank"):
        raise InputError(
            f"{path} is missing or has no `loss_fn` of cox, nll or rank, which says what MMP's "
            "scores mean. Copy it from the run, or export the predictions as a table."
        )
    return {
        key: value
        for key, value in config.items()
        if not _INCIDENTAL.fullmatch(key) and not _TIMESTAMP.search(str(value))
    }


def _changed_between_reruns(attempts: list[_Attempt]) -> set[str]:
    """The settings that make two runs of one fold different models."""
    first: dict[str, dict[str, Any]] = {}
    changed = set()
    for _, fold, config in attempts:
        other = first.setdefault(fold, config)
        changed |= {key for key in config | other if str(config.get(key)) != str(other.get(key))}
    return {
        key for key in changed if not any(_FOLD.search(str(a.config.get(key))) for a in attempts)
    }


def _read(config: dict[str, Any], found: Found, reading: Reading) -> list[Fold]:
    cox = config["loss_fn"] == "cox"
    reading.notes.append(
        f"MMP: times are {config.get('target_col', 'in days')}"
        + ("; the saved scores are exp(log_hazard), so their logarithm was taken." if cox else ".")
    )
    folds = []
    for name, path in found.files.items():
        results = reading.unpickle(path)
        ids = stored_array(path, results, "sample_ids").astype(np.str_).ravel()
        train, dumps = None, path.with_name("all_dumps.h5")
        # Each fold's linear predictor has its own offset, so its baseline needs its own training
        # patients. Their identifiers were saved out of order, and are left out.
        if cox and reading.outcomes is None and dumps.is_file():
            dumped = reading.unpickle(dumps).get("train")
            train = None if dumped is None else _sample(dumps, dumped, None, cox)
        folds.append(Fold(name, _sample(path, results, ids, cox), train))
    return folds


def _sample(path: Path, results: Any, ids: Any, cox: bool) -> Sample:
    entries = [stored_array(path, results, key).ravel() for key in _ENTRIES]
    sizes = {len(entry) for entry in entries} | ({len(ids)} if ids is not None else set())
    if len(sizes) > 1 or 0 in sizes or any(entry.dtype.kind not in "biuf" for entry in entries):
        raise unexpected(path, "its arrays do not have one number for each patient")
    time, censorship, risk = (entry.astype(np.float64) for entry in entries)
    sample = scored(path, ids, time, censorship, risk)
    if not cox:
        return sample
    try:
        require(
            risk > 0, risk, "risk", "is not the exp of a score. Check `loss_fn` in config.json."
        )
    except CellError as error:
        raise restated(path, ids, error) from None
    return replace(sample, predictions=Predictions("log_hazard", log_hazard=np.log(risk)))
