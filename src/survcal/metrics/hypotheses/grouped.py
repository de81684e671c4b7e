"""The paper's test: observed against predicted risk in ten groups."""

import numpy as np

from survcal.arrays import Floats, Ints, Texts
from survcal.errors import NotEstimable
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
    group = _groups(risk, ids)
    size = np.bincount(group)
    filled = size > 0
    df = int(np.count_nonzero(filled)) - 1
    if df < 1:
        raise NotEstimable("the predictions are too alike to be cut into groups")
    observed = _observed(o, group, size, horizon)[filled]
    expected = np.bincount(group, risk)[filled] / size[filled]
    squares = size[filled] * (observed - expected) ** 2
    with np.errstate(divide="ignore", over="ignore"):
        terms = np.divide(squares, expected * (1 - expected), out=squares, where=squares > 0)
        return TestResult.chi_squared(terms.sum(), df)


def _groups(risk: Floats, ids: Texts | None) -> Ints:
    """Runs of near-equal size by falling risk, the larger runs first."""
    order = np.argsort(-risk)
    falling = -risk[order]
    by_rank = np.repeat(
        np.arange(_GROUPS), len(risk) // _GROUPS + (np.arange(_GROUPS) < len(risk) % _GROUPS)
    )
    if (falling[1:] == falling[:-1]).any():
        if ids is None:
            first, past = np.searchsorted(falling, falling), falling.searchsorted(falling, "right")
            by_rank = by_rank[(first + past - 1) // 2]
        else:
            order = np.lexsort((ids, -risk))
    group = np.empty_like(by_rank)
    group[order] = by_rank
    return group


def _observed(o: Outcomes, group: Ints, size: Ints, horizon: float) -> Floats:
    """Every group's Kaplan-Meier risk in one pass, taking tied events one by one."""
    early = np.flatnonzero(o.time <= horizon)
    early = early[np.lexsort((~o.is_event[early], o.time[early], group[early].astype(np.int8)))]
    within = group[early]
    at_risk = size[within] - (np.arange(len(early)) - np.searchsorted(within, within))
    survival = np.ones(len(size))
    np.multiply.at(survival, within, 1 - o.is_event[early] / at_risk)
    return 1 - survival
