"""Curves for new patients from a trained run: `survcal predict`."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from survcal.arrays import Bools, Floats, finite
from survcal.curves import GridCurves
from survcal.errors import InputError
from survcal.files import check_output, whole_file, write_csv
from survcal.progress import track
from survcal.readers import TableInput, read_table
from survcal.readers.tables import is_path
from survcal.training.catalogue import choose_models
from survcal.training.folds import StoredFold
from survcal.training.formats import read_record
from survcal.training.inputs.cohort import Cohort, describe_left_out, new_cohort
from survcal.training.plan import RUN_FILE, RUN_KIND
from survcal.training.preprocessing import Patients

_TIMES = 20


@dataclass(frozen=True)
class Predicted:
    """What `predict` did. `left_out` gives a reason for each patient who was not scored."""

    predictions: Path
    models: tuple[str, ...]
    patients: int
    left_out: Mapping[str, str]
    notes: tuple[str, ...]


def predict(
    run: Path | str,
    table: TableInput,
    *,
    out: Path | str,
    slides: Path | str | None = None,
    models: Sequence[str] | str | None = None,
    horizons: Sequence[float] = (),
    columns: Mapping[str, str] | None = None,
) -> Predicted:
    """Write each patient's survival curve, the mean over a run's folds, as ``S(t)`` columns.

    A fold does not score a patient whose id it was trained on. The arguments are those of
    ``survcal predict``.
    """
    run, out = Path(run).expanduser(), Path(out).expanduser()
    if not (run / RUN_FILE).is_file():
        raise InputError(f"{run} has no {RUN_FILE}. Give the --out folder of `survcal train`.")
    record = read_record(run / RUN_FILE, RUN_KIND)
    folds = _open_folds(run, record, [models] if isinstance(models, str) else models)
    own = [run / "predictions.csv", run / "left_out.csv"]
    check_output(out, "curves.csv", [*own, *([Path(table).expanduser()] if is_path(table) else [])])
    stored = [fold for group in folds.values() for fold in group.values()]
    times = _times([fold.edges for fold in stored], horizons)
    reads_slides = any(fold.reads_slides for fold in stored)
    if reads_slides and slides is None:
        raise InputError("These models need slide features. Give their folder with --slides.")

    read = np.unique(np.concatenate([fold.gene_columns for fold in stored]))
    rows = read_table(table, list((columns or {}).values()))
    cohort = new_cohort(rows, columns, record["genes"], read)
    cohort = cohort.with_genes() if len(read) else cohort
    scorers = _unseen(cohort, record).sum(axis=0)
    cohort = cohort.keeping(scorers > 0, "an id that every fold trained on")

    notes: list[str] = []
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".survcal-", dir=out.parent) as name:
        scratch, bags = Path(name), None
        if reads_slides and slides is not None:
            cohort, store = cohort.with_slides(Path(slides), scratch / "features", notes)
            if (bags := store.bags).width != record["features"]:
                raise InputError(
                    f"The slides in {slides} have {bags.width} features a patch, and the models "
                    f"were trained on {record['features']}. Use the same encoder."
                )
        genes = np.full((len(cohort.ids), len(record["genes"])), np.nan, dtype=np.float32)
        genes[:, read] = cohort.genes
        unseen, parts = _unseen(cohort, record), []
        for model, group in track(folds.items(), "Scoring", len(folds)):
            risks = [
                GridCurves.from_hazards(f.edges, f.hazards(Patients(genes, bags), scratch))
                for f in (group[fold] for fold in record["trained_on"])
            ]
            total = np.einsum("fp,fpt->pt", unseen, [curves.risk_on(times) for curves in risks])
            parts.append(_table(cohort, model, times, 1 - total / unseen.sum(axis=0)[:, None]))
    if seen := np.count_nonzero(~unseen.all(axis=0)):
        notes.append(
            f"{seen:,} ids are in the training cohort; only folds without them score them."
        )
    notes += describe_left_out(cohort.left_out, len(cohort.left_out))
    with whole_file(out) as new:
        write_csv(pl.concat(parts), new)
    return Predicted(out, tuple(folds), len(cohort.ids), cohort.left_out, tuple(notes))


def _open_folds(
    run: Path, record: Mapping[str, Any], models: Sequence[str] | None
) -> dict[str, dict[str, StoredFold]]:
    trained = record["models"]
    names = [model.name for model in choose_models(models)] if models else list(trained)
    if absent := [name for name in names if name not in trained]:
        raise InputError(f"{run} has no {absent[0]}. Choose from: {', '.join(trained)}.")
    return {m: {fold: StoredFold(run / file) for fold, file in trained[m].items()} for m in names}


def _unseen(cohort: Cohort, record: Mapping[str, Any]) -> Bools:
    """For each fold, the patients whom it was not trained on."""
    return np.array([~np.isin(cohort.ids, ids) for ids in record["trained_on"].values()])


def _times(edges: Sequence[Floats], horizons: Sequence[float]) -> Floats:
    """`horizons`, or round times spread like the training events, up to where all curves reach."""
    end = min(float(part[-1]) for part in edges)
    if len(horizons):
        times = np.unique(finite(horizons, "--horizon"))
        if times[0] <= 0 or times[-1] > end:
            raise InputError(f"--horizon must be above 0 and at most {end:g}, where curves end.")
        return times
    spread = np.quantile(np.append(np.concatenate(edges), 0), np.arange(1, _TIMES + 1) / _TIMES)
    three_digits = Context(prec=3, rounding=ROUND_DOWN).create_decimal
    return np.unique([float(three_digits(str(time))) for time in spread.clip(max=end)])


def _table(cohort: Cohort, model: str, times: Floats, survival: Floats) -> pl.DataFrame:
    known = cohort.outcomes
    outcomes = {} if known is None else {"time": known.time, "event": known.event}
    if known is not None and known.entry is not None:
        outcomes["entry"] = known.entry
    headers = [f"S({np.format_float_positional(time, trim='-')})" for time in times]
    curves = dict(zip(headers, survival.T, strict=True))
    return pl.DataFrame({"id": cohort.ids, "model": model, **outcomes, **curves})
