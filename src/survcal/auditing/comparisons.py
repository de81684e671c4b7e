"""Paired differences between models, and between a model and its repair, on the same patients."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from survcal.arrays import Ints
from survcal.auditing.cells import Cells
from survcal.auditing.methods import base_method
from survcal.auditing.tables import Row
from survcal.errors import NotEstimable, attempt
from survcal.metrics import Estimate, difference
from survcal.study import Run

Measured = dict[tuple[str, float], dict[str, Estimate | NotEstimable]]
"""One run's estimates, by method and horizon and then by measure."""

_MEASURES = ("c_index", "auc", "brier")


def comparable(summary: Cells) -> dict[str, Estimate | NotEstimable]:
    """The measures of a summary row that are compared."""
    return {n: summary.estimates.get(n) or NotEstimable(summary.reason(n)) for n in _MEASURES}


def compare(cohort: Sequence[tuple[Run, Measured]]) -> Iterator[Row]:
    """The rows of `comparisons` for one cohort."""
    for run, measured in cohort:
        base = base_method(run)
        for (method, horizon), after in measured.items():
            if method != base:
                key = _key(run, base, run, method, horizon)
                before = measured[base, horizon]["brier"]
                yield _row(key, "brier", before, after["brier"], np.arange(len(run.outcomes)))
    for (a, of_a), (b, of_b) in combinations(cohort, 2):
        order = attempt(_matching_rows, a, b)
        for (method, horizon), first in of_a.items():
            other = base_method(b) if method == base_method(a) else method
            key = _key(a, method, b, other, horizon)
            for name in _MEASURES:
                yield _row(key, name, first[name], of_b[other, horizon][name], order)


def _key(a: Run, method_a: str, b: Run, method_b: str, horizon: float) -> Row:
    sides = {"model_a": a.model, "method_a": method_a, "model_b": b.model, "method_b": method_b}
    return sides | {"cohort": a.cohort, "horizon": horizon}


def _row(
    key: Row,
    measure: str,
    a: Estimate | NotEstimable,
    b: Estimate | NotEstimable,
    order: Ints | NotEstimable,
) -> Row:
    row = Cells(**key, measure=measure)
    gap = row.keep("difference", attempt(difference, a, attempt(_in_order, b, a, order)))
    if gap is not None:
        row.put("difference", Estimate(gap.value, gap.se, gap.lower, gap.upper))
        row.put("p_value", gap.p_value)
    return row.row()


def _in_order(b: Estimate, a: Estimate, order: Ints) -> Estimate:
    if (
        a.influence is None
        or b.influence is None
        or not len(a.influence) == len(b.influence) == len(order)
    ):
        raise NotEstimable("it could not be measured in every fold")
    return replace(b, influence=b.influence[order])


def _matching_rows(a: Run, b: Run) -> Ints:
    """The row of `b` that holds each of the patients of `a`."""
    ids_a, ids_b = a.ids, b.ids
    if ids_a is None or ids_b is None:
        raise NotEstimable("patients are paired by `id`, and there is no such column")
    if len(ids_a) == len(ids_b):
        order = np.argsort(ids_b)[np.argsort(np.argsort(ids_a))]
        if np.array_equal(ids_a, ids_b[order]):
            mine, theirs = a.outcomes, b.outcomes.take(order)
            # Result folders store times in single precision, and tables round them.
            if (mine.event == theirs.event).all() and np.allclose(mine.time, theirs.time, 1e-5, 0):
                return order
            raise NotEstimable("the two models list different outcomes for the same patients")
    raise NotEstimable("the two models were not evaluated on the same patients")
