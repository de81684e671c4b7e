"""Count concordant pairs of patients in O(n log n), with each patient's share of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from survcal.arrays import Floats, Ints
from survcal.estimators.ordering import run_starts, sort

# Below this many pairs, comparing all of them is quicker than sorting.
_FEW_PAIRS = 60_000
_SMALLEST_GROUP = 8
# Groups of this size or less are finished one at a time, while they are in the processor's cache.
_CACHED = 32_768


class Pairs(NamedTuple):
    """Weighted counts of the pairs that each patient is in. A tie in score is half concordant."""

    concordant: Floats
    comparable: Floats
    tied: float


def count_pairs(
    stage: Ints, score: Floats, as_case: Floats, as_other: Floats | None = None
) -> Pairs:
    """Compare each patient i with each j at a later `stage`; concordant if i scores higher.

    The pair weighs ``as_case[i] * as_other[j]``. Stages are sorted.
    """
    cases = (as_case != 0).nonzero()[0]
    if len(cases) * len(stage) <= _FEW_PAIRS:
        weight = (stage[cases, None] < stage) * as_case[cases, None]
        if as_other is not None:
            weight *= as_other
        return tally(weight, score[cases, None], score, cases)

    order, by_score, rank = _orders(stage, score)
    earlier, later = _within_runs(run_starts(stage), np.array([0, len(stage)]), as_case, as_other)
    case, other = as_case[order], None if as_other is None else as_other[order]
    beaten_by, beats = _concordant(rank, case, other)
    tied = 0.0
    if len(by_score) <= len(stage):
        changes = np.zeros(len(stage) + 1, dtype=bool)
        changes[by_score] = changes[run_starts(stage[order])] = True
        same_earlier, same_later = _within_runs(changes.nonzero()[0], by_score, case, other)
        beaten_by += same_earlier / 2
        beats += same_later / 2
        tied = float(case @ same_later)
    concordant = np.empty(len(stage))
    concordant[order] = case * beats + (beaten_by if other is None else other * beaten_by)
    return Pairs(
        concordant, as_case * later + (earlier if as_other is None else as_other * earlier), tied
    )


def tally(weight: Floats, case_score: Floats, other_score: Floats, cases: Ints) -> Pairs:
    """Count from a (cases, patients) matrix of pair weights; `cases` are their own positions."""
    tied = weight * (case_score == other_score)
    credit = weight * (case_score > other_score) + tied / 2
    concordant, comparable = credit.sum(axis=0), weight.sum(axis=0)
    concordant[cases] += credit.sum(axis=1)
    comparable[cases] += weight.sum(axis=1)
    return Pairs(concordant, comparable, float(tied.sum()))


def _orders(stage: Ints, score: Floats) -> tuple[Ints, Ints, Ints]:
    """The order by (score, stage), its runs of one score, and in it the rank by (stage, score).

    With ties broken so, two patients are in opposite order only if both stage and score differ.
    """
    n = len(stage)
    bits = n.bit_length()
    order, sorted_score = sort(score)
    by_score = run_starts(sorted_score)
    if len(by_score) <= n:
        level = np.arange(len(by_score) - 1).repeat(np.diff(by_score))
        order = np.sort(level << bits | order) & ((1 << bits) - 1)
    if (stage[1:] > stage[:-1]).all():
        return order, by_score, order
    by_stage = np.sort(stage[order] << bits | np.arange(n)) & ((1 << bits) - 1)
    rank = np.empty(n, dtype=np.int64)
    rank[by_stage] = np.arange(n)
    return order, by_score, rank


def _within_runs(
    stages: Ints, runs: Ints, as_case: Floats, as_other: Floats | None
) -> tuple[Floats, Floats]:
    """Within each run: the case weight at earlier stages, and the other weight at later ones."""
    n = len(as_case)
    cases = np.zeros(n + 1)
    as_case.cumsum(out=cases[1:])
    others = np.arange(n + 1.0) if as_other is None else np.append(0, as_other.cumsum())
    in_stage, in_run = np.diff(stages), np.diff(runs)
    earlier = cases[stages[:-1]].repeat(in_stage) - cases[runs[:-1]].repeat(in_run)
    return earlier, others[runs[1:]].repeat(in_run) - others[stages[1:]].repeat(in_stage)


def _concordant(rank: Ints, case: Floats, other: Floats | None) -> tuple[Floats, Floats]:
    """In order of score: the case weight that beats each patient, and the others that they beat."""
    beaten_by, count = _later_and_lower(rank, case)
    if other is None:
        return beaten_by, count + (np.arange(len(rank)) - rank)
    return beaten_by, _later_and_lower(len(rank) - 1 - rank[::-1], other[::-1])[0][::-1]


def _later_and_lower(rank: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """For each place in a permutation, the weight and the number of later places ranked lower.

    Splitting the ranks in half, keeping their order, settles every pair that the split parts. All
    groups of one size are split at once, as the rows of a matrix (a wavelet tree).
    """
    n = len(rank)
    levels = max((n - 1).bit_length() - _SMALLEST_GROUP.bit_length() + 1, 0)
    size = -(-n >> levels) << levels
    ranks = np.arange(size, dtype=np.int32)
    ranks[:n] = rank
    weights = np.zeros(size)
    weights[:n] = weight
    groups = _Groups(ranks, weights, np.zeros(size), np.zeros(size, np.int32), ranks[:1] * 0)
    while groups.width > _CACHED:
        groups = groups.split()
    totals, counts = np.empty(size), np.empty(size)
    for part in groups.each():
        while part.width > _SMALLEST_GROUP:
            part = part.split()
        totals[part.rank], counts[part.rank] = part.finish()
    return totals[rank], counts[rank]


class _Groups(NamedTuple):
    """Runs of consecutive ranks, each from its `lowest`, with the totals and counts so far."""

    rank: NDArray[np.int32]
    weight: Floats
    total: Floats
    number: NDArray[np.int32]
    lowest: NDArray[np.int32]

    @property
    def width(self) -> int:
        return len(self.rank) // len(self.lowest)

    def each(self) -> Iterator[_Groups]:
        for index in range(len(self.lowest)):
            at = slice(index * self.width, (index + 1) * self.width)
            lowest = self.lowest[index : index + 1]
            yield _Groups(self.rank[at], self.weight[at], self.total[at], self.number[at], lowest)

    def split(self) -> _Groups:
        """Part each group into its low and its high half, and credit the pairs so parted."""
        groups, half = len(self.lowest), self.width // 2
        middle = self.lowest + half
        is_low = self.rank < middle.repeat(self.width)
        low, high = is_low.nonzero()[0], (~is_low).nonzero()[0]
        order = np.concatenate([low, high])
        weight, total, number = self.weight[order], self.total[order], self.number[order]
        running = np.zeros(len(low) + 1)
        weight[: len(low)].cumsum(out=running[1:])
        lows_before = high - np.arange(len(high))
        ends = np.arange(1, groups + 1) * half
        total[len(low) :] += running[ends].repeat(half) - running[lows_before]
        number[len(low) :] += ends.repeat(half) - lows_before
        return _Groups(self.rank[order], weight, total, number, np.append(self.lowest, middle))

    def finish(self) -> tuple[Floats, NDArray[np.int32]]:
        """Compare the few members of each group directly."""
        rank, weight, total, number = (v.reshape(-1, self.width).T.copy() for v in self[:4])
        for gap in range(1, self.width):
            lower = rank[gap:] < rank[:-gap]
            total[:-gap] += lower * weight[gap:]
            number[:-gap] += lower
        return total.T.ravel(), number.T.ravel()
