"""Small prediction tables with a known truth."""

import numpy as np
import polars as pl

HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", "a$_$b", "../x"]


def predictions(models, *, cohort=None, n=300, folds=3, seed=0):
    """`models` maps each name to the factor by which it overstates the true hazard."""
    rng = np.random.default_rng(seed)
    hazard = np.exp(rng.normal(size=n)) / 10
    event, censoring = rng.exponential(1 / hazard), rng.exponential(30, n)
    patients = {
        "id": [f"patient-{k:05}" for k in range(n)],
        "time": np.minimum(event, censoring),
        "event": (event <= censoring).astype(int),
        "arm": rng.choice(["<b>A</b>", "B"], n),
    }
    patients |= {"fold": np.arange(n) % folds} if folds > 1 else {}
    patients |= {} if cohort is None else {"cohort": cohort}
    return pl.concat(
        pl.DataFrame(
            patients | {"model": name} | {f"S({t})": np.exp(-factor * hazard * t) for t in (4, 8)}
        )
        for name, factor in models.items()
    )
