"""Make the example that `survcal demo` audits: out-of-fold predictions on the Rotterdam cohort.

Needs the development environment and the data package: ``pip install --no-deps SurvSet==0.2.11``.
Run it from the repository's root: ``python scripts/make_example.py``.
"""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv
from SurvSet.data import SurvLoader

EXAMPLE = Path("src/survcal/example")
BINS = 4
SEED = 1

Columns = dict[str, np.ndarray]


def rotterdam() -> pl.DataFrame:
    """Overall survival in years, and covariates known at surgery."""
    data = SurvLoader().load_dataset("rott2")["df"].sort_values("pid")
    columns = {
        "id": data["pid"],
        "time": (data["time"] / 12).round(4),
        "event": data["event"].astype(int),
        "age": data["num_age"],
        "postmenopausal": data["fac_meno"] == "post",
        "size_over_20mm": data["fac_tsize"] != "<=20mm",
        "size_over_50mm": data["fac_tsize"] == ">50mm",
        "grade_3": data["fac_grade"].astype(int) == 3,
        "log_nodes": np.log1p(data["num_nodes"]).round(3),
        "log_progesterone": np.log1p(data["num_progesterone"]).round(3),
        "log_oestrogen": np.log1p(data["num_estrogen"]).round(3),
    }
    table = pl.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    return table.with_columns(pl.col(pl.Boolean).cast(pl.Int8))


def cox(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> Columns:
    return {"log_hazard": CoxPHSurvivalAnalysis().fit(x, y).predict(new)}


def ranking_svm(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> Columns:
    return {"risk": FastSurvivalSVM(random_state=SEED, max_iter=200).fit(x, y).predict(new)}


def network(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> Columns:
    """The published recipe: quartile bins, class-balanced sampling, 20 epochs, last weights."""
    edges = np.quantile(y["time"][y["event"]], np.arange(1, BINS + 1) / BINS)
    bins = torch.tensor(np.searchsorted(edges[:-1], y["time"], side="right"))
    died = torch.tensor(y["event"].copy())
    classes = 2 * bins + died
    chance = 1 / torch.bincount(classes)[classes]
    # A censored patient is credited with surviving the whole of their last bin.
    observed = torch.arange(BINS) <= bins[:, None]
    target = ((torch.arange(BINS) == bins[:, None]) & died[:, None]).float()

    torch.manual_seed(SEED)
    inputs = torch.tensor(x, dtype=torch.float32)
    layers = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], 256),
        torch.nn.ReLU(),
        torch.nn.Dropout(0.25),
        torch.nn.Linear(256, BINS),
    )
    optimiser = torch.optim.Adam(layers.parameters(), lr=2e-4, weight_decay=1e-5)
    for _ in range(20):
        for rows in torch.multinomial(chance, len(x), replacement=True).split(32):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                layers(inputs[rows]), target[rows], observed[rows].float(), reduction="sum"
            )
            optimiser.zero_grad()
            (loss / len(rows)).backward()
            optimiser.step()
    logits = layers.eval()(torch.tensor(new, dtype=torch.float32)).detach().double().numpy()
    return {f"logit_{k + 1}": logits[:, k] for k in range(BINS)} | {
        f"edge_{k + 1}": np.full(len(new), edges[k]) for k in range(BINS)
    }


def main() -> None:
    table = rotterdam()
    x = table.drop("id", "time", "event").to_numpy().astype(float)
    y = Surv.from_arrays(table["event"].to_numpy(), table["time"].to_numpy())
    folds = list(StratifiedKFold(5, shuffle=True, random_state=SEED).split(x, y["event"]))
    parts = []
    for name, model in {"Cox": cox, "Network": network, "SVM": ranking_svm}.items():
        for fold, (train, test) in enumerate(folds):
            scale = StandardScaler().fit(x[train]).transform
            columns = model(scale(x[train]), y[train], scale(x[test]))
            labels = {"model": pl.lit(name), "cohort": pl.lit("Rotterdam"), "fold": fold}
            rows = table[test].select("id", "time", "event", **labels)
            parts.append(rows.with_columns(**{k: v.round(4) for k, v in columns.items()}))
    pl.concat(parts, how="diagonal").write_csv(EXAMPLE / "rotterdam.csv")
    table.drop("time", "event").write_csv(EXAMPLE / "covariates.csv")


if __name__ == "__main__":
    main()
