"""Doubly robust residuals: each patient's outcome minus their predicted risk, despite censoring.

A working curve spreads each predicted risk over time, which gives Q(u), the chance of the event by
the horizon for a patient still at risk at u. Q starts at the prediction and ends at the outcome. A
residual is the sum of the changes in Q that were seen, each divided by the chance of being seen.
Its mean is zero if the prediction is right and either the curve or that chance is.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt, log

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.estimators import require_follow_up, timeline
from survcal.metrics.hypotheses.working import Observation, Timing, covariate
from survcal.outcomes import Outcomes

_SMALLEST_RISK = 1e-12
_FEWEST_IN_STRATUM = 60
_MOST_STRATA = 32
# Patients are taken in blocks whose (periods, patients) arrays stay in the processor's cache.
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Residuals:
    """One entry for each patient who entered before the horizon.

    Attributes
    ----------
    rows
        The patient's row in the outcomes.
    risk, hazard
        The prediction, kept just inside (0, 1), and its cumulative hazard.
    position
        The log of that hazard, with predictions of exactly 0 or 1 placed next to the others.
    value
        The residual. With complete follow-up it is the outcome minus `risk`.
    share
        ``risk (1 - risk)`` over the residual's variance: how much of a fully observed patient
        this one is worth.
    lumpiness
        How much more skewed the residual is for its weights being unequal over time; 1 or more.
    """

    rows: Ints
    risk: Floats
    hazard: Floats
    position: Floats
    value: Floats
    share: Floats
    lumpiness: Floats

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
    given = risk[rows]
    risk = given.clip(_SMALLEST_RISK, 1 - _SMALLEST_RISK)
    hazard = -np.log1p(-risk)
    position = _position(hazard, (given > 0) & (given < 1))
    sums = np.empty((3, len(rows)))
    for members in _strata(seen, risk, horizon):
        sums[:, members] = _weighted_sums(seen.take(members), hazard[members], position[members])
    value, second, third = sums
    return Residuals(rows, risk, hazard, position, value, risk / second, risk * third / second**2)


def _position(hazard: Floats, uncertain: Bools) -> Floats:
    """The log hazard, kept within a factor of 2 of the `uncertain` predictions' range.

    An exact 0 is often a small risk that was rounded. At its own place, far from all others, one
    event among such patients would decide the slope.
    """
    position = np.log(hazard)
    if uncertain.all() or not uncertain.any():
        return position
    return position.clip(position[uncertain].min() - log(2), position[uncertain].max() + log(2))


def _strata(o: Outcomes, risk: Floats, horizon: float) -> list[Ints] | list[slice]:
    """Bands of risk, each with enough events and enough patients followed to the horizon.

    Each band gets its own working models. They thus grow more flexible with the cohort, and
    their errors stay below the sampling error even where neither has the right form.
    """
    kinds = o.is_event, o.time == horizon
    scarcer = min(int(np.count_nonzero(kind)) for kind in kinds)
    if scarcer < 2 * _FEWEST_IN_STRATUM:
        return [slice(None)]
    least = max(_FEWEST_IN_STRATUM, 2 * isqrt(scarcer), scarcer // _MOST_STRATA)
    left, edges = [np.sort(risk[kind]) for kind in kinds], []
    while True:
        # The margin keeps predictions that are equal but for rounding in one band.
        edge = max(values[least - 1] for values in left) * (1 + 1e-9)
        left = [values[values.searchsorted(edge, "right") :] for values in left]
        if min(map(len, left)) < least:
            break
        edges.append(edge)
    stratum = np.searchsorted(edges, risk).astype(np.uint8)
    return np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])


def _weighted_sums(o: Outcomes, hazard: Floats, position: Floats) -> Floats:
    """Sums over periods, for patients in order of time and cut at the horizon.

    The three rows add up the weight times the change in Q; the weight times the outcome's variance
    that is resolved, over ``1 - risk``; and the same with the weight squared.
    """
    line, score = timeline(o), covariate(position)
    timing = Timing.fit(o, hazard, score)
    observation = Observation.fit(o, timing, score)
    cuts = observation.cuts
    sums = np.empty((3, len(o)))
    for start in range(0, len(o), _BLOCK):
        rows = slice(start, start + _BLOCK)
        case, spared = timing.at(rows, cuts)
        chance = case / (case + spared)
        unresolved = chance * spared
        if line.entry_step is not None:
            first = line.entry_step[rows]
            chance = np.where(cuts <= first, _chance(timing, rows, first), chance)
        last = line.step[rows]
        final = np.where(o.event[rows] > 0, o.is_event[rows], _chance(timing, rows, last + 1))
        chance = np.where(cuts > last, final, chance)

        weight = observation.weight(rows, timing)
        resolved = weight * (unresolved[:-1] - unresolved[1:])
        sums[0, rows] = (weight * (chance[1:] - chance[:-1])).sum(axis=0)
        sums[1, rows] = resolved.sum(axis=0)
        sums[2, rows] = (weight * resolved).sum(axis=0)
    return sums


def _chance(timing: Timing, rows: slice, step: Ints) -> Floats:
    """Q, for patients at risk just before `step`."""
    case, spared = timing.at(rows, step)
    return case / (case + spared)
