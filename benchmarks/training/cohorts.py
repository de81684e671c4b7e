"""Generated cohorts of genes and bags, in which each patient's true risk is known."""

from dataclasses import dataclass

import numpy as np

from survcal.outcomes import Outcomes

FACTORS = 20


@dataclass(frozen=True)
class Disease:
    """Weibull times, as (shape, scale), with a log hazard whose standard deviation is `signal`.

    `crossing` raises the shape with the risk, so that hazards are not proportional.
    """

    signal: float
    events: tuple[float, float]
    censoring: tuple[float, float]
    horizon: float
    crossing: float = 0.0


# Event and censoring times like those of TCGA's gliomas and breast cancers.
STRONG = Disease(1.3, (1.0, 87), (0.99, 42), 16.8, crossing=0.25)
WEAK = Disease(0.6, (1.46, 195), (1.06, 50), 46)
NONE = Disease(0.0, (1.46, 195), (1.06, 50), 46)


@dataclass(frozen=True)
class Generated:
    genes: np.ndarray
    bags: list[np.ndarray]
    outcomes: Outcomes
    risk: np.ndarray
    """The true probability of the event by the disease's horizon."""


def generate(n, disease, seed, *, genes=300, features=32, most_patches=6):
    """Genes and patches are noisy views of hidden factors, which set the risk nonlinearly."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, FACTORS))
    size = 1 / np.sqrt(np.arange(1, FACTORS + 1))
    expression = factors * size @ rng.normal(size=(FACTORS, genes))
    expression += 2 * rng.standard_t(4, size=(n, genes))
    centres = factors * rng.permutation(size) @ rng.normal(size=(FACTORS, features)) + 5
    sizes = rng.integers(1, most_patches + 1, n)
    bags = [c + 2 * rng.normal(size=(k, features)) for c, k in zip(centres, sizes, strict=True)]

    x = factors @ (size * rng.normal(size=FACTORS))
    x += 0.5 * np.maximum(x, 0)
    x = (x - x.mean()) / x.std()
    shape, scale = disease.events
    hazard = (disease.horizon / scale) ** shape * np.exp(disease.signal * x)
    own_shape = shape * np.exp(disease.crossing * x.clip(-2, 2))
    time = disease.horizon * (rng.exponential(size=n) / hazard) ** (1 / own_shape)
    censored_at = disease.censoring[1] * rng.weibull(disease.censoring[0], n)
    outcomes = Outcomes.of(np.minimum(time, censored_at), time <= censored_at)
    return Generated(expression.astype(np.float32), bags, outcomes, -np.expm1(-hazard))
