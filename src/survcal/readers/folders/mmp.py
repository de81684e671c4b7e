"""Result folders of MMP: a folder for each fold and each rerun, with times in days."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from survcal.arrays import CellError, require
from survcal.errors import InputError
from survcal.predictions import Predictions
from survcal.readers.folders.results import (
    Found,
    Reading,
    cohort_in,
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
_FOLD = re.compile(r"k=(\d{1,3})")
# Settings that differ between the folds or the reruns of one experiment.
_INCIDENTAL = re.compile("split_(dir|k|name.*)|results_dir|exp_code|.*_path|num_workers|overwrite")


def find(files: Sequence[Path]) -> Iterator[Found]:
    """The runs among `files`. Of a fold's reruns with the same settings, the latest is taken."""
    runs: dict[tuple[Path, str], dict[str, list[Path]]] = {}
    for path in files:
        if path.name == "test_results.pkl":
            folder = path.absolute().parent
            experiment = Path(_FOLD.sub("", str(folder.with_name(_TIMESTAMP.sub("", folder.name)))))
            fold = str(int((_FOLD.findall(str(folder)) or ["0"])[-1]))
            reruns = runs.setdefault((experiment, _settings(folder)), {})
            reruns.setdefault(fold, []).append(path)
    for (experiment, settings), folds in runs.items():
        config = json.loads(settings)
        latest = {fold: max(paths) for fold, paths in folds.items()}
        notes = [
            f"MMP: of {len(paths)} runs of fold {fold}, read the latest, {max(paths).parent.name}."
            for fold, paths in folds.items()
            if len(paths) > 1
        ]
        details = [*words_of(experiment), *(f"{key}={value}" for key, value in config.items())]
        cohort = cohort_in(experiment.name) or cohort_in(str(experiment))
        yield Found("MMP", cohort, details, latest, partial(_read, config), notes)


def _settings(folder: Path) -> str:
    """What makes an experiment, from its ``config.json``, in a form that can be compared."""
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
    kept = {
        key: value
        for key, value in config.items()
        if not _INCIDENTAL.fullmatch(key) and not _FOLD.search(str(value))
    }
    return json.dumps(kept, sort_keys=True)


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
