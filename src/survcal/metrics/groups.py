"""Observed against predicted risk within groups of patients: calibration bins and net benefit."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.estimators import require_follow_up, timeline
from survcal.metrics.calibration import population_shares
from survcal.metrics.estimate import Estimate, Z, normal_points, size_estimates
from survcal.metrics.observed import followed_groups, group_risks, observed_risk
from survcal.outcomes import Outcomes

# Groups are worked together for as long as their groups-by-patients matrix stays this small.
_CELLS = 50_000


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
    edges = np.concatenate([[-inf], cuts, [inf]])
    while True:
        n, followed = groups.sizes(edges[:-1], edges[1:])
        failed = ((n < fewest) | (followed == 0)).nonzero()[0]
        if not len(failed) or len(n) == 1:
            break
        # Empty bins simply go. Of the others, the lowest that fails joins the bin above it.
        gone = (n == 0).nonzero()[0] if (n == 0).any() else failed[:1]
        edges = np.delete(edges, np.minimum(gone + 1, len(n) - 1))

    share, total, _, seen, lower, upper = groups.risks(edges[:-1], edges[1:])
    predicted = total / np.maximum(share, 1e-300)
    noise = normal_points(len(n)) * ((upper - lower) / (2 * Z))
    sizes = [
        np.array([gaps @ share, gaps.max(axis=-1)])
        for gaps in (
            abs(seen - predicted),
            abs((lower + upper) / 2 + noise - predicted),
            abs(noise),
        )
    ]
    return BinnedCalibration(n, predicted, seen, lower, upper, *size_estimates(*sizes))


def net_benefit(o: Outcomes, risk: Floats, horizon: float, thresholds: Floats) -> NetBenefit:
    """The benefit of treating risks above each threshold, in true positives for each patient.

    Vickers et al. 2008, BMC Med Inform Decis Mak 8:53. Thresholds lie in [0, 1).
    """
    everyone = observed_risk(o, horizon).value
    groups = _Groups(o, risk, horizon)
    odds = thresholds / (1 - thresholds)
    above, top = np.nextafter(thresholds, inf), np.full(len(thresholds), inf)
    n, followed = groups.sizes(above, top)
    share, _, squares, *observed = groups.risks(above, top)
    gain = np.array(observed) * (1 + odds) - odds
    # The share treated is itself estimated; its error adds to each side of the interval.
    variance = squares * (1 - 2 * share) + share**2 * (groups.shares @ groups.shares)
    reach = np.sqrt((share * (gain - gain[0])) ** 2 + (Z * gain[0]) ** 2 * np.abs(variance))
    benefit = share * gain[0] + reach * np.array([[0], [-1], [1]])
    model, lower, upper = np.where(followed, benefit, np.where(n, np.nan, 0))
    return NetBenefit(thresholds, model, lower, upper, everyone - (1 - everyone) * odds)


class _Groups:
    """Groups of a cohort's patients, each of those with a risk from `low` up to short of `high`."""

    def __init__(self, o: Outcomes, risk: Floats, horizon: float) -> None:
        order = timeline(o).order
        self.shares = population_shares(o, risk)[order]
        self._outcomes, self._risk, self._horizon = o, risk[order], horizon

    def sizes(self, low: Floats, high: Floats) -> Ints:
        """Rows of each group's size, and of whether its follow-up settles its risk."""
        o, horizon = self._outcomes, self._horizon
        parts = [
            np.array([members.sum(axis=1), followed_groups(o, members, horizon)])
            for members in self._members(low, high)
        ]
        return np.concatenate(parts, axis=1)

    def risks(self, low: Floats, high: Floats) -> Floats:
        """Rows of the sums of shares, shares times risks and squared shares; then `group_risks`."""
        summed = np.array([self.shares, self.shares * self._risk, self.shares**2])
        parts = [
            np.concatenate(
                [summed @ members.T, group_risks(self._outcomes, members, self._horizon)[:3]]
            )
            for members in self._members(low, high)
        ]
        return np.concatenate(parts, axis=1)

    def _members(self, low: Floats, high: Floats) -> Iterator[Bools]:
        count = max(_CELLS // len(self._risk), 1)
        for start in range(0, max(len(low), 1), count):
            some = slice(start, start + count)
            yield (self._risk >= low[some, None]) & (self._risk < high[some, None])
