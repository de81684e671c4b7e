"""Sorting, runs of equal values and running sums: where large cohorts spend their time."""

import numpy as np

from survcal.arrays import Bools, Codes, Floats, Ints

# From this length on, the roundabout ways below repay their extra steps.
_LONG = 4096
_ALL_BUT_SIGN = np.iinfo(np.int64).max
_BLOCK = 16
_UP_TO = np.triu(np.ones((_BLOCK, _BLOCK)))


def sort(values: Floats) -> tuple[Ints, Floats]:
    """The order of `values`, and the values in that order.

    Values that are in order already stay where they are. Otherwise ties come in no set order.
    """
    order = np.arange(len(values))
    if (values[1:] >= values[:-1]).all():
        return order, values.copy()
    if len(values) < _LONG:
        order = values.argsort()
        return order, values[order]
    # NumPy sorts three times as fast as it argsorts. So each value becomes an integer of the same
    # rank, and carries its place in its last bits.
    bits, place = np.asarray(values, np.float64).view(np.int64), 2 ** len(values).bit_length() - 1
    key = bits >> 63
    key &= _ALL_BUT_SIGN
    key ^= bits
    key &= ~place
    key |= order
    key.sort()
    ranked = values.take(np.bitwise_and(key, place, out=order))
    if (ranked[1:] < ranked[:-1]).any():
        # Values that differ only in those bits are still to be put in order.
        key |= place
        first = _changes(key)
        close = (~(first[:-1] & first[1:])).nonzero()[0]
        rising = close[ranked[close].argsort()]
        order[close], ranked[close] = order[rising], ranked[rising]
    return order, ranked


def run_starts(values: Floats | Ints) -> Ints:
    """Where each run of equal values begins, and last the number of values."""
    return _changes(values).nonzero()[0]


def running_sum(values: Floats) -> Floats:
    """Along the last axis: the sum of the values before each position, and last of them all."""
    *rows, length = values.shape
    if length < _LONG:
        running = np.zeros((*rows, length + 1))
        np.add.accumulate(values, -1, out=running[..., 1:])
        return running
    # `cumsum` waits for each addition in turn; a matrix product makes a block's at once.
    blocks = np.zeros((*rows, length // _BLOCK + 1, _BLOCK))
    blocks.reshape(*rows, -1)[..., 1 : length + 1] = values
    blocks[..., 0] += running_sum(blocks @ _UP_TO[0])[..., :-1]
    return (blocks @ _UP_TO).reshape(*rows, -1)[..., : length + 1]


def running_count(flags: Bools) -> Ints:
    """How many flags are set before each position, and last in all."""
    counts = np.zeros(len(flags) + 1, dtype=np.int64)
    counts[1:] = flags
    return np.add.accumulate(counts, out=counts)


def edges_reached(values: Floats, edges: Floats) -> Codes:
    """How many of `edges` are at or below each value. For a few edges, it beats a search."""
    reached = np.zeros(len(values), np.min_scalar_type(len(edges) + 1))
    for edge in edges.tolist():
        reached += values >= edge
    return reached


def _changes(values: Floats | Ints) -> Bools:
    new = np.empty(len(values) + 1, dtype=bool)
    new[0] = new[-1] = True
    np.not_equal(values[1:], values[:-1], out=new[1:-1])
    return new
