"""`survcal.power`."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from survcal.arrays import finite
from survcal.auditing.power import Plan, planned_power, study_power
from survcal.errors import InputError
from survcal.readers import TableInput, read_study

_USUAL_OE, _USUAL_SLOPE, _USUAL_SPREAD = (0.75, 1.25), (0.5, 1.5), 0.8


def power(
    predictions: TableInput | Sequence[TableInput] | None = None,
    *,
    horizons: ArrayLike | None = None,
    columns: Mapping[str, str] | None = None,
    outcomes: TableInput | None = None,
    patients: int | None = None,
    censoring: float | None = None,
    spread: float | None = None,
    oe: ArrayLike | None = None,
    slope: ArrayLike | None = None,
    replicates: int = 400,
    seed: int = 0,
    workers: int | None = None,
) -> pl.DataFrame:
    """False alarms and power of the default test and the paper's, and the events needed.

    Give `predictions`, or describe a planned cohort with `patients` and `censoring`.

    Parameters
    ----------
    predictions, columns, outcomes
        As for `audit`.
    horizons
        The times to test. By default, the audit's headline horizon.
    patients, censoring, spread
        A planned cohort's size, the share of it whose event is not seen, and the standard
        deviation of its predicted log hazard (0.8 by default). It is tested at its median event
        time.
    oe, slope
        The errors to detect, each on its own. With neither: O/E 0.75 and 1.25, slopes 0.5 and 1.5.
    replicates, seed
        How many samples are simulated for each error, and from which seed.
    workers
        The most local processes. It changes no result.

    Returns
    -------
    A row for each sample and error; docs/power.md lists the columns. The row with `oe` and
    `slope` both 1 holds the false-alarm rates.
    """
    if oe is None and slope is None:
        oe, slope = _USUAL_OE, _USUAL_SLOPE
    plan = Plan(_numbers(oe, "oe"), _numbers(slope, "slope"), int(replicates), int(seed))
    if predictions is not None:
        if (patients, censoring, spread) != (None, None, None):
            raise InputError(
                "`patients`, `censoring` and `spread` describe a planned cohort, and a prediction "
                "table has its own. Give one or the other. For several errors, repeat the "
                "option: --oe 0.8 --oe 1.2"
            )
        study = read_study(predictions, columns=columns, outcomes=outcomes)
        return study_power(study, _numbers(horizons, "horizons"), plan, workers)
    if patients is None or censoring is None:
        raise InputError(
            "Give a prediction table, or both `patients` and `censoring`, as in: "
            "survcal power --patients 500 --censoring 0.7"
        )
    if horizons is not None or outcomes is not None or columns:
        raise InputError(
            "A horizon, outcomes and column names belong to a prediction table. Leave them out: a "
            "planned cohort is tested at its median event time."
        )
    return planned_power(
        int(patients), censoring, _USUAL_SPREAD if spread is None else spread, plan
    )


def _numbers(given: ArrayLike | None, name: str) -> list[float]:
    return [] if given is None else list(finite(np.atleast_1d(given), name).tolist())
