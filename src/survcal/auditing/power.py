"""What a cohort can detect: false alarms and power by simulation, and the events needed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from survcal.arrays import Floats, Ints
from survcal.auditing.cells import Cells
from survcal.auditing.horizons import cohort_horizons
from survcal.auditing.settings import Settings
from survcal.auditing.simulation import draw_outcomes, planned_cohort, true_risk
from survcal.auditing.tables import Row
from survcal.errors import InputError, NotEstimable, attempt
from survcal.estimators.reconstruction import base_curves
from survcal.metrics.hypotheses import calibration_test, dagostino_nam, growth_needed
from survcal.outcomes import Outcomes
from survcal.parallel import Failure, run_jobs
from survcal.progress import track
from survcal.study import Run, Study

_LEVEL = 0.05
# A large sample is simulated in part: enough of it to hold this many events, within these sizes.
_ENOUGH_EVENTS = 1000
_FEWEST_SIMULATED, _MOST_SIMULATED = 10_000, 100_000
# Below this many simulated patients in all, starting workers takes longer than the work.
_WORTH_WORKERS = 500_000

_PValues = tuple[Floats, Floats | NotEstimable]
"""Simulated p-values of the default test, and of the paper's."""

SCHEMA = {
    **dict.fromkeys(("model", "cohort"), pl.String),
    "horizon": pl.Float64,
    "sample": pl.String,
    **dict.fromkeys(("n", "events"), pl.Int64),
    **dict.fromkeys(("oe", "slope", "default", "paper", "paper_corrected"), pl.Float64),
    **dict.fromkeys(("n_needed", "events_needed"), pl.Int64),
    "note": pl.String,
}


@dataclass(frozen=True)
class Plan:
    """The errors to detect, each on its own, and how many samples to simulate for each."""

    oe: Sequence[float]
    slope: Sequence[float]
    replicates: int
    seed: int

    def __post_init__(self) -> None:
        Settings(seed=self.seed)  # Checks it as an audit does.
        for ratio in self.oe:
            if not 0.01 <= ratio <= 100:
                raise InputError(f"An O/E must lie from 0.01 to 100, such as 0.75; got {ratio:g}.")
        for slope in self.slope:
            if not abs(slope) <= 10:
                raise InputError(f"A slope must lie from -10 to 10, such as 0.5; got {slope:g}.")
        if not 20 <= self.replicates <= 100_000:
            raise InputError(f"Use from 20 to 100,000 replicates, not {self.replicates:,}.")

    @property
    def errors(self) -> list[tuple[float, float]]:
        """Pairs of O/E and slope, the first being no error."""
        pairs = [(1.0, 1.0), *((oe, 1.0) for oe in self.oe), *((1.0, s) for s in self.slope)]
        return list(dict.fromkeys(pairs))


def study_power(
    study: Study, horizons: Sequence[float], plan: Plan, workers: int | None = None
) -> pl.DataFrame:
    """Power for each model's predictions under its cohort's follow-up, in the columns of `SCHEMA`.

    With no `horizons`, each cohort's headline horizon is used.
    """
    Settings(horizons=tuple(horizons))  # Checks them as an audit does.
    jobs: dict[str, Callable[[], list[Row]]] = {}
    for cohort in sorted({run.cohort for run in study.runs}):
        runs = sorted((run for run in study.runs if run.cohort == cohort), key=lambda r: r.model)
        shared = cohort_horizons(runs, horizons)
        for run in runs:
            for horizon in shared.times if horizons else [shared.headline]:
                jobs[str(len(jobs))] = partial(_run_rows, run, horizon, plan)
    patients = sum(len(run.outcomes) for run in study.runs)
    if workers is None and plan.replicates * patients < _WORTH_WORKERS:
        workers = 1
    rows: list[Row] = []
    for result in run_jobs(jobs, workers=workers, description="Simulating").values():
        if isinstance(result, Failure):
            raise result.error
        rows += result
    return pl.DataFrame(rows, schema=SCHEMA)


def planned_power(patients: int, censoring: float, spread: float, plan: Plan) -> pl.DataFrame:
    """Power for a cohort that is only described, at its median event time."""
    o, risk, horizon = planned_cohort(patients, censoring, spread)
    rows = _rows(o, risk, horizon, plan, {"sample": "planned"})
    return pl.DataFrame(list(track(rows, "Simulating", len(plan.errors))), schema=SCHEMA)


def _run_rows(run: Run, horizon: float, plan: Plan) -> list[Row]:
    """Rows for all of a run's patients, and for a fold of middling size if there are several."""
    run = run.in_fixed_order()
    key = {"model": run.model, "cohort": run.cohort, "horizon": horizon, "sample": "all"}
    folds = sorted(run.folds, key=lambda fold: (len(fold.sample), fold.name))
    try:
        risks = [base_curves(run, fold).risk_at(horizon) for fold in folds]
    except NotEstimable as reason:
        return [key | {"n": len(run.outcomes), "events": run.outcomes.events, "note": str(reason)}]
    outcomes = [fold.sample.outcomes for fold in folds]
    rows = list(_rows(Outcomes.concat(outcomes), np.concatenate(risks), horizon, plan, key))
    if middle := len(folds) // 2:
        rows += _rows(outcomes[middle], risks[middle], horizon, plan, key | {"sample": "fold"})
    return rows


def _rows(o: Outcomes, risk: Floats, horizon: float, plan: Plan, key: Row) -> Iterator[Row]:
    """A row for true predictions, then one for each error."""
    drawn = _simulated(o)
    part = o.take(drawn)
    key = key | {"n": len(part), "events": part.events}
    simulate = partial(_p_values, part, risk[drawn], horizon, plan)
    null = attempt(simulate, risk[drawn])
    if isinstance(null, NotEstimable):
        yield key | {"note": str(null)}
        return
    for oe, slope in plan.errors:
        cells = Cells(**key, oe=oe, slope=slope)
        if len(drawn) < len(o):
            cells.remark(f"this is a part of the {len(o):,} patients; all would give more power")
        try:
            truth = None if oe == slope == 1 else true_risk(o, risk, oe, slope)
        except NotEstimable as reason:
            yield cells.row() | {"note": str(reason)}
            continue
        _put_rates(cells, null if truth is None else simulate(truth[drawn]), null)
        if truth is not None:
            growth = cells.keep("n_needed", attempt(growth_needed, o, risk, truth, horizon))
            if growth is not None:
                cells.put("n_needed", math.ceil(growth * len(o)))
                cells.values["events_needed"] = math.ceil(growth * o.events) or None
        yield cells.row()


def _simulated(o: Outcomes) -> Ints:
    """The rows to simulate: all, or of a large sample an even share of each kind of outcome."""
    enough = _ENOUGH_EVENTS * len(o) // max(o.events, 1)
    size = min(max(enough, _FEWEST_SIMULATED), _MOST_SIMULATED, len(o))
    ranks = np.linspace(0, len(o) - 1, size).round().astype(np.int64)
    return np.sort(np.lexsort((o.time, o.event))[ranks])


def _p_values(o: Outcomes, risk: Floats, horizon: float, plan: Plan, truth: Floats) -> _PValues:
    """Both tests of `risk` on outcomes drawn from `truth`. An untestable sample passes."""
    rng = np.random.default_rng(plan.seed)
    paper = attempt(dagostino_nam, o, risk, horizon)
    tests = [calibration_test] + ([] if isinstance(paper, NotEstimable) else [dagostino_nam])
    p_values = np.ones((2, plan.replicates))
    for replicate in range(plan.replicates):
        drawn = draw_outcomes(o, truth, horizon, rng)
        for row, test in enumerate(tests):
            with suppress(NotEstimable):
                p_values[row, replicate] = test(drawn, risk, horizon).p_value
    return p_values[0], paper if isinstance(paper, NotEstimable) else p_values[1]


def _put_rates(cells: Cells, found: _PValues, null: _PValues) -> None:
    default, paper = found
    cells.put("default", float(np.mean(default <= _LEVEL)))
    cells.put("paper", attempt(lambda p: float(np.mean(p <= _LEVEL)), paper))
    corrected = attempt(
        lambda p, true: float(np.mean(p < np.quantile(true, _LEVEL))), paper, null[1]
    )
    cells.put("paper_corrected", corrected)
