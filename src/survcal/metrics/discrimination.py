"""How well a score tells those with the event by a horizon from everyone else."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.errors import NotEstimable
from survcal.estimators import Status, status_at, timeline
from survcal.estimators.sequences import run_starts, running_sum, sort
from survcal.metrics.estimate import Estimate, Z, from_influence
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
    share = case_share(status, horizon)
    order, runs = _by_score(o, score)
    is_case, cases, controls = _split(status, order)
    beats, beaten = _below(controls, runs), _below(cases, runs)
    value = float(cases @ beats) / (share * (1 - share))
    # A patient moves the AUC by how far their own share of pairs won is from it.
    # The arrays are reused, as fresh ones take a large cohort longer than the arithmetic.
    as_control = np.subtract(share * (1 - value), beaten, out=beaten)
    beats -= value * (1 - share)
    beats -= as_control
    beats *= is_case
    beats += as_control
    beats /= share * (1 - share)
    linear = cases
    linear[order] = beats
    influence = in_row_order(status.line, weighted_mean(status, linear)[1])
    return Estimate(*from_influence(value, influence))


def auc_over_time(o: Outcomes, score: Floats, horizons: Floats) -> Floats:
    """The value of `auc` at each of `horizons`, from one sort of the scores."""
    order, runs = _by_score(o, score)
    values = []
    for horizon in horizons.tolist():
        status = status_at(o, horizon)
        share = case_share(status, horizon)
        _, cases, controls = _split(status, order)
        values.append(cases @ _below(controls, runs) / (share * (1 - share)))
    return np.minimum(values, 1.0)


def sensitivity_specificity(
    o: Outcomes, score: Floats, horizon: float, threshold: float
) -> Accuracy:
    """The censoring-weighted accuracy of flagging every score above `threshold`."""
    status = status_at(o, horizon)
    case_share(status, horizon)
    flagged = (score[status.line.order] > threshold).astype(np.float64)
    return Accuracy(
        _share(status, flagged, status.case), _share(status, 1 - flagged, 1 - status.case)
    )


def case_share(status: Status, horizon: float) -> float:
    """The observed risk, provided that there are both cases and controls to compare."""
    share = float(status.mass[: status.left] @ status.case[: status.left])
    if share == 0:
        raise NotEstimable(f"there are no events by {horizon:g}")
    if share > 1 - 1e-10:
        raise NotEstimable(f"nobody is known to be free of the event at {horizon:g}")
    return share


def _by_score(o: Outcomes, score: Floats) -> tuple[Ints, Ints]:
    """The order by score of the patients sorted by time, and its runs of equal scores."""
    order, ranked = sort(score.take(timeline(o).order))
    return order, run_starts(ranked)


def _split(status: Status, order: Ints) -> tuple[Bools, Floats, Floats]:
    """In `order`: who is a case, and the weights of cases and of controls."""
    is_case, controls = (status.case > 0).take(order), status.mass.take(order)
    cases = controls * is_case
    controls -= cases
    return is_case, cases, controls


def _below(weight: Floats, runs: Ints) -> Floats:
    """In order of score: the weight below each patient of the other kind, and half of any tied."""
    if len(runs) > len(weight):
        return running_sum(weight)[1:]
    tied = np.add.reduceat(weight, runs[:-1])
    below: Floats = tied.cumsum() - tied / 2
    return below.repeat(runs[1:] - runs[:-1])


def _share(status: Status, hit: Floats, among: Floats) -> Estimate:
    """A weighted share with Wilson's interval, which unlike Wald's holds up near 0 and 1."""
    mass = status.mass * among
    total = float(mass.sum())
    value = float(mass @ hit) / total
    linear = weighted_mean(status, (hit - value) * among / total)[1]
    value, se, _, _, influence = from_influence(value, in_row_order(status.line, linear))
    size = value * (1 - value) / se**2 if se else total**2 / float(mass @ mass)
    centre = (value * size + Z**2 / 2) / (size + Z**2)
    reach = Z * sqrt(value * (1 - value) * size + Z**2 / 4) / (size + Z**2)
    return Estimate(value, se, max(centre - reach, 0.0), min(centre + reach, 1.0), influence)
