"""Compare the calibrators: on simulated cohorts, on the published MCAT results, and for speed.

python -m benchmarks.recalibration simulated [--replicates 20]
python -m benchmarks.recalibration real MCAT_RESULTS
python -m benchmarks.recalibration speed
"""

import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cyclopts import App

from benchmarks.recalibration_cohorts import HORIZONS, RIGHT, WRONG, Design
from survcal import metrics
from survcal.arrays import Floats
from survcal.auditing.horizons import cohort_horizons
from survcal.curves import Curves
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses import adjust, combined_test
from survcal.readers import read_study
from survcal.recalibration import DEFAULT, METHODS, cross_fit, fit_run
from survcal.recalibration.methods import FITS
from survcal.study import Run

app = App(help=__doc__)


def errors(design: Design, n: int, method: str, replicates: int) -> tuple[Floats, Floats]:
    """On fresh patients, at each horizon: the mean absolute error and the share of Brier lost.

    The expected Brier score is that of the truth plus the mean squared error, so no outcomes are
    drawn for the fresh patients.
    """
    traits = np.random.default_rng(0).normal(size=(2000, 2))
    given, truth = design.predictions(traits), design.risk(HORIZONS, traits)
    absolute, lost = [], []
    for seed in range(1, replicates + 1):
        run = design.run(n, np.random.default_rng(seed))
        (part,) = fit_run(run, method, HORIZONS.tolist()).parts
        error = part.fitted.curves(given, part.scales["0"]).risk_on(HORIZONS) - truth
        absolute.append(np.abs(error).mean(axis=0))
        lost.append((error**2).mean(axis=0) / (truth * (1 - truth)).mean(axis=0))
    return np.mean(absolute, axis=0), np.mean(lost, axis=0)


def scores_on_real(runs: Sequence[Run], method: str) -> tuple[float, float, int, float]:
    """Mean IPA and |log O/E| at the median event time, rejections at all horizons, CPU seconds."""
    ipa, oe, p_values, seconds = [], [], [], 0.0
    for run in runs:
        horizons = cohort_horizons([other for other in runs if other.cohort == run.cohort])
        start = time.process_time()
        fitted = cross_fit(run, method, horizons=horizons.times, seed=0)
        seconds += time.process_time() - start
        curves = [each for each in fitted if isinstance(each, Curves)]
        risk = np.concatenate([each.risk_at(horizons.headline) for each in curves])
        ipa.append(metrics.ipa(run.outcomes, risk, horizons.headline).value)
        oe.append(abs(np.log(metrics.oe_ratio(run.outcomes, risk, horizons.headline).value)))
        for horizon in horizons.times:
            pairs = zip(run.folds, curves, strict=True)
            folds = [(fold.sample.outcomes, each.risk_at(horizon)) for fold, each in pairs]
            p_values.append(combined_test(folds, horizon).p_value)
    rejected = int((adjust(np.array(p_values), "bh") <= 0.05).sum())
    return float(np.mean(ipa)), float(np.mean(oe)), rejected, seconds


def _line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@app.command
def simulated(replicates: int = 20, method: list[str] | None = None) -> None:
    """Each figure is the mean over replicates, at the horizon where that is worst."""
    methods = method or list(FITS)
    for title, designs, n, measure, shown in (
        ("Error in risk, 3,000 rows", WRONG, 3000, 0, "{:.3f}"),
        ("Brier lost, 500 rows", RIGHT, 500, 1, "{:.2%}"),
        ("Error in risk, 100 rows", WRONG[:4], 100, 0, "{:.3f}"),
    ):
        _line(title, *methods)
        for design in designs:
            cells = []
            for each in methods:
                try:
                    found = errors(design, n, each, replicates * (1 if n > 500 else 5))
                    cells.append(shown.format(found[measure].max()))
                except NotEstimable:
                    cells.append("")
            _line(design, *cells)
        print()


@app.command
def real(results: Path) -> None:
    """Cross-fit every model and cohort in a folder of results."""
    runs = [run.in_fixed_order() for run in read_study(results).runs]
    _line("Method", "Mean IPA", "Mean abs(log O/E)", "Rejected", "CPU seconds")
    for method in METHODS:
        ipa, oe, rejected, seconds = scores_on_real(runs, method)
        _line(method, f"{ipa:.4f}", f"{oe:.3f}", rejected, f"{seconds:.2f}")


@app.command
def speed() -> None:
    """Cross-fit the default in five folds and read every patient's risk at five horizons."""
    _line("Form", "Rows", "CPU seconds", "Peak MB")
    for model in ("score", "overconfident"):
        for n in (100_000, 1_000_000):
            run = Design("crossing", model).run(n, np.random.default_rng(0), folds=5)
            tracemalloc.start()
            start = time.process_time()
            for curves in cross_fit(run, DEFAULT, horizons=HORIZONS.tolist(), seed=0):
                assert isinstance(curves, Curves)
                curves.risk_on(HORIZONS)
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            _line(run.form, f"{n:,}", f"{seconds:.2f}", round(peak / 1e6))


if __name__ == "__main__":
    app()
