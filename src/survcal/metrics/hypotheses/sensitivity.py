"""What the default test can detect, in closed form."""

from dataclasses import dataclass
from math import asin, pi, sin, sqrt

import numpy as np

from survcal.arrays import Floats
from survcal.metrics.hypotheses.working import FLAT
from survcal.metrics.hypotheses.residuals import residuals
from survcal.outcomes import Outcomes

_NONCENTRALITY = (7.849, 9.635, 10.903, 11.935, 12.828)


@dataclass(frozen=True, slots=True)
class DetectableError:
    """The mildest errors that the default test finds 80% of the time at the 5% level.

    A field is `None` where no error in that direction would be found so often.
    """

    oe_below: float | None
    oe_above: float | None
    slope_below: float | None
    slope_above: float | None


def detectable_error(o: Outcomes, risk: Floats, horizon: float) -> DetectableError:
    """The O/E ratios and calibration slopes that this sample would tell from 1."""
    found = residuals(o, risk, horizon)
    p, needed = found.risk, _NONCENTRALITY[1]
    mean = float(p.mean())
    reach = sqrt(needed * mean * (1 - mean) / found.information.sum()) / 2
    low, high = asin(sqrt(mean)) - reach, asin(sqrt(mean)) + reach
    hazard = -np.log1p(-p)
    z, weight = np.log(hazard), found.information * (hazard / p) ** 2
    slope = (
        sqrt(needed / (weight @ (z - np.average(z, weights=weight)) ** 2))
        if z.std() > FLAT
        else None
    )
    return DetectableError(
        sin(low) ** 2 / mean if low > 0 else None,
        sin(high) ** 2 / mean if high < pi / 2 else None,
        None if slope is None else 1 - slope,
        None if slope is None else 1 + slope,
    )
