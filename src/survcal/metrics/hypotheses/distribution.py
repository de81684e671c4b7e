"""Tests of whole curves: read at the time of the event, a true curve gives a uniform value."""

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.curves import Curves
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses.result import TestResult
from survcal.outcomes import Outcomes

_CELLS = 10
_FEWEST_EXPECTED = 5
_LOWEST_SURVIVAL = 1e-12


def d_calibration(o: Outcomes, curves: Curves) -> TestResult:
    """D-calibration (Haider et al. 2020): Pearson's test on tenths of the predicted survival.

    A censored patient is spread over the cells in which the event could still fall, so the
    test loses power as censoring grows.
    """
    survival, event = _survival_at_exit(o, curves, "D-calibration")
    if len(o) < _CELLS * _FEWEST_EXPECTED:
        raise NotEstimable(f"D-calibration needs at least {_CELLS * _FEWEST_EXPECTED} patients")
    cell = np.minimum((survival * _CELLS).astype(np.int64), _CELLS - 1)
    each_lower = _by_cell(cell, ~event / (_CELLS * survival))
    own = _by_cell(cell) - np.arange(_CELLS) * each_lower
    counts = own + _sum_above(each_lower)
    expected = len(o) / _CELLS
    return TestResult.chi_squared(((counts - expected) ** 2).sum() / expected, _CELLS - 1)


def a_calibration(o: Outcomes, curves: Curves) -> TestResult:
    """A-calibration: Akritas's test of events against exposure in tenths of the predicted risk.

    Cells are merged, from the highest risk down, until each expects five events.
    """
    survival, event = _survival_at_exit(o, curves, "A-calibration")
    cell = np.clip(np.ceil((1 - survival) * _CELLS).astype(np.int64) - 1, 0, _CELLS - 1)
    start = -np.log1p(-np.arange(_CELLS) / _CELLS)
    expected = _by_cell(cell, -np.log(survival) - start[cell])
    expected[:-1] += np.diff(start) * _sum_above(_by_cell(cell))[:-1]
    merged = _merge(np.stack([_by_cell(cell[event]), expected], axis=1)[::-1])
    observed, expected = merged.T
    return TestResult.chi_squared(((observed - expected) ** 2 / expected).sum(), len(merged))


def _by_cell(cell: Ints, values: Floats | None = None) -> Floats:
    return np.bincount(cell, values, _CELLS).astype(np.float64)


def _sum_above(values: Floats) -> Floats:
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)


def _merge(cells: Floats) -> Floats:
    """Join neighbouring rows of (observed, expected) until each expects enough."""
    merged, pending = [], np.zeros(2)
    for cell in cells:
        pending = pending + cell
        if pending[1] >= _FEWEST_EXPECTED:
            merged.append(pending)
            pending = np.zeros(2)
    if not merged:
        raise NotEstimable(f"A-calibration needs at least {_FEWEST_EXPECTED} expected events")
    merged[-1] = merged[-1] + pending
    return np.array(merged)


def _survival_at_exit(o: Outcomes, curves: Curves, name: str) -> tuple[Floats, Bools]:
    """Predicted survival from entry to exit, and who had the event, all within the curves."""
    if o.competing:
        raise NotEstimable(f"{name} does not allow for competing events")
    if len(curves.times) < _CELLS:
        raise NotEstimable(
            f"{name} needs curves with at least {_CELLS} times, and these have {len(curves.times)}"
        )
    event = o.is_event & (o.time <= curves.end)
    survival = 1 - curves.risk_at(np.minimum(o.time, curves.end))
    if event.any():
        _require_fine_steps(o.time[event], curves.take(event), len(o), name)
    if o.entry is not None:
        entered = np.where(o.entry > 0, curves.risk_at(np.minimum(o.entry, curves.end)), 0)
        survival /= np.maximum(1 - entered, _LOWEST_SURVIVAL)
    return np.clip(survival, _LOWEST_SURVIVAL, 1), event


def _require_fine_steps(time: Floats, curves: Curves, patients: int, name: str) -> None:
    """Refuse where the steps of the curves, or of the recorded times, would decide the test."""
    if (step := _mean_step(time, curves, curves.times)) > 1 / _CELLS:
        raise NotEstimable(
            f"{name} needs finer curves: these move by {step:.0%} between neighbouring times"
        )
    recorded = np.unique(time)
    # Rounding shifts the values by half a step, which must stay within the sampling error.
    if len(recorded) <= len(time) / 2 and _mean_step(time, curves, recorded) > patients**-0.5:
        raise NotEstimable(
            f"{name} needs finer follow-up times: {len(time):,} events share {len(recorded):,}"
        )


def _mean_step(time: Floats, curves: Curves, grid: Floats) -> float:
    """How far a patient's curve rises, on average, over the step of `grid` that holds `time`."""
    step = np.searchsorted(grid, time)
    before = np.where(step > 0, curves.risk_at(grid[np.maximum(step - 1, 0)]), 0)
    return float(np.mean(curves.risk_at(grid[step]) - before))
