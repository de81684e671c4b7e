"""The paper's Experiment B written with SurvivalEVAL 0.6.0, lifelines and scikit-survival.

``experiment_b.py RESULTS OUT.csv``. It unpickles the result files, so give it only MCAT's own.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from scipy.stats import false_discovery_control
from sksurv.metrics import concordance_index_censored
from SurvivalEVAL.Evaluator import SurvivalEvaluator


def read_fold(path: Path) -> pd.DataFrame:
    patients = pickle.loads(path.read_bytes()).values()
    rows = [(p["survival"], p["censorship"] == 0, p["risk"]) for p in patients]
    return pd.DataFrame(rows, columns=["time", "event", "risk"])


def evaluate(fold: pd.DataFrame, training: pd.DataFrame) -> dict[str, float]:
    time, event, risk = (fold[name].to_numpy() for name in fold)
    grid = np.unique(np.percentile(training.time[training.event], np.linspace(5, 95, 20)))
    baseline = KaplanMeierFitter().fit(training.time, training.event).predict(grid).to_numpy()
    curves = baseline ** np.exp(risk - np.median(risk))[:, None]
    evaluator = SurvivalEvaluator(curves, grid, time, event, training.time, training.event)
    horizon = float(np.median(time[event]))
    return {
        "n": len(fold),
        "horizon": horizon,
        "c_index": concordance_index_censored(event, time, risk)[0],
        "p_value": evaluator.one_calibration(horizon)[0],
        "ibs": evaluator.integrated_brier_score(),
    }


def main(results: str, out: str) -> None:
    rows = []
    for run in sorted({path.parent for path in Path(results).rglob("*_results.pkl")}):
        folds = [read_fold(path) for path in sorted(run.glob("split_latest_val_*_results.pkl"))]
        rows += [evaluate(f, pd.concat(g for g in folds if g is not f)) for f in folds]
    table = pd.DataFrame(rows)
    table["p_adjusted"] = false_discovery_control(table.p_value)
    table.to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
