"""The calibrator file: versioned JSON with a checksum. `docs/recalibration.md` has the fields."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from survcal import __version__
from survcal.arrays import Floats, finite, probabilities
from survcal.errors import InputError
from survcal.estimators import StepFunction
from survcal.files import whole_file
from survcal.predictions import Form
from survcal.recalibration.keeping import Part, RunCalibrator
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.scales import Scale

FORMAT, FORMAT_VERSION = "survcal calibrator", 1
_MOST_BYTES = 2**28
_REFIT = "Restore the file, or make it again with `survcal recalibrate`."
# A list of numbers as json.dumps indents it. Text never matches, as its newlines are escaped.
_NUMBERS = re.compile(r"\[\n[-+.,e\d\s]+\]")


def save(path: Path, method: str, runs: Sequence[RunCalibrator]) -> None:
    """Write the file, whole or not at all."""
    content = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "survcal": __version__,
        "method": method,
        "models": [_run_record(run) for run in runs],
    }
    text = json.dumps({**content, "sha256": _checksum(content)}, indent=1, allow_nan=False)
    with whole_file(path) as staging:
        one_line = _NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), text)
        staging.write_text(one_line + "\n", encoding="utf-8")


def load(path: Path) -> tuple[str, tuple[RunCalibrator, ...]]:
    """The method and the calibrators in a file."""
    content = _read(path)
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this survcal reads up to version "
            f"{FORMAT_VERSION}. Upgrade survcal."
        )
    try:
        if content.pop("sha256", None) != _checksum(content):
            raise ValueError("its content does not match its checksum")
        runs = tuple(_run(record) for record in content["models"])
        _expect(len(runs) > 0, "models")
        return str(content["method"]), runs
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path} was edited or damaged: {cause.rstrip('.')}. {_REFIT}") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no calibrator file at {path}. `survcal recalibrate` makes one.")
    foreign = f"{path} is not a calibrator file"
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{foreign}: it is past the limit of {_MOST_BYTES:,} bytes.")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{foreign}, or is damaged: it is not JSON ({error}). {_REFIT}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{foreign}. `survcal recalibrate` makes one.")
    return content


def _checksum(content: dict[str, Any]) -> str:
    """Of the values alone, so that a tool may re-indent the file, sort keys or write 1.0 as 1."""
    values = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _run_record(run: RunCalibrator) -> dict[str, Any]:
    return {
        "model": run.model,
        "cohort": run.cohort,
        "form": run.form,
        "input_times": [grid.tolist() for grid in run.grids],
        "competing_events": run.competing,
        "time_range": [0.0, run.end],
        "default_times": run.times.tolist(),
        "maps": [_part_record(part) for part in run.parts],
    }


def _part_record(part: Part) -> dict[str, Any]:
    fitted = part.fitted
    return {
        "patients": part.patients,
        "events": part.events,
        "folds": {
            name: {"centre": scale.centre.tolist(), "spread": scale.spread.tolist()}
            for name, scale in part.scales.items()
        },
        "knots": fitted.knots.tolist(),
        "nodes": fitted.nodes.tolist(),
        "risk": fitted.risk.tolist(),
        "cohort_times": fitted.marginal.times.tolist(),
        "cohort_risk": fitted.marginal.values.tolist(),
    }


def _run(record: dict[str, Any]) -> RunCalibrator:
    form = record["form"]
    _expect(form in get_args(Form), "form")
    is_score = form in ("log_hazard", "risk")
    grids = tuple(_rising(grid, "input_times") for grid in record["input_times"])
    _expect(is_score == (not grids), "input_times")
    parts = tuple(_part(each, is_score) for each in record["maps"])
    _expect(len(parts) > 0, "maps")
    names, competing = (str(record["model"]), str(record["cohort"])), record["competing_events"]
    times = _rising(record["default_times"], "default_times")
    return RunCalibrator(*names, form, bool(competing), grids, times, parts)


def _part(record: dict[str, Any], is_score: bool) -> Part:
    knots, times, cohort = (
        _rising(record[field], field) for field in ("knots", "cohort_times", "cohort_risk")
    )
    nodes, risk = finite(record["nodes"], "nodes", 2), probabilities(record["risk"], "risk", 2)
    _expect(len(nodes) in (1, len(knots)) and (np.diff(nodes) >= 0).all(), "nodes")
    _expect(risk.shape == (len(knots), nodes.shape[1]) and (np.diff(risk) >= 0).all(), "risk")
    _expect((nodes[:, [0, -1]] == [-1, 1]).all() and (np.abs(nodes[:, 1:-1]) < 1).all(), "nodes")
    _expect(len(times) == len(cohort), "cohort_risk")
    scales = {
        name: Scale(finite(each["centre"], "centre"), finite(each["spread"], "spread"))
        for name, each in record["folds"].items()
    }
    sizes = {len(values) for scale in scales.values() for values in (scale.centre, scale.spread)}
    _expect(sizes == {1 if is_score else len(knots)}, "folds")
    fitted = RiskMap(knots, nodes, risk, StepFunction(times, cohort, 0.0))
    return Part(fitted, scales, int(record["patients"]), int(record["events"]))


def _rising(given: Any, field: str) -> Floats:
    values = finite(given, field)
    _expect(len(values) > 0 and (np.diff(values) > 0).all(), field)
    return values


def _expect(holds: bool | np.bool_, field: str) -> None:
    if not holds:
        raise ValueError(f"the field {field!r} is not valid")
