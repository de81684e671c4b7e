"""A small, seeded run of `benchmarks.coverage`."""

from dataclasses import replace

import pytest

from benchmarks.coverage import DESIGNS, MEASURES, coverage

RUNS = 300


@pytest.mark.parametrize("name", ["BLCA, true model", "Delayed entry", "Both, too extreme"])
def test_intervals_hold_the_truth(name):
    held = coverage(replace(DESIGNS[name], n=500), RUNS, seed=1, population=200_000)
    slack = 3 * (0.95 * 0.05 / RUNS) ** 0.5
    for measure in MEASURES:
        assert held[measure] >= 0.95 - slack, measure
        assert held[measure] <= 0.95 + slack or measure in ("ICI", "ECE"), measure
    # The verdict `calibrated` rests on this side of the interval.
    assert held["ICI's upper bound"] >= 0.95
