"""The rows that a calibrator is fitted on, with the knots and scales that every method shares."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from survcal.arrays import Floats
from survcal.curves import GridCurves
from survcal.errors import NotEstimable
from survcal.estimators import StepFunction, require_follow_up, timeline
from survcal.outcomes import Outcomes
from survcal.predictions import Predictions
from survcal.recalibration.grids import distinct
from survcal.recalibration.scales import Scale, curve_scale, on_axis, score_of, score_scales, squash
from survcal.study import Sample

_INTERVALS = 20
# The numbers of events from which a fit can resolve finer detail.
_DETAIL_FROM = (0, 2000, 20_000)
_MOST_OWN_TIMES = 128
_FEW = 5
_MOST_STEPS = 2000
# A mean and SD from fewer patients would mostly rescale noise.
_SMALLEST_FOLD = 10
_SCALE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Pool:
    """Samples to fit on.

    Attributes
    ----------
    references
        For each sample, the predictions that show its model's scale. One more may follow, for a
        fold that is held out: its outcomes are not here, so no method can see them.
    horizons
        Times at which results will be read.
    by_fold
        Whether each fold's probabilities are standardised on their own, as scores always are.
    sparse
        Whether the only knots are the `pointwise` times and the ends.
    """

    samples: Sequence[Sample]
    references: Sequence[Predictions]
    horizons: Sequence[float] = ()
    by_fold: bool = False
    sparse: bool = False

    @cached_property
    def outcomes(self) -> Outcomes:
        """The outcomes of all samples, in order."""
        outcomes = Outcomes.concat([sample.outcomes for sample in self.samples])
        if not outcomes.events:
            raise NotEstimable("the training outcomes hold no event to fit a calibrator to")
        return outcomes

    @cached_property
    def curves(self) -> list[GridCurves]:
        """The references' own curves; none for a score."""
        return [given.curves for given in self.references if given.curves is not None]

    @cached_property
    def end(self) -> float:
        """The last time that both the follow-up and some predictions reach."""
        end = min(
            float(self.outcomes.time.max()), max((c.end for c in self.curves), default=np.inf)
        )
        require_follow_up(self.outcomes, end)
        return end

    @cached_property
    def detail(self) -> int:
        """How finely to fit, from 1 to 3. A coarse fit to many events would fail its own audit."""
        return bisect(_DETAIL_FROM, self.outcomes.events)

    @cached_property
    def incidence(self) -> StepFunction:
        """The Aalen-Johansen risk at each time of the timeline."""
        line = timeline(self.outcomes)
        return StepFunction(line.times, np.minimum((line.mass * line.events).cumsum(), 1), 0.0)

    @cached_property
    def noise(self) -> StepFunction:
        """The binomial variance of the cohort's risk, widened by censoring and delayed entry."""
        line = timeline(self.outcomes)
        variance = (1 - self.incidence.values) * (line.mass**2 * line.events).cumsum()
        return StepFunction(line.times, np.maximum(variance, 1e-12), 1e-12)

    @cached_property
    def marginal(self) -> StepFunction:
        """The cohort's risk at its event times, rounded to fewer steps if there are very many."""
        line = timeline(self.outcomes)
        steps = line.steps_by(self.end)
        risk = self.incidence.values[:steps]
        if not steps or risk[-1] == 0:
            raise NotEstimable(f"the training outcomes hold no event by {self.end:g}")
        if np.count_nonzero(line.events[:steps]) > _MOST_STEPS:
            # Even steps in the square root keep small risks as precise as their sampling error.
            risk = (np.round(np.sqrt(risk / risk[-1]) * _MOST_STEPS) / _MOST_STEPS) ** 2 * risk[-1]
        rises = np.diff(risk, prepend=0) > 0
        return StepFunction(line.times[:steps][rises], risk[rises], 0.0)

    @cached_property
    def edges(self) -> Floats:
        """Ends of intervals that share out both the events and the risk about evenly."""
        return np.union1d(self._reached(np.arange(1, _INTERVALS) / _INTERVALS), self.end)

    @cached_property
    def intervals(self) -> Floats:
        """The edges, and more for more events: mostly early, when hazard ratios change fastest."""
        more = _INTERVALS * (self.detail - 1) + 1
        return np.union1d(self.edges, self._reached((np.arange(1, more) / more) ** 2))

    def _reached(self, shares: Floats) -> Floats:
        # The offset keeps rounding from deciding, where progress moves in exact fractions.
        return self.incidence.times[self._progress.searchsorted(shares - 1e-9)]

    @cached_property
    def _progress(self) -> Floats:
        line = timeline(self.outcomes)
        steps = line.steps_by(float(self.marginal.times[-1]))
        events, risk = line.events[:steps].cumsum(), self.incidence.values[:steps]
        progress: Floats = (events / events[-1] + risk / risk[-1]) / 2
        return progress

    @cached_property
    def asked(self) -> Floats:
        """The horizons that are in range."""
        times = np.unique(self.horizons)
        return times[times <= self.end]

    @cached_property
    def grid(self) -> Floats:
        """The times after 0 at which every fold gives probabilities, if all have the same."""
        first, *others = distinct(self.curves) or [np.zeros(0)]
        return first[(first > 0) & (not others)]

    @cached_property
    def few_times(self) -> Floats:
        """The `grid` if it is short, with the end standing in for any time past it."""
        return np.unique(self.grid.clip(max=self.end)) if len(self.grid) <= _FEW else np.zeros(0)

    @cached_property
    def pointwise(self) -> Floats:
        """Where to fit one time at a time: the horizons, the model's few times, or quartiles."""
        if len(self.horizons) and not len(self.asked):
            raise NotEstimable(f"the training data end at {self.end:g}, before every horizon")
        quartiles = np.unique(self.edges[np.arange(1, 4) * len(self.edges) // 4])
        own = np.intersect1d(self.few_times, self.grid)
        return next(times for times in (self.asked, own, quartiles) if len(times))

    @cached_property
    def knots(self) -> Floats:
        """The times at which a map is tabulated."""
        ends = [self.end, *(curves.end for curves in self.curves)]
        if self.sparse:
            wanted = np.union1d(self.pointwise, ends)
        else:
            own = np.unique(np.concatenate([[], *(curves.times for curves in self.curves)]))
            own = own[:: len(own) // _MOST_OWN_TIMES + 1]
            wanted = np.unique(np.concatenate([self.edges, self.asked, own, ends]))
        return wanted[wanted <= self.end]

    @cached_property
    def scales(self) -> list[Scale]:
        """A scale for each reference."""
        if self.by_fold:
            return [self._fold_scale(risk) for risk in self.examples]
        if self.curves:
            return [self._curve_scale()] * len(self.references)
        scores = [score_of(given) for given in self.references]
        large = [score for score in scores if len(score) >= _SMALLEST_FOLD]
        if len(large) < len(scores):
            large.append(np.concatenate(scores))
        scales = score_scales(large)
        own = iter(scales)
        return [next(own) if len(score) >= _SMALLEST_FOLD else scales[-1] for score in scores]

    def standardised(self, knot: int) -> Floats:
        """Each row's standardised prediction at a knot, or at the last one that its curve has."""
        parts = []
        for sample, scale in zip(self.samples, self.scales, strict=False):
            curves = sample.predictions.curves
            if curves is None:
                parts.append(scale.standardise(score_of(sample.predictions), 0))
                continue
            last = min(knot, int(self.knots.searchsorted(curves.end)))
            parts.append(scale.standardise(on_axis(curves.risk_at(self.knots[last])), last))
        return np.concatenate(parts)

    @cached_property
    def examples(self) -> list[Floats]:
        """Each reference's own risks, as (knots that it reaches, patients); thinned if many."""
        stride = slice(None, None, sum(map(len, self.curves)) // _SCALE_ROWS + 1)
        return [c.take(stride).risk_on(self.knots[self.knots <= c.end]).T for c in self.curves]

    @cached_property
    def positions(self) -> list[Floats]:
        """At each knot, where the examples whose curves reach it lie on the axis of the nodes."""
        by_fold = [
            [squash(scale.standardise(row, knot)) for knot, row in enumerate(on_axis(risk))]
            for risk, scale in zip(self.examples, self.scales, strict=True)
        ]
        return [np.concatenate(folds) for folds in zip_longest(*by_fold, fillvalue=np.zeros(0))]

    @property
    def folds_differ(self) -> bool:
        """Whether the folds' probabilities differ in level or spread by far more than chance."""
        if len(self.samples) < 2 or not self.curves or min(map(len, self.curves)) < _SMALLEST_FOLD:
            return False
        if not (reached := min(map(len, self.examples))):
            return False
        scales = [curve_scale(risk[reached // 2, None]) for risk in self.examples]
        centre, spread = np.array([(s.centre[0], s.spread[0]) for s in scales]).T
        sizes = np.array([risk.shape[1] for risk in self.examples])
        typical = np.average(spread, weights=sizes)
        apart = (centre - np.average(centre, weights=sizes)) ** 2 + (spread - typical) ** 2
        # Chance alone gives about two squared spreads for each fold after the first.
        return bool(typical > 0 and sizes @ apart > 8 * len(sizes) * typical**2)

    def _fold_scale(self, risk: Floats) -> Scale:
        """One fold's scale. Past the end of its curves, which is never read, it is held level."""
        return curve_scale(risk[np.minimum(np.arange(len(self.knots)), len(risk) - 1)])

    def _curve_scale(self) -> Scale:
        """At each knot, the scale of all the curves that reach it."""
        parts, start = [], 0
        for stop in sorted({len(risk) for risk in self.examples}):
            reaching = [risk[start:stop] for risk in self.examples if len(risk) >= stop]
            parts.append(curve_scale(np.hstack(reaching)))
            start = stop
        return Scale(
            np.concatenate([part.centre for part in parts]),
            np.concatenate([part.spread for part in parts]),
        )
