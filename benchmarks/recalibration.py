"""Compare the calibrators: on simulated cohorts, on the published MCAT results, and at scale.

python -m benchmarks.recalibration simulated [--replicates 20]
python -m benchmarks.recalibration real MCAT_RESULTS
python -m benchmarks.recalibration large
"""

import time
from pathlib import Path

import numpy as np
import polars as pl
from cyclopts import App

import survcal
from benchmarks.recalibration_cohorts import HORIZONS, RIGHT, SCORES, WRONG, Design
from survcal.arrays import Floats
from survcal.curves import Curves
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses import combined_test
from survcal.recalibration import DEFAULT, METHODS, cross_fit, fit_run
from survcal.recalibration.methods import FITS

app = App(help=__doc__)


def errors(design: Design, n: int, method: str, replicates: int) -> tuple[Floats, Floats]:
    """The mean absolute error and the share of Brier lost, as (replicates, horizons).

    Both are for fresh patients. The expected Brier score is that of the truth plus the mean squared
    error, so no outcomes are drawn for them.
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
    return np.array(absolute), np.array(lost)


def scores(audit: survcal.Audit) -> pl.DataFrame:
    """For each method: measures at the median event time, rejections, and changes of ranking."""
    summary = audit.summary.group_by("method", maintain_order=True).agg(
        ipa=pl.col("ipa").filter("headline").mean(),
        log_oe=pl.col("oe").filter("headline").log().abs().mean(),
        rejected=pl.col("reject").sum(),
    )
    given = pl.col("c_index").filter(method="km_shift").first().over("model", "cohort", "fold")
    changed = (pl.col("c_index") - given).abs() > 1e-12
    ranking = (
        audit.folds.with_columns(changed=changed, flat=pl.col("predicted_sd") < 1e-12)
        .group_by("method")
        .agg(pl.col("flat").sum(), reranked=(pl.col("changed") & ~pl.col("flat")).sum())
    )
    return summary.join(ranking, on="method", maintain_order="left")


def _line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@app.command
def simulated(replicates: int = 20, method: list[str] | None = None) -> None:
    """Each figure is the mean over replicates, at the horizon where that is worst."""
    methods = method or list(FITS)
    for title, designs, n, measure, shown, bound in (
        ("Error in risk, 3,000 rows", WRONG, 3000, 0, "{:.3f}", 0.02),
        ("Brier lost, 500 rows, true curves", RIGHT, 500, 1, "{:.2%}", 0.01),
        ("Brier lost, 500 rows, true ranking", SCORES, 500, 1, "{:.2%}", 0.01),
        ("Error in risk, 100 rows", WRONG[:4], 100, 0, "{:.3f}", 0.1),
    ):
        _line(title, *methods)
        worst: dict[str, list[float]] = {each: [] for each in methods}
        for design in designs:
            cells = []
            for each in methods:
                try:
                    found = errors(design, n, each, replicates * (1 if n > 500 else 5))[measure]
                except NotEstimable:
                    cells.append("")
                    continue
                cells.append(shown.format(found.mean(axis=0).max()))
                worst[each] += found.max(axis=1).tolist()
            _line(design, *cells)
        shares = (f"{np.mean(np.less(found, bound)):.0%}" for found in worst.values())
        _line(f"Single fits under {shown.format(bound)} at every horizon", *shares)
        print()


@app.command
def real(results: Path) -> None:
    """Audit every model and cohort in a folder of results, under every calibrator."""
    _line("Method", "Mean IPA", "Mean abs(log O/E)", "Rejected", "Flat", "C-index changed")
    audit = survcal.audit(results, recalibrate=METHODS, workers=1)
    for method, ipa, log_oe, *counts in scores(audit).rows():
        _line(method, f"{ipa:.4f}", f"{log_oe:.3f}", *counts)


@app.command
def large() -> None:
    """Cross-fit the default in five folds, read three horizons, and test the result at each."""
    horizons = HORIZONS[::2]
    _line("Design", "Rows", "CPU seconds", *(f"p at {horizon:g}" for horizon in horizons))
    for model in ("score", "overconfident"):
        design = Design("log-normal", model, folds=5)
        for n in (3000, 100_000, 1_000_000):
            run = design.run(n, np.random.default_rng(0))
            start = time.process_time()
            fitted = cross_fit(run, DEFAULT, horizons=horizons.tolist(), seed=0)
            risks = [curves.risk_on(horizons) for curves in fitted if isinstance(curves, Curves)]
            seconds, p_values = time.process_time() - start, []
            for column, horizon in enumerate(horizons):
                pairs = zip(run.folds, risks, strict=True)
                folds = [(fold.sample.outcomes, risk[:, column]) for fold, risk in pairs]
                p_values.append(f"{combined_test(folds, horizon).p_value:.2g}")
            _line(design, f"{n:,}", f"{seconds:.2f}", *p_values)


if __name__ == "__main__":
    app()
