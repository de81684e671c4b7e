"""A prediction table from arrays, tensors and other survival libraries' predictions."""

from typing import Any

import numpy as np
import polars as pl

from survcal.arrays import Floats, same_length
from survcal.errors import InputError
from survcal.readers.alignment import Labelled, align, only_counts
from survcal.readers.arrays import as_column
from survcal.readers.library_curves import read_curves


def prediction_table(
    time: Any,
    event: Any = None,
    *,
    survival: Any = None,
    incidence: Any = None,
    hazards: Any = None,
    logits: Any = None,
    times: Any = None,
    log_hazard: Any = None,
    risk: Any = None,
    id: Any = None,
    entry: Any = None,
    model: Any = None,
    cohort: Any = None,
    fold: Any = None,
    split: Any = None,
) -> pl.DataFrame:
    """Build a table for `survcal.audit` from one fitted model's predictions.

    Arguments may be lists, NumPy arrays, torch tensors, or pandas or polars objects. Those with
    pandas labels are matched by label. For several models or folds, audit a list of tables.

    Parameters
    ----------
    time, event
        The outcomes; or, as `time` alone, scikit-survival's structured array.
    survival, incidence
        Probabilities of being event-free, or of event 1: a patients-by-times matrix,
        scikit-survival's step functions, or the frame that lifelines or pycox returns.
    hazards, logits
        Discrete hazards or their logits, with a column for each bin.
    times
        The time of each column of a matrix; for bins, the right edges.
    log_hazard, risk
        A Cox linear predictor; any score that is higher for worse.
    id, entry
        Identifiers, which paired comparisons of models need; times of delayed entry.
    model, cohort, fold, split
        One label for all the patients, or one for each.

    Examples
    --------
    >>> prediction_table([5, 8], [1, 0], survival=[[0.6, 0.4], [0.9, 0.8]], times=[3, 6]).columns
    ['time', 'event', 'S(3.0)', 'S(6.0)']
    """
    time, event = split_outcomes(time, event)
    given = {"time": time, "event": event, "id": id, "entry": entry, "model": model}
    given |= {"cohort": cohort, "fold": fold, "split": split}
    given |= {"log_hazard": log_hazard, "risk": risk}
    parts = {name: Labelled.of(value, name) for name, value in given.items() if value is not None}
    patients = len(as_column(parts["time"].values, "time"))
    for name in {"model", "cohort", "fold", "split"} & parts.keys():
        if parts[name].values.ndim == 0:
            parts[name] = Labelled(np.repeat(parts[name].values, patients))
    same_length(**{name: as_column(part.values, name) for name, part in parts.items()})

    forms = {"survival": survival, "incidence": incidence, "hazards": hazards, "logits": logits}
    forms = {name: value for name, value in forms.items() if value is not None}
    if len(forms) > 1 or not (forms or {"log_hazard", "risk"} & parts.keys()):
        raise InputError(
            "Give one of `survival`, `incidence`, `hazards` and `logits`, or a `log_hazard` or "
            "`risk` with or without it."
        )
    grids = {}
    for name, value in forms.items():
        grids[name], parts[name] = read_curves(value, times, name, patients)

    columns = []
    for name, values in _aligned(parts).items():
        columns += (
            _spread(name, grids[name], values) if name in grids else [as_column(values, name)]
        )
    return pl.DataFrame(columns)


def split_outcomes(time: Any, event: Any = None) -> tuple[Any, Any]:
    """Times and events, which scikit-survival keeps as the two fields of one array."""
    if event is not None:
        return time, event
    fields = list(getattr(getattr(time, "dtype", None), "names", None) or ())
    if len(fields) != 2 or time.dtype[0].kind not in "biu":
        raise InputError("Give `event`, or give as `time` a structured array of (event, time).")
    return time[fields[1]], time[fields[0]]


def _aligned(parts: dict[str, Labelled]) -> dict[str, Any]:
    """Every part in the order of the outcomes, with `id` from labels that are names."""
    index = parts["time"].labels or parts["event"].labels
    ids = None
    if "id" in parts:
        ids = align(parts["id"], "id", index, None).ravel().tolist()
    if index is None:
        # Unlabelled outcomes are in the order of their identifiers, or else of the first labels.
        labelled = [part.labels for part in parts.values() if part.labels is not None]
        usable = [labels for labels in labelled if ids is None or set(labels) != set(ids)]
        index = next((labels for labels in usable if not only_counts(labels)), None)
    found = {name: align(part, name, index, ids) for name, part in parts.items()}
    if ids is None and index and all(isinstance(label, str) for label in index):
        found["id"] = np.array(index)
    return found


def _spread(name: str, times: Floats, values: Any) -> list[pl.Series]:
    """A matrix as the numbered columns of its form."""
    if name in ("survival", "incidence"):
        letter = "S" if name == "survival" else "F"
        return [
            as_column(v, f"{letter}({t!r})") for t, v in zip(times.tolist(), values.T, strict=True)
        ]
    bins = [as_column(v, f"{name[:-1]}_{k}") for k, v in enumerate(values.T, 1)]
    return bins + [pl.Series(f"edge_{k}", np.full(len(values), t)) for k, t in enumerate(times, 1)]
