"""Count concordant pairs of patients in O(n log n), with each patient's share of them."""

from typing import NamedTuple

import numpy as np

from survcal.arrays import Bools, Floats, Ints
from survcal.estimators.sequences import run_starts, running_sum, sort

# Below this many pairs, comparing all of them is quicker than sorting.
_FEW_PAIRS = 50_000
_MANY_STAGES = 1024
_PLACE_BITS = 32


class Pairs(NamedTuple):
    """Weighted counts of the pairs that each patient is in. A tie in score is half concordant."""

    concordant: Floats
    comparable: Floats
    tied: float


def count_pairs(
    stage: Ints, score: Floats, as_case: Floats, as_other: Floats | None = None
) -> Pairs:
    """Compare each patient i with each j at a later `stage`; concordant if i scores higher.

    The pair weighs ``as_case[i] * as_other[j]``. Stages count from 0; the fewer, the quicker.
    """
    cases = (as_case != 0).nonzero()[0]
    if len(cases) * len(stage) <= _FEW_PAIRS:
        later = stage[cases, None] < stage
        return tally(later, score[cases, None], score, cases, as_case[cases], as_other)

    top = int(stage.max())
    if top >= _MANY_STAGES and 4 * np.count_nonzero(last := stage == top) > np.count_nonzero(stage):
        return _many_outlast_all(last, stage, score, as_case, as_other)

    order, ranked = sort(score)
    runs = run_starts(ranked)
    if len(runs) > len(score):
        other = None if as_other is None else as_other[order]
        beaten_by, beats = np.empty((2, len(score)))
        place, *counts = _inversions(stage[order], as_case[order], other)
        rows = order.take(place)
        beaten_by[rows], beats[rows] = counts
        tied = 0.0
    else:
        beaten_by, beats, tied = _with_ties(order, runs, stage, as_case, as_other)

    earlier = running_sum(np.bincount(stage, as_case).astype(np.float64, copy=False)).take(stage)
    upto = running_sum(np.bincount(stage, as_other).astype(np.float64))
    later = (upto[-1] - upto[1:]).take(stage)
    if as_other is not None:
        beaten_by, earlier = beaten_by * as_other, earlier * as_other
    return Pairs(as_case * beats + beaten_by, as_case * later + earlier, tied)


def tally(
    comparable: Bools,
    case_score: Floats,
    other_score: Floats,
    cases: Ints,
    as_case: Floats,
    as_other: Floats | None = None,
) -> Pairs:
    """Count from a (cases, patients) matrix of which pairs compare; `cases` are their places."""
    other = np.ones(comparable.shape[1]) if as_other is None else as_other
    shares = []
    for chosen in (case_score > other_score, case_score == other_score, True):
        matrix = (comparable & chosen).astype(np.float64)
        share = (as_case @ matrix) * other
        share[cases] += as_case * (matrix @ other)
        shares.append(share)
    higher, tied, every = shares
    return Pairs(higher + tied / 2, every, float(tied.sum()) / 2)


def _many_outlast_all(
    last: Bools, stage: Ints, score: Floats, as_case: Floats, as_other: Floats | None
) -> Pairs:
    """Count the pairs with those at the `last` stage in one pass, and then all the others."""
    concordant, comparable, tied = np.zeros(len(stage)), np.zeros(len(stage)), 0.0
    in_a_pair = (stage > 0) | (as_case != 0)
    for chosen, stages in [(in_a_pair, last.astype(np.int64)), (in_a_pair & ~last, stage)]:
        rows = chosen.nonzero()[0]
        other = None if as_other is None else as_other[rows]
        part = count_pairs(stages[rows], score[rows], as_case[rows], other)
        concordant[rows] += part.concordant
        comparable[rows] += part.comparable
        tied += part.tied
    return Pairs(concordant, comparable, tied)


def _with_ties(
    order: Ints, runs: Ints, stage: Ints, as_case: Floats, as_other: Floats | None
) -> tuple[Floats, Floats, float]:
    """Merge patients who share a score and a stage into one cell, and count between cells."""
    bits = int(stage.max()).bit_length()
    key = np.arange(len(runs) - 1).repeat(np.diff(runs)) << bits | stage[order]
    within, _ = sort(key.astype(np.float64))
    order, key = order.take(within), key.take(within)
    starts = run_starts(key)
    key, sizes = key[starts[:-1]], np.diff(starts)
    case = np.add.reduceat(as_case[order], starts[:-1])
    other = sizes * 1.0 if as_other is None else np.add.reduceat(as_other[order], starts[:-1])

    # Cells of one score are in order of stage, so they make no inversions, only tied pairs.
    runs = run_starts(key >> bits)
    before, upto = running_sum(case)[:-1], running_sum(other)[1:]
    beaten_by = (before - before[runs[:-1]].repeat(np.diff(runs))) / 2
    beats = (upto[runs[1:] - 1].repeat(np.diff(runs)) - upto) / 2
    tied = 2 * float(case @ beats)
    place, *counts = _inversions(key & ((1 << bits) - 1), case, other)
    beaten_by[place] += counts[0]
    beats[place] += counts[1]

    cell = np.empty_like(order)
    cell[order] = np.arange(len(sizes)).repeat(sizes)
    return beaten_by.take(cell), beats.take(cell), tied


def _inversions(stage: Ints, case: Floats, other: Floats | None) -> tuple[Ints, Floats, Floats]:
    """Places, each with the `case` weight later and lower, and the `other` earlier and higher.

    Each pass moves the stages whose next bit is 0 to the front, keeping their order (a wavelet
    matrix). Two stages part at their first differing bit, and their pair is counted then.
    """
    n, bits = len(stage), int(stage.max()).bit_length()
    count = np.arange(n)
    key = stage << _PLACE_BITS | count
    lows_before, highs_before = np.zeros(n), np.zeros(n)
    for bit in reversed(range(bits)):
        is_high = (key & (1 << (bit + _PLACE_BITS))) != 0
        low, high = (~is_high).nonzero()[0], is_high.nonzero()[0]
        order = np.concatenate([low, high])
        key, case = key.take(order), case.take(order)
        lows_before, highs_before = lows_before.take(order), highs_before.take(order)
        # How far a place has moved is how many of the other kind stood before it.
        low -= count[: len(low)]
        high -= count[: len(high)]
        lows_before[len(low) :] += running_sum(case[: len(low)]).take(high)
        if other is None:
            highs_before[: len(low)] += low
        else:
            other = other.take(order)
            highs_before[: len(low)] += running_sum(other[len(low) :]).take(low)

    stage = key >> _PLACE_BITS
    lows, highs = _outside_group(stage, case, other, bits)
    return key & ((1 << _PLACE_BITS) - 1), lows - lows_before, highs_before - highs


def _outside_group(
    stage: Ints, case: Floats, other: Floats | None, bits: int
) -> tuple[Floats, Floats]:
    """What the passes' running sums held from stages that had already parted from each stage.

    That is, over all passes: the low case weight up to the end of its group when it went high,
    and the high other weight before the start of its group when it went low.
    """
    position = np.zeros(1, dtype=np.int64)
    for _ in range(bits):
        position = np.concatenate([2 * position, 2 * position + 1])
    # The passes leave the stages in order of their reversed bits.
    position = position[stage]
    cases, others = np.bincount(position, case, 1 << bits), np.bincount(position, other, 1 << bits)
    halves = []
    while half := len(cases) // 2:
        halves.append((cases[:half], others[half:]))
        cases, others = cases[:half] + cases[half:], others[:half] + others[half:]
    lows, highs = np.zeros(1), np.zeros(1)
    for low, high in reversed(halves):
        lows = np.concatenate([lows, lows + low.cumsum()])
        highs = np.concatenate([highs + (high.cumsum() - high), highs])
    return lows[position], highs[position]
