"""How well a model ranks. `risk` is any score that is higher for an earlier event."""

from typing import Any

from numpy.typing import ArrayLike

from survcal import metrics
from survcal.arrays import Floats
from survcal.measures.arguments import Patients, many_times, one_number, one_time
from survcal.metrics import Accuracy, Concordance, Estimate


def harrell_c(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float | None = None,
    *,
    entry: ArrayLike | None = None,
) -> Concordance:
    """Harrell's C: the share of comparable pairs in which the higher `risk` has the event first.

    Parameters
    ----------
    time, event
        Follow-up time; 0 for censored, 1 for the event, 2 or more for a competing event.
    risk
        Any score, higher for worse. Negate a predicted survival time or probability.
    horizon
        Count only events up to this time.
    entry
        Times of delayed entry.

    Examples
    --------
    >>> c = harrell_c([1, 2, 3, 4], [1, 1, 0, 0], [2, 1, 1, 1])
    >>> c.value, c.tied_share
    (0.8, 0.4)
    """
    patients, end = Patients(time, event, entry), None if horizon is None else one_time(horizon)
    return metrics.harrell_c(patients.outcomes, patients.scores(risk), end)


def uno_c(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float | None = None,
    *,
    entry: ArrayLike | None = None,
) -> Concordance:
    """Uno's C: `harrell_c` with pairs weighted so that the pattern of censoring drops out.

    Give a `horizon` that many patients reach, since the weights grow as follow-up thins out.

    Examples
    --------
    >>> round(uno_c([1, 2, 3, 4, 5], [1, 0, 1, 1, 0], [0.9, 0.5, 0.2, 0.7, 0.4]).value, 3)
    0.619
    """
    patients, end = Patients(time, event, entry), None if horizon is None else one_time(horizon)
    return metrics.uno_c(patients.outcomes, patients.scores(risk), end)


def antolini_c(
    time: ArrayLike,
    event: ArrayLike,
    *,
    survival: Any = None,
    incidence: Any = None,
    times: ArrayLike | None = None,
    entry: ArrayLike | None = None,
) -> Concordance:
    """Antolini's C, for curves that cross: a pair is ranked by its risks at the earlier event.

    Curves are given as for `integrated_brier`. Events after their last time are not counted.

    Examples
    --------
    >>> curves = [[0.6, 0.58], [0.7, 0.56], [0.8, 0.54], [0.9, 0.52]]
    >>> antolini_c([1, 2, 3, 4], [1, 1, 1, 0], survival=curves, times=[2, 4]).value
    1.0
    """
    patients = Patients(time, event, entry)
    return metrics.antolini_c(patients.outcomes, patients.curves(survival, incidence, times))


def auc(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> Estimate:
    """The chance that a patient with the event by `horizon` outscores one without it.

    This is the cumulative/dynamic AUC, weighted for censoring. `risk` is any score.

    Examples
    --------
    >>> risk = [0.9, 0.2, 0.5, 0.6, 0.4, 0.1]
    >>> round(auc([1, 2, 3, 4, 6, 6], [1, 0, 1, 0, 1, 0], risk, 3.5).value, 4)
    0.8148
    """
    patients = Patients(time, event, entry)
    return metrics.auc(patients.outcomes, patients.scores(risk), one_time(horizon))


def auc_over_time(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizons: ArrayLike,
    *,
    entry: ArrayLike | None = None,
) -> Floats:
    """The value of `auc` for one score at each of `horizons`, without intervals.

    Examples
    --------
    >>> risk = [0.9, 0.2, 0.5, 0.6, 0.4, 0.1]
    >>> auc_over_time([1, 2, 3, 4, 6, 6], [1, 0, 1, 0, 1, 0], risk, [2, 3.5]).round(4)
    array([1.    , 0.8148])
    """
    patients = Patients(time, event, entry)
    return metrics.auc_over_time(patients.outcomes, patients.scores(risk), many_times(horizons))


def sensitivity_specificity(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    threshold: float,
    *,
    entry: ArrayLike | None = None,
) -> Accuracy:
    """How well ``risk > threshold`` picks out the events by `horizon`, weighted for censoring.

    Examples
    --------
    >>> risk = [0.9, 0.2, 0.5, 0.6, 0.4, 0.1]
    >>> found = sensitivity_specificity([1, 2, 3, 4, 6, 6], [1, 0, 1, 0, 1, 0], risk, 3.5, 0.55)
    >>> round(found.sensitivity.value, 3), round(found.specificity.value, 3)
    (0.444, 0.667)
    """
    patients, cut = Patients(time, event, entry), one_number(threshold, "threshold")
    return metrics.sensitivity_specificity(
        patients.outcomes, patients.scores(risk), one_time(horizon), cut
    )
