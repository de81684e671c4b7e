"""A repair to keep: fit it to a prediction table, save it, and use it on new patients."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from survcal.arrays import CellError, Floats, finite
from survcal.curves import Curves
from survcal.errors import InputError, NotEstimable
from survcal.files import refuse_overwrite
from survcal.readers import NewPatients, TableInput, input_files, read_new_patients, read_study
from survcal.readers.assembly import ALL
from survcal.readers.tables.table import listed, shown
from survcal.recalibration import DEFAULT, RunCalibrator, fit_run, storage
from survcal.recalibration.grids import conformed, described, goes_past

_FORMS = {
    "survival": "S(t) columns",
    "incidence": "F(t) columns",
    "hazards": "discrete hazards",
    "log_hazard": "`log_hazard`",
    "risk": "`risk`",
}


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator:
    """Maps from predictions to calibrated curves, for each model and cohort of a table.

    Make one with `fit` or `load`.

    Examples
    --------
    >>> import polars as pl
    >>> known = pl.DataFrame({"time": range(1, 9), "event": [1, 0, 0, 1, 0, 0, 0, 0], "risk": 2.0})
    >>> calibrator = Calibrator.fit(known)
    >>> round(calibrator.predict(pl.DataFrame({"risk": [2.0]}), horizons=[5])["S(5)"][0], 6)
    0.7
    """

    method: str
    runs: tuple[RunCalibrator, ...]
    notes: tuple[str, ...] = ()
    _inputs: tuple[Path, ...] = field(default=())

    @classmethod
    def fit(
        cls,
        inputs: TableInput | Sequence[TableInput],
        *,
        method: str = DEFAULT,
        horizons: ArrayLike | None = None,
        columns: Mapping[str, str] | None = None,
        outcomes: TableInput | None = None,
    ) -> Calibrator:
        """Fit to predictions for patients whom the model was not trained on.

        Parameters
        ----------
        inputs
            A prediction table or result folder, as a path or a frame, or a list of them.
        method
            `recalibrated`, `platt`, `isotonic`, `cox` or `conformal`.
        horizons
            Times that the calibrator must cover. `platt` and `isotonic` are fitted at these.
        columns
            The column for each role whose name is not recognised, as in ``{"time": "OS.time"}``.
        outcomes
            A table of outcomes, joined to the predictions by identifier.
        """
        times = _times(horizons)
        study = read_study(inputs, columns=columns, outcomes=outcomes)
        runs = []
        for run in study.runs:
            name = _name(run.model, run.cohort)
            try:
                runs.append(fit_run(run, method, times.tolist()))
            except NotEstimable as reason:
                raise NotEstimable(f"no calibrator can be fitted for {name}: {reason}") from None
            _require_range(times, runs[-1].end, f"The data for {name}")
        notes = list(study.notes)
        if any(fold.train is not None for run in study.runs for fold in run.folds):
            notes.append(
                "Fitted on the `train` rows. If the model was trained on them too, drop them: "
                "its predictions for them look better than they will for new patients."
            )
        files = input_files(inputs) + ([] if outcomes is None else input_files(outcomes))
        return cls(method, tuple(runs), tuple(notes), tuple(Path(f).absolute() for f in files))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Calibrator:
        """Read a file that `save` or `survcal recalibrate` wrote."""
        return cls(*storage.load(Path(path).expanduser()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the calibrator as JSON, never over a file that it was fitted to."""
        path = Path(path).expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as calibrator.json.")
        refuse_overwrite([path], self._inputs)
        storage.save(path, self.method, self.runs)

    def predict(
        self,
        patients: TableInput,
        horizons: ArrayLike | None = None,
        *,
        model: str | None = None,
        cohort: str | None = None,
        fold: str | int | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> pl.DataFrame:
        """Calibrated curves for new patients, each from their own row alone.

        Parameters
        ----------
        patients
            Their predictions, in the form that the calibrator was fitted to. No outcomes are read.
        horizons
            The times to give. By default, those of the model's own S(t) or F(t) columns, or else
            about twenty over the valid range.
        model, cohort, fold
            What made the predictions, where the table does not say and there is a choice.
        columns
            The column for each role whose name is not recognised.

        Returns
        -------
        A prediction table in the order of the input: its `id`, `model`, `cohort` and `fold`, then
        `S(t)` columns, or `F(t)` for competing events and for a model that gave `F(t)`.
        """
        asked, blocks = _times(horizons), []
        labels = {"model": model, "cohort": cohort, "fold": None if fold is None else str(fold)}
        for new in read_new_patients(patients, columns=columns):
            said = {role: _label(role, getattr(new, role), labels[role]) for role in labels}
            run = self._run(said["model"], said["cohort"])
            curves = _curves(run, said["fold"], new)
            times = asked if len(asked) else _default_times(run, new, curves.end)
            source = f"The calibrator for {_name(run.model, run.cohort)}, with these predictions,"
            _require_range(times, curves.end, source)
            blocks.append(_block(new, run, times, curves.risk_on(times)))
        return _in_order(pl.concat(blocks, how="diagonal"))

    def __repr__(self) -> str:
        lines = [f"Calibrator ({self.method})"]
        for run in self.runs:
            folds = sum(len(part.scales) for part in run.parts)
            lines.append(
                f"  {_name(run.model, run.cohort)}: takes {_FORMS[run.form]}"
                + (f" at {described(run.grids[0])}" if len(run.grids) == 1 else "")
                + (f" and the fold (one of {folds})" if _needs_fold(run) else "")
                + f"; valid from time 0 to {run.end:g}; fitted on"
                + f" {sum(part.patients for part in run.parts):,} rows with"
                + f" {sum(part.events for part in run.parts):,} events"
            )
        return "\n".join(lines)

    def _run(self, model: str | None, cohort: str | None) -> RunCalibrator:
        model = _choose("model", model, [run.model for run in self.runs])
        runs = {run.cohort: run for run in self.runs if run.model == model}
        # A calibrator from a table without cohorts makes no claim about them.
        return runs[ALL if list(runs) == [ALL] else _choose("cohort", cohort, list(runs))]


def _name(model: str, cohort: str) -> str:
    return shown(model) + ("" if cohort == ALL else f" on {shown(cohort)}")


def _times(horizons: ArrayLike | None) -> Floats:
    try:
        times = np.unique(finite(np.ravel([] if horizons is None else horizons), "horizons"))
    except CellError:
        raise InputError("A horizon must be a finite time, in the unit of `time`.") from None
    if len(times) and times[0] < 0:
        raise InputError(f"The time {times[0]:g} is out of range: times start at 0.")
    return times


def _require_range(times: Floats, end: float, source: str) -> None:
    if len(times) and times[-1] > end:
        raise InputError(
            f"The time {_number(times[-1])} is out of range. {source} can give times from 0 to "
            f"{_number(end)}, in the unit of the time column; no curve is extended past that. "
            "Choose times with --horizon."
        )


def _label(role: str, in_table: str | None, option: str | None) -> str | None:
    if None not in (in_table, option) and in_table != option:
        raise InputError(
            f"The table says {role} {shown(in_table)}, but --{role} says {shown(option)}. Drop "
            f"the option, or pass over the column with --column {role}=."
        )
    return option if in_table is None else in_table


def _choose(role: str, label: str | None, known: list[str]) -> str:
    known = list(dict.fromkeys(known))
    if label is None and len(known) > 1:
        why = "Each fold has a scale of its own, so say" if role == "fold" else "Say"
        raise InputError(
            f"{why} which {role} these predictions are from, in a `{role}` column or with "
            f"--{role}. The calibrator has {listed(known)}."
        )
    if label is not None and label not in known:
        raise InputError(
            f"Unknown {role} {shown(label)}: the calibrator has {listed(known)}. If it is one of "
            f"these under another name, rename it, or give --column {role}= and --{role} NAME."
        )
    return known[0] if label is None else label


def _needs_fold(run: RunCalibrator) -> bool:
    return len(run.parts) > 1 or not run.parts[0].has_one_scale


def _curves(run: RunCalibrator, fold: str | None, new: NewPatients) -> Curves:
    given = new.predictions
    if given.form != run.form:
        raise InputError(
            f"The calibrator for {_name(run.model, run.cohort)} takes {_FORMS[run.form]}, but "
            f"these predictions are {_FORMS[given.form]}. Give the form that it was fitted to."
        )
    if given.curves is not None:
        given = replace(given, curves=conformed(given.curves, run.grids))
    parts = {name: part for part in run.parts for name in part.scales}
    # Probabilities on one scale need no fold, but a score from an unknown fold has no known scale.
    if not _needs_fold(run) and (fold is None or given.curves is not None):
        fold = next(iter(parts))
    fold = _choose("fold", fold, list(parts))
    return parts[fold].fitted.curves(given, parts[fold].scales[fold])


def _default_times(run: RunCalibrator, new: NewPatients, end: float) -> Floats:
    """The usual times up to `end`, and any that is plainly wanted past it, to be refused."""
    own, times = new.predictions.curves, run.times[run.times <= end]
    if own is not None and len(run.grids) == 1 and goes_past(own, run.grids[0]):
        return np.append(times, own.end)
    return times if len(times) else run.times


def _number(time: float) -> str:
    """The shortest text that reads back as exactly `time`."""
    return np.format_float_positional(time, trim="-")


def _block(new: NewPatients, run: RunCalibrator, times: Floats, risk: Floats) -> pl.DataFrame:
    letter, values = ("F", risk) if run.competing or run.form == "incidence" else ("S", 1 - risk)
    curve = {f"{letter}({_number(t)})": column for t, column in zip(times, values.T, strict=True)}
    labels = {role: getattr(new, role) for role in ("model", "cohort", "fold")}
    ids = {} if new.ids is None else {"id": new.ids}
    return pl.DataFrame({"row": new.positions, **ids, **curve}).with_columns(
        pl.lit(label).alias(role) for role, label in labels.items() if label is not None
    )


def _in_order(table: pl.DataFrame) -> pl.DataFrame:
    """Rows as they came; labels first, then the curves by time."""
    labels = [role for role in ("id", "model", "cohort", "fold") if role in table.columns]
    curve = [header for header in table.columns if header.endswith(")")]
    return table.sort("row").select(*labels, *sorted(curve, key=lambda h: (h[0], float(h[2:-1]))))
