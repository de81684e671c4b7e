"""Result folders of SurvPath, which hold the logits of discrete hazards but not their edges."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from survcal.arrays import CellError, Floats
from survcal.curves import GridCurves
from survcal.outcomes import Outcomes
from survcal.predictions import Predictions
from survcal.readers.folders.results import (
    Found,
    Reading,
    absent_folds,
    by_patient,
    cohort_in,
    folder_of,
    patients_in,
    restated,
    scored,
    stored_array,
    words_of,
)
from survcal.readers.outcomes import read_outcomes
from survcal.readers.tables import read_table
from survcal.study import Fold, Sample

_BARCODE = 12


def find(files: Sequence[Path]) -> Iterator[Found]:
    """The runs among `files`."""
    runs: dict[Path, dict[str, Path]] = {}
    for path in files:
        if match := re.fullmatch(r"split_(\d{1,3})_results\.pkl", path.name):
            runs.setdefault(folder_of(path), {})[str(int(match[1]))] = path
    for folder, folds in runs.items():
        # The repository trains its baselines too, and calls the architecture the modality.
        modality = re.search(r"_modality_(.+?)_pathT_", folder.name)
        model = modality[1] if modality and modality[1] != "survpath" else "SurvPath"
        yield Found(model, cohort_in(folder.name), words_of(folder), folds, _read)


def _read(found: Found, reading: Reading) -> list[Fold]:
    samples, logits, bins = {}, {}, 0
    for name, path in found.files.items():
        records = reading.unpickle(path)
        entries = (by_patient(path, records, key) for key in ("time", "censorship", "risk"))
        samples[name] = scored(path, patients_in(path, records), *entries)
        bins = bins or max(1, stored_array(path, next(iter(records.values())), "logits").size)
        logits[name] = by_patient(path, records, "logits", bins).reshape(-1, bins)
    cohort = _label_file(samples, reading) or _whole_cohort(found, samples)
    edges = None if cohort is None else _edges(cohort, bins)
    label = f"{found.model} on {found.cohort or 'all'}"
    if edges is None:
        reading.notes.append(
            f"{label}: only the scores were read, because the bin edges cannot be recovered "
            "without every patient's outcome. To audit its own probabilities, give the label "
            "file that it trained on with --outcomes."
        )
        return [Fold(name, sample) for name, sample in samples.items()]
    reading.notes.append(
        f"{label}: the bins end at {', '.join(f'{edge:g}' for edge in edges)}, recovered as in "
        "training from the whole cohort's event times and longest follow-up."
    )
    return [
        Fold(name, _with_curves(found.files[name], sample, edges, logits[name]))
        for name, sample in samples.items()
    ]


def _with_curves(path: Path, sample: Sample, edges: Floats, logits: Floats) -> Sample:
    try:
        curves = GridCurves.from_logits(edges, logits)
    except CellError as error:
        raise restated(path, sample.ids, error) from None
    return replace(sample, predictions=Predictions("hazards", curves, risk=sample.predictions.risk))


def _edges(cohort: Outcomes, bins: int) -> Floats | None:
    """Quantiles of the event times, then the longest follow-up; `None` if they do not increase."""
    if not cohort.events:
        return None
    inner = np.quantile(cohort.time[cohort.is_event], np.arange(1, bins) / bins)
    edges = np.append(inner, cohort.time.max())
    return edges if (np.diff(edges) > 0).all() else None


def _label_file(samples: dict[str, Sample], reading: Reading) -> Outcomes | None:
    """The patients of the user's outcomes, if that table is the label file of this run."""
    given = reading.outcomes
    if given is None or not {"case_id", "slide_id"} <= set(given.table.columns):
        return None
    ids, first = np.unique(given.table.ids("case_id"), return_index=True)
    labels = read_outcomes(replace(given, table=given.table.take(first)))
    for sample in samples.values():
        assert sample.ids is not None
        rows = np.searchsorted(ids, sample.ids).clip(max=len(ids) - 1)
        same_times = np.allclose(labels.time[rows], sample.outcomes.time, rtol=1e-5)
        if not (same_times and np.array_equal(labels.event[rows], sample.outcomes.event)):
            return None
    return labels


def _whole_cohort(found: Found, samples: dict[str, Sample]) -> Outcomes | None:
    """The patients of all folds, if the folds hold everyone that the run's splits list."""
    if absent_folds(found):
        return None
    evaluated = {p[:_BARCODE] for s in samples.values() if s.ids is not None for p in s.ids}
    for name, path in found.files.items():
        if (splits := path.with_name(f"splits_{name}.csv")).is_file():
            table = read_table(splits, ["train", "val"])
            for column in {"train", "val"} & set(table.columns):
                if {slide[:_BARCODE] for slide in table.keys(column).drop_nulls()} - evaluated:
                    return None
    return Outcomes.concat([sample.outcomes for sample in samples.values()])
