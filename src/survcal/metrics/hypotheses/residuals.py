"""Doubly robust residuals: each patient's outcome minus their predicted risk, despite censoring.

A working curve spreads each predicted risk over time, which gives Q(u), the chance of the event by
the horizon for a patient still at risk at u. Q starts at the prediction and ends at the outcome. A
residual is the sum of the changes in Q that were seen, each divided by the chance of being seen.
Its mean is zero if the prediction is right and either the curve or that chance is.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators import Timeline, breslow, fit_cox, require_follow_up, timeline
from survcal.outcomes import Outcomes

FLAT = 1e-3
_SMALLEST_RISK = 1e-12
_FEWEST_IN_STRATUM = 60
_MOST_STRATA = 32
_PERIODS = 12
_CENSORING_RIDGE = 4.0
_PRIOR_EVENTS = 1.0
_LARGEST_LOG_WEIGHT = 50.0
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Residuals:
    """One entry for each patient observed before the horizon.

    Attributes
    ----------
    rows
        The patient's row in the outcomes.
    risk
        The prediction, kept just inside (0, 1).
    value
        The residual. With complete follow-up it is the outcome minus `risk`.
    share
        ``risk (1 - risk)`` over the residual's variance: how much of a fully observed patient
        this one is worth.
    """

    rows: Ints
    risk: Floats
    value: Floats
    share: Floats
    lumpiness: Floats

    @cached_property
    def hazard(self) -> Floats:
        """The predicted cumulative hazard."""
        return -np.log1p(-self.risk)

    @cached_property
    def information(self) -> Floats:
        """What each patient tells about an error in the log odds."""
        return self.share * self.risk * (1 - self.risk)


def residuals(o: Outcomes, risk: Floats, horizon: float) -> Residuals:
    """The residuals of `risk`, the predicted probability of event 1 by `horizon`."""
    require_follow_up(o, horizon)
    rows = timeline(o).order
    if o.entry is not None:
        rows = rows[(o.entry[rows] < horizon) | (o.entry[rows] == 0)]
    seen = o.take(rows)
    seen = Outcomes(np.minimum(seen.time, horizon), seen.event * (seen.time <= horizon), seen.entry)
    risk = np.clip(risk[rows], _SMALLEST_RISK, 1 - _SMALLEST_RISK)
    found = np.empty((3, len(rows)))
    for members in _strata(seen, risk, horizon):
        found[:, members] = _within(seen.take(members), risk[members])
    return Residuals(rows, risk, *found)


def _strata(o: Outcomes, risk: Floats, horizon: float) -> list[Ints]:
    """Bands of risk, each with enough events and enough patients followed to the horizon.

    Each band gets its own working models. They thus grow more flexible with the cohort, and
    their errors stay below the sampling error even where neither has the right form.
    """
    kinds = o.is_event, o.time == horizon
    scarcer = min(map(np.count_nonzero, kinds))
    if scarcer < 2 * _FEWEST_IN_STRATUM:
        return [np.arange(len(o))]
    least = max(_FEWEST_IN_STRATUM, 2 * isqrt(scarcer), scarcer // _MOST_STRATA)
    ranked = [np.sort(risk[kind]) for kind in kinds]
    edges, taken = [], [0, 0]
    while True:
        edge = max(values[start + least - 1] for values, start in zip(ranked, taken, strict=True))
        taken = [int(values.searchsorted(edge * (1 + 1e-9), "right")) for values in ranked]
        if any(len(values) - start < least for values, start in zip(ranked, taken, strict=True)):
            break
        edges.append(edge * (1 + 1e-9))
    stratum = np.searchsorted(edges, risk).astype(np.uint8)
    return np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])


def _within(o: Outcomes, risk: Floats) -> tuple[Floats, Floats, Floats]:
    """Residuals and their variances, for patients in order of time and cut at the horizon."""
    line = timeline(o)
    hazard = -np.log1p(-risk)
    clock = _Clock.fit(o, np.log(hazard))
    cuts, baseline, entered, relative = _observation(o, np.log(hazard), clock)

    final = np.where(o.event > 0, o.is_event, clock.chance(hazard, line.step + 1))
    value, variance, skew = np.empty((3, len(o)))
    for start in range(0, len(o), _BLOCK):
        rows = slice(start, start + _BLOCK)
        weight = np.exp(np.minimum(baseline * relative[rows] - entered, _LARGEST_LOG_WEIGHT))
        chance = clock.chance(hazard[rows], cuts)
        unresolved = chance * clock.spared[cuts]
        if line.entry_step is not None:
            weight *= _selection(line, clock, hazard[rows])
            first = line.entry_step[rows]
            chance = np.where(cuts <= first, clock.chance(hazard[rows], first), chance)
        chance = np.where(cuts > line.step[rows], final[rows], chance)
        value[rows] = np.vecdot(weight, chance[1:] - chance[:-1], axis=0)
        resolved = weight * (unresolved[:-1] - unresolved[1:])
        variance[rows], skew[rows] = resolved.sum(axis=0), np.vecdot(weight, resolved, axis=0)
    return value, risk / variance, skew * risk / variance**2


@dataclass(frozen=True, eq=False)
class _Clock:
    """The working curve's shape, just before each distinct time and last at the horizon.

    Attributes
    ----------
    remaining
        The share of a patient's cumulative (subdistribution) hazard that is still to come.
    spared
        The chance of no competing event yet, for those who do not have event 1 by the horizon.
    """

    remaining: Floats
    spared: Floats

    @classmethod
    def fit(cls, o: Outcomes, log_hazard: Floats) -> "_Clock":
        line = timeline(o)
        elapsed = np.zeros(len(line.times) + 1)
        # One imagined event at an even rate gives a shape even where there are no real ones.
        elapsed[1:] = _PRIOR_EVENTS * (line.times / line.times[-1] if line.times[-1] else 1)
        if o.events:
            fitted = breslow(o, log_hazard, ties="efron", subdistribution=True).at(line.times)
            elapsed[1:] += o.events * fitted / fitted[-1]
        spared = np.ones(len(elapsed))
        if o.competing:
            others = (line.mass * line.competing).cumsum()
            spared[1:] = 1 - others / (others[-1] + line.survival[-1])
        return cls(1 - elapsed / elapsed[-1], np.maximum(spared, _SMALLEST_RISK))

    def odds(self, hazard: Floats, step: Ints) -> Floats:
        return np.expm1(hazard * self.remaining[step]) / self.spared[step]

    def chance(self, hazard: Floats, step: Ints) -> Floats:
        """Q: the chance of event 1 by the horizon, for patients at risk just before `step`."""
        odds = self.odds(hazard, step)
        return odds / (1 + odds)


def _observation(
    o: Outcomes, log_hazard: Floats, clock: _Clock
) -> tuple[Ints, Floats, Floats, Floats]:
    line = timeline(o)
    baseline, relative = _censoring(line, log_hazard)
    overall = -np.log(np.maximum(line.mass, 1e-300) * len(o))
    entered = np.zeros(len(overall))
    if line.entry is not None:
        entered = overall + _censoring(line, np.zeros(len(o)))[0]
    travelled = np.abs(np.diff(overall, prepend=overall[0])).cumsum()
    levels = (np.arange(_PERIODS) + 0.4142) * (travelled[-1] / _PERIODS + 1e-6)
    cuts = np.unique(np.concatenate([[0, len(overall)], travelled.searchsorted(levels)]))
    mass = np.maximum(clock.remaining[:-1] - clock.remaining[1:], 1e-300)
    means = np.add.reduceat([baseline * mass, entered * mass, mass], cuts[:-1], axis=1)
    means = means[:2, :, None] / means[2, :, None]
    return cuts[:, None], means[0], means[1], relative


def _censoring(line: Timeline, log_hazard: Floats) -> tuple[Floats, Floats]:
    """A Cox model of censoring: its cumulative baseline before each time, and relative hazards."""
    lost = (line.event == 0) & (line.step < len(line.times) - 1)
    if not lost.any():
        return np.zeros(len(line.times)), np.ones(len(lost))
    # On a scale of steps, where at a tied time events leave before censorings.
    entry = None if line.entry_step is None else 2.0 * line.entry_step
    censoring = Outcomes(2.0 * line.step + 1 + lost, lost.astype(np.int64), entry)
    score = np.zeros(len(lost))
    if (spread := log_hazard.std()) > 1e-3:
        score = np.clip((log_hazard - log_hazard.mean()) / spread, -4, 4)
        score *= fit_cox(censoring, score[:, None], ridge=_CENSORING_RIDGE).coefficients
    baseline = breslow(censoring, score, ties="efron").at(2.0 * np.arange(len(line.times)))
    return baseline, np.exp(score)


def _selection(line: Timeline, clock: _Clock, hazard: Floats) -> Floats:
    """Each patient's chance of living to enter the cohort, over the average patient's."""
    assert line.entry_step is not None
    steps = np.quantile(line.entry_step, np.arange(0.05, 1, 0.1), method="lower")[:, None]
    alive = np.exp(-hazard) * clock.spared[steps] * (1 + clock.odds(hazard, steps))
    return (alive / np.maximum(line.survival[steps], 1e-3)).mean(axis=0)
