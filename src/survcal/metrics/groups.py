"""Observed against predicted risk within groups of patients: calibration bins and net benefit."""

from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.errors import NotEstimable
from survcal.estimators import require_follow_up, timeline
from survcal.metrics.calibration import observed_risk, population_shares
from survcal.metrics.estimate import Estimate, Z, normal_points, size_estimates
from survcal.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class BinnedCalibration:
    """Bins of rising predicted risk, with the mean (`ece`) and largest (`mce`) absolute gap."""

    n: Ints
    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    ece: Estimate
    mce: Estimate


@dataclass(frozen=True, eq=False)
class NetBenefit:
    """Net benefit at each threshold; NaN where none of those treated is followed long enough."""

    thresholds: Floats
    model: Floats
    lower: Floats
    upper: Floats
    treat_all: Floats


def binned_calibration(
    o: Outcomes, risk: Floats, horizon: float, bins: int = 10
) -> BinnedCalibration:
    """Compare risks in up to `bins` groups of near-equal size.

    Equal predictions share a bin. A bin that this leaves under half its due size, or that is not
    followed to the horizon, joins its neighbour.
    """
    ranked = np.sort(risk)
    count = min(bins, len(o))
    cuts = ranked[np.arange(1, count) * len(o) // count]
    return calibration_between(o, risk, horizon, cuts, fewest=len(o) / bins / 2)


def calibration_between(
    o: Outcomes, risk: Floats, horizon: float, cuts: Floats, fewest: float = 1
) -> BinnedCalibration:
    """Compare risks in the bins that begin at each of the rising `cuts`, and the one below them."""
    require_follow_up(o, horizon)
    groups = _Groups(o, risk, horizon)
    starts: list[float] = []
    found: list[tuple[Bools, Estimate]] = []
    start = -inf
    for stop in [*cuts.tolist(), inf]:
        members = (groups.risk >= start) & (groups.risk < stop)
        observed = groups.observed(members) if np.count_nonzero(members) >= fewest else None
        while observed is None and stop == inf:
            members = groups.risk >= (start := starts.pop())
            found.pop()
            observed = groups.observed(members)
        if observed is not None:
            starts.append(start)
            found.append((members, observed))
            start = stop

    share = np.array([groups.shares @ members for members, _ in found])
    predicted = np.array([(groups.shares * groups.risk) @ members for members, _ in found])
    predicted /= np.maximum(share, 1e-300)
    seen, lower, upper = np.array([(e.value, e.lower, e.upper) for _, e in found]).T
    noise = normal_points(len(found)) * ((upper - lower) / (2 * Z))
    sizes = [
        np.array([gaps @ share, gaps.max(axis=-1)])
        for gaps in (
            abs(seen - predicted),
            abs((lower + upper) / 2 + noise - predicted),
            abs(noise),
        )
    ]
    n = np.array([np.count_nonzero(members) for members, _ in found])
    return BinnedCalibration(n, predicted, seen, lower, upper, *size_estimates(*sizes))


def net_benefit(o: Outcomes, risk: Floats, horizon: float, thresholds: Floats) -> NetBenefit:
    """The benefit of treating risks above each threshold, in true positives for each patient.

    Vickers et al. 2008, BMC Med Inform Decis Mak 8:53. Thresholds lie in [0, 1).
    """
    everyone = observed_risk(o, horizon).value
    groups = _Groups(o, risk, horizon)
    odds = thresholds / (1 - thresholds)
    rows = np.zeros((len(odds), 3))
    for row, threshold, harm in zip(rows, thresholds, odds, strict=True):
        treated = groups.risk > threshold
        if not treated.any():
            continue
        if (observed := groups.observed(treated)) is None:
            row[:] = np.nan
            continue
        share = groups.shares @ treated
        gain = np.array([observed.value, observed.lower, observed.upper]) * (1 + harm) - harm
        # The share treated is itself estimated; its error adds to each side of the interval.
        spread = Z * gain[0] * np.linalg.norm(groups.shares * (treated - share))
        row[:] = share * gain[0] + np.hypot(share * (gain - gain[0]), spread) * [0, -1, 1]
    model, lower, upper = rows.T
    return NetBenefit(thresholds, model, lower, upper, everyone - (1 - everyone) * odds)


class _Groups:
    """A cohort sorted by time, so that no group of its patients needs sorting again."""

    def __init__(self, o: Outcomes, risk: Floats, horizon: float) -> None:
        order = timeline(o).order
        self.risk, self.shares = risk[order], population_shares(o, risk)[order]
        self._horizon = horizon
        # Nothing after the horizon matters, so all later follow-up is cut to one shared time.
        cohort = o.take(order)
        later = cohort.time > horizon
        self._outcomes = Outcomes(
            np.where(later, cohort.time[-1], cohort.time), cohort.event * ~later, cohort.entry
        )

    def observed(self, members: Bools) -> Estimate | None:
        """The members' risk by the horizon, if their follow-up settles it."""
        group = self._outcomes.take(members.nonzero()[0])
        try:
            settled = timeline(group).times[-1] if group.event.all() else inf
            return observed_risk(group, min(self._horizon, settled))
        except NotEstimable:
            return None
