"""Checks across the runs of a study, whose models share horizons and are compared in pairs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from survcal.arrays import Floats
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers.tables.table import shown
from survcal.study import Run


def compare_runs(runs: Sequence[Run]) -> list[str]:
    """Refuse a cohort whose models count time in different units, and note lesser differences."""
    notes = []
    cohorts = defaultdict(list)
    for run in runs:
        if all(fold.sample.ids is not None for fold in run.folds):
            cohorts[run.cohort].append(run)
    for first, *others in cohorts.values():
        for other in others:
            notes += _compare(first, other)
    return notes


def require_one_unit(first: Floats, second: Floats, subject: str, fix: str) -> None:
    """Refuse two records of the same patients' times if one is a multiple of the other."""
    positive = (first > 0) & (second > 0)
    if positive.sum() < 3:
        return
    ratios = np.log(first[positive]) - np.log(second[positive])
    low, middle, high = np.quantile(ratios, [0.25, 0.5, 0.75])
    # Times rounded to whole months or years scatter, but far less than the factor between units.
    if abs(middle) > np.log(2) and high - low < 0.1 * abs(middle):
        raise InputError(
            f"{subject} count the times of the same patients in different units: one's are "
            f"{np.exp(abs(middle)):.3g} times the other's. {fix}"
        )


def _shared_outcomes(first: Run, second: Run) -> tuple[Outcomes, Outcomes]:
    """The outcomes that each run gives for the patients in both."""
    runs = [[fold.sample for fold in run.folds] for run in (first, second)]
    a, b = (Outcomes.concat([sample.outcomes for sample in run]) for run in runs)
    ids = [np.concatenate([np.asarray(sample.ids) for sample in run]) for run in runs]
    if np.array_equal(ids[0], ids[1]):
        return a, b
    left, right = (pl.DataFrame({"id": found}).with_row_index() for found in ids)
    both = left.join(right, "id")
    return a.take(both["index"].to_numpy()), b.take(both["index_right"].to_numpy())


def _compare(first: Run, second: Run) -> list[str]:
    a, b = _shared_outcomes(first, second)
    differs = ~np.isclose(a.time, b.time, rtol=1e-4, atol=0) | (a.event != b.event)
    if not differs.any():
        return []
    pair = f"{shown(first.model)} and {shown(second.model)}"
    fix = "Convert them to one unit, give both the same --outcomes, or audit them apart."
    require_one_unit(a.time, b.time, f"The models {pair}", fix)
    return [
        f"The models {pair} give different outcomes for {int(differs.sum()):,} of their "
        f"{len(a):,} shared patients in the cohort {shown(first.cohort)}."
    ]
