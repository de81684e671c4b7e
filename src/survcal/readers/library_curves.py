"""Curves as scikit-survival, lifelines and pycox return them."""

from typing import Any

import numpy as np

from survcal.arrays import Floats, finite
from survcal.errors import InputError
from survcal.readers import names
from survcal.readers.alignment import Labelled, only_counts
from survcal.readers.arrays import as_array

# How far before a jump, as a share of its time, a step function's old value is restated.
_JUST_BEFORE = 1e-9


def read_curves(given: Any, times: Any, name: str, patients: int) -> tuple[Floats, Labelled]:
    """The times, and a matrix with a row for each patient and a column for each time."""
    grid = None if times is None else finite(np.atleast_1d(as_array(times, "times")), "times")
    if hasattr(given, "iloc") and given.ndim == 2:
        return _from_frame(given, grid, name, patients)
    curves = Labelled.of(given, name)
    values = curves.values
    if values.dtype == object and values.size and _is_step_function(values.flat[0]):
        grid, values = _from_steps(list(values.flat), grid, name)
    elif grid is None:
        grid = _times_in(getattr(given, "columns", []), name)
    return _checked(grid, Labelled(values, curves.labels), name, patients)


def _checked(
    grid: Floats | None, curves: Labelled, name: str, patients: int
) -> tuple[Floats, Labelled]:
    if grid is None:
        raise InputError(f"`{name}` needs `times`: the time of each column, or each bin's end.")
    values = curves.values[:, None] if curves.values.ndim == 1 else curves.values
    if values.shape != (patients, len(grid)):
        raise InputError(
            f"`{name}` has shape {values.shape}, but there are {patients} patients and "
            f"{len(grid)} times. Give a row for each patient and a column for each time; for "
            "bins, give only the right edges."
        )
    if len(np.unique(grid)) < len(grid) or (grid < 0).any():
        raise InputError(f"The times of `{name}` must be distinct, and zero or more.")
    return grid, Labelled(values, curves.labels)


def _times_in(labels: Any, name: str) -> Floats | None:
    """The times that an axis is labelled with: numbers, or headers like ``S(12)``."""
    labels = list(labels)
    if only_counts(labels):
        return None
    if all(isinstance(label, int | float) for label in labels):
        return finite(labels, f"the times of `{name}`")
    family = {"survival": "S", "incidence": "F"}.get(name)
    points = [names.series_of(str(label)) for label in labels]
    times = [point[1] for point in points if point and point[0] == family]
    return np.array(times) if len(times) == len(labels) else None


def _from_frame(
    frame: Any, grid: Floats | None, name: str, patients: int
) -> tuple[Floats, Labelled]:
    """lifelines and pycox put times down the index; people often put them across the top."""
    layouts = []
    for table in (frame, frame.T):
        times = _times_in(table.columns.tolist(), name)
        if grid is not None and np.array_equal(grid, table.columns):
            times = grid
        if times is not None and len(table) == patients:
            layouts.append((times, table))
    if grid is not None:
        stated = [(times, table) for times, table in layouts if _same_times(times, grid)]
        if not stated and any(table.columns.dtype.kind not in "iu" for _, table in layouts):
            raise InputError(f"`{name}` is labelled with other times than `times`. Leave it out.")
        layouts = stated or [(grid, frame)]
    if len(layouts) == 2:
        layouts = [(times, table) for times, table in layouts if table.columns.dtype.kind != "i"]
        if len(layouts) != 1:
            raise InputError(
                f"`{name}` is square, and either axis could be the times. Give it as a plain "
                "array with a row for each patient, and give `times`."
            )
    if not layouts:
        raise InputError(
            f"`{name}` has shape {frame.shape}; expected {patients} patients along one axis, and "
            "times as the labels of the other. Check the patients, or give `times`."
        )
    return _checked(layouts[0][0], Labelled.of(layouts[0][1], name), name, patients)


def _same_times(a: Floats, b: Floats) -> bool:
    return len(a) == len(b) and np.allclose(np.sort(a), np.sort(b), rtol=1e-6, atol=0)


def _is_step_function(given: object) -> bool:
    return all(hasattr(given, part) for part in ("x", "y", "a", "b"))


def _from_steps(functions: list[Any], grid: Floats | None, name: str) -> tuple[Floats, Floats]:
    """scikit-survival's functions, at the times of `grid` or else with every step kept."""
    knots = np.asarray(functions[0].x, dtype=np.float64)
    if not all(_is_step_function(f) and np.array_equal(f.x, knots) for f in functions):
        raise InputError(f"The functions in `{name}` have different times. Give each fold apart.")
    start = 1.0 if name == "survival" else 0.0
    steps = np.array([np.append(start, f.a * f.y + f.b) for f in functions])
    if grid is None:
        # survcal joins a curve's points by lines, so a step needs a point on each side.
        jumps = knots[(np.diff(steps) != 0).any(axis=0)]
        grid = np.unique(np.concatenate([jumps * (1 - _JUST_BEFORE), jumps, knots[-1:]]))
    elif grid.max(initial=0) > knots[-1]:
        raise InputError(
            f"`{name}` ends at {knots[-1]:g}, before {grid.max():g}. Use earlier times."
        )
    return grid, steps[:, np.searchsorted(knots, grid, side="right")]
