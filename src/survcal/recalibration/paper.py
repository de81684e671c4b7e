"""The paper's Platt and isotonic scaling, faults included.

Both drop the patients censored before the horizon, which overstates risk, and apply a map fitted at
one time to the whole curve. As in the paper, the other folds' curves are taken as they were
evaluated, so a baseline in them has seen the held-out fold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from survcal.arrays import Floats, Rows
from survcal.curves import Curves, GridCurves
from survcal.errors import NotEstimable
from survcal.outcomes import Outcomes
from survcal.recalibration.pointwise import expit, isotonic_blocks, logistic

Scaler = Callable[[Floats], Floats]
"""From predicted survival to rescaled survival."""


def known_at(o: Outcomes, curves: Curves, horizon: float | None) -> tuple[Floats, Floats]:
    """Predicted and observed survival of those not censored before `horizon`.

    With `None`, it is their median event time.
    """
    if o.competing or o.entry is not None:
        raise NotEstimable("the paper's scaling supports no competing events or delayed entry")
    if horizon is None:
        horizon = o.median_event_time
    if horizon is None or horizon > curves.end:
        return np.zeros(0), np.zeros(0)
    known = o.is_event | (o.time >= horizon)
    died = o.is_event & (o.time <= horizon)
    return 1 - curves.risk_at(horizon)[known], (~died[known]).astype(np.float64)


def fit_paper_platt(survival: Floats, survived: Floats) -> Scaler:
    """Logistic regression on survival itself, with scikit-learn's default penalty."""
    intercept, slope = logistic(survival, survived, np.ones(len(survival)), ridge=1.0)
    return lambda values: expit(intercept + slope * values)


def fit_paper_isotonic(survival: Floats, survived: Floats) -> Scaler:
    """Isotonic regression, clipped to [0.001, 0.999]."""
    points, levels = isotonic_blocks(survival, survived, np.ones(len(survival)))
    return lambda values: np.interp(values, points, levels.clip(0.001, 0.999))


def rescale(
    curves: Curves,
    training: Sequence[tuple[Floats, Floats]],
    fit: Callable[[Floats, Floats], Scaler],
) -> Curves:
    """Map every point of `curves` with a scaler fitted to what `known_at` gave."""
    survival, survived = (np.concatenate(column) for column in zip(*training, strict=True))
    if not len(survived) or np.ptp(survived) == 0:
        raise NotEstimable("the training rows need both events and survivors at their horizons")
    scaler = fit(survival, survived)
    if isinstance(curves, GridCurves):
        return GridCurves(curves.times, np.maximum.accumulate(1 - scaler(1 - curves.risk), axis=1))
    return _RescaledSteps(curves.times, curves, scaler)


@dataclass(frozen=True, eq=False)
class _RescaledSteps(Curves):
    """A scaler only rises or only falls, so the running minimum is at the start or the end."""

    times: Floats
    own: Curves
    scaler: Scaler

    def __len__(self) -> int:
        return len(self.own)

    def take(self, rows: Rows) -> Curves:
        return replace(self, own=self.own.take(rows))

    def _risk(self, time: float | Floats) -> Floats:
        first = self.scaler(1 - self.own.risk_at(float(self.times[0])))
        now = np.minimum(self.scaler(1 - self.own.risk_at(time)), first)
        risk: Floats = (1 - now) * (time >= self.times[0])
        return risk
