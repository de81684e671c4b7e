"""Measures of predicted probabilities as scikit-learn scorers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, get_args

from survcal import metrics
from survcal.curves import GridCurves
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers.library_curves import read_curves
from survcal.readers.objects import split_outcomes

Measure = Literal["neg_brier", "neg_ibs", "neg_ici", "ipa", "auc"]


@dataclass(frozen=True)
class Scorer:
    """What `make_scorer` returns. It can be pickled, so it works with ``n_jobs``."""

    measure: Measure
    horizon: float

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        """Score the estimator's survival curves for `X` against the structured outcomes `y`."""
        outcomes = Outcomes.of(*split_outcomes(y))
        # A fitted search does not pass on the methods that only survival models have.
        estimator = getattr(estimator, "best_estimator_", estimator)
        if not hasattr(estimator, "predict_survival_function"):
            raise InputError(
                f"{type(estimator).__name__} has no predict_survival_function, so it gives no "
                "probabilities to score. Use a model that has one."
            )
        predicted = estimator.predict_survival_function(X)
        times, survival = read_curves(predicted, None, "survival", len(outcomes))
        curves = GridCurves.from_survival(times, survival.values)
        risk = curves.risk_at(self.horizon)
        match self.measure:
            case "neg_brier":
                return -metrics.brier(outcomes, risk, self.horizon).value
            case "neg_ibs":
                return -metrics.integrated_brier(outcomes, curves, self.horizon).value
            case "neg_ici":
                return -metrics.smooth_calibration(outcomes, risk, self.horizon).ici.value
            case "ipa":
                return metrics.ipa(outcomes, risk, self.horizon).value
            case "auc":
                return metrics.auc(outcomes, risk, self.horizon).value


def make_scorer(measure: Measure = "neg_brier", *, horizon: float) -> Scorer:
    """A ``scoring`` argument for scikit-learn's searches and cross-validation.

    Parameters
    ----------
    measure
        What to compute. Higher is better, so measures of error are negated.
    horizon
        When to score, in the unit of the outcomes; for `neg_ibs`, the end of the range.

    Examples
    --------
    >>> make_scorer("ipa", horizon=1825)
    Scorer(measure='ipa', horizon=1825.0)
    """
    if measure not in get_args(Measure):
        raise InputError(f"{measure!r} is not a measure. Use {', '.join(get_args(Measure))}.")
    if not 0 < horizon < float("inf"):
        raise InputError(f"The horizon must be a positive time, but is {horizon}.")
    return Scorer(measure, float(horizon))
