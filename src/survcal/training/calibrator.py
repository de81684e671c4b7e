"""From a network's score to hazards, by a Cox model fitted inside the training fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators import breslow, fit_cox
from survcal.outcomes import Outcomes

# A weak prior on the log hazard ratio for one standard deviation. It keeps tiny cohorts finite.
_RIDGE = 1.0
_HIGHEST_LOG_HAZARD = 50.0


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Interval j's cumulative hazard is ``baseline[j] * exp(slopes[j] * (score - centre))``."""

    centre: Floats
    slopes: Floats
    baseline: Floats

    @classmethod
    def fit(cls, outcomes: Outcomes, centred: Floats, centre: float, edges: Floats) -> Calibrator:
        """Fit to scores from which `centre` has been taken, of patients unseen by the network.

        A score's effect often fades with time, so its slope may rise or fall evenly from the first
        interval to the last, under a prior that the change is about as large as the slope itself.
        """
        slope, slopes = fit_slope(outcomes, centred)[0], np.zeros(len(edges))
        if slope:
            spells, patient, interval = _spells(outcomes, edges)
            terms = np.column_stack(
                [np.full(len(edges), 1 / centred.std()), slope * np.linspace(-0.5, 0.5, len(edges))]
            )
            fit = fit_cox(spells, centred[patient, None] * terms[interval], ridge=_RIDGE)
            slopes = np.maximum(terms @ fit.coefficients, 0)
        return cls.with_slopes(outcomes, centred, centre, edges, slopes)

    @classmethod
    def with_slopes(
        cls, outcomes: Outcomes, centred: Floats, centre: float, edges: Floats, slopes: Floats
    ) -> Calibrator:
        """Fit only the baseline, by Breslow's method."""
        spells, patient, interval = _spells(outcomes, edges)
        cumulative = breslow(spells, centred[patient] * slopes[interval], ties="efron").at(edges)
        return cls(np.array(centre), slopes, np.diff(cumulative, prepend=0))

    def hazards(self, score: Floats) -> Floats:
        """The chance of the event in each interval, for those who reach it."""
        log_hazard = np.minimum(np.outer(score - self.centre, self.slopes), _HIGHEST_LOG_HAZARD)
        hazards: Floats = -np.expm1(-self.baseline * np.exp(log_hazard))
        return hazards


def _spells(outcomes: Outcomes, edges: Floats) -> tuple[Outcomes, Ints, Ints]:
    """Follow-up cut at `edges`, with the patient and the interval of each piece."""
    last = np.searchsorted(edges, outcomes.time)
    patient, interval = np.nonzero(np.arange(len(edges)) <= last[:, None])
    time = np.minimum(outcomes.time[patient], edges[interval])
    event = outcomes.event[patient] * (interval == last[patient])
    return Outcomes.of(time, event, np.append(0, edges)[interval]), patient, interval


def fit_slope(outcomes: Outcomes, centred: Floats) -> tuple[float, float]:
    """The score's Cox coefficient, never below 0, and the log partial likelihood there."""
    spread, slope = float(centred.std()), 0.0
    if spread > 0:
        fit = fit_cox(outcomes, centred[:, None] / spread, ridge=_RIDGE)
        slope = max(float(fit.coefficients[0]), 0.0) / spread
    order = np.argsort(-outcomes.time, kind="stable")
    totals = np.logaddexp.accumulate(slope * centred[order])
    at_risk = np.searchsorted(-outcomes.time[order], -outcomes.time, side="right")
    return slope, float((slope * centred - totals[at_risk - 1])[outcomes.is_event].sum())
