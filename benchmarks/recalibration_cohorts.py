"""Simulated cohorts whose true risk is known at every time, and right and wrong models of them.

Each patient has two standard normal traits, x and w. A third or more have the event in follow-up.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from survcal.arrays import Floats
from survcal.curves import GridCurves
from survcal.outcomes import Outcomes
from survcal.predictions import Predictions
from survcal.study import Fold, Run, Sample

HORIZONS = np.array([3.0, 6.0, 12.0, 24.0, 36.0])
Truth = Callable[[Floats, Floats, Floats], Floats]
"""The risk by time t of a patient with traits x and w."""


def _weibull(t: Floats, shape: Floats | float, log_hazard: Floats) -> Floats:
    return -np.expm1(-((t / 40) ** shape) * np.exp(log_hazard))


TRUTHS: dict[str, Truth] = {
    "proportional": lambda t, x, w: _weibull(t, 1.2, 0.8 * x),
    "steep": lambda t, x, w: _weibull(t, 0.8, 1.5 * x + 1),
    "weak": lambda t, x, w: _weibull(t, 1.2, 0.25 * x),
    "no signal": lambda t, x, w: _weibull(t, 1.2, 0 * x),
    "log-normal": lambda t, x, w: ndtr((np.log((t + 1e-9) / 28) + x) / 0.9),
    "fading": lambda t, x, w: _weibull(t, np.exp(-0.35 * x), 0.4 * x),
    "cure": lambda t, x, w: expit(0.3 + 1.2 * x) * _weibull(t, 1.5, 1.5 + 0 * x),
    "threshold": lambda t, x, w: _weibull(t, 1.0, 2 * expit(4 * x - 2) - 0.7),
    "crossing": lambda t, x, w: _weibull(t, np.exp(0.4 * w), 0.7 * x),
}


@dataclass(frozen=True)
class Design:
    """A truth, a model of it, and how patients are followed.

    Attributes
    ----------
    model
        `score` is x, and `skewed score` is exp(2x). `right` gives the true curves; `overconfident`
        doubles their logit and adds 1; `wrong shape` multiplies their hazard by (t / 8) ** 0.8;
        `wrong Cox` assumes proportional hazards, with a log hazard of 2x + 0.6.
    follow_up
        `dependent` censoring rises with x; `ticks` rounds times up to multiples of 3; `competing`
        adds a cause that is likelier with low x; `entry` delays half of the patients.
    folds
        The patients are shared equally between folds, whose scores the fit may not assume alike.
    """

    truth: str
    model: str
    follow_up: str = ""
    folds: int = 1

    def __str__(self) -> str:
        folds = f"{self.folds} folds" if self.folds > 1 else ""
        return ", ".join(filter(None, (self.truth, self.model, self.follow_up, folds)))

    def risk(self, times: Floats, traits: Floats) -> Floats:
        """The true (patients, times) risk of event 1."""
        x, w = traits[:, :1], traits[:, 1:]
        return TRUTHS[self.truth](times, x, w) * self._own_share(x)

    def predictions(self, traits: Floats) -> Predictions:
        """What the model says of patients with these traits."""
        if "score" in self.model:
            x = traits[:, 0]
            return Predictions("risk", risk=np.exp(2 * x) if "skewed" in self.model else x)
        risk = self.risk(HORIZONS, traits)
        if self.model == "overconfident":
            risk = expit(2 * logit(risk.clip(1e-12, 1 - 1e-12)) + 1)
        elif self.model == "wrong shape":
            risk = -np.expm1(np.log1p(-risk.clip(max=1 - 1e-12)) * (HORIZONS / 8) ** 0.8)
        elif self.model == "wrong Cox":
            risk = _weibull(HORIZONS, 1.0, 2 * traits[:, :1] + 0.6)
        return Predictions("incidence", GridCurves.from_risk(HORIZONS, risk))

    def sample(self, n: int, rng: np.random.Generator) -> Sample:
        """Patients with their outcomes and predictions."""
        traits = rng.normal(size=(2 * n if self.follow_up == "entry" else n, 2))
        x, size = traits[:, 0], len(traits)
        time, event = self._failure(traits, rng), np.ones(size)
        other = rng.random(size) > self._own_share(x)
        time[other], event[other] = rng.exponential(20, other.sum()), 2
        speed = np.exp(0.6 * x) if self.follow_up == "dependent" else 1
        censored = np.minimum(rng.exponential(60, size) / speed, 72)
        if self.follow_up == "ticks":
            time, censored = np.ceil(time / 3) * 3, np.ceil(censored / 3) * 3
        time, event = np.minimum(time, censored), event * (time <= censored)
        entry = rng.uniform(0, 18, size) * rng.integers(2, size=size) * (self.follow_up == "entry")
        seen = np.flatnonzero((entry < time) | (entry == 0))[:n]
        outcomes = Outcomes.of(time[seen], event[seen], entry[seen])
        return Sample(outcomes, self.predictions(traits[seen]))

    def run(self, n: int, rng: np.random.Generator) -> Run:
        """`n` patients in all."""
        samples = (Fold(str(k), self.sample(n // self.folds, rng)) for k in range(self.folds))
        return Run("model", "cohort", tuple(samples))

    def _own_share(self, x: Floats) -> Floats:
        """The chance that event 1, and no competing event, is what a patient is bound for."""
        return expit(0.7 + 0.8 * x) if self.follow_up == "competing" else np.ones_like(x)

    def _failure(self, traits: Floats, rng: np.random.Generator) -> Floats:
        """Invert the true curves by bisection. The cured get a time past all follow-up."""
        level, low, high = (
            rng.random(len(traits)),
            np.zeros(len(traits)),
            np.full(len(traits), 128.0),
        )
        for _ in range(24):
            middle = (low + high) / 2
            later = TRUTHS[self.truth](middle, *traits.T) < level
            low, high = np.where(later, middle, low), np.where(later, high, middle)
        return high


WRONG = [
    *(Design(truth, "score") for truth in TRUTHS if truth not in ("crossing", "steep")),
    *(Design("log-normal", model, folds=5) for model in ("score", "skewed score")),
    *(Design("log-normal", "score", kind) for kind in ("dependent", "ticks", "competing", "entry")),
    *(Design(t, m) for t in ("log-normal", "crossing") for m in ("overconfident", "wrong shape")),
    *(Design(truth, "wrong Cox", folds=5) for truth in ("fading", "steep")),
]
RIGHT = [
    *(Design(truth, "right") for truth in ("proportional", "log-normal", "fading", "crossing")),
    *(Design(truth, "right", folds=5) for truth in ("log-normal", "steep")),
]
SCORES = [Design(truth, "score") for truth in ("proportional", "log-normal", "fading", "cure")]
