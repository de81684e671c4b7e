"""The audit of a whole study."""

import platform
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from survcal import __version__
from survcal.auditing import findings
from survcal.auditing.comparisons import compare
from survcal.auditing.cox_control import cox_controls
from survcal.auditing.decisions import decide
from survcal.auditing.horizons import Horizons, cohort_horizons
from survcal.auditing.methods import base_method
from survcal.auditing.results import Results
from survcal.auditing.runs import RunAudit, audit_run, describe
from survcal.auditing.settings import Settings
from survcal.auditing.tables import SCHEMAS, Row, frame
from survcal.errors import InputError
from survcal.parallel import Failure, run_jobs
from survcal.readers import Covariates
from survcal.study import Run, Study

# Under about this many rows of `folds.csv`, starting other processes takes longer than the audit.
_WORTH_PROCESSES = 600
_PATIENTS_LIKE_A_ROW = 300


def audit_study(
    study: Study,
    settings: Settings,
    covariates: Covariates | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Audit every run of `study`. The results do not depend on `workers` or `scheduler`."""
    runs = [run.in_fixed_order() for run in study.runs]
    _refuse_impossible(runs, settings)
    cohorts: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        cohorts[run.cohort].append(run)
    horizons = {
        name: cohort_horizons(members, settings.horizons, paper=settings.paper)
        for name, members in cohorts.items()
    }

    tables: dict[str, list[Row]] = {name: [] for name in SCHEMAS}
    tables["runs"] = [describe(run) for run in runs]
    for name, members in cohorts.items():
        tables["findings"] += findings.about_cohort(members, horizons[name])
        if covariates is not None:
            for table, row in cox_controls(members, covariates, horizons[name].headline, settings):
                tables[table].append(row)

    audits = _audit_runs(runs, horizons, settings, workers, scheduler)
    for audit in audits.values():
        for table, rows in audit.rows.items():
            tables[table] += rows
    if not settings.paper:
        for members in cohorts.values():
            measured = [(run, audits[run].measured) for run in members if audits[run].measured]
            tables["comparisons"] += compare(measured)
    tables["findings"] += [findings.finding("info", "input", note) for note in study.notes]
    tables["findings"].sort(key=lambda row: row["level"] != "warning")
    decide(tables, settings)

    versions = {
        "survcal": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "polars": pl.__version__,
    }
    frames = {name: frame(name, rows) for name, rows in tables.items()}
    return Results(settings=settings, inputs=study.sources, versions=versions, **frames)


def _refuse_impossible(runs: Sequence[Run], settings: Settings) -> None:
    follow_up = max(float(run.outcomes.time.max()) for run in runs)
    if settings.horizons and min(settings.horizons) > follow_up:
        raise InputError(findings.past_follow_up(settings.horizons, follow_up))
    if settings.paper and settings.by:
        raise InputError("The paper's protocol has no subgroups. Use --by with the default one.")


def _audit_runs(
    runs: Sequence[Run],
    horizons: dict[str, Horizons],
    settings: Settings,
    workers: int | None,
    scheduler: str | None,
) -> dict[Run, RunAudit]:
    rows = (1 + len(settings.calibrators)) * sum(
        len(horizons[run.cohort].times)
        * (len(run.folds) + len(run.outcomes) / _PATIENTS_LIKE_A_ROW)
        for run in runs
    )
    if workers is None and rows < _WORTH_PROCESSES:
        workers = 1
    jobs = {
        str(position): partial(audit_run, run, horizons[run.cohort], settings)
        for position, run in enumerate(runs)
    }
    done = run_jobs(jobs, workers=workers, scheduler=scheduler, description="Auditing")
    return {
        run: _failed(run, horizons[run.cohort], result) if isinstance(result, Failure) else result
        for run, result in zip(runs, done.values(), strict=True)
    }


def _failed(run: Run, horizons: Horizons, failure: Failure) -> RunAudit:
    """What stands for a run whose job broke, so that the other runs are still reported."""
    if isinstance(failure.error, InputError):
        raise failure.error
    reason = f"its audit failed with {failure}"
    warnings.warn(f"{run.model!r} on {run.cohort!r}: {reason}\n{failure.traceback}", stacklevel=2)
    audit = RunAudit()
    key = {"model": run.model, "cohort": run.cohort, "method": base_method(run)}
    rows = ({"horizon": time, "headline": time == horizons.headline} for time in horizons.times)
    audit.add("summary", key | {"untested": reason, "note": reason}, rows)
    audit.add(
        "findings", {}, [findings.finding("warning", "failed", f"Not audited: {reason}.", run)]
    )
    return audit
