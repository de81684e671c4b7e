"""Observed against predicted risk within groups of patients: calibration bins and net benefit."""

from dataclasses import dataclass
from math import inf

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.errors import NotEstimable
from survcal.estimators import require_follow_up, timeline
from survcal.estimators.sequences import edges_reached, running_sum
from survcal.metrics.calibration import population_shares
from survcal.metrics.estimate import Estimate, Z, normal_points, size_estimates
from survcal.metrics.observed import group_risks, observed_risk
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
    bands = _Bands(o, risk, horizon, cuts)
    edges = np.arange(len(cuts) + 2)
    while True:
        n, share, total, _, followed = bands.sums(edges[:-1], edges[1:])
        failed = ((n < fewest) | (followed == 0)).nonzero()[0]
        if not len(failed) or len(n) == 1:
            break
        # Empty bins simply go. Of the others, the lowest that fails joins the bin above it.
        gone = (n == 0).nonzero()[0] if (n == 0).any() else failed[:1]
        edges = np.delete(edges, np.minimum(gone + 1, len(n) - 1))

    seen, lower, upper = bands.risks(edges[:-1], edges[1:])
    predicted = total / np.maximum(share, 1e-300)
    noise = normal_points(len(n)) * ((upper - lower) / (2 * Z))
    gaps = np.abs([(lower + upper) / 2 - predicted + noise, noise])
    gap = np.abs(seen - predicted)
    errors = size_estimates(
        np.array([gap @ share, gap.max()]), np.array([gaps @ share, gaps.max(-1)])
    )
    return BinnedCalibration(n.astype(np.int64), predicted, seen, lower, upper, *errors)


def net_benefit(o: Outcomes, risk: Floats, horizon: float, thresholds: Floats) -> NetBenefit:
    """The benefit of treating risks above each threshold, in true positives for each patient.

    Vickers et al. 2008, BMC Med Inform Decis Mak 8:53. Thresholds lie in [0, 1).
    """
    everyone = observed_risk(o, horizon).value
    odds, above = thresholds / (1 - thresholds), np.nextafter(thresholds, inf)
    edges = np.sort(above)
    bands = _Bands(o, risk, horizon, edges)
    low, top = edges.searchsorted(above, side="right"), np.full(len(edges), len(edges) + 1)
    n, share, _, squares, followed = bands.sums(low, top)
    gain = bands.risks(low, top) * (1 + odds) - odds
    # The share treated is itself estimated; its error adds to each side of the interval.
    variance = squares * (1 - 2 * share) + share**2 * bands.squared_shares
    reach = np.sqrt((share * (gain - gain[0])) ** 2 + (Z * gain[0]) ** 2 * np.abs(variance))
    benefit = share * gain[0] + reach * np.array([[0], [-1], [1]])
    model, lower, upper = np.where(followed, benefit, np.where(n, np.nan, 0))
    return NetBenefit(thresholds, model, lower, upper, everyone - (1 - everyone) * odds)


class _Bands:
    """A cohort cut at rising `edges` of risk. A group has bands from `low` to short of `high`."""

    def __init__(self, o: Outcomes, risk: Floats, horizon: float, edges: Floats) -> None:
        line, band, shares = timeline(o), edges_reached(risk, edges), population_shares(o, risk)
        self._outcomes, self._horizon, self._band = o, horizon, band.take(line.order)
        self.squared_shares = float(shares @ shares)
        early, bands = line.starts[line.times.searchsorted(horizon)], len(edges) + 1
        sums = [np.bincount(band, each, bands) for each in (None, shares, shares * risk, shares**2)]
        lost = np.bincount(self._band[:early], line.event[:early] == 0, bands)
        reaching = np.bincount(self._band[early:], minlength=bands)
        self._below = running_sum(np.array([*sums, lost, reaching]))

    def sums(self, low: Ints, high: Ints) -> Floats:
        """Rows of each group's size; its sums of shares, shares times risks and squared shares;
        and whether follow-up settles its risk, as some reach the horizon or none is lost before.
        """
        sums = self._below.take(high, axis=1) - self._below.take(low, axis=1)
        followed = (sums[5] > 0) | ((sums[0] > 0) & (sums[4] == 0))
        if self._outcomes.entry is not None:
            for index in followed.nonzero()[0]:
                followed[index] = self._is_watched(self._members(low[index], high[index]))
        sums[4] = followed
        return sums[:5]

    def risks(self, low: Ints, high: Ints) -> Floats:
        """Rows of each group's observed risk, and its lower and upper bounds."""
        risks, count = np.empty((3, len(low))), max(_CELLS // len(self._band), 1)
        for start in range(0, len(low), count):
            some = slice(start, start + count)
            members = self._members(low[some], high[some])
            risks[:, some] = group_risks(self._outcomes, members, self._horizon)[:3]
        return risks

    def _members(self, low: Ints, high: Ints) -> Bools:
        first, past = np.array([low, high], self._band.dtype)[..., None]
        members: Bools = (self._band >= first) & (self._band < past)
        return members

    def _is_watched(self, members: Bools) -> bool:
        group = self._outcomes.take(timeline(self._outcomes).order[members])
        try:
            require_follow_up(group, min(self._horizon, group.time[-1]))
        except NotEstimable:
            return False
        return True
