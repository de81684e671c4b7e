"""Each fold's probabilities under each method: as the model gave them, and repaired."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from survcal.auditing.horizons import Horizons, stated_times
from survcal.auditing.scored import Folds, Scored
from survcal.auditing.settings import Settings
from survcal.errors import attempt
from survcal.estimators.reconstruction import base_curves, has_paper_bins
from survcal.recalibration import SplitCurves, cross_fit
from survcal.study import Run

_PAPER_CALIBRATORS = {"platt": "paper_platt", "isotonic": "paper_isotonic"}
# How far, as a share of a horizon, one of the model's own times may be and still be near it.
_NEAR = 0.1


def base_method(run: Run) -> str:
    """The name of the method that stands for the model as it was given."""
    return "km_shift" if run.form == "risk" else "original"


def as_given(run: Run, horizons: Horizons, settings: Settings) -> Folds:
    """The folds with the model's own probabilities, or with `km_shift` for a score."""
    build = partial(base_curves, paper=settings.paper)
    parts = [
        Scored.of(fold, attempt(build, run, fold), fold.sample.predictions.score)
        for fold in run.folds
    ]
    return Folds(parts, _silent(run, horizons))


def repaired(run: Run, method: str, horizons: Horizons, settings: Settings) -> Folds:
    """The folds with probabilities from a calibrator that never saw their outcomes."""
    name = _PAPER_CALIBRATORS.get(method, method) if settings.paper else method
    asked = horizons.headline if settings.horizons else None
    fitted = cross_fit(run, name, horizons=horizons.times, seed=settings.seed, paper_horizon=asked)
    if isinstance(inner := fitted[0], SplitCurves):
        given = run.folds[0].sample.predictions
        whole = Scored.of(run.folds[0], inner, given.score)
        return Folds([replace(whole, split=inner.part, unrepaired=given.curves)])
    # A calibrator can flatten the ranking that it was given, so its own output is ranked, unless
    # the ranking is a separate `risk` column that it never touched.
    apart = run.form != "risk"
    parts = [
        Scored.of(fold, curves, fold.sample.predictions.risk if apart else None)
        for fold, curves in zip(run.folds, fitted, strict=True)
    ]
    return Folds(parts)


def remarks(
    run: Run, method: str, horizon: float, horizons: Horizons, settings: Settings
) -> Iterator[str]:
    """What a reader of one row must know about where its probabilities came from."""
    if method == "km_shift":
        yield "a score has no probabilities of its own: km_shift assumes it is a log hazard ratio"
    elif method != "original" and run.form == "risk":
        yield "a score has no probabilities of its own: these assume only that higher is worse"
    elif settings.paper and has_paper_bins(run.folds[0].sample) and run.training(run.folds[0]):
        yield "as in the paper, the hazards stand at the training event times' quartiles"
    elif (
        method == "original"
        and horizon not in _silent(run, horizons)
        and _far_between(run, horizon)
    ):
        yield "the model gives no risk near this horizon, so it is interpolated linearly"


def _silent(run: Run, horizons: Horizons) -> set[float]:
    """Horizons that come from other models' columns. A model is not judged on a guess at them."""
    own = stated_times([run]) if horizons.from_columns else []
    return set(horizons.times) - set(own) if own else set()


def _far_between(run: Run, horizon: float) -> bool:
    for fold in run.folds:
        curves = fold.sample.predictions.curves
        if (
            curves is not None
            and horizon < curves.end
            and np.abs(curves.times - horizon).min() > _NEAR * horizon
        ):
            return True
    return False
