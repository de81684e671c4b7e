"""The two working models behind the residuals: when events fall, and who is being observed.

Both are fitted to outcomes that are in order of time and cut at the horizon. A "step" is an index
into their distinct times; one past the last stands for the moment after the horizon.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators import Timeline, breslow, fit_cox, timeline
from survcal.outcomes import Outcomes

FLAT = 1e-3
"""Predicted hazards whose logs lie within this of each other count as one constant prediction."""

_IMAGINED_EVENTS = 3.0
_RIDGE = 4.0
_PACE_RIDGE = 10.0
_PERIODS = 12
_LARGEST_LOG = 50.0


@dataclass(frozen=True, eq=False)
class Timing:
    """Curves that reach each patient's predicted risk at the horizon.

    Attributes
    ----------
    hazard
        Each patient's predicted cumulative (subdistribution) hazard by the horizon.
    log_elapsed, pace
        Just before a step, the share ``exp(pace * log_elapsed)`` of that hazard has passed. The
        first is by step and the second by patient, so hazards need not be proportional.
    competing, frailty
        The cumulative hazard of a competing event just before each step, for those who do not have
        event 1 by the horizon, and each patient's multiple of it. `None` without such events.
    """

    hazard: Floats
    log_elapsed: Floats
    pace: Floats
    competing: Floats | None
    frailty: Floats

    @classmethod
    def fit(cls, o: Outcomes, hazard: Floats, score: Floats) -> Timing:
        """Take the shape from Breslow's estimate, with the predictions as relative hazards."""
        line = timeline(o)
        exposure = _exposure(line, hazard)
        # A few events imagined at an even rate give a shape where there are no real ones, or where
        # nobody of high risk is left to show one.
        even = np.diff(line.times, prepend=0) / line.times[-1] if line.times[-1] else np.ones(1)
        shares = (line.events + _IMAGINED_EVENTS * even) / (exposure + _IMAGINED_EVENTS)
        elapsed = np.append(0, shares).cumsum()
        elapsed /= elapsed[-1]

        pace = np.ones(len(o))
        if o.events > 1:
            # A ridge regression of Schoenfeld's residuals on the log of elapsed hazard.
            step = line.step[o.is_event]
            typical = _exposure(line, hazard * score)[step] / np.maximum(exposure[step], 1e-9)
            apart, when = score[o.is_event] - typical, np.log(elapsed[step] + elapsed[step + 1])
            when -= when.sum() / len(when)
            trend = apart @ when / ((apart @ apart) * (when @ when) / len(when) + _PACE_RIDGE)
            pace = np.exp((trend * (score - hazard @ score / hazard.sum())).clip(-1, 1))

        competing, frailty = None, np.ones(len(o))
        if o.competing:
            alive = _alive(line)
            others = np.append(0, alive[:-1] * line.competing / line.at_risk).cumsum()
            competing = np.log(others[-1] + alive[-1]) - np.log(others[-1] - others + alive[-1])
            spared = ~o.is_event
            causes = Outcomes(o.time, np.minimum(o.event, 1), o.entry).take(spared)
            frailty = np.exp(score * _coefficient(causes, score[spared]))
            frailty /= frailty[spared].mean()
        return cls(hazard, np.log(np.maximum(elapsed, 1e-100)), pace, competing, frailty)

    def at(self, rows: slice, step: Ints) -> tuple[Floats, Floats]:
        """The chances of being at risk just before `step` and then having event 1, or not.

        Both are divided by the patient's chance of no event 1 by the horizon.
        """
        remaining = 1 - np.exp(self.pace[rows] * self.log_elapsed[step])
        case = np.expm1(self.hazard[rows] * remaining)
        if self.competing is None:
            return case, np.ones(1)
        return case, np.exp(-np.minimum(self.frailty[rows] * self.competing[step], _LARGEST_LOG))


@dataclass(frozen=True, eq=False)
class Observation:
    """Each patient's chance of being under observation, taken as constant within a few periods.

    Attributes
    ----------
    cuts
        The steps that bound the periods, as a column. The chance changes about equally in each.
    censoring, entered
        Columns by period: the baseline cumulative hazard of censoring, and the log of the factor
        by which delayed entry changes the chance.
    frailty
        Each patient's multiple of the censoring hazard.
    entries
        With delayed entry, a column of typical entry steps, and survival to each.
    """

    cuts: Ints
    censoring: Floats
    entered: Floats
    frailty: Floats
    entries: tuple[Ints, Floats] | None

    @classmethod
    def fit(cls, o: Outcomes, timing: Timing, score: Floats) -> Observation:
        """Censoring follows a Cox model on the prediction; entry is the same for everyone."""
        line = timeline(o)
        censoring, frailty = _censoring(line, score)
        overall, entered, entries = -censoring, np.zeros(len(censoring)), None
        if line.entry_step is not None:
            alive = _alive(line)
            lost = _censoring(line, np.zeros(len(o)))[0]
            # The first few entrants would stand for everyone, and one early event decide the test.
            entered = np.log(line.at_risk / alive[:-1] / len(o)) + lost
            entered = np.maximum(entered, -np.log(len(o)) / 2)
            overall = entered - lost
            typical = np.sort(line.entry_step)[len(o) * np.arange(1, 40, 2) // 40, None]
            entries = typical, alive[typical]
        travelled = np.abs(overall[1:] - overall[:-1]).cumsum()
        # The odd offset keeps the levels off values that `travelled` could hit but for rounding.
        levels = (np.arange(_PERIODS) + 0.4142) / _PERIODS * travelled.max(initial=1e-6)
        inner = travelled.searchsorted(levels) + 1
        cuts = np.array(sorted({0, *inner.tolist(), len(overall)}))
        mass = np.maximum(np.diff(np.exp(timing.log_elapsed)), 1e-100)
        sums = np.add.reduceat([censoring * mass, entered * mass, mass], cuts[:-1], axis=1)
        censoring, entered = (sums[:2] / sums[2])[:, :, None]
        return cls(cuts[:, None], censoring, entered, frailty, entries)

    def weight(self, rows: slice, timing: Timing) -> Floats:
        """One over the chance, as (periods, patients)."""
        log_weight = self.censoring * self.frailty[rows] - self.entered
        weight: Floats = np.exp(np.minimum(log_weight, _LARGEST_LOG))
        if self.entries is not None:
            # Those at high risk less often live to enter, so the ones who did are seen more.
            steps, alive = self.entries
            case, spared = timing.at(rows, steps)
            weight *= np.exp(-timing.hazard[rows]) * ((case + spared) / alive).mean(axis=0)
        return weight


def covariate(log_hazard: Floats) -> Floats:
    """The log hazard, standardised and limited so that no prediction gets an extreme weight."""
    centred = log_hazard - log_hazard.sum() / len(log_hazard)
    if centred.max() - centred.min() < FLAT:
        return np.zeros(len(centred))
    score: Floats = centred / np.sqrt(centred @ centred / len(centred))
    return score.clip(-4, 4)


def _exposure(line: Timeline, values: Floats) -> Floats:
    """Sum `values` over the patients exposed to event 1 at each time."""
    sums = line.to_times(values)
    if line.entry_step is not None:
        sums = sums - np.bincount(line.entry_step, values, len(sums) + 1)[1:]
    sums = sums[::-1].cumsum()[::-1]
    if line.event.max() > 1:
        # As in Fine and Gray's model, a patient stays exposed after a competing event.
        mass = _alive(line)[:-1] / line.at_risk
        gone = line.to_times(values * (line.event > 1)) * mass
        sums += (gone.cumsum() - gone) / mass
    # Tied events each miss half of the others, on average.
    tied = line.to_times(values * (line.event == 1))
    return sums - tied * (0.5 - 0.5 / np.maximum(line.events, 1))


def _alive(line: Timeline) -> Floats:
    """Survival just before each step. Half a patient more at risk keeps it above 0."""
    return np.append(1, 1 - line.failures / (line.at_risk + 0.5)).cumprod()


def _censoring(line: Timeline, score: Floats) -> tuple[Floats, Floats]:
    """The baseline cumulative hazard of censoring before each time, and the relative hazards."""
    lost = (line.event == 0) & (line.step < len(line.times) - 1)
    if not lost.any():
        return np.zeros(len(line.times)), np.ones(len(lost))
    # Counted in half steps, so that at a tied time events leave before censorings.
    entry = None if line.entry_step is None else line.entry_step * np.float64(2)
    censoring = Outcomes(2.0 * line.step + 1 + lost, lost.astype(np.int64), entry)
    log_hazard = score * _coefficient(censoring, score)
    baseline = breslow(censoring, log_hazard, ties="efron").at(
        np.arange(0.0, 2 * len(line.times), 2)
    )
    return baseline, np.exp(log_hazard)


def _coefficient(o: Outcomes, score: Floats) -> float:
    if not score.any():
        return 0.0
    return float(fit_cox(o, score[:, None], ties="breslow", ridge=_RIDGE).coefficients[0])
