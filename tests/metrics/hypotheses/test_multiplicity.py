import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from survcal.errors import InputError
from survcal.metrics.hypotheses import adjust
from survcal.metrics.hypotheses.result import chi_squared_tail


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("bonferroni", [0.16, 0.04, np.nan, 1, 0.14]),
        ("holm", [0.105, 0.04, np.nan, 0.5, 0.105]),
        ("bh", [0.16 / 3, 0.04, np.nan, 0.5, 0.16 / 3]),
    ],
)
def test_a_case_worked_by_hand_in_which_one_test_was_not_made(method, expected):
    np.testing.assert_allclose(adjust(np.array([0.04, 0.01, np.nan, 0.5, 0.035]), method), expected)
    assert adjust(np.array([]), method).size == 0


@given(st.lists(st.sampled_from([0, 0.01, 1]) | st.floats(0, 1), min_size=1))
def test_benjamini_hochberg_equals_scipys(p):
    np.testing.assert_allclose(
        adjust(np.array(p, float)), stats.false_discovery_control(np.array(p, float)), atol=1e-15
    )


def test_an_unknown_method_lists_the_known_ones():
    with pytest.raises(InputError, match="'bh', 'holm' or 'bonferroni'"):
        adjust(np.array([0.1]), "sidak")


@pytest.mark.parametrize("df", range(1, 11))
def test_the_chi_squared_tail_equals_scipys(df):
    points = [0, 1e-9, 0.5, 9, 80, 1000, 1e9, np.inf]
    found = [chi_squared_tail(x, df) for x in points]
    np.testing.assert_allclose(found, stats.chi2.sf(points, df), rtol=1e-10)
