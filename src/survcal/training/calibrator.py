"""From a network's score to hazards, by a Cox model fitted inside the training fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.estimators import breslow, fit_cox
from survcal.outcomes import Outcomes

# A weak prior on the log hazard ratio for one standard deviation. It keeps tiny cohorts finite.
_RIDGE = 1.0
_HIGHEST_LOG_HAZARD = 50.0


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Each interval's cumulative hazard is ``baseline * exp(slope * (score - centre))``."""

    centre: float
    slope: float
    baseline: Floats

    @classmethod
    def fit(
        cls, outcomes: Outcomes, centred: Floats, centre: float, slope: float, edges: Floats
    ) -> Calibrator:
        """Breslow's baseline for scores from which `centre` has been taken."""
        cumulative = breslow(outcomes, slope * centred, ties="efron").at(edges)
        return cls(centre, slope, np.diff(cumulative, prepend=0))

    def hazards(self, score: Floats) -> Floats:
        """The chance of the event in each interval, for those who reach it."""
        relative = np.exp(np.minimum(self.slope * (score - self.centre), _HIGHEST_LOG_HAZARD))
        hazards: Floats = -np.expm1(-np.outer(relative, self.baseline))
        return hazards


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
