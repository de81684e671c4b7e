"""`survcal.audit`, and the object that it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from survcal.arrays import finite
from survcal.auditing.engine import audit_study
from survcal.auditing.results import Results
from survcal.auditing.settings import Correction, Margins, Protocol, Settings, calibrators_for
from survcal.auditing.tables import SCHEMAS
from survcal.files import whole_files, write_csv
from survcal.readers import TableInput, input_files, read_covariates, read_study
from survcal.report.write import report_files, write_report

_ALWAYS_SAVED = ("folds", "summary")
_SAVED_IF_ANY = ("controls", "comparisons", "subgroups")


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Results):
    """What `audit` found. Its tables are polars frames; docs/audit.md lists their columns.

    Attributes
    ----------
    summary
        A row for each model, cohort, horizon and method, with a `verdict` and a `sentence`.
    folds
        The same measures for each fold.
    findings
        Likely slips in the input, and what was assumed. Read the warnings first.
    controls, comparisons, subgroups
        The controls, paired differences between models, and the groups asked for with `by`.
    """

    input_paths: tuple[Path, ...] = ()

    def save(self, directory: str | Path, *, report: bool = True) -> None:
        """Write the tables, ``audit.json`` and, with `report`, the page and figures.

        All of them appear or none does. Files left by an earlier audit are replaced or removed,
        other files are left alone, and an input is never overwritten.
        """
        folder = Path(directory)
        tables = [*_ALWAYS_SAVED, *(name for name in _SAVED_IF_ANY if len(getattr(self, name)))]
        stale = report_files(folder) + _earlier_tables(folder)
        with whole_files(folder, stale, inputs=self.input_paths) as staging:
            for name in tables:
                write_csv(getattr(self, name), staging / f"{name}.csv")
            (staging / "audit.json").write_text(self.to_json(), encoding="utf-8")
            if report:
                write_report(self, staging)

    def __repr__(self) -> str:
        return repr(self.summary.select("model", "cohort", "horizon", "method", "verdict"))

    def _repr_html_(self) -> str:
        from survcal.report.notebook import summary_html

        return summary_html(self)


def audit(
    predictions: TableInput | Sequence[TableInput],
    *,
    horizons: ArrayLike | None = None,
    protocol: Protocol = "default",
    recalibrate: str | Iterable[str] | None = None,
    by: str | Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    outcomes: TableInput | None = None,
    covariates: TableInput | None = None,
    alpha: float = 0.05,
    correction: Correction = "bh",
    margins: Margins | None = None,
    threshold: float | None = None,
    time_unit: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Audit:
    """Tell whether the predicted probabilities can be trusted, before and after repair.

    Parameters
    ----------
    predictions
        A prediction table (a file, or a pandas or polars frame), a result folder, or several.
    horizons
        The times to audit, in the unit of `time`. By default, the times of the S(t) or F(t)
        columns if there are five or fewer, else the quartiles of each cohort's event times.
    protocol
        ``"paper"`` runs the paper's protocol exactly, with its test that rejects true models.
    recalibrate
        The calibrators to cross-fit, or ``"none"``. By default ``"recalibrated"``, or the paper's
        ``"platt"`` and ``"isotonic"`` under its protocol.
    by
        Columns whose groups are also audited on their own.
    columns
        The header that plays each role, such as ``{"time": "os_days"}``.
    outcomes
        A table of outcomes, joined to the predictions by `id`.
    covariates
        A table of `id` and numeric columns, for the ridge Cox control.
    alpha, correction
        The error rate, and how it is held over a table: ``"bh"``, ``"holm"`` or ``"bonferroni"``.
    margins
        How close to perfect the intervals must lie for the verdict `calibrated`.
    threshold
        The risk at which net benefit is tabulated. By default, the observed risk.
    time_unit
        The unit's name in sentences and figures, such as ``"years"``. It converts nothing.
    seed
        For the controls, and the inner split of a single validation set.
    workers, scheduler
        The most local processes, or the address of a Dask scheduler. Neither changes a result.
    """
    asked = [] if horizons is None else finite(np.atleast_1d(horizons), "horizons").tolist()
    settings = Settings(
        protocol=protocol,
        horizons=tuple(sorted(set(asked))),
        calibrators=calibrators_for(protocol, None if recalibrate is None else _names(recalibrate)),
        by=_names(by),
        alpha=float(alpha),
        correction=correction,
        margins=margins or Margins(),
        threshold=None if threshold is None else float(threshold),
        time_unit=time_unit,
        seed=int(seed),
    )
    study = read_study(predictions, columns=columns, by=settings.by, outcomes=outcomes)
    table = None if covariates is None else read_covariates(covariates, columns=columns)
    if table is not None:
        study = replace(study, sources=(*study.sources, table.source))
    results = audit_study(study, settings, table, workers=workers, scheduler=scheduler)
    given = [each for each in (predictions, outcomes, covariates) if each is not None]
    paths = tuple(path.absolute() for each in given for path in input_files(each))
    return Audit(**vars(results), input_paths=paths)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


def _earlier_tables(folder: Path) -> list[str]:
    """The optional tables of an earlier audit here, told from a user's files by their header."""
    found = []
    for name in _SAVED_IF_ANY:
        path = folder / f"{name}.csv"
        if path.is_file():
            with path.open("rb") as file:
                if file.readline(10_000).rstrip() == ",".join(SCHEMAS[name]).encode():
                    found.append(path.name)
    return found
