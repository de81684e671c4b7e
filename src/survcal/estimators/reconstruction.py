"""Curves from each form of prediction, before any recalibration."""

import numpy as np

from survcal.arrays import Floats
from survcal.curves import Curves, GridCurves, ProportionalCurves
from survcal.errors import NotEstimable
from survcal.estimators import breslow, cumulative_incidence
from survcal.outcomes import Outcomes
from survcal.study import Fold, Run, Sample

_PAPER_POINTS = 20
_PAPER_BINS = 4


def base_curves(run: Run, fold: Fold, *, paper: bool = False) -> Curves:
    """The model's own curves for `fold`, or the `km_shift` curves if it gives only a score.

    With `paper`, four discrete hazards are placed in time as the paper places them.
    """
    given = fold.sample.predictions
    training = run.training(fold)
    if given.curves is not None:
        if paper and training and has_paper_bins(fold.sample):
            return paper_hazard_curves(_outcomes(training), given.curves.risk)
        return given.curves
    if not training:
        raise NotEstimable(
            f"`{given.form}` gives probabilities only with training outcomes: add `train` rows, "
            "a `fold` column, or the model's own S(t) columns"
        )
    if given.log_hazard is not None:
        fitted = [
            s.predictions.log_hazard for s in training if s.predictions.log_hazard is not None
        ]
        return cox_curves(_outcomes(training), np.concatenate(fitted), given.log_hazard)
    assert given.risk is not None
    return km_shift(_outcomes(training), given.risk)


def has_paper_bins(sample: Sample) -> bool:
    """Whether these are four discrete hazards, the only kind that the paper's placement covers."""
    given = sample.predictions
    return (
        given.form == "hazards"
        and given.curves is not None
        and len(given.curves.times) == _PAPER_BINS
    )


def cox_curves(training: Outcomes, training_log_hazard: Floats, log_hazard: Floats) -> Curves:
    """Curves from Breslow's baseline with the coefficient held at 1, to the end of follow-up."""
    if training.competing:
        raise NotEstimable(
            "a log hazard of one cause does not give its probability when other events compete: "
            "give the model's cumulative incidence as F(t) columns"
        )
    _event_times(training)
    centre = training_log_hazard.mean()
    baseline = breslow(training, training_log_hazard - centre)
    times = np.union1d(baseline.times, training.time.max())
    return ProportionalCurves(times, np.asarray(baseline.at(times)), log_hazard - centre)


def km_shift(training: Outcomes, score: Floats) -> GridCurves:
    """The paper's reconstruction, ``S(t|x) = KM(t) ** exp(score - median score)``.

    It is defined at 20 percentiles, the 5th to the 95th, of the training event times. With
    competing events, KM is one minus the cumulative incidence.
    """
    grid = np.unique(np.percentile(_event_times(training), np.linspace(5, 95, _PAPER_POINTS)))
    survival = np.maximum(1 - np.asarray(cumulative_incidence(training).at(grid)), 0)
    relative_hazard = np.exp(np.clip(score - np.median(score), -500, 500))
    with np.errstate(under="ignore"):
        return GridCurves(grid, (1 - survival[:, None] ** relative_hazard).T)


def paper_hazard_curves(training: Outcomes, risk: Floats) -> GridCurves:
    """Four cumulative risks placed at the training event times' quartiles, on 20 even steps."""
    edges = np.percentile(_event_times(training), [25, 50, 75, 100])
    grid = np.unique(np.linspace(0, edges[-1], _PAPER_POINTS))
    return GridCurves(grid, GridCurves(edges, risk).risk_on(grid))


def _outcomes(samples: list[Sample]) -> Outcomes:
    return Outcomes.concat([sample.outcomes for sample in samples])


def _event_times(training: Outcomes) -> Floats:
    if not training.events:
        raise NotEstimable("the training outcomes hold no event to build a baseline from")
    return training.time[training.is_event]
