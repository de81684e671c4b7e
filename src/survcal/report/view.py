"""An audit's rows, found by model and cohort."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from survcal.auditing.results import Results
from survcal.auditing.tables import Row
from survcal.errors import InputError
from survcal.report import wording

_T = TypeVar("_T")
_FEW = 6
SMALLEST_GROUP = 5


def distinct(values: Iterable[_T]) -> list[_T]:
    """Each value once, in the order of first appearance."""
    return list(dict.fromkeys(values))


def matching(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    """The rows whose cells equal `wanted`."""
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


class View:
    """The whole audit. Each table is split by run once, when it is first needed."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.settings = results.settings
        self.runs = [
            RunView(self, row["model"], row["cohort"], row["method"], row)
            for row in results.runs.to_dicts()
        ]
        self.models = distinct(run.model for run in self.runs)
        self.cohorts = distinct(run.cohort for run in self.runs)
        self._runs = {(run.model, run.cohort): run for run in self.runs}
        self._split: dict[str, dict[Any, list[Row]]] = {}

    @property
    def few(self) -> bool:
        """Whether there are so few runs that each can be told in full."""
        return len(self.runs) <= _FEW

    @property
    def own_horizons(self) -> bool:
        """Whether each fold is tested at its own median event time, as in the paper."""
        return self.settings.paper and not self.settings.horizons

    @property
    def folded(self) -> bool:
        """Whether any run is a cross-validation, and not one validation set."""
        return any(run.facts["folds"] > 1 for run in self.runs)

    @property
    def one_headline(self) -> bool:
        """Whether all cohorts have the same headline horizon."""
        return len({self.headline(cohort) for cohort in self.cohorts}) == 1

    @property
    def only_scores(self) -> bool:
        """Whether every model gives only a score."""
        return all(run.method == "km_shift" for run in self.runs)

    def at(self, model: str, cohort: str) -> RunView | None:
        """The run of `model` on `cohort`, if there is one."""
        return self._runs.get((model, cohort))

    def of_cohort(self, cohort: str) -> list[RunView]:
        """The runs on one cohort."""
        return [run for run in self.runs if run.cohort == cohort]

    def headline(self, cohort: str) -> float:
        """The headline horizon of one cohort."""
        return float(self.of_cohort(cohort)[0].headline["horizon"])

    def choose(self, model: str | None, cohort: str | None) -> RunView:
        """The run that a user named. A name may be left out where it has only one value."""
        runs = self.of_cohort(only("cohort", cohort, self.cohorts))
        names = [run.model for run in runs]
        return runs[names.index(only("model", model, names))]

    def split(self, table: str) -> dict[Any, list[Row]]:
        """A table's rows by model and cohort."""
        if table not in self._split:
            self._split[table] = getattr(self.results, table).rows_by_key(
                ["model", "cohort"], named=True, include_key=True
            )
        return self._split[table]

    def moment(self, *times: float) -> str:
        """Times as they stand in a sentence, in this audit's unit."""
        return wording.moments(times, self.settings.time_unit)

    def label(self, model: str) -> str:
        """A model's name in a figure, marked if it is a score among models that are not."""
        score = any(run.model == model and run.method == "km_shift" for run in self.runs)
        return f"{model} (KM shift)" if score and not self.only_scores else model


@dataclass(frozen=True, eq=False)
class RunView:
    """One model on one cohort. `method` is the model as given, and `facts` its `runs` row."""

    audit: View
    model: str
    cohort: str
    method: str
    facts: Row

    def rows(self, table: str, **wanted: Any) -> list[Row]:
        """This run's rows of `table` whose cells equal `wanted`."""
        return matching(self.audit.split(table).get((self.model, self.cohort), ()), **wanted)

    @property
    def name(self) -> str:
        """The model, with its cohort where the audit has several."""
        return self.model if len(self.audit.cohorts) == 1 else f"{self.model} on {self.cohort}"

    @property
    def headline(self) -> Row:
        """The summary of the model as given, at the headline horizon."""
        return self.rows("summary", method=self.method, headline=True)[0]

    @property
    def horizons(self) -> list[float]:
        """The horizons, in rising order."""
        return sorted({row["horizon"] for row in self.rows("summary")})

    @property
    def repairs(self) -> list[Row]:
        """The summary of each recalibration, at the headline horizon."""
        return [row for row in self.rows("summary", headline=True) if row["method"] != self.method]

    @property
    def other_failures(self) -> list[float]:
        """The horizons at which the model is miscalibrated although its headline is not."""
        if self.headline["verdict"] == "miscalibrated":
            return []
        failed = self.rows("summary", method=self.method, verdict="miscalibrated")
        return [row["horizon"] for row in failed]

    @property
    def told(self) -> list[Row]:
        """The summaries to put in words: the first of `other_failures`, then the headline."""
        first = self.other_failures[:1]
        failed = [self.rows("summary", method=self.method, horizon=time)[0] for time in first]
        return [*failed, self.headline]

    @property
    def groups(self) -> list[Row]:
        """The rows of `subgroups` that may be shown."""
        return _large_enough(self.rows("subgroups"))

    def failing_groups(self, method: str) -> list[str]:
        """The subgroups in which `method` is miscalibrated at some horizon."""
        failed = matching(self.groups, method=method, verdict="miscalibrated")
        return distinct(f"{row['by']} {row['group']}" for row in failed)

    def folds(self, method: str) -> list[Row]:
        """One row a fold, at the headline horizon, or at its own where each has one."""
        when = {} if self.audit.own_horizons else {"horizon": self.headline["horizon"]}
        return _large_enough(self.rows("folds", method=method, **when))


def _large_enough(rows: list[Row]) -> list[Row]:
    """Leave out folds and groups so small that a row would describe a patient."""
    return [row for row in rows if row["n"] >= SMALLEST_GROUP]


def only(what: str, given: _T | None, choices: list[_T]) -> _T:
    """`given` if it is one of `choices`; with nothing given, the only choice."""
    if given is None and len(choices) == 1:
        return choices[0]
    if given is None or given not in choices:
        problem = f"Name the {what}." if given is None else f"The audit has no {what} {given!r}."
        raise InputError(f"{problem} Choose from: {', '.join(map(repr, choices))}.")
    return given
