"""The functions on arrays: cases that trip other tools, and the forms that arguments come in."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from survcal import measures
from survcal.errors import InputError

TIME, EVENT, RISK = [1, 2, 3, 4], [1, 1, 0, 0], [0.9, 0.8, 0.2, 0.1]


@pytest.mark.parametrize(
    "time, event, survival, horizon, expected",
    [
        pytest.param(
            [1, 2, 5, 5, 5],
            [1, 1, 0, 0, 0],
            [0.2, 0.4, 0.7, 0.8, 0.9],
            5,
            0.068,
            id="horizon at the last time",
        ),
        pytest.param(
            [1, 5, 5], [1, 1, 0], [0.2, 0.4, 0.7], 5, 0.29 / 3, id="event at the last time"
        ),
        pytest.param(
            [1, 2, 2, 3, 4],
            [1, 1, 0, 1, 0],
            [0.2, 0.6, 0.5, 0.7, 0.9],
            2.5,
            0.11,
            id="event tied with a censoring",
        ),
        pytest.param(
            [9.2, 9.5, 9.9], [1, 1, 0], [0.9] * 3, 9.6, 1.63 / 3, id="weights from the rows scored"
        ),
        pytest.param(range(8), [1, 1, 0, 1, 1, 0, 1, 0], [0.5] * 8, 3.5, 0.25, id="time zero"),
    ],
)
def test_brier_by_hand(time, event, survival, horizon, expected):
    assert measures.brier(time, event, 1 - np.array(survival), horizon).value == approx(expected)


def test_censoring_reaching_zero_after_the_horizon_is_harmless():
    found = measures.auc([1, 2, 3, 4, 6, 6], [1, 0, 1, 0, 1, 0], [9, 2, 5, 6, 4, 1], 3.5)
    assert found.value == approx(5.5 / 6.75)


def test_uno_compares_an_event_with_a_tied_censoring():
    found = measures.uno_c([1, 2, 2, 3, 4], [1, 1, 0, 1, 0], [5, 1, 4, 3, 2])
    assert found.value == approx(6.25 / 9.25)


def test_a_higher_score_is_worse():
    assert measures.harrell_c(TIME, [1, 1, 1, 0], [4, 3, 2, 1]).value == 1


def test_only_uno_weights_pairs():
    arguments = [1, 2, 3, 4, 5], [1, 0, 1, 1, 0], [0.9, 0.5, 0.2, 0.7, 0.4]
    assert measures.harrell_c(*arguments).value == approx(5 / 7)
    assert measures.uno_c(*arguments).value == approx((4 + 16 / 9) / (4 + 48 / 9))


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series, pl.Series, pd.DataFrame, np.vstack])
def test_columns_of_any_library(form):
    assert measures.brier(form(TIME), form(EVENT), form(RISK), 2.5).value == approx(0.025)


def test_tensors_that_need_gradients():
    torch = pytest.importorskip("torch")
    risk = torch.tensor(RISK, requires_grad=True)[:, None]
    found = measures.brier(torch.tensor(TIME), torch.tensor(EVENT) > 0, risk, torch.tensor(2.5))
    assert found.value == approx(0.025)


def test_pandas_arguments_are_matched_by_label():
    table = pd.DataFrame({"time": TIME, "event": EVENT, "risk": RISK}, index=list("abcd"))
    backwards = table[::-1]
    assert measures.brier(table.time, backwards.event, backwards.risk, 2.5).value == approx(0.025)
    survival = pd.DataFrame({2.5: 1 - backwards.risk}).T
    assert measures.brier_over_time(table.time, table.event, survival=survival) == approx([0.025])


@pytest.mark.parametrize(
    "outcomes, predictions",
    [
        ("abcd", "abce"),
        ("abcd", range(4)),
        (range(4), "dcba"),
        ([3, 1, 0, 2], range(4)),
        ("aabc", "abbc"),
    ],
)
def test_pandas_labels_that_disagree_are_refused(outcomes, predictions):
    with pytest.raises(InputError, match=r"index|labels"):
        measures.harrell_c(
            pd.Series(TIME, list(outcomes)), EVENT, pd.Series(RISK, list(predictions))
        )


def test_columns_follow_their_times_into_order():
    curves = np.array([[0.2, 0.1], [0.6, 0.3], [0.9, 0.8], [0.9, 0.7]])
    forwards = measures.integrated_brier(TIME, EVENT, survival=curves, times=[2, 3])
    backwards = measures.integrated_brier(TIME, EVENT, incidence=1 - curves[:, ::-1], times=[3, 2])
    assert backwards.value == approx(forwards.value)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: measures.brier(TIME, EVENT, [0.9, np.nan, 0.2, 0.1], 2), "risk, row 2"),
        (lambda: measures.brier(TIME, EVENT, [-3, -2, -1, 0], 2), "not a probability"),
        (lambda: measures.brier(TIME, EVENT, RISK[:3], 2), "time has 4, risk has 3"),
        (lambda: measures.brier(TIME, EVENT, np.zeros((4, 2)), 2), "one value a patient"),
        (lambda: measures.brier(TIME, EVENT, RISK, [1, 2]), "one finite number"),
        (lambda: measures.brier(TIME, EVENT, RISK, np.nan), "one finite number"),
        (lambda: measures.brier(TIME, EVENT, RISK, -1), "start at 0"),
        (lambda: measures.harrell_c([1, -2], [1, 0], [1, 2]), "time, row 2"),
        (lambda: measures.net_benefit(TIME, EVENT, RISK, 2, [20]), "percentages"),
        (lambda: measures.binned_calibration(TIME, EVENT, RISK, 2, bins=0), "whole number"),
        (lambda: measures.oe_ratio(TIME, EVENT, RISK, 2, interval="exact"), "joint"),
        (lambda: measures.integrated_brier(TIME, EVENT), "either `survival` or `incidence`"),
        (
            lambda: measures.integrated_brier(TIME, [1, 2, 0, 0], survival=RISK, times=2),
            "competing",
        ),
        (lambda: measures.combined_test(TIME, EVENT, RISK, 2, [0, 1, np.nan, 1]), "missing"),
        (lambda: measures.adjust_p_values([0.1, 2]), "not a probability"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
