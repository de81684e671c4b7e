"""How each patient moves a weighted mean, allowing for the weights being estimated.

Everything here is the exact derivative with respect to a patient's case weight (the infinitesimal
jackknife), so ties, competing events and delayed entry need no special formulas. Arrays are
sorted by time.
"""

from math import sqrt

import numpy as np

from survcal.arrays import Floats
from survcal.estimators import Status, Timeline
from survcal.estimators.sequences import running_sum


def weighted_mean(status: Status, values: Floats) -> tuple[float, Floats]:
    """The censoring-weighted mean of `values` at a horizon, and each patient's influence on it."""
    line, left, steps = status.line, status.left, status.steps
    influence = status.mass * values
    survivors = float(influence[left:].sum())
    mean = float(influence[:left].sum()) + survivors
    through = through_weights(line, line.to_times(influence, steps), survivors)
    if survivors:
        influence[left:] -= status.mass[left:] * (survivors / line.survival[steps])
    influence += through
    return mean, influence


def through_weights(line: Timeline, ended: Floats, survivors: float | Floats) -> Floats:
    """Each patient's influence on a weighted sum through Kaplan-Meier and the numbers at risk.

    `ended` is the part of the sum owed to those who leave at each of the first times, who weigh
    ``S(t-) / at_risk``. `survivors` is the part owed to those followed past each of these times,
    whose weight has ``S`` at a horizon as a factor.
    """
    steps = len(ended)
    at_risk, failures = line.at_risk[:steps], line.failures[:steps]
    running = running_sum(ended)
    later = (running[-1] + survivors) - running[1:]
    on_failing = later / np.maximum(at_risk - failures, 1)
    exposure = running_sum((on_failing * failures - ended) / at_risk)

    left = line.starts[steps]
    influence = np.full(len(line.order), exposure[-1])
    influence[:left] = line.to_patients(exposure[1:])
    influence[:left] -= line.to_patients(on_failing) * (line.event[:left] > 0)
    if line.entry_step is not None:
        influence -= exposure.take(line.entry_step, mode="clip")
    return influence


def in_row_order(line: Timeline, influence: Floats) -> Floats:
    """Sorted influence by row, scaled so that its norm is a standard error on n - 1 degrees."""
    n = len(influence)
    rows = line.to_rows(influence)
    rows *= sqrt(n / max(n - 1, 1))
    return rows
