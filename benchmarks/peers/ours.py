"""survcal's call for each job. Each starts from plain arrays, so it checks and sorts them too."""

import survcal as m
from benchmarks.peers.data import CUT, END, GRID, HORIZON, HORIZONS, THRESHOLDS, Cohort


def calls(d: Cohort) -> dict:
    """For each job, a call that gives the numbers to compare with the peers'."""
    y = d.time, d.event
    at_horizon = *y, d.risk, HORIZON
    curves = {"incidence": d.curves, "times": GRID}

    def with_se(estimate: m.Estimate) -> list:
        return [estimate.value, estimate.se]

    def paired() -> list:
        return with_se(m.difference(m.harrell_c(*y, d.score), m.harrell_c(*y, d.rival)))

    def accuracy() -> list:
        found = m.sensitivity_specificity(*at_horizon, CUT)
        return [found.sensitivity.value, found.specificity.value]

    def table() -> object:
        return m.prediction_table(*y, incidence=d.risks, times=HORIZONS)

    def recalibrate() -> float:
        predictions = table()
        return m.Calibrator.fit(predictions).predict(predictions, horizons=[HORIZON]).height

    jobs = {
        "harrell_c": lambda: with_se(m.harrell_c(*y, d.score)),
        "uno_c": lambda: with_se(m.uno_c(*y, d.score, END)),
        "antolini_c": lambda: m.antolini_c(*y, **curves).value,
        "difference": paired,
        "auc": lambda: m.auc(*y, d.score, HORIZON).value,
        "auc_over_time": lambda: m.auc_over_time(*y, d.score, HORIZONS),
        "sensitivity_specificity": accuracy,
        "brier": lambda: m.brier(*at_horizon).value,
        "brier_over_time": lambda: m.brier_over_time(*y, incidence=d.risks, times=HORIZONS),
        "ipa": lambda: m.ipa(*at_horizon).value,
        "integrated_brier": lambda: m.integrated_brier(*y, **curves).value,
        "net_benefit": lambda: m.net_benefit(*at_horizon, THRESHOLDS).model,
        "oe_ratio": lambda: m.oe_ratio(*at_horizon).value,
        "calibration_slope": lambda: with_se(m.calibration_slope(*at_horizon)),
        "smooth_calibration": lambda: m.smooth_calibration(*at_horizon).ici.value,
        "binned_calibration": lambda: m.binned_calibration(*at_horizon).ece.value,
        "calibration_test": lambda: m.calibration_test(*at_horizon).p_value,
        "combined_test": lambda: m.combined_test(*at_horizon, d.fold).p_value,
        "detectable_error": lambda: m.detectable_error(*at_horizon).oe_above,
        "dagostino_nam": lambda: m.dagostino_nam(*at_horizon).statistic,
        "d_calibration": lambda: m.d_calibration(*y, **curves).statistic,
        "a_calibration": lambda: m.a_calibration(*y, **curves).statistic,
        "adjust_p_values": lambda: m.adjust_p_values(d.risk)[:5],
        "kaplan_meier": lambda: m.kaplan_meier(*y).at(HORIZON),
        "cumulative_incidence": lambda: m.cumulative_incidence(*y).at(HORIZON),
        "observed_risk": lambda: m.observed_risk(*y, HORIZON).value,
        "censoring_weights": lambda: m.censoring_weights(*y, HORIZON)[:5],
        "prediction_table": lambda: len(table()),
        "Calibrator": recalibrate,
    }
    return {"survcal": jobs}
