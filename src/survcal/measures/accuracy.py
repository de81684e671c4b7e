"""How close, and how useful, the probabilities are. `risk` is that of event 1 by the horizon."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survcal import metrics
from survcal.arrays import Floats, finite, require
from survcal.measures.arguments import Patients, many_times, one_time
from survcal.metrics import Estimate, IntegratedBrier, NetBenefit
from survcal.readers import as_array


def brier(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> Estimate:
    """The Brier score: the mean squared error of `risk`, weighted for censoring.

    Parameters
    ----------
    time, event
        Follow-up time; 0 for censored, 1 for the event, 2 or more for a competing event.
    risk
        The predicted probability of the event by `horizon`: 1 minus survival, not survival.
    horizon
        A time in the unit of `time`, no later than the end of follow-up.
    entry
        Times of delayed entry.

    Examples
    --------
    >>> round(brier([1, 2, 5, 5, 5], [1, 1, 0, 0, 0], [0.8, 0.6, 0.3, 0.2, 0.1], 5).value, 3)
    0.068
    """
    patients = Patients(time, event, entry)
    return metrics.brier(patients.outcomes, patients.risks(risk), one_time(horizon))


def ipa(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> Estimate:
    """The scaled `brier` score: 1 is perfect, and 0 is as good as Kaplan-Meier for everyone.

    Examples
    --------
    >>> round(ipa([1, 2, 3, 4], [1, 1, 0, 0], [0.9, 0.8, 0.2, 0.1], 2.5).value, 3)
    0.9
    """
    patients = Patients(time, event, entry)
    return metrics.ipa(patients.outcomes, patients.risks(risk), one_time(horizon))


def integrated_brier(
    time: ArrayLike,
    event: ArrayLike,
    *,
    survival: Any = None,
    incidence: Any = None,
    times: ArrayLike | None = None,
    end: float | None = None,
    entry: ArrayLike | None = None,
) -> IntegratedBrier:
    """The mean `brier` score from time 0 to `end`.

    Parameters
    ----------
    survival, incidence
        One of them: the probabilities of no event, or of event 1. A patients-by-times matrix,
        scikit-survival's step functions, or the frame that lifelines or pycox returns. Points
        are joined by straight lines, starting from no risk at time 0.
    times
        The time of each column of a matrix.
    end
        The result's own ``end`` is earlier if the curves, or enough of the follow-up, stop sooner.

    Examples
    --------
    >>> curves = [[0.2, 0.1], [0.6, 0.3], [0.9, 0.8]]
    >>> score = integrated_brier([1, 3, 5], [1, 1, 0], survival=curves, times=[2, 4])
    >>> round(score.value, 3), score.end
    (0.067, 4.0)
    """
    patients, last = Patients(time, event, entry), None if end is None else one_time(end, "end")
    curves = patients.curves(survival, incidence, times)
    return metrics.integrated_brier(patients.outcomes, curves, last)


def brier_over_time(
    time: ArrayLike,
    event: ArrayLike,
    *,
    survival: Any = None,
    incidence: Any = None,
    times: ArrayLike | None = None,
    horizons: ArrayLike | None = None,
    entry: ArrayLike | None = None,
) -> Floats:
    """The value of `brier` at each of `horizons`, without intervals.

    Curves are given as for `integrated_brier`. The horizons default to their times, in order.

    Examples
    --------
    >>> curves = [[0.2, 0.1], [0.6, 0.3], [0.9, 0.8]]
    >>> brier_over_time([1, 3, 5], [1, 1, 0], survival=curves, times=[2, 4]).round(3)
    array([0.07 , 0.047])
    """
    patients = Patients(time, event, entry)
    curves = patients.curves(survival, incidence, times)
    at = curves.times if horizons is None else many_times(horizons)
    return metrics.brier_over_time(patients.outcomes, curves, at)


def net_benefit(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    thresholds: ArrayLike,
    *,
    entry: ArrayLike | None = None,
) -> NetBenefit:
    """The decision curve: the benefit of treating those whose `risk` is above each threshold.

    Examples
    --------
    >>> curve = net_benefit([1, 2, 3, 4], [1, 1, 0, 0], [0.9, 0.8, 0.3, 0.1], 2.5, [0.2, 0.5])
    >>> curve.model, curve.treat_all
    (array([0.4375, 0.5   ]), array([0.375, 0.   ]))
    """
    cuts = finite(np.atleast_1d(as_array(thresholds, "thresholds")), "thresholds")
    problem = "is not a probability from 0 up to, but short of, 1. Divide percentages by 100."
    require((cuts >= 0) & (cuts < 1), cuts, "thresholds", problem)
    patients = Patients(time, event, entry)
    return metrics.net_benefit(patients.outcomes, patients.risks(risk), one_time(horizon), cuts)
