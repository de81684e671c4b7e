"""How well a score tells those with the event by a horizon from everyone else."""

from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.errors import NotEstimable
from survcal.estimators import Status, status_at
from survcal.estimators.ordering import run_starts, sort
from survcal.metrics.estimate import Estimate, from_influence
from survcal.metrics.influence import in_row_order, weighted_mean
from survcal.outcomes import Outcomes


@dataclass(frozen=True)
class Accuracy:
    """The shares of cases flagged, and of controls not flagged, by a threshold."""

    sensitivity: Estimate
    specificity: Estimate


def auc(o: Outcomes, score: Floats, horizon: float) -> Estimate:
    """The cumulative/dynamic AUC. Patients with a competing event are controls; ties score 1/2."""
    status = status_at(o, horizon)
    cases, controls = _split(status, horizon)
    order, ranked = sort(score[status.line.order])
    runs = run_starts(ranked)
    beats, beaten_by = _below(controls[order], runs), 1 - _below(cases[order], runs)
    placement = np.empty((2, len(o)))
    placement[0, order], placement[1, order] = beats, beaten_by
    value = float(cases @ placement[0])
    case_share = float(status.mass @ status.case)
    linear = np.where(
        status.case > 0,
        (placement[0] - value) / case_share,
        (placement[1] - value) / (1 - case_share),
    )
    influence = in_row_order(status.line, weighted_mean(status, linear)[1])
    return Estimate(*from_influence(value, influence))


def sensitivity_specificity(
    o: Outcomes, score: Floats, horizon: float, threshold: float
) -> Accuracy:
    """The censoring-weighted accuracy of flagging every score above `threshold`."""
    status = status_at(o, horizon)
    _split(status, horizon)
    flagged = (score[status.line.order] > threshold).astype(np.float64)
    return Accuracy(
        _share(status, flagged, status.case), _share(status, 1 - flagged, 1 - status.case)
    )


def _split(status: Status, horizon: float) -> tuple[Floats, Floats]:
    """The weights of cases and of controls, each summing to 1."""
    cases = status.mass * status.case
    controls = status.mass - cases
    if not cases.any():
        raise NotEstimable(f"there are no events by {horizon:g}")
    if not controls.any():
        raise NotEstimable(f"nobody is known to be free of the event at {horizon:g}")
    return cases / cases.sum(), controls / controls.sum()


def _below(weight: Floats, runs: Ints) -> Floats:
    """In order of score: the weight below each patient, with half of those tied."""
    running = np.zeros(len(weight) + 1)
    weight.cumsum(out=running[1:])
    edges = running[runs]
    return ((edges[:-1] + edges[1:]) / 2).repeat(runs[1:] - runs[:-1])


def _share(status: Status, hit: Floats, among: Floats) -> Estimate:
    total = status.mass @ among
    value = float(status.mass @ (hit * among) / total)
    influence = weighted_mean(status, (hit - value) * among / total)[1]
    return Estimate(*from_influence(value, in_row_order(status.line, influence)))
