"""The audit of one model on one cohort: the job that a worker runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from survcal.auditing import controls, findings, methods, plotted
from survcal.auditing.comparisons import Measured, comparable
from survcal.auditing.evaluation import Evaluation, evaluate
from survcal.auditing.horizons import Horizons
from survcal.auditing.scored import Folds
from survcal.auditing.settings import Settings
from survcal.auditing.tables import Row
from survcal.study import Run


@dataclass
class RunAudit:
    """One run's rows, by table, and the estimates that other models are compared with."""

    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    measured: Measured = field(default_factory=dict)

    def add(self, table: str, key: Row, rows: Iterable[Row]) -> None:
        self.rows[table] += [row | key for row in rows]


def audit_run(run: Run, horizons: Horizons, settings: Settings) -> RunAudit:
    """Test and measure `run` as it was given and under each calibrator, at each horizon."""
    audit = RunAudit()
    base = methods.base_method(run)
    for method in (base, *settings.calibrators):
        if method == base:
            folds = methods.as_given(run, horizons, settings)
        else:
            folds = methods.repaired(run, method, horizons, settings)
        key = {"model": run.model, "cohort": run.cohort, "method": method}
        for horizon in horizons.times:
            found = evaluate(folds, horizon, settings)
            headline = horizon == horizons.headline
            for remark in methods.remarks(run, method, horizon, horizons, settings):
                for row in (*found.folds, found.summary):
                    row.remark(remark)
            audit.add("folds", key, (row.row() | {"pooled_at": horizon} for row in found.folds))
            audit.add("summary", key | {"headline": headline}, [found.summary.row()])
            at = key | {"horizon": horizon}
            audit.add("bins", at, plotted.bins(found, each_fold=headline))
            if headline and method == base:
                audit.add("controls", at, _controls(found, horizon, settings))
                audit.add("findings", {}, findings.about_run(run, found))
            if not settings.paper:
                audit.add("smooth", at, plotted.smooth(found))
                audit.add("histogram", at, plotted.histogram(found))
                audit.add("decisions", at, plotted.decisions(found, horizon))
                audit.measured[method, horizon] = comparable(found.summary)
        if not settings.paper:
            everyone = folds.pooled(folds.parts)
            audit.add("over_time", key, plotted.over_time(everyone, horizons.times[-1]))
        audit.add("subgroups", key, _subgroups(run, folds, horizons, settings))
    return audit


def describe(run: Run) -> Row:
    """The row of `runs`."""
    o = run.outcomes
    return {
        "model": run.model,
        "cohort": run.cohort,
        "form": run.form,
        "method": methods.base_method(run),
        "folds": len(run.folds),
        "n": len(o),
        "events": o.events,
        "competing_events": int(np.count_nonzero(o.event > 1)),
        "delayed_entries": 0 if o.entry is None else int(np.count_nonzero(o.entry)),
        "train_rows": sum(len(fold.train) for fold in run.folds if fold.train is not None),
        "follow_up": float(o.time.max()),
    }


def _controls(found: Evaluation, horizon: float, settings: Settings) -> Iterator[Row]:
    dealt = controls.control_row(controls.shuffled(found.parts, settings.seed), horizon, settings)
    if (found.summary.values.get("predicted_sd") or 0) < controls.VISIBLE_SPREAD:
        dealt.remark("the predictions barely vary, so shuffling them changes little")
    yield dealt.row() | {"control": "shuffled", "expected": "reject"}
    if not settings.paper:
        drawn = controls.simulated_row(found, horizon, settings)
        yield drawn | {"control": "simulated", "expected": "pass"}


def _subgroups(run: Run, folds: Folds, horizons: Horizons, settings: Settings) -> Iterator[Row]:
    """Each group's share of the same probabilities: nothing is refitted within a group."""
    for column in settings.by:
        labels = [fold.sample.groups[column] for fold in run.folds]
        for group in np.unique(np.concatenate(labels)).tolist():
            within = folds.take([each == group for each in labels])
            for horizon in horizons.times:
                found = evaluate(within, horizon, settings, each_fold=False)
                key = {"by": column, "group": group, "headline": horizon == horizons.headline}
                yield found.summary.row() | key
