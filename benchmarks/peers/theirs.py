"""The Python peers' calls. Each gets its input ready in its own layout, outside the timing."""

from functools import cache

import lifelines
import numpy as np
import SurvivalEVAL
from scipy.stats import false_discovery_control
from sksurv import metrics as sksurv
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv
from survival import r as rust
from survival import surv_analysis, validation

from benchmarks.peers.data import END, GRID, HORIZON, HORIZONS, Cohort

# Past these sizes a peer takes minutes, or is known to be several times slower than another here.
_MOST_ROWS = {"lifelines": 1000, "scikit-survival": 1000, "SurvivalEVAL": 1000}
_ALSO_LARGE = {
    ("integrated_brier", "scikit-survival"): 10**6,
    ("smooth_calibration", "SurvivalEVAL"): 10**5,
    ("calibration_test", "SurvivalEVAL"): 10**6,
    ("dagostino_nam", "SurvivalEVAL"): 10**6,
    ("d_calibration", "SurvivalEVAL"): 10**5,
}


def calls(d: Cohort) -> dict:
    """For each job and peer, a function that gives the numbers to compare with survcal's."""
    found: dict = {}
    for tool, jobs in [
        ("survival (Rust)", _rust(d)),
        ("scikit-survival", _scikit_survival(d)),
        ("lifelines", _lifelines(d)),
        ("SurvivalEVAL", _survival_eval(d)),
        ("SciPy", {"adjust_p_values": lambda: false_discovery_control(d.risk**4)[:5]}),
    ]:
        for job, call in jobs.items():
            if len(d.time) <= _ALSO_LARGE.get((job, tool), _MOST_ROWS.get(tool, np.inf)):
                found.setdefault(job, {})[tool] = call
    return found


def _rust(d: Cohort) -> dict:
    y = d.time, d.event
    by_time = cache(lambda name: getattr(d, name).T.copy())

    def concordance(score: np.ndarray, **options: object) -> object:
        return rust.concordancefit(rust.Surv(*y), score, reverse=True, timefix=False, **options)

    def with_se(fit: object) -> list:
        return [fit.concordance, np.sqrt(fit.var)]

    def paired() -> list:
        fit, contrast = concordance(np.column_stack([d.score, d.score.round()])), np.array([-1, 1])
        return [contrast @ fit.concordance, np.sqrt(contrast @ fit.var @ contrast)]

    def brier(times: np.ndarray, risks: np.ndarray) -> object:
        return validation.brier(*y, times, risks, timefix=False)

    def survival() -> float:
        fit = surv_analysis.survfitkm(*y, timefix=False)
        return fit.surv[np.searchsorted(fit.time, HORIZON, side="right") - 1]

    def cox(**terms: np.ndarray) -> object:
        cut = {"time": np.minimum(d.time, HORIZON), "event": d.event * (d.time <= HORIZON)}
        return rust.coxph(f"Surv(time, event) ~ {' + '.join(terms)}", cut | terms, timefix=False)

    def slope() -> list:
        fit = cox(x=np.log(-np.log1p(-d.risk)))
        return [fit.coefficients[0], np.sqrt(np.ravel(fit.var)[0])]

    def ici() -> float:
        x = np.log(-np.log1p(-d.risk))
        a, b, c = np.quantile(x, [0.1, 0.5, 0.9])
        bend = np.array([c - b, a - c, b - a]) @ np.maximum(x - [[a], [b], [c]], 0) ** 3
        fit = cox(x=x, bend=bend / (c - b) / (c - a) ** 2)
        hazard = np.ravel(rust.survfit(fit, se_fit=False).cumhaz)[-1]
        return np.abs(-np.expm1(-hazard * np.exp(fit.linear_predictors)) - d.risk).mean()

    return {
        "harrell_c": lambda: with_se(concordance(d.score)),
        "uno_c": lambda: with_se(concordance(d.score, timewt="n/G2", ymax=END)),
        "difference": paired,
        "auc": lambda: validation.cumulative_dynamic_auc(*y, d.score, [HORIZON]).auc,
        "auc_over_time": lambda: validation.cumulative_dynamic_auc(*y, d.score, HORIZONS).auc,
        "brier": lambda: brier([HORIZON], d.risk[None]).brier,
        "brier_over_time": lambda: brier(HORIZONS, by_time("risks")).brier,
        "ipa": lambda: brier([HORIZON], d.risk[None]).rsquared,
        "integrated_brier": lambda: np.sum(brier(GRID, by_time("curves")).brier) / len(GRID),
        "oe_ratio": lambda: (1 - survival()) / d.risk.mean(),
        "calibration_slope": slope,
        "smooth_calibration": ici,
        "kaplan_meier": survival,
        "cumulative_incidence": lambda: 1 - survival(),
        "observed_risk": lambda: 1 - survival(),
    }


def _scikit_survival(d: Cohort) -> dict:
    happened = d.event > 0
    y = Surv.from_arrays(happened, d.time)
    # It refuses an event at the last time, where G is 0, even when that is past the horizon.
    early = Surv.from_arrays(happened & (d.time <= END), d.time)
    survival = cache(lambda name: 1 - getattr(d, name))
    # It also refuses times before the first patient leaves, when the score is next to 0.
    late = d.time.min() <= GRID
    late_curves = cache(lambda: 1 - d.curves[:, late])

    def kaplan_meier() -> float:
        times, values, _ = kaplan_meier_estimator(happened, d.time, conf_type="log-log")
        return values[np.searchsorted(times, HORIZON, side="right") - 1]

    return {
        "harrell_c": lambda: sksurv.concordance_index_censored(happened, d.time, d.score)[0],
        "uno_c": lambda: sksurv.concordance_index_ipcw(y, y, d.score, END)[0],
        "auc": lambda: sksurv.cumulative_dynamic_auc(y, early, d.score, HORIZON)[0],
        "auc_over_time": lambda: sksurv.cumulative_dynamic_auc(y, early, d.score, HORIZONS)[0],
        "brier": lambda: sksurv.brier_score(y, y, d.survival, HORIZON)[1],
        "brier_over_time": lambda: sksurv.brier_score(y, y, survival("risks"), HORIZONS)[1],
        "integrated_brier": lambda: sksurv.integrated_brier_score(y, y, late_curves(), GRID[late]),
        "kaplan_meier": kaplan_meier,
    }


def _lifelines(d: Cohort) -> dict:
    return {
        "harrell_c": lambda: lifelines.utils.concordance_index(d.time, -d.score, d.event),
        "kaplan_meier": lambda: lifelines.KaplanMeierFitter().fit(d.time, d.event).predict(HORIZON),
    }


def _survival_eval(d: Cohort) -> dict:
    y, at_horizon = (d.time, d.event), (d.risk, d.time, d.event, HORIZON)
    survival = cache(lambda: 1 - d.curves)

    def evaluator() -> SurvivalEVAL.SurvivalEvaluator:
        return SurvivalEVAL.SurvivalEvaluator(survival(), GRID, *y, *y)

    def ici() -> float:
        cut = np.minimum(d.time, HORIZON), d.event * (d.time <= HORIZON)
        return SurvivalEVAL.integrated_calibration_index(d.risk, *cut, HORIZON)["ICI"]

    return {
        "antolini_c": lambda: evaluator().concordance_time_dependent(tau=END)[0],
        "integrated_brier": lambda: evaluator().integrated_brier_score(target_times=GRID),
        "smooth_calibration": ici,
        "calibration_test": lambda: SurvivalEVAL.one_calibration(*at_horizon)[1],
        "dagostino_nam": lambda: SurvivalEVAL.one_calibration(*at_horizon, adjust_variance=False)[1],
        "d_calibration": lambda: evaluator().d_calibration()[0],
    }
