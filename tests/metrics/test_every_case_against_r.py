"""Each public measure on each reference case, against what `oracles/further.R` gives."""

import csv

import numpy as np
import pytest

import survcal
from tests.oracles import FOLDER, load

ROWS = list(csv.DictReader((FOLDER / "further.csv").read_text().splitlines()))


def measure(name, case, horizon):
    o = case.outcomes
    risks = {time: risk for time, risk, _ in case.horizons()}
    risk, threshold = risks[horizon], round(risks[horizon].mean(), 2)

    def call(function, *arguments, **options):
        return getattr(survcal, function)(o.time, o.event, *arguments, entry=o.entry, **options)

    curves = {"incidence": np.column_stack(list(risks.values())), "times": list(risks)}
    match name:
        case "observed_risk":
            return [call(name, horizon), call("cumulative_incidence").at(horizon)]
        case "censoring_weights":
            weights = call(name, horizon)
            return [*weights[:3], weights @ weights]
        case "harrell_c" | "calibration_slope":
            found = call(name, risk, horizon)
            return [found.value, found.se]
        case "auc_brier_ipa":
            each = [call(function, risk, horizon) for function in ("auc", "brier", "ipa")]
            (auc,) = call("auc_over_time", risk, [horizon])
            (brier,) = call("brier_over_time", horizons=[horizon], **curves)
            return [*each, auc, brier]
        case "sensitivity_specificity":
            found = call(name, risk, horizon, threshold)
            return [found.sensitivity, found.specificity]
        case "net_benefit":
            return call(name, risk, horizon, threshold).model
        case "smooth_calibration":
            found = call(name, risk, horizon)
            return [found.ici, found.e50, found.e90, found.emax]
        case "binned_calibration":
            found = call(name, risk, horizon, bins=2)
            return [found.ece, found.mce]
        case "antolini_c" | "integrated_brier":
            return [call(name, **curves)]
    return [call(name, risk, horizon)]


@pytest.mark.parametrize(
    "row", ROWS, ids=lambda row: f"{row['measure']}-{row['file'].split('/')[0]}-{row['horizon']}"
)
def test_it_agrees_with_r(row):
    found = measure(row["measure"], load(*row["file"].split("/")), float(row["horizon"]))
    # Where two functions give one measure, R's values are repeated for the second.
    expected = np.resize(np.array(row["values"].split(), dtype=float), len(found))
    assert list(map(float, found)) == pytest.approx(expected, abs=1e-6)
