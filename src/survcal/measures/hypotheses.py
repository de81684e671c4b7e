"""Tests of calibration. Arguments are as for `survcal.brier` or `survcal.integrated_brier`."""

from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from survcal.arrays import Floats, probabilities
from survcal.errors import InputError
from survcal.measures.arguments import Patients, one_time
from survcal.metrics import hypotheses
from survcal.metrics.hypotheses import Adjustment, CombinedTest, DetectableError, TestResult
from survcal.readers import as_array
from survcal.readers.arrays import as_column


def calibration_test(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> TestResult:
    """Test that `risk` is each patient's true probability of the event by `horizon`.

    This is the audit's default test. A large p-value is not evidence of calibration in a small
    sample: see `detectable_error`.

    Examples
    --------
    >>> calibration_test(range(1, 101), [1] * 100, [0.1] * 100, 50).p_value < 0.001
    True
    """
    patients = Patients(time, event, entry)
    return hypotheses.calibration_test(patients.outcomes, patients.risks(risk), one_time(horizon))


def combined_test(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    fold: ArrayLike,
    *,
    entry: ArrayLike | None = None,
) -> CombinedTest:
    """`calibration_test` in each `fold` (in sorted order), pooled, and for their disagreement.

    Examples
    --------
    >>> found = combined_test(range(1, 101), [1] * 100, [0.5] * 100, 50, fold=[0, 1] * 50)
    >>> len(found.folds), found.p_value > 0.05
    (2, True)
    """
    patients = Patients(time, event, entry)
    risks = patients.risks(risk)
    labels = as_column(patients.values(fold, "fold"), "fold")
    if (labels.fill_nan(None) if labels.dtype.is_float() else labels).has_nulls():
        raise InputError("fold has missing values. Give each patient a fold.")
    members = [(labels == label).to_numpy().nonzero()[0] for label in labels.unique().sort()]
    folds = [(patients.outcomes.take(rows), risks[rows]) for rows in members]
    return hypotheses.combined_test(folds or [(patients.outcomes, risks)], one_time(horizon))


def detectable_error(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    horizon: float,
    *,
    entry: ArrayLike | None = None,
) -> DetectableError:
    """The mildest O/E ratios and slopes that `calibration_test` would find with 80% power.

    Examples
    --------
    >>> found = detectable_error(range(1, 101), [1] * 100, [0.5] * 100, 50)
    >>> round(found.oe_below, 1), round(found.oe_above, 1)
    (0.7, 1.3)
    """
    patients = Patients(time, event, entry)
    return hypotheses.detectable_error(patients.outcomes, patients.risks(risk), one_time(horizon))


def dagostino_nam(time: ArrayLike, event: ArrayLike, risk: ArrayLike, horizon: float) -> TestResult:
    """The D'Agostino-Nam test over tenths of `risk`, for comparison with published results.

    Under censoring it rejects true models far too often: decide with `calibration_test`.

    Examples
    --------
    >>> dagostino_nam(range(1, 101), [1] * 100, np.linspace(0.9, 0.1, 100), 50).df
    9
    """
    patients = Patients(time, event, None)
    return hypotheses.dagostino_nam(patients.outcomes, patients.risks(risk), one_time(horizon))


def d_calibration(
    time: ArrayLike,
    event: ArrayLike,
    *,
    survival: Any = None,
    incidence: Any = None,
    times: ArrayLike | None = None,
    entry: ArrayLike | None = None,
) -> TestResult:
    """D-calibration: is the predicted survival at the time of the event uniform?

    Examples
    --------
    >>> times = np.arange(1, 101)
    >>> curves = np.tile(1 - times / 100.5, (100, 1))
    >>> d_calibration(times - 0.25, [1] * 100, survival=curves, times=times).p_value > 0.99
    True
    """
    patients = Patients(time, event, entry)
    return hypotheses.d_calibration(patients.outcomes, patients.curves(survival, incidence, times))


def a_calibration(
    time: ArrayLike,
    event: ArrayLike,
    *,
    survival: Any = None,
    incidence: Any = None,
    times: ArrayLike | None = None,
    entry: ArrayLike | None = None,
) -> TestResult:
    """A-calibration: the question of `d_calibration`, with more power under censoring.

    Examples
    --------
    >>> times = np.arange(1, 101)
    >>> curves = np.tile(1 - times / 100.5, (100, 1))
    >>> a_calibration(times / 2, [1] * 100, survival=curves, times=times).p_value < 0.001
    True
    """
    patients = Patients(time, event, entry)
    return hypotheses.a_calibration(patients.outcomes, patients.curves(survival, incidence, times))


def adjust_p_values(p_values: ArrayLike, method: Adjustment = "bh") -> Floats:
    """Benjamini-Hochberg (``bh``), ``holm`` or ``bonferroni`` p-values. NaN is left uncounted.

    Examples
    --------
    >>> adjust_p_values([0.01, 0.04, 0.03])
    array([0.03, 0.04, 0.04])
    """
    if method not in get_args(Adjustment):
        raise InputError(f"method must be one of {get_args(Adjustment)}, not {method!r}.")
    given = as_array(p_values, "p_values")
    missing = given != given
    checked = probabilities(np.where(missing, 1, given), "p_values")
    return hypotheses.adjust(np.where(missing, np.nan, checked), method)
