"""How often the measures' 95% intervals hold the truth, in simulated cohorts.

    python -m benchmarks.coverage [--patients 500] [--runs 4000]

The truth is the value in a million patients of the same population, all followed from time 0 and
never censored. For O/E, the slope, ICI and ECE it is taken from the true risks themselves.
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchmarks.simulation_cohorts import COHORTS, ERRORS, Design
from survcal import metrics
from survcal.arrays import Floats
from survcal.curves import GridCurves
from survcal.errors import NotEstimable
from survcal.outcomes import Outcomes

_BLCA, _BRCA, _GBMLGG, _LUAD, _UCEC = COHORTS.values()
DESIGNS = {f"{name}, true model": design for name, design in COHORTS.items()} | {
    "GBMLGG, too extreme": replace(_GBMLGG, model=ERRORS["2x"]),
    "BRCA, too timid": replace(_BRCA, model=ERRORS["0.4x"]),
    "LUAD, too high": replace(_LUAD, model=ERRORS["x + 0.6"]),
    "BLCA, slightly too low": replace(_BLCA, model=lambda x, sd, rng: x - 0.2),
    "Tied times": replace(_BLCA, tick=4),
    "Competing events": replace(_GBMLGG, competing=0.4),
    "Delayed entry": replace(_GBMLGG, entry=1),
    "Both, too extreme": replace(_LUAD, entry=1, competing=0.3, model=ERRORS["2x"]),
    "Censoring depends on risk": replace(_GBMLGG, dependent=0.5),
}
_THRESHOLD = 0.15


def _net_benefit(o: Outcomes, risk: Floats, horizon: float) -> metrics.Estimate:
    found = metrics.net_benefit(o, risk, horizon, np.array([_THRESHOLD]))
    return metrics.Estimate(found.model[0], None, found.lower[0], found.upper[0])


MEASURES = {
    "O/E": metrics.oe_ratio,
    "Slope": metrics.calibration_slope,
    "AUC": metrics.auc,
    "Brier": metrics.brier,
    "IPA": metrics.ipa,
    "Uno's C": metrics.uno_c,
    "ICI": lambda *arguments: metrics.smooth_calibration(*arguments).ici,
    "ECE": lambda *arguments: metrics.binned_calibration(*arguments).ece,
    "IBS": lambda o, risk, horizon: metrics.integrated_brier(
        o, GridCurves(np.array([horizon]), risk[:, None])
    ),
    "Observed risk": lambda o, _, horizon: metrics.observed_risk(o, horizon),
    "Sensitivity": lambda *arguments: (
        metrics.sensitivity_specificity(*arguments, _THRESHOLD).sensitivity
    ),
    "Net benefit": _net_benefit,
}


def truth(design: Design, patients: int) -> dict[str, float]:
    """Each measure's value in the population."""
    whole = replace(design, n=patients, censoring_scale=1e12, entry=0)
    o, risk = whole.draw(np.random.default_rng(0))
    _, real = replace(whole, model=Design.model).draw(np.random.default_rng(0))
    middle = (risk > 0.01) & (risk < 0.99)
    known = {
        "O/E": real.mean() / risk.mean(),
        "Slope": np.polyfit(metrics.cloglog(risk[middle]), metrics.cloglog(real[middle]), 1)[0],
        "ICI": np.abs(real - risk).mean(),
        "ECE": np.abs((real - risk)[risk.argsort()].reshape(10, -1).mean(axis=1)).mean(),
    }
    return known | {
        name: measure(o, risk, design.horizon).value
        for name, measure in MEASURES.items()
        if name not in known
    }


def coverage(design: Design, runs: int, seed: int, population: int = 1_000_000) -> dict[str, float]:
    """The share of runs whose interval holds the truth. A run with no interval is a miss."""
    true, rng = truth(design, population), np.random.default_rng(seed)
    held: dict[str, float] = defaultdict(float)
    for _ in range(runs):
        for name, (lower, upper) in _intervals(*design.draw(rng), design.horizon).items():
            held[name] += (lower <= true[name] <= upper) / runs
            if name == "ICI":
                held["ICI's upper bound"] += (true[name] <= upper) / runs
    return held


def _intervals(o: Outcomes, risk: Floats, horizon: float) -> dict[str, tuple[float, float]]:
    found = {}
    for name, measure in MEASURES.items():
        with suppress(NotEstimable):
            estimate = measure(o, risk, horizon)
            if estimate.lower is not None:
                found[name] = estimate.lower, estimate.upper
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patients", type=int, default=500)
    parser.add_argument("--runs", type=int, default=4000)
    options = parser.parse_args()
    columns = list(MEASURES)
    print("| Cohort | " + " | ".join(columns) + " |\n|---" + "|--:" * len(columns) + "|")
    for seed, (name, design) in enumerate(DESIGNS.items(), 1):
        held = coverage(replace(design, n=options.patients), options.runs, seed)
        cells = " | ".join(f"{100 * held[column]:.1f}" for column in columns)
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
