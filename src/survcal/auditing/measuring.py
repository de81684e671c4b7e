"""Which measures go into a row."""

from collections.abc import Sequence

import numpy as np

from survcal import metrics
from survcal.arrays import Floats
from survcal.auditing.cells import Cells
from survcal.auditing.scored import Scored
from survcal.auditing.settings import Settings
from survcal.errors import NotEstimable, attempt
from survcal.metrics.estimate import Estimate, from_influence
from survcal.outcomes import Outcomes

Risk = Floats | NotEstimable

CONCORDANCES = ("c_index", "uno_c", "antolini_c")


def measure_ranking(cells: Cells, part: Scored, risk: Risk, horizon: float, paper: bool) -> None:
    """The concordances of one fold."""
    c_index = part.c_index(risk, horizon)
    cells.put("c_index", c_index)
    if not isinstance(c_index, NotEstimable):
        cells.values["c_index_ties"] = c_index.tied_share
    if not paper:
        ranking = part.ranking(risk, horizon)
        cells.put("uno_c", attempt(metrics.uno_c, part.outcomes, ranking, horizon))
        cells.put("antolini_c", part.antolini_c)


def average_folds(cells: Cells, folds: Sequence[Cells], name: str) -> None:
    """The mean of a measure over the folds that have it."""
    found = [fold.estimates[name] for fold in folds if name in fold.estimates]
    if not found:
        cells.put(name, NotEstimable(folds[0].reason(name)))
        return
    cells.put(name, mean_estimate(found))
    if len(found) < len(folds):
        cells.remark(f"{name} is the mean of {len(found)} of the {len(folds)} folds")
    if name == "c_index":
        ties = [fold.values["c_index_ties"] for fold in folds if name in fold.estimates]
        cells.values["c_index_ties"] = sum(ties) / len(ties)
        if len(found) > 1:
            cells.values["c_index_sd"] = float(np.std([each.value for each in found], ddof=1))


def measure_probabilities(
    cells: Cells, part: Scored, risk: Risk, horizon: float, settings: Settings
) -> None:
    """The size of the sample, and the error of its predicted risks at the horizon."""
    o = part.outcomes
    by_horizon = metrics.events_by(o, horizon)
    cells.values |= {"n": len(o), "events": o.events, "events_by_horizon": by_horizon}
    cells.put("effective_n", attempt(metrics.effective_sample_size, o, horizon))
    cells.put("observed", attempt(metrics.observed_risk, o, horizon))
    cells.put("predicted", attempt(metrics.expected_risk, o, risk))
    cells.put("auc", attempt(metrics.auc, o, part.ranking(risk, horizon), horizon))
    for name, measure in (
        ("brier", metrics.brier),
        ("ipa", metrics.ipa),
        ("oe", metrics.oe_ratio),
        ("slope", metrics.calibration_slope),
    ):
        cells.put(name, attempt(measure, o, risk, horizon))
    cells.smooth = cells.keep("ici", attempt(metrics.smooth_calibration, o, risk, horizon))
    if cells.smooth is not None:
        for name in ("ici", "e50", "e90"):
            cells.put(name, getattr(cells.smooth, name))
        if cells.smooth.note:
            cells.remark(cells.smooth.note)
    if isinstance(risk, NotEstimable):
        return
    cells.values["predicted_sd"] = float(risk.std())
    if not settings.paper:
        _measure_further(cells, part, risk, horizon, settings.threshold)


def measure_ibs(cells: Cells, part: Scored, end: float) -> None:
    """The integrated Brier score up to `end`, or as far as curves and follow-up reach."""
    found = attempt(metrics.integrated_brier, part.outcomes, part.curves, end)
    cells.put("ibs", found)
    if not isinstance(found, NotEstimable):
        cells.values["ibs_end"] = found.end


def in_groups(o: Outcomes, risk: Floats, horizon: float) -> metrics.BinnedCalibration:
    """Calibration in ten groups, or in fewer where a group would be little more than a patient."""
    return metrics.binned_calibration(o, risk, horizon, min(max(len(o) // 3, 1), 10))


def mean_estimate(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of estimates from separate patients."""
    value = sum(each.value for each in estimates) / len(estimates)
    parts = [each.influence for each in estimates if each.influence is not None]
    if len(parts) < len(estimates):
        return Estimate(value)
    return Estimate(*from_influence(value, np.concatenate(parts) / len(parts)))


def _measure_further(
    cells: Cells, part: Scored, risk: Floats, horizon: float, threshold: float | None
) -> None:
    o = part.outcomes
    cells.bins = cells.keep("ece", attempt(in_groups, o, risk, horizon))
    if cells.bins is not None:
        cells.put("ece", cells.bins.ece)
        cells.put("mce", cells.bins.mce)
    # At the observed risk, treating everyone and treating nobody tie, so any gain is the model's.
    threshold = cells.values.get("observed") if threshold is None else threshold
    cells.values["threshold"] = threshold
    cells.put("net_benefit", attempt(_net_benefit, o, risk, horizon, threshold))
    for name, result in part.curve_tests.items():
        cells.put(name, attempt(lambda test: test.p_value, result))


def _net_benefit(o: Outcomes, risk: Floats, horizon: float, threshold: float | None) -> Estimate:
    if threshold is None or not 0 < threshold < 1:
        raise NotEstimable("there is no observed risk between 0 and 1 to use as the threshold")
    found = metrics.net_benefit(o, risk, horizon, np.array([threshold]))
    if np.isnan(found.model[0]):
        raise NotEstimable("nobody above the threshold was followed to the horizon")
    return Estimate(float(found.model[0]), None, float(found.lower[0]), float(found.upper[0]))
