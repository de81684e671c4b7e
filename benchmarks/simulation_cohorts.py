"""Simulated cohorts with a known truth, for measuring the level and power of the tests.

A patient's x is normal. Event times are Weibull with cumulative hazard
``(t / scale) ** shape * exp(x)``, and censoring times are Weibull. The five base designs were
fitted to one validation fold of five TCGA cohorts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from survcal.arrays import Floats
from survcal.outcomes import Outcomes

Rng = np.random.Generator
Model = Callable[[Floats, float, Rng], Floats]
"""What a model uses in place of x, given x and its standard deviation."""


@dataclass(frozen=True)
class Design:
    """A population, its follow-up and a model. With the default model, predictions are true.

    Attributes
    ----------
    dependent, bowed
        The censoring hazard is multiplied by ``exp(dependent * s + bowed * s**2)``, s being x / sd.
    crossing
        The event's shape is multiplied by ``exp(-crossing * s)``; the risk at the horizon stays.
    levels
        x takes only this many values.
    tick
        Times are rounded up to a multiple of ``horizon / tick``.
    competing
        The cumulative hazard of a competing event by the horizon, at x = 0.
    entry
        Three patients in four enter at a time uniform up to ``entry * horizon``.
    stop
        Follow-up ends at the horizon.
    decimals
        Predictions are rounded to this many places, which makes some exactly 0 or 1.
    """

    n: int
    sd: float
    shape: float
    scale: float
    censoring_shape: float
    censoring_scale: float
    horizon: float
    model: Model = lambda x, sd, rng: x
    dependent: float = 0
    bowed: float = 0
    crossing: float = 0
    levels: int = 0
    tick: int = 0
    competing: float = 0
    entry: float = 0
    stop: bool = False
    decimals: int = 0

    def draw(self, rng: Rng) -> tuple[Outcomes, Floats]:
        """Outcomes, and the model's predicted risk of event 1 by the horizon."""
        size = self.n * (4 if self.entry else 1)
        s = rng.normal(size=size)
        if self.levels:
            s = np.linspace(-1.5, 1.5, self.levels)[rng.integers(self.levels, size=size)]
        x, h = self.sd * s, self.horizon
        base = (h / self.scale) ** self.shape
        shape = self.shape * np.exp(-self.crossing * s)
        time = h * (rng.exponential(size=size) / (base * np.exp(x))) ** (1 / shape)
        event = np.ones(size, dtype=np.int64)
        if self.competing:
            other = h * rng.exponential(size=size) / (self.competing * np.exp(0.4 * s))
            competes = (time > h) & (other < time)
            time, event = np.where(competes, other, time), 1 + competes
        pace = np.exp(self.dependent * s + self.bowed * s**2)
        lost = self.censoring_scale * (rng.exponential(size=size) / pace) ** (
            1 / self.censoring_shape
        )
        if self.tick:
            time, lost = (np.ceil(t / h * self.tick) / self.tick * h for t in (time, lost))
        if self.stop:
            lost = np.minimum(lost, h)
        risk = -np.expm1(-base * np.exp(self.model(x, self.sd, rng)))
        if self.decimals:
            risk = risk.round(self.decimals)
        if not self.entry:
            return Outcomes(np.minimum(time, lost), event * (time <= lost)), risk
        entry = h * self.entry * rng.random(size) * (rng.random(size) < 0.75)
        lost += entry
        kept = np.flatnonzero(time > entry)[: self.n]
        outcomes = Outcomes(np.minimum(time, lost), event * (time <= lost), entry)
        return outcomes.take(kept), risk[kept]


COHORTS = {
    "BLCA": Design(75, 0.5, 0.93, 60, 1.27, 47, 13.6),
    "BRCA": Design(191, 0.6, 1.46, 195, 1.06, 50, 46),
    "GBMLGG": Design(114, 1.3, 1.00, 87, 0.99, 42, 16.8),
    "LUAD": Design(91, 0.5, 1.05, 83, 1.24, 46, 20.6),
    "UCEC": Design(96, 0.6, 1.05, 230, 1.34, 48, 23.5),
}
_BLCA, _BRCA, _GBMLGG, _LUAD, _UCEC = COHORTS.values()

_HARDER = {
    "": {},
    ", dependent censoring": {"dependent": 0.5},
    ", non-proportional": {"crossing": 0.5},
    ", both": {"dependent": 0.5, "crossing": 0.5},
}
TRUE_MODELS = {
    f"{name}{kind}": replace(design, **changes)
    for name, design in (COHORTS | {"BRCA at 1,500": replace(_BRCA, n=1500)}).items()
    for kind, changes in _HARDER.items()
} | {
    "tied times": replace(_GBMLGG, tick=3),
    "tied times, both": replace(_BRCA, n=600, tick=4, dependent=0.5, crossing=0.5),
    "rare events": replace(_UCEC, n=500, scale=1500),
    "often no event": replace(_UCEC, scale=1000),
    "extreme predictions": replace(_GBMLGG, sd=4),
    "low risks, rounded to whole percents": replace(_GBMLGG, n=500, scale=800, decimals=2),
    "high risk": replace(_LUAD, n=200, scale=14),
    "constant predictions": replace(_BRCA, sd=0),
    "constant but for rounding": replace(_LUAD, sd=1e-7),
    "two values": replace(_LUAD, levels=2),
    "three values": replace(_GBMLGG, n=500, levels=3),
    "no censoring": replace(_BLCA, censoring_scale=1e6),
    "heavy censoring": replace(_LUAD, n=300, censoring_scale=11),
    "follow-up ends at the horizon": replace(_LUAD, stop=True),
    "competing risks": replace(_GBMLGG, competing=0.4),
    "competing risks, both": replace(_BRCA, n=600, competing=0.5, dependent=0.5, crossing=0.5),
    "delayed entry": replace(_GBMLGG, n=200, entry=1),
    "delayed entry, both": replace(_BRCA, n=600, entry=0.7, dependent=0.5, crossing=0.5),
    "delayed entry, competing risks": replace(_LUAD, n=200, entry=1, competing=0.3),
    "both, with high risks coming late": replace(_BRCA, n=700, dependent=0.5, crossing=-0.5),
    "both, with low risks censored more": replace(_BRCA, n=500, dependent=-0.8, crossing=0.5),
    "both, strongly": replace(_BRCA, n=400, dependent=1, crossing=0.8),
    "both, strongly, with high risks coming late": replace(
        _BRCA, n=400, dependent=1, crossing=-0.8
    ),
    "late horizon, dependent censoring": replace(_GBMLGG, n=300, horizon=100, dependent=0.5),
    "twenty patients": replace(_LUAD, n=20),
    "half near certain": replace(_LUAD, n=200, sd=2.5, levels=2, scale=60),
    "censoring highest at both ends": replace(_GBMLGG, n=1500, bowed=0.25, crossing=0.5),
}

ERRORS: dict[str, Model] = {
    "2x": lambda x, sd, rng: 2 * x,
    "0.4x": lambda x, sd, rng: 0.4 * x,
    "x + 0.6": lambda x, sd, rng: x + 0.6,
    "x - 0.6": lambda x, sd, rng: x - 0.6,
    "shuffled": lambda x, sd, rng: rng.permutation(x),
    "quadratic": lambda x, sd, rng: x + 0.5 * (x**2 / sd**2 - 1),
}
"""With the five cohorts, the 30 wrong models on which power is reported."""

OTHER_ERRORS: dict[str, Model] = {
    "noisy": lambda x, sd, rng: x + rng.normal(0, 0.7, len(x)),
    "1.5x + 0.4": lambda x, sd, rng: 1.5 * x + 0.4,
    "0.5x - 0.4": lambda x, sd, rng: 0.5 * x - 0.4,
    "top tenth too high": lambda x, sd, rng: x + 1.5 * (x > 1.28 * sd),
    "lower half too low": lambda x, sd, rng: x - 1.2 * (x < 0),
    "reversed": lambda x, sd, rng: -0.5 * x,
}
"""Thirty more wrong models, as a check that the test is not fitted to the first thirty."""
