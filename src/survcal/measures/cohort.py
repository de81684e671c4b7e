"""What was observed, with no model."""

from numpy.typing import ArrayLike

from survcal import estimators, metrics
from survcal.arrays import Floats
from survcal.estimators import StepFunction
from survcal.measures.arguments import Patients, one_time
from survcal.metrics import Estimate


def kaplan_meier(
    time: ArrayLike, event: ArrayLike, *, entry: ArrayLike | None = None
) -> StepFunction:
    """The probability of no event of any kind, with Greenwood's variance.

    `event` is 0 for censored, 1 for the event and 2 or more for a competing event. `entry` holds
    times of delayed entry.

    Examples
    --------
    >>> curve = kaplan_meier([7, 4, 2, 9, 4], [1, 0, 1, 0, 1])
    >>> print(f"{curve.at(4):.2f} {curve.before(4):.2f} {curve.se_at(4):.2f}")
    0.60 0.80 0.22
    """
    return estimators.kaplan_meier(Patients(time, event, entry).outcomes)


def cumulative_incidence(
    time: ArrayLike, event: ArrayLike, *, entry: ArrayLike | None = None
) -> StepFunction:
    """The Aalen-Johansen risk of event 1; with no competing events, 1 minus Kaplan-Meier.

    Examples
    --------
    >>> print(cumulative_incidence([1, 2, 3, 4], [2, 1, 2, 0]).at(3))
    0.25
    """
    return estimators.cumulative_incidence(Patients(time, event, entry).outcomes)


def observed_risk(
    time: ArrayLike, event: ArrayLike, horizon: float, *, entry: ArrayLike | None = None
) -> Estimate:
    """The risk of event 1 by `horizon`, with a 95% log-log interval.

    Examples
    --------
    >>> round(observed_risk(range(8), [1, 1, 0, 1, 1, 0, 1, 0], 3.5).value, 3)
    0.4
    """
    return metrics.observed_risk(Patients(time, event, entry).outcomes, one_time(horizon))


def censoring_weights(
    time: ArrayLike, event: ArrayLike, horizon: float, *, entry: ArrayLike | None = None
) -> Floats:
    """Inverse-probability weights at `horizon`: mean 1, and 0 where the status is unknown.

    Examples
    --------
    >>> censoring_weights([1, 2, 2, 3, 4], [1, 1, 0, 1, 0], 2.5)
    array([1. , 1. , 0. , 1.5, 1.5])
    """
    return estimators.censoring_weights(Patients(time, event, entry).outcomes, one_time(horizon))
