"""What the default test can detect with 80% power at the 5% level, without simulation."""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.metrics.calibration import from_cloglog
from survcal.metrics.hypotheses.residuals import Residuals, residuals
from survcal.metrics.hypotheses.score import BENDS_FROM, bands, bends, error_terms, standardised
from survcal.outcomes import Outcomes

# The normal deviate that 80% of draws exceed.
_POWER = 0.8416
# By degrees of freedom: the root of the noncentrality that gives 80% power, less `_POWER`.
_HURDLE = {1: 1.9600, 2: 2.2624, 3: 2.4603, 4: 2.6131, 5: 2.7400, 6: 2.8495}


@dataclass(frozen=True, slots=True)
class DetectableError:
    """The mildest errors, on each side of 1, that the default test finds 80% of the time.

    A field is `None` where no error of that kind would be found so often. A negative `slope_below`
    means that even predictions unrelated to the outcomes would often pass.
    """

    oe_below: float | None
    oe_above: float | None
    slope_below: float | None
    slope_above: float | None


def detectable_error(o: Outcomes, risk: Floats, horizon: float) -> DetectableError:
    """The O/E ratios and calibration slopes that this sample would tell from 1."""
    found = residuals(o, risk, horizon)
    p, weight, z = found.risk, found.information, standardised(found)
    terms = error_terms(found, z, bends(weight.sum()))
    hurdle = _HURDLE[len(terms)]
    # The change in log odds for each unit of log hazard.
    level = found.hazard / p

    mean = float(p.mean())
    error = float(np.mean(p * (1 - p) * level) / (terms[0] @ (weight * level)))
    below, above = (_observed_risk(mean, error, hurdle, side) for side in (-1, 1))
    return DetectableError(
        None if below is None else below / mean,
        None if above is None else above / mean,
        *(_slopes(found, z, terms) if z.any() and len(terms) > 1 else (None, None)),
    )


def _slopes(found: Residuals, z: Floats, terms: Floats) -> list[float | None]:
    """On each side of 1, the slope at which power reaches 80% while O/E stays 1.

    Power is far from symmetric in the slope, so it is worked out on a grid, for bands of patients.
    """
    band = bands(z)
    count = np.bincount(band)
    columns = (found.share, np.log(found.hazard), *terms)
    share, x, *shapes = (np.bincount(band, c)[count > 0] / count[count > 0] for c in columns)
    count, risk = count[count > 0], from_cloglog(x)
    x -= np.average(x, weights=count * risk * (1 - risk))
    scale = 1 / sqrt((count * share * risk * (1 - risk)) @ x**2 + 1e-300)
    slopes = 1 + scale * np.outer([-1, 1], np.geomspace(0.5, 16, 24))

    linear = np.log(-np.log1p(-risk)) + (slopes[..., None] - 1) * x
    for _ in range(12):
        hazard = np.exp(np.minimum(linear, 10))
        gap = (-np.expm1(-hazard) - risk) @ count
        linear -= (gap / ((hazard * np.exp(-hazard)) @ count + 1e-12)).clip(-2, 2)[..., None]
    size, needed = _drift(np.array(shapes), count * share, risk, from_cloglog(linear))
    reached = np.maximum.accumulate(size / needed, axis=1)
    return [
        float(np.interp(1, ratio, grid)) if ratio[-1] >= 1 else None
        for ratio, grid in zip(reached, slopes, strict=True)
    ]


def _drift(terms: Floats, share: Floats, risk: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """How far the score moves if `truth` holds, and how far it must for 80% power."""
    drift = (share * (truth - risk)) @ terms.T
    size = np.linalg.norm(drift, axis=-1)
    spread = np.sqrt(np.vecdot((drift @ terms) ** 2, share * truth * (1 - truth)))
    return size, _HURDLE[len(terms)] + _POWER * spread / np.maximum(size, 1e-100)


def _observed_risk(mean: float, error: float, hurdle: float, side: int) -> float | None:
    """The true mean risk whose estimate passes the hurdle 80% of the time.

    The estimate has the standard `error` at `mean` and a binomial's elsewhere, which makes this
    one end of Wilson's interval around the hurdle.
    """
    edge = mean + side * hurdle * error
    if not 0 < edge < 1:
        return None
    width = (_POWER * error) ** 2 / (mean * (1 - mean))
    return (edge + width / 2 + side * sqrt(width * (edge * (1 - edge) + width / 4))) / (1 + width)


def growth_needed(o: Outcomes, risk: Floats, truth: Floats, horizon: float) -> float:
    """How many times this sample it takes to reject `risk` 80% of the time if `truth` holds."""
    found = residuals(o, risk, horizon)
    actual, z = truth[found.rows], standardised(found)
    information = float(found.information.sum())
    # A larger sample is tested with more bends, so take the first range that holds its own answer.
    for curved, (low, high) in enumerate(zip((0, *BENDS_FROM), (*BENDS_FROM, inf), strict=True)):
        size, needed = _drift(error_terms(found, z, curved), found.share, found.risk, actual)
        if size > 1e-4 and (growth := float(needed / size) ** 2) * information < high:
            return max(growth, low / information)
    raise NotEstimable("these predictions are all but right under that error")
