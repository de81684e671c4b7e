"""How large a calibration error is. Arguments are as for `survcal.brier`."""

from typing import get_args

from numpy.typing import ArrayLike

from survcal import metrics
from survcal.errors import InputError
from survcal.measures.arguments import Patients, one_number, one_time
from survcal.metrics import BinnedCalibration, Estimate, SmoothCalibration
from survcal.metrics.calibration import RatioInterval

_MOST_BINS = 100


def oe_ratio(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
    interval: RatioInterval = "joint",
) -> Estimate:
    """Observed risk by `horizon` over mean predicted `risk`; above 1, predictions are too low.

    The ``joint`` interval allows for the two moving together from sample to sample. For
    comparison with other software, ``greenwood`` holds the predictions fixed, and ``events`` is
    ``exp(+-1.96 / sqrt(events))``, as in the STRATOS guidance.

    Examples
    --------
    >>> round(oe_ratio(range(8), [1, 1, 0, 1, 1, 0, 1, 0], [0.5] * 8, 3.5).value, 3)
    0.8
    """
    if interval not in get_args(RatioInterval):
        raise InputError(f"interval must be one of {get_args(RatioInterval)}, not {interval!r}.")
    patients, at = Patients(time, event, entry), one_time(horizon)
    return metrics.oe_ratio(patients.outcomes, patients.risks(risk), at, interval=interval)


def calibration_slope(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> Estimate:
    """The Cox coefficient of ``log(-log(1 - risk))``; under 1, predictions are too extreme.

    Examples
    --------
    >>> risk = [0.9, 0.5, 0.8, 0.3, 0.6, 0.1]
    >>> round(calibration_slope([1, 2, 3, 4, 5, 6], [1, 1, 1, 1, 0, 0], risk, 5).value, 2)
    1.09
    """
    patients = Patients(time, event, entry)
    return metrics.calibration_slope(patients.outcomes, patients.risks(risk), one_time(horizon))


def smooth_calibration(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> SmoothCalibration:
    """The smooth curve of observed against predicted `risk`, with ICI, E50, E90 and Emax.

    Examples
    --------
    >>> event = [1, 0, 0, 1, 0, 0, 0, 1, 0, 0]
    >>> risk = [0.386 if row in (1, 3, 5, 8) else 0.116 for row in range(1, 11)]
    >>> curve = smooth_calibration(range(1, 11), event, risk, 5)
    >>> curve.observed, round(curve.ici.value, 3), curve.note
    (array([0.2 , 0.25]), 0.105, 'too few events (2) for a reliable curve')
    """
    patients = Patients(time, event, entry)
    return metrics.smooth_calibration(patients.outcomes, patients.risks(risk), one_time(horizon))


def binned_calibration(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    bins: int = 10,
    entry: ArrayLike | None = None,
) -> BinnedCalibration:
    """Observed against predicted `risk` in up to `bins` equal groups, with ECE and MCE.

    Examples
    --------
    >>> found = binned_calibration([1, 2, 3, 4], [1, 0, 0, 0], [0.6, 0.6, 0.1, 0.1], 1.5, bins=2)
    >>> found.observed, round(found.ece.value, 3)
    (array([0. , 0.5]), 0.1)
    """
    if one_number(bins, "bins") not in range(1, _MOST_BINS + 1):
        raise InputError(f"bins must be a whole number from 1 to {_MOST_BINS}, not {bins}.")
    patients, at = Patients(time, event, entry), one_time(horizon)
    return metrics.binned_calibration(patients.outcomes, patients.risks(risk), at, int(bins))
