"""The Python peers' quickest right call for each job.

Each gets its input in its own layout, made outside the timing. Where a peer has only the parts of
a job, such as a Cox fit for the ICI, a few lines of NumPy join them.
"""

import lifelines
import numpy as np
import SurvivalEVAL
from scipy.stats import false_discovery_control
from sksurv import metrics as sksurv
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv
from survival import data_prep, surv_analysis, validation
from survival import r as rust

from benchmarks.peers.data import CUT, END, GRID, HORIZON, HORIZONS, MIDPOINTS, THRESHOLDS, Cohort


def calls(d: Cohort) -> dict:
    """For each peer and job, a function that gives the numbers to compare with survcal's."""
    return {
        "survival": _rust_ranking(d) | _rust_calibration(d),
        "scikit-survival": _scikit_survival(d),
        "lifelines": _lifelines(d),
        "SurvivalEVAL": _survival_eval(d),
        "SciPy": {"adjust_p_values": lambda: false_discovery_control(d.risk)[:5]},
    }


def _cut(d: Cohort, end: float) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(d.time, end), d.event * (d.time <= end)


def _rust_ranking(d: Cohort) -> dict:
    y = d.time, d.event
    risks, curves = d.risks.T.copy(), d.midpoints.T.copy()

    def concordance(score: np.ndarray, **options: object) -> object:
        return rust.concordancefit(rust.Surv(*y), score, reverse=True, timefix=False, **options)

    def with_se(fit: object) -> list:
        return [fit.concordance, np.sqrt(fit.var)]

    def paired() -> list:
        fit, contrast = concordance(np.column_stack([d.score, d.rival])), np.array([-1, 1])
        return [contrast @ fit.concordance, np.sqrt(contrast @ fit.var @ contrast)]

    def brier(times: np.ndarray, risks: np.ndarray) -> object:
        return validation.brier(*y, times, risks, timefix=False)

    def weights() -> np.ndarray:
        # It takes those censored at the horizon for survivors unless the horizon is just after.
        found = data_prep.rttright(*y, times=[HORIZON + 1e-9], timefix=False, renorm=False)
        return np.ravel(found.weights)

    def accuracy() -> list:
        weight, case, flagged = weights(), _cut(d, HORIZON)[1], d.risk > CUT
        return [
            np.average(flagged, weights=weight * case),
            np.average(~flagged, weights=weight * (1 - case)),
        ]

    return {
        "harrell_c": lambda: with_se(concordance(d.score)),
        "uno_c": lambda: with_se(concordance(d.score, timewt="n/G2", ymax=END)),
        "difference": paired,
        "auc": lambda: validation.time_dependent_auc(*y, d.score, HORIZON).auc,
        "auc_over_time": lambda: validation.cumulative_dynamic_auc(*y, d.score, HORIZONS).auc,
        "sensitivity_specificity": accuracy,
        "brier": lambda: brier([HORIZON], d.risk[None]).brier,
        "brier_over_time": lambda: brier(HORIZONS, risks).brier,
        "ipa": lambda: brier([HORIZON], d.risk[None]).rsquared,
        "integrated_brier": lambda: np.mean(brier(MIDPOINTS, curves).brier),
        "censoring_weights": lambda: weights()[:5],
    }


def _rust_calibration(d: Cohort) -> dict:
    def observed(rows: np.ndarray | slice = slice(None)) -> float:
        fit = surv_analysis.survfitkm(d.time[rows], d.event[rows], timefix=False)
        return 1 - fit.surv[np.searchsorted(fit.time, HORIZON, side="right") - 1]

    def net_benefit(threshold: float) -> float:
        risk = observed(treated := d.risk > threshold)
        return treated.mean() * (risk - (1 - risk) * threshold / (1 - threshold))

    def ece() -> float:
        tenth = np.quantile(d.risk, np.arange(1, 10) / 10).searchsorted(d.risk, side="right")
        bins = [tenth == each for each in range(10)]
        return sum(rows.mean() * abs(observed(rows) - d.risk[rows].mean()) for rows in bins)

    def cox(*terms: np.ndarray) -> object:
        return rust.coxph_fit(np.column_stack(terms), rust.Surv(*_cut(d, HORIZON)), resid=False)

    def slope() -> list:
        fit = cox(np.log(-np.log1p(-d.risk)))
        return [fit.coefficients[0], np.sqrt(np.ravel(fit.var)[0])]

    def ici() -> float:
        x = np.log(-np.log1p(-d.risk))
        a, b, c = np.quantile(x, [0.1, 0.5, 0.9])
        past = np.maximum(x - [[a], [b], [c]], 0)
        bend = np.array([c - b, a - c, b - a]) @ (past * past * past)
        relative = np.exp(cox(x, bend).linear_predictors)
        # Tied events are taken one by one, which is quicker than Efron's rule and close to it.
        order = np.argsort(d.time - 1e-12 * d.event)
        at_risk = relative[order[::-1]].cumsum()[::-1]
        hazard = (1 / at_risk[_cut(d, HORIZON)[1][order] > 0]).sum()
        return np.abs(-np.expm1(-hazard * relative) - d.risk).mean()

    return {
        "net_benefit": lambda: [net_benefit(threshold) for threshold in THRESHOLDS],
        "oe_ratio": lambda: observed() / d.risk.mean(),
        "calibration_slope": slope,
        "smooth_calibration": ici,
        "binned_calibration": ece,
        "kaplan_meier": lambda: 1 - observed(),
        "cumulative_incidence": observed,
        "observed_risk": observed,
    }


def _scikit_survival(d: Cohort) -> dict:
    happened = d.event > 0
    y = Surv.from_arrays(happened, d.time)
    # It refuses an event at the last time, where G is 0, even when that is past the horizon.
    early = Surv.from_arrays(happened & (d.time <= END), d.time)
    survival, survivals = 1 - d.risk, 1 - d.risks
    # It also refuses times before the first patient leaves, when the score is next to 0.
    late = d.time.min() <= MIDPOINTS
    late_curves = 1 - d.midpoints.compress(late, axis=1)

    def integrated_brier() -> float:
        return sksurv.brier_score(y, y, late_curves, MIDPOINTS[late])[1].sum() / len(late)

    def kaplan_meier() -> float:
        times, values, _ = kaplan_meier_estimator(happened, d.time, conf_type="log-log")
        return values[np.searchsorted(times, HORIZON, side="right") - 1]

    return {
        "harrell_c": lambda: sksurv.concordance_index_censored(happened, d.time, d.score)[0],
        "uno_c": lambda: sksurv.concordance_index_ipcw(y, y, d.score, END)[0],
        "auc": lambda: sksurv.cumulative_dynamic_auc(y, early, d.score, HORIZON)[0],
        "auc_over_time": lambda: sksurv.cumulative_dynamic_auc(y, early, d.score, HORIZONS)[0],
        "brier": lambda: sksurv.brier_score(y, y, survival, HORIZON)[1],
        "brier_over_time": lambda: sksurv.brier_score(y, y, survivals, HORIZONS)[1],
        "integrated_brier": integrated_brier,
        "kaplan_meier": kaplan_meier,
    }


def _lifelines(d: Cohort) -> dict:
    return {
        "harrell_c": lambda: lifelines.utils.concordance_index(d.time, -d.score, d.event),
        "kaplan_meier": lambda: lifelines.KaplanMeierFitter().fit(d.time, d.event).predict(HORIZON),
    }


def _survival_eval(d: Cohort) -> dict:
    y, at_horizon = (d.time, d.event), (d.risk, d.time, d.event, HORIZON)
    survival = 1 - d.curves
    # It would extend the curves past their last time, which survcal never does.
    within = _cut(d, END)

    def evaluator(outcomes: tuple = y) -> SurvivalEVAL.SurvivalEvaluator:
        return SurvivalEVAL.SurvivalEvaluator(survival, GRID, *outcomes, *outcomes)

    def antolini() -> float:
        # It leaves out the events at `tau` itself.
        return evaluator().concordance_time_dependent(tau=END + 1e-9)[0]

    def d_calibration() -> float:
        counts = evaluator(within).d_calibration()[1]
        return np.square(counts - counts.mean()).sum() / counts.mean()

    def ici() -> float:
        return SurvivalEVAL.integrated_calibration_index(d.risk, *_cut(d, HORIZON), HORIZON)["ICI"]

    def grouped(**options: bool) -> tuple:
        return SurvivalEVAL.one_calibration(*at_horizon, **options)

    return {
        "antolini_c": antolini,
        "integrated_brier": lambda: evaluator().integrated_brier_score(target_times=MIDPOINTS),
        "smooth_calibration": ici,
        "calibration_test": lambda: grouped()[0],
        "dagostino_nam": lambda: grouped(adjust_variance=False)[1],
        "d_calibration": d_calibration,
    }
