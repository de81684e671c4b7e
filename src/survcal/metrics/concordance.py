"""Concordance: how often the patient who has the event first was ranked higher."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import add

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.curves import Curves, ProportionalCurves
from survcal.errors import NotEstimable
from survcal.estimators import Timeline, timeline
from survcal.estimators.sequences import running_count
from survcal.metrics.estimate import Estimate, from_influence
from survcal.metrics.pairs import Pairs, count_pairs, tally
from survcal.outcomes import Outcomes

# Antolini's C reads every curve at every event time. Past this many readings, events are put in
# groups of neighbours in time, and each group is read at one time.
_EXACT_READINGS = 10_000_000
_TIME_GROUPS = 12
_CHUNK = 100_000


@dataclass(frozen=True, kw_only=True)
class Concordance(Estimate):
    """A C statistic. `tied_share` of its pairs had equal predictions, and scored one half."""

    tied_share: float


def harrell_c(o: Outcomes, score: Floats, horizon: float | None = None) -> Concordance:
    """Harrell's C over events up to `horizon`, with Wolbers's pairs for competing events."""
    line = timeline(o)
    return _concordance(line, _pairs(line, score[line.order], _cases(line, horizon)))


def uno_c(o: Outcomes, score: Floats, horizon: float | None = None) -> Concordance:
    """Uno's C: pairs weigh ``1 / G(T-)**2``, so the censoring pattern drops out."""
    line = timeline(o)
    weight = line.to_patients(line.mass * len(o))
    return _concordance(line, _pairs(line, score[line.order], _cases(line, horizon), weight))


def antolini_c(o: Outcomes, curves: Curves) -> Concordance:
    """Antolini's C: each pair is ranked by its two risks at the time of the earlier event."""
    line = timeline(o)
    is_case = _cases(line, curves.end)
    cases = is_case.nonzero()[0]
    if len(cases) * len(o) <= _EXACT_READINGS:
        parts = _pairs_at_each_event(line, curves, cases)
    elif isinstance(curves, ProportionalCurves):
        return harrell_c(o, curves.log_hazard, curves.end)
    else:
        parts = _pairs_in_time_groups(line, curves, is_case)
    return _concordance(line, reduce(lambda a, b: Pairs(*map(add, a, b)), parts))


def _cases(line: Timeline, horizon: float | None) -> Floats:
    is_case: Floats = (line.event == 1).astype(np.float64)
    is_case[line.starts[line.steps_by(inf if horizon is None else horizon)] :] = 0
    if not is_case.any():
        raise NotEstimable("there are no events" + ("" if horizon is None else f" by {horizon:g}"))
    return is_case


def _concordance(line: Timeline, pairs: Pairs) -> Concordance:
    # Each pair is counted once for each of its two patients.
    total = float(pairs.comparable.sum()) / 2
    if total <= 1e-9:
        raise NotEstimable("no patient is known to have outlasted another's event")
    value = float(pairs.concordant.sum()) / 2 / total
    influence = line.to_rows((pairs.concordant - value * pairs.comparable) / total)
    return Concordance(*from_influence(value, influence), tied_share=max(pairs.tied / total, 0))


def _pairs(line: Timeline, score: Floats, is_case: Floats, weight: Floats | None = None) -> Pairs:
    """Every case against those who outlast it, and those with an earlier competing event."""
    as_case = is_case if weight is None else is_case * weight**2
    # A stage is the number of case times outlasted. So a case is compared with those censored at
    # its own time, and never with a tied case.
    outlasted = running_count(line.to_times(is_case) > 0)
    stage = line.to_patients(outlasted[1:]) - (is_case > 0)
    pairs = count_pairs(stage, score, as_case)

    if line.entry_step is not None:
        # Take back the pairs with patients who had not yet entered at the time of the event.
        cases, late = is_case.nonzero()[0], line.entry_step.nonzero()[0]
        stages = stage[cases], outlasted[line.entry_step[late]]
        pairs = _with(pairs, score, (cases, late), stages, as_case[cases], -np.ones(len(late)))
    if len(out := (line.event > 1).nonzero()[0]):
        # With time reversed, an earlier competing event is at a later stage than the case.
        cases, weight = is_case.nonzero()[0], np.ones(len(score)) if weight is None else weight
        stages = outlasted[-1] - stage[cases], outlasted[-1] + 1 - stage[out]
        pairs = _with(pairs, score, (cases, out), stages, weight[cases], weight[out])
    return pairs


def _with(
    pairs: Pairs,
    score: Floats,
    patients: tuple[Ints, Ints],
    stages: tuple[Ints, Ints],
    as_case: Floats,
    as_other: Floats,
) -> Pairs:
    """Add the pairs of cases with others at a later stage. A patient may be among both."""
    rows = np.concatenate(patients)
    first = np.concatenate([as_case, np.zeros(len(as_other))])
    second = np.concatenate([np.zeros(len(as_case)), as_other])
    more = count_pairs(np.concatenate(stages), score[rows], first, second)
    return Pairs(
        pairs.concordant + np.bincount(rows, more.concordant, len(score)),
        pairs.comparable + np.bincount(rows, more.comparable, len(score)),
        pairs.tied + more.tied,
    )


def _pairs_at_each_event(line: Timeline, curves: Curves, cases: Ints) -> Iterator[Pairs]:
    stage = 2 * line.step + (line.event != 1)
    for some in np.array_split(cases, min(len(cases), 1 + len(cases) * len(stage) // _CHUNK)):
        step = line.step[some]
        risk = curves.risk_on(line.times[step])[line.order].T
        comparable = (stage[some, None] < stage) | (line.event > 1)
        if line.entry_step is not None:
            comparable &= line.entry_step <= step[:, None]
        own = risk[np.arange(len(some)), some]
        yield tally(comparable, own[:, None], risk, some, np.ones(len(some)))


def _pairs_in_time_groups(line: Timeline, curves: Curves, is_case: Floats) -> Iterator[Pairs]:
    steps = line.step[is_case > 0]
    starts = np.unique(steps)
    if len(starts) > _TIME_GROUPS:
        starts = np.unique(steps[np.arange(_TIME_GROUPS) * len(steps) // _TIME_GROUPS])
    for start, stop in zip(starts, [*starts[1:], len(line.times)], strict=True):
        members = (is_case > 0) & (line.step >= start) & (line.step < stop)
        times = line.times[line.step[members]]
        risk = curves.risk_at(float(times[len(times) // 2]))
        yield _pairs(line, risk[line.order], members.astype(np.float64))
