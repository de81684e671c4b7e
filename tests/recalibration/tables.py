"""Prediction tables in each of the five forms, and ways to read what a calibrator makes of them."""

import numpy as np
import polars as pl

from survcal import Calibrator
from survcal.readers import read_study
from survcal.recalibration import cross_fit

FORMS = ("risk", "log_hazard", "survival", "incidence", "hazards")
TIMES = (0.5, 1.0, 2.0)


def table(form="risk", n=300, *, seed=0, folds=3, signal=1.0, competing=False, entry=False):
    """Patients with a hazard of ``0.4 exp(signal x)``, and a model that believes ``2x + 0.5``."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    failure, leaving = rng.exponential(2.5 * np.exp(-signal * x)), rng.exponential(4, size=n)
    time, event = np.minimum(failure, leaving), (failure <= leaving).astype(int)
    columns = {"id": [f"p{row:05d}" for row in range(n)], "time": time, "event": event}
    if competing:
        columns["event"] = event * rng.choice([1, 1, 2], size=n)
    if entry:
        columns["entry"] = time * rng.random(n) * rng.integers(2, size=n)
    if folds > 1:
        columns["fold"] = np.arange(n) % folds
    return pl.DataFrame(columns | predictions(form, 2 * x + 0.5))


def predictions(form, log_hazard):
    rate = 0.1 * np.exp(log_hazard / 2)
    if form == "survival":
        return {f"S({t:g})": np.exp(-rate * t) for t in TIMES}
    if form == "incidence":
        return {f"F({t:g})": -np.expm1(-rate * t) for t in TIMES}
    if form == "hazards":
        widths = np.diff(TIMES, prepend=0)
        hazards = {f"hazard_{k}": -np.expm1(-rate * w) for k, w in enumerate(widths, 1)}
        return hazards | {f"edge_{k}": np.full(len(rate), t) for k, t in enumerate(TIMES, 1)}
    return {form: log_hazard}


def risks(predicted):
    """The (patients, times) risks in what `Calibrator.predict` returned."""
    curves = predicted.select(pl.col(r"^[SF]\(.*$"))
    return 1 - curves.to_numpy() if curves.columns[0][0] == "S" else curves.to_numpy()


def refitted(known, times=TIMES, method="recalibrated"):
    """The risks of the very patients that a calibrator is fitted to."""
    return risks(Calibrator.fit(known, method=method, horizons=times).predict(known, times))


def crossed(known, method="recalibrated", seed=0):
    """Each fold's cross-fitted curves, as an audit asks for them."""
    (run,) = read_study(known).runs
    return cross_fit(run.in_fixed_order(), method, horizons=TIMES, seed=seed)
