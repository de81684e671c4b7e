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
_PERIODS = 12
_LARGEST_LOG = 50.0


@dataclass(frozen=True, eq=False)
class Timing:
    """Curves that reach each patient's predicted risk at the horizon.

    Attributes
    ----------
    hazard
        Each patient's predicted cumulative (subdistribution) hazard by the horizon.
    remaining
        The share of that hazard still to come, just before each step.
    competing, frailty
        The cumulative hazard of a competing event just before each step, for those who do not have
        event 1 by the horizon, and each patient's multiple of it. `None` without such events.
    """

    hazard: Floats
    remaining: Floats
    competing: Floats | None
    frailty: Floats

    @classmethod
    def fit(cls, o: Outcomes, hazard: Floats) -> Timing:
        """Take the shape from Breslow's estimate, with the predictions as relative hazards."""
        line, log_hazard = timeline(o), np.log(hazard)
        elapsed = np.zeros(len(line.times) + 1)
        # A few events imagined at an even rate give a shape even where there are no real ones.
        elapsed[1:] = _IMAGINED_EVENTS * (line.times / line.times[-1] if line.times[-1] else 1)
        if o.events:
            fitted = breslow(o, log_hazard, ties="efron", subdistribution=True).at(line.times)
            elapsed[1:] += o.events * fitted / fitted[-1]
        competing, frailty = None, np.ones(len(o))
        if o.competing:
            alive = _alive(line)
            others = np.append(0, alive[:-1] * line.competing / line.at_risk).cumsum()
            competing = np.log(others[-1] + alive[-1]) - np.log(others[-1] - others + alive[-1])
            score, spared = _score(log_hazard), ~o.is_event
            causes = Outcomes(o.time, np.minimum(o.event, 1), o.entry).take(spared)
            frailty = np.exp(score * _coefficient(causes, score[spared]))
            frailty /= frailty[spared].mean()
        return cls(hazard, 1 - elapsed / elapsed[-1], competing, frailty)

    def at(self, rows: slice, step: Ints) -> tuple[Floats, Floats]:
        """The chances of being at risk just before `step` and then having event 1, or not.

        Both are divided by the patient's chance of no event 1 by the horizon.
        """
        case = np.expm1(self.hazard[rows] * self.remaining[step])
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
    def fit(cls, o: Outcomes, timing: Timing) -> Observation:
        """Censoring follows a Cox model on the prediction; entry is the same for everyone."""
        line = timeline(o)
        censoring, frailty = _censoring(line, _score(np.log(timing.hazard)))
        overall, entered, entries = -censoring, np.zeros(len(censoring)), None
        if line.entry_step is not None:
            alive = _alive(line)
            overall = np.log(line.at_risk / alive[:-1] / len(o))
            entered = overall + _censoring(line, np.zeros(len(o)))[0]
            typical = np.sort(line.entry_step)[len(o) * np.arange(1, 40, 2) // 40, None]
            entries = typical, alive[typical]
        travelled = np.abs(overall[1:] - overall[:-1]).cumsum()
        # The odd offset keeps the levels off values that `travelled` could hit but for rounding.
        levels = (np.arange(_PERIODS) + 0.4142) / _PERIODS * travelled.max(initial=1e-6)
        inner = travelled.searchsorted(levels) + 1
        cuts = np.array(sorted({0, *inner.tolist(), len(overall)}))
        mass = np.maximum(timing.remaining[:-1] - timing.remaining[1:], 1e-100)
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


def _alive(line: Timeline) -> Floats:
    """Survival just before each step. Half a patient more at risk keeps it above 0."""
    return np.append(1, 1 - line.failures / (line.at_risk + 0.5)).cumprod()


def _censoring(line: Timeline, score: Floats) -> tuple[Floats, Floats]:
    """The baseline cumulative hazard of censoring before each time, and the relative hazards."""
    lost = (line.event == 0) & (line.step < len(line.times) - 1)
    if not lost.any():
        return np.zeros(len(line.times)), np.ones(len(lost))
    # Counted in half steps, so that at a tied time events leave before censorings.
    entry = None if line.entry_step is None else 2.0 * line.entry_step
    censoring = Outcomes(2.0 * line.step + 1 + lost, lost.astype(np.int64), entry)
    log_hazard = score * _coefficient(censoring, score)
    baseline = breslow(censoring, log_hazard, ties="efron").at(2.0 * np.arange(len(line.times)))
    return baseline, np.exp(log_hazard)


def _score(log_hazard: Floats) -> Floats:
    """Standardised, and limited so that an extreme prediction does not get an extreme weight."""
    centred = log_hazard - log_hazard.sum() / len(log_hazard)
    if centred.max() - centred.min() < FLAT:
        return np.zeros(len(centred))
    score: Floats = centred / np.sqrt(centred @ centred / len(centred))
    return score.clip(-4, 4)


def _coefficient(o: Outcomes, score: Floats) -> float:
    if not score.any():
        return 0.0
    return float(fit_cox(o, score[:, None], ties="breslow", ridge=_RIDGE).coefficients[0])
