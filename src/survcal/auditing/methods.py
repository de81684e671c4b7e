"""Each fold's probabilities under each method: as the model gave them, and repaired."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from survcal.auditing.cells import attempt
from survcal.auditing.horizons import Horizons
from survcal.auditing.scored import Scored
from survcal.auditing.settings import Settings
from survcal.estimators.reconstruction import base_curves, has_paper_bins
from survcal.recalibration import SplitCurves, cross_fit
from survcal.study import Run

_PAPER_CALIBRATORS = {"platt": "paper_platt", "isotonic": "paper_isotonic"}


def base_method(run: Run) -> str:
    """The name of the method that stands for the model as it was given."""
    return "km_shift" if run.form == "risk" else "original"


def as_given(run: Run, settings: Settings) -> list[Scored]:
    """The folds with the model's own probabilities, or with `km_shift` for a score."""
    build = partial(base_curves, paper=settings.paper)
    return [
        Scored.of(fold, attempt(build, run, fold), fold.sample.predictions.score)
        for fold in run.folds
    ]


def repaired(run: Run, method: str, horizons: Horizons, settings: Settings) -> list[Scored]:
    """The folds with probabilities from a calibrator that never saw their outcomes."""
    name = _PAPER_CALIBRATORS.get(method, method) if settings.paper else method
    fitted = cross_fit(run, name, horizons=horizons.times, seed=settings.seed)
    if isinstance(inner := fitted[0], SplitCurves):
        given = run.folds[0].sample.predictions
        whole = Scored.of(run.folds[0], inner, given.score)
        return [replace(whole, split=inner.part, unrepaired=given.curves)]
    # A calibrator can flatten the ranking that it was given, so its own output is ranked, unless
    # the ranking is a separate `risk` column that it never touched.
    apart = run.form != "risk"
    return [
        Scored.of(fold, curves, fold.sample.predictions.risk if apart else None)
        for fold, curves in zip(run.folds, fitted, strict=True)
    ]


def remarks(run: Run, method: str, settings: Settings) -> Iterator[str]:
    """What a reader of one row must know about where its probabilities came from."""
    if method == "km_shift":
        yield "a score has no probabilities of its own: km_shift assumes it is a log hazard ratio"
    elif method != "original" and run.form == "risk":
        yield "a score has no probabilities of its own: these assume only that higher is worse"
    elif settings.paper and has_paper_bins(run.folds[0].sample) and run.training(run.folds[0]):
        yield "as in the paper, the hazards stand at the training event times' quartiles"
