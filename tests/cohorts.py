"""Prediction tables with a known truth."""

import numpy as np
import polars as pl


def weibull(n=400, *, seed=0, distort=lambda x: x, times=(0.5, 1.0), folds=5, signal=1.0, **labels):
    """Patients with cumulative hazard ``0.4 t exp(x)``, and a model that believes `distort(x)`."""
    rng = np.random.default_rng(seed)
    x = signal * rng.normal(size=n)
    event_time, censor_time = rng.exponential(2.5 * np.exp(-x)), rng.exponential(3.0, size=n)
    table = {
        "id": [f"p{row:06d}" for row in range(n)],
        "time": np.minimum(event_time, censor_time),
        "event": (event_time <= censor_time).astype(int),
        "x": x,
    }
    table |= {f"S({t!r})": np.exp(-0.4 * t * np.exp(distort(x))) for t in times}
    if folds > 1:
        table["fold"] = np.arange(n) % folds
    return pl.DataFrame(table).with_columns(**{k: pl.lit(v) for k, v in labels.items()})


def scores(table, column="risk"):
    """The same patients with the true linear predictor in place of probabilities."""
    return table.select(pl.exclude(r"^S\(.*$")).rename({"x": column})


def row(table, **where):
    """The one row of an audit's table that matches."""
    (found,) = table.filter(**where).to_dicts()
    return found
