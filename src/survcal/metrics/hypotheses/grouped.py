"""The paper's test: observed against predicted risk in ten groups."""

from itertools import pairwise

import numpy as np

from survcal.arrays import Codes, Floats, Ints, Texts
from survcal.errors import NotEstimable
from survcal.estimators.sequences import edges_reached
from survcal.metrics.hypotheses.result import TestResult
from survcal.outcomes import Outcomes

_GROUPS = 10


def dagostino_nam(
    o: Outcomes, risk: Floats, horizon: float, ids: Texts | None = None
) -> TestResult:
    """The D'Agostino-Nam test: the sum of ``n (O - E)^2 / (E (1 - E))`` over tenths of `risk`.

    O is a group's Kaplan-Meier risk, held flat past its last time, and E its mean prediction.
    That variance ignores censoring, so the test rejects true models too often: it is here to
    reproduce published results. Tied predictions are split by `ids`, or without them stay together.
    """
    if o.competing or o.entry is not None:
        feature = "competing events" if o.competing else "delayed entry"
        raise NotEstimable(f"the D'Agostino-Nam test does not allow for {feature}")
    falling = np.sort(risk)[::-1]
    group, bounds = _groups(risk, falling, ids)
    size = bounds[1:] - bounds[:-1]
    filled = size > 0
    df = int(np.count_nonzero(filled)) - 1
    if df < 1:
        raise NotEstimable("the predictions are too alike to be cut into groups")
    observed = _observed(o, group, size, horizon)[filled]
    expected = np.add.reduceat(falling, bounds[:-1][filled]) / size[filled]
    squares = size[filled] * (observed - expected) ** 2
    with np.errstate(divide="ignore", over="ignore"):
        terms = np.divide(squares, expected * (1 - expected), out=squares, where=squares > 0)
        return TestResult.chi_squared(terms.sum(), df)


def _groups(risk: Floats, falling: Floats, ids: Texts | None) -> tuple[Codes, Ints]:
    """Runs of near-equal size by falling risk, the larger first, and their bounds in that order."""
    n, rising = len(risk), falling[::-1]
    bounds = np.arange(_GROUPS + 1)
    bounds = bounds * (n // _GROUPS) + np.minimum(bounds, n % _GROUPS)
    inner = bounds[1 : min(n, _GROUPS)]
    top = falling[inner]
    first, past = n - rising.searchsorted(top, "right"), n - rising.searchsorted(top)
    if ids is not None and (first < inner).any():
        group = np.empty(n, np.uint8)
        group[np.lexsort((ids, -risk))] = np.arange(_GROUPS).repeat(np.diff(bounds))
        return group, bounds
    # Equal predictions all go where the middle one of them would.
    later = (first + past - 1) // 2 >= inner
    inner[:] = np.where(later, first, past)
    return len(top) - edges_reached(risk, np.where(later, np.nextafter(top, 2), top)), bounds


def _observed(o: Outcomes, group: Codes, size: Ints, horizon: float) -> Floats:
    """Every group's Kaplan-Meier risk, taking tied events one by one."""
    early = (o.time <= horizon).nonzero()[0]
    within = group.take(early)
    order = within.argsort(kind="stable")
    starts = within.take(order).searchsorted(np.arange(_GROUPS + 1, dtype=np.uint8))
    # A time's bits sort as the time does. With no need of a sign, a last bit puts events first.
    key = o.time.take(early).view(np.uint64) << 1
    key |= ~o.is_event.take(early)
    key = key.take(order)
    for start, stop in pairwise(starts.tolist()):
        key[start:stop].sort()
    events = ((key & 1) == 0).nonzero()[0]
    first = events.searchsorted(starts)
    counts = first[1:] - first[:-1]
    at_risk = (size + starts[:-1]).repeat(counts) - events
    survival: Floats = np.multiply.reduceat(np.append(1 - 1 / at_risk, 1), first[:-1])
    return np.where(counts > 0, 1 - survival, 0)
