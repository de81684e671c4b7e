"""The ways of sorting and summing long arrays, against NumPy's plain ones."""

import numpy as np
import pytest
from pytest import approx

from survcal.estimators import sequences

RNG = np.random.default_rng(0)
LONG = 3 * sequences._LONG + 5
VALUES = {
    "both signs": RNG.normal(size=LONG),
    "tied": RNG.normal(size=LONG).round(1),
    "last bits": 0.5 + RNG.integers(-9, 9, LONG) * 2.0**-53,
    "some close": np.repeat(RNG.normal(size=LONG), 2)[:LONG] + RNG.normal(size=LONG) * 1e-14,
    "extreme": RNG.choice([-np.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, 1e308, np.inf], LONG),
    "already sorted": np.arange(LONG) // 3.0,
    "strided": RNG.normal(size=(LONG, 2))[::-1, 0],
    "single precision": RNG.normal(size=LONG).astype(np.float32),
}


@pytest.mark.parametrize("name", VALUES)
def test_sort(name):
    values = VALUES[name]
    order, ranked = sequences.sort(values)
    assert np.array_equal(ranked, np.sort(values))
    assert np.array_equal(values[order], ranked)
    assert np.array_equal(np.sort(order), np.arange(LONG))
    assert not np.shares_memory(ranked, values)


@pytest.mark.parametrize("shape", [(0,), (3, 7), (4096,), (2, 4111), (70_000,)])
def test_running_sum(shape):
    values = np.random.default_rng(1).normal(size=shape)[..., ::-1]
    expected = np.cumulative_sum(values, axis=-1, include_initial=True)
    assert np.allclose(sequences.running_sum(values), expected, rtol=0, atol=1e-10)


def test_running_sum_keeps_small_values_that_come_before_large_ones():
    values = np.repeat([1e-100, 1.0], LONG)
    assert sequences.running_sum(values)[LONG] == approx(LONG * 1e-100, rel=1e-12, abs=0)


def test_edges_reached_counts_past_one_byte():
    values, edges = np.arange(-1, 400, 0.5), np.arange(300.0)
    assert np.array_equal(
        sequences.edges_reached(values, edges), edges.searchsorted(values, "right")
    )
