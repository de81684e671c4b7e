"""Cross-validating models on a cohort: `survcal train`."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from survcal.errors import InputError, NotEstimable
from survcal.files import refuse_overwrite, whole_files, write_csv
from survcal.parallel import Failure, run_jobs
from survcal.readers import Table, TableInput, read_table
from survcal.readers.tables import is_path
from survcal.training.catalogue import Model, choose_models
from survcal.training.folds import FoldJob, StoredFold
from survcal.training.formats import read_record
from survcal.training.inputs.cohort import Cohort, describe_left_out, training_cohort
from survcal.training.inputs.gene_sets import GeneSetFiles, assign_gene_sets, gene_set_columns
from survcal.training.inputs.splits import make_splits, read_splits
from survcal.training.plan import RUN_FILE, RUN_KIND, Plan
from survcal.training.recipes import Recipe, choose_recipe

_PREDICTIONS, _LEFT_OUT = "predictions.csv", "left_out.csv"


@dataclass(frozen=True)
class Trained:
    """What `train` did. A model with a fold among `failures` is not in `predictions`.

    `reused` counts the folds that an earlier run had finished, and `left_out` gives a reason for
    each patient of the table who was not used.
    """

    predictions: Path
    models: tuple[str, ...]
    patients: int
    reused: int
    left_out: Mapping[str, str]
    failures: Mapping[str, Failure]
    notes: tuple[str, ...]


def train(
    table: TableInput,
    *,
    out: Path | str,
    models: Sequence[str] | str,
    slides: Path | str | None = None,
    gene_sets: GeneSetFiles = None,
    splits: Path | str | None = None,
    recipe: Recipe | str = "default",
    seed: int = 0,
    folds: int = 5,
    cohort: str | None = None,
    columns: Mapping[str, str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    verbose: bool = False,
) -> Trained:
    """Cross-validate `models`, and write their held-out curves to ``out/predictions.csv``.

    The arguments are those of ``survcal train``. `gene_sets` is a file, or files by model name
    with ``"all"`` for the rest. Folds already in `out` are reused if nothing about them differs.
    With `verbose`, the notes are printed before training starts, and progress is logged.
    """
    chosen = choose_models([models] if isinstance(models, str) else models)
    recipe, set_files = choose_recipe(recipe), assign_gene_sets(gene_sets, chosen)
    if slides is None and (needy := [model.name for model in chosen if model.needs_slides]):
        raise InputError(f"{needy[0]} needs slide features. Give their folder with --slides.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    out = Path(out).expanduser().resolve()
    inputs = [*set_files.values(), *([Path(table).expanduser()] if is_path(table) else [])]
    refuse_overwrite([out / name for name in (_PREDICTIONS, _LEFT_OUT, RUN_FILE)], inputs)

    notes: list[str] = []
    rows = read_table(table, list((columns or {}).values()))
    patients = _usable(rows, training_cohort(rows, columns, notes), chosen, slides is not None)
    cohort = cohort or _cohort_name(table)
    del rows
    sets = {path: gene_set_columns(path, patients.gene_names, notes) for path in set_files.values()}
    if splits is not None:  # Read before the slides too, which can take an hour to convert.
        listed = [(s.train, s.held_out) for s in read_splits(Path(splits), patients.ids)]
        placed = np.isin(np.arange(len(patients.ids)), np.concatenate(sum(listed, ())))
        patients = patients.keeping(placed, "no place in the splits")

    with _working_in(out) as scratch:
        store = None
        if slides is not None:
            patients, store = patients.with_slides(Path(slides), out / "features", notes)
        assert patients.outcomes is not None
        if splits is None:
            parts = make_splits(patients.outcomes, folds, seed)
        else:
            parts = read_splits(Path(splits), patients.ids)
        plan = Plan(patients, store, parts, recipe, seed, out, scratch / "genes.npy")
        np.save(plan.genes, patients.genes)
        jobs = {m.name: plan.jobs(m, sets[set_files[m]] if m in set_files else []) for m in chosen}
        reused = sum(job.path.exists() for group in jobs.values() for job in group)
        notes = [*dict.fromkeys(notes), *describe_left_out(patients.left_out, 3)]
        if verbose and notes:
            print(*notes, sep="\n", flush=True)
        # A terminal gets a progress bar, and a log file a line for each fold.
        done, failures = _run(jobs, workers, scheduler, log=verbose and not sys.stderr.isatty())
        _write(plan, done, cohort)
    return Trained(
        out / _PREDICTIONS,
        tuple(done),
        len(patients.ids),
        reused,
        patients.left_out,
        failures,
        tuple(notes),
    )


def _cohort_name(table: TableInput) -> str:
    """The table's name or, for the cohort.csv that `survcal tcga` writes, its folder's."""
    if not is_path(table):
        return "cohort"
    path = Path(table).expanduser()
    stem = re.sub(r"(?i)(\.(csv|tsv|txt|parquet|xlsx|zip|gz))+$", "", path.name)
    return (stem.lower() == "cohort" and path.parent.resolve().name) or stem


def _usable(table: Table, cohort: Cohort, models: Sequence[Model], has_slides: bool) -> Cohort:
    """All models of a run share their patients, so that they can be compared."""
    needy = [model.name for model in models if model.needs_genes or not has_slides]
    if needy and not cohort.gene_names:
        raise InputError(f"{needy[0]} needs genes, and {table.name} has no column of them.")
    if not needy and not (cohort.gene_names and any(model.family == "Cox" for model in models)):
        return replace(cohort, gene_names=[], genes=cohort.genes[:, :0])
    return cohort.with_genes()


@contextmanager
def _working_in(out: Path) -> Iterator[Path]:
    """Have `out` to this run alone, and yield a scratch folder there that workers can reach."""
    if (out / RUN_FILE).exists():
        read_record(out / RUN_FILE, RUN_KIND)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is training in {out}. Wait, or use another --out.") from None
    with lock:
        for pattern in (".training-*", "features/.survcal-*", "models/*/.survcal-*"):
            for left_by_a_kill in out.glob(pattern):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=".training-", dir=out) as scratch:
            yield Path(scratch)


def _run(
    jobs: Mapping[str, Sequence[FoldJob]], workers: int | None, scheduler: str | None, *, log: bool
) -> tuple[dict[str, Sequence[FoldJob]], dict[str, Failure]]:
    """The models whose folds are all done, and the folds that failed."""
    todo = [job for group in jobs.values() for job in group if not job.path.exists()]
    waiting = {
        job.label: replace(job, logged_as=f"{k} of {len(todo)}" if log else "")
        for k, job in enumerate(todo, 1)
    }
    results = run_jobs(
        waiting, workers=workers, scheduler=scheduler, gpu=True, description="Training folds"
    )
    failures = {label: why for label, why in results.items() if isinstance(why, Failure)}
    done = {m: group for m, group in jobs.items() if all(j.label not in failures for j in group)}
    if not done:
        label, why = next(iter(failures.items()))
        raise NotEstimable(f"no model could be trained; {label} failed with {why}") from why.error
    return done, failures


def _write(plan: Plan, jobs: Mapping[str, Sequence[FoldJob]], name: str) -> None:
    parts = [_held_out(job, plan.cohort, name) for group in jobs.values() for job in group]
    widest = max((part.columns for part in parts), key=len)
    left_out = pl.DataFrame(
        sorted(plan.cohort.left_out.items()), {"id": pl.String, "reason": pl.String}, orient="row"
    )
    with whole_files(plan.out) as new:
        write_csv(pl.concat(parts, how="diagonal").select(widest), new / _PREDICTIONS)
        write_csv(left_out, new / _LEFT_OUT)
        (new / RUN_FILE).write_text(json.dumps(plan.record(name, jobs), indent=1), encoding="utf-8")


def _held_out(job: FoldJob, cohort: Cohort, name: str) -> pl.DataFrame:
    assert cohort.outcomes is not None
    stored, rows = StoredFold(job.path), job.split.held_out
    return pl.DataFrame(
        {
            "id": cohort.ids[rows],
            "model": job.model.name,
            "cohort": name,
            "fold": job.split.name,
            "time": cohort.outcomes.time[rows],
            "event": cohort.outcomes.event[rows],
            **{f"hazard_{k}": column for k, column in enumerate(stored.held_out.T, 1)},
            **{f"edge_{k}": edge for k, edge in enumerate(stored.edges.tolist(), 1)},
        }
    )
