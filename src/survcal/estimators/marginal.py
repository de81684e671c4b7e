"""Curves for a whole cohort: survival, cumulative incidence and censoring."""

from dataclasses import dataclass
from typing import overload

import numpy as np

from survcal.arrays import Floats
from survcal.estimators.ordering import Timeline, timeline
from survcal.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A right-continuous step function, held flat after its last time.

    Attributes
    ----------
    times, values
        The value from each time on. The last time is the end of follow-up.
    initial
        The value before the first time.
    variance
        The variance of each value, where the estimator gives one.
    """

    times: Floats
    values: Floats
    initial: float
    variance: Floats | None = None

    @overload
    def at(self, time: float) -> float: ...
    @overload
    def at(self, time: Floats) -> Floats: ...
    def at(self, time: float | Floats) -> float | Floats:
        """The value at `time`, after any step there."""
        steps = self.times.searchsorted(time, side="right")
        return np.where(steps > 0, self.values[steps - 1], self.initial)[()]

    @overload
    def before(self, time: float) -> float: ...
    @overload
    def before(self, time: Floats) -> Floats: ...
    def before(self, time: float | Floats) -> float | Floats:
        """The value just before `time`."""
        steps = self.times.searchsorted(time, side="left")
        return np.where(steps > 0, self.values[steps - 1], self.initial)[()]

    def se_at(self, time: float) -> float | None:
        """The standard error at `time`, where the estimator gives one."""
        if self.variance is None:
            return None
        return float(np.sqrt(StepFunction(self.times, self.variance, 0.0).at(time)))


def kaplan_meier(o: Outcomes) -> StepFunction:
    """The probability of no event of any kind, with Greenwood's variance."""
    line = timeline(o)
    survival = line.survival[1:]
    return StepFunction(line.times, survival, 1.0, survival**2 * _greenwood(line).cumsum())


def cumulative_incidence(o: Outcomes) -> StepFunction:
    """The Aalen-Johansen risk of event 1, with its delta-method variance.

    With no competing events this is one minus Kaplan-Meier, and the variance is Greenwood's.
    """
    line = timeline(o)
    if not o.competing:
        survival = kaplan_meier(o)
        return StepFunction(line.times, 1 - survival.values, 0.0, survival.variance)
    jump = line.mass * line.events
    risk = np.minimum(jump.cumsum(), 1)
    greenwood, shared = _greenwood(line), jump / line.at_risk
    own = jump * line.mass * (1 - line.events / line.at_risk)
    # The sum over u <= t of (F(t) - F(u))^2 greenwood - 2 (F(t) - F(u)) shared + own, expanded in
    # powers of F(t) so that running sums give it at every t.
    variance = (
        risk**2 * greenwood.cumsum()
        - 2 * risk * (risk * greenwood + shared).cumsum()
        + (risk**2 * greenwood + 2 * risk * shared + own).cumsum()
    )
    return StepFunction(line.times, risk, 0.0, np.maximum(variance, 0))


def censoring_survival(o: Outcomes) -> StepFunction:
    """The reverse Kaplan-Meier curve G. At a tied time, events leave before censorings."""
    line = timeline(o)
    exposed = np.maximum(line.at_risk - line.failures, 1)
    staying: Floats = 1 - line.censored / exposed
    return StepFunction(line.times, staying.cumprod(), 1.0)


def _greenwood(line: Timeline) -> Floats:
    # Where nobody survives, survival is 0 from then on and the term is multiplied away.
    return line.failures / (line.at_risk * np.maximum(line.at_risk - line.failures, 1))
