"""A calibrator for one model on one cohort, fitted to be kept and used on new patients."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats
from survcal.errors import InputError
from survcal.predictions import Form
from survcal.recalibration.grids import distinct
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.methods import DEFAULT, FITS, fit
from survcal.recalibration.pool import Pool
from survcal.recalibration.scales import Scale
from survcal.study import Run, Sample


@dataclass(frozen=True, eq=False)
class Part:
    """A map, the scale of each fold that it serves, and how much it was fitted on."""

    fitted: RiskMap
    scales: Mapping[str, Scale]
    patients: int
    events: int

    @property
    def has_one_scale(self) -> bool:
        """Whether it makes no difference which fold made a prediction."""
        first, *others = self.scales.values()
        return all(
            np.array_equal(first.centre, other.centre)
            and np.array_equal(first.spread, other.spread)
            for other in others
        )


@dataclass(frozen=True, eq=False)
class RunCalibrator:
    """What is kept of one model on one cohort.

    Attributes
    ----------
    competing
        Whether other events compete, so that one minus the risk is not survival.
    grids
        The times at which the folds gave their probabilities, each set once; none for a score.
    times
        The times at which results are given if none are asked for.
    """

    model: str
    cohort: str
    form: Form
    competing: bool
    grids: tuple[Floats, ...]
    times: Floats
    parts: tuple[Part, ...]

    @property
    def end(self) -> float:
        """The last time at which the map of every fold is valid."""
        return min(float(part.fitted.knots[-1]) for part in self.parts)


def fit_run(run: Run, method: str = DEFAULT, horizons: Sequence[float] = ()) -> RunCalibrator:
    """Fit a map to each fold's `train` rows, and one to all folds for those that have none."""
    if method not in FITS:
        raise InputError(f"{method!r} is not a calibrator to keep. Choose from {', '.join(FITS)}.")
    served: dict[Sample | None, list[str]] = {}
    for fold in run.folds:
        served.setdefault(fold.train, []).append(fold.name)
    parts, pools = [], []
    for train, names in served.items():
        given = [fold.sample for fold in run.folds] if train is None else [train]
        samples = [sample.in_fixed_order() for sample in given]
        pool, fitted = fit(method, Pool(samples, [s.predictions for s in samples], horizons))
        scales = {
            fold.name: pool.scales[place if train is None else 0]
            for place, fold in enumerate(run.folds)
            if fold.name in names
        }
        parts.append(Part(fitted, scales, len(pool.outcomes), pool.outcomes.events))
        pools.append(pool)
    competing = any(pool.outcomes.competing for pool in pools)
    times = _default_times(run.form, pools)
    grids = distinct(curves for pool in pools for curves in pool.curves)
    return RunCalibrator(run.model, run.cohort, run.form, competing, grids, times, tuple(parts))


def _default_times(form: Form, pools: list[Pool]) -> Floats:
    """The model's own S(t) or F(t) times, or else about twenty, within what every fold covers."""
    first = pools[0]
    end = min(min([pool.end, *(curves.end for curves in pool.curves)]) for pool in pools)
    times = np.append(first.edges, end)
    if form in ("survival", "incidence") and first.curves[0].times[0] <= end:
        times = first.curves[0].times
    times = np.union1d(times, first.horizons)
    return times[times <= end]
