"""Small inputs of the kinds that people have reported to other survival libraries.

Each goes from a file through the command, and is compared with a value worked by hand.
"""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import survcal
from survcal import measures
from survcal.readers import read_study

FOUR = {"time": [1, 2, 3, 4], "event": [1, 1, 0, 0]}
TIED = {"time": [1, 2, 2, 3, 4], "event": [1, 1, 0, 1, 0]}
SIX = {"time": [1, 2, 3, 4, 6, 6], "event": [1, 0] * 3, "risk": [0.9, 0.2, 0.5, 0.6, 0.4, 0.1]}
THREE_EVENTS = FOUR | {"event": [1, 1, 1, 0]}

# By name: the table, the horizon, and the right values.
CASES = {
    "the horizon is the last follow-up": (
        {"time": [1, 2, 5, 5, 5], "event": [1, 1, 0, 0, 0], "S(5)": [0.2, 0.4, 0.7, 0.8, 0.9]},
        5,
        {"brier": 0.068},
    ),
    "censoring reaches zero after the horizon": (SIX, 3.5, {"auc": 5.5 / 6.75}),
    "an event ties with a censoring in Uno's C": (
        TIED | {"risk": [5, 1, 4, 3, 2]},
        3.5,
        {"uno_c": 6.25 / 9.25},
    ),
    "an event ties with a censoring in the Brier score": (
        TIED | {"S(2.5)": [0.2, 0.6, 0.5, 0.7, 0.9]},
        2.5,
        {"brier": 0.11},
    ),
    "the training rows would give runaway weights": (
        {
            "time": [*range(1, 11), 9.2, 9.5, 9.9],
            "event": [0] * 9 + [1, 1, 1, 0],
            "split": ["train"] * 10 + ["test"] * 3,
            "S(9.6)": [0.9] * 13,
        },
        9.6,
        {"brier": 1.63 / 3},
    ),
    "a follow-up of zero": (
        {"time": range(8), "event": [1, 1, 0, 1, 1, 0, 1, 0], "S(3.5)": [0.5] * 8},
        3.5,
        {"observed": 0.4, "brier": 0.25},
    ),
    "a higher score is worse": (THREE_EVENTS | {"risk": [4, 3, 2, 1]}, 2.5, {"c_index": 1}),
    "curves that never reach a median": (
        THREE_EVENTS | {"S(2)": [0.6, 0.7, 0.8, 0.9], "S(4)": [0.58, 0.56, 0.54, 0.52]},
        4,
        {"antolini_c": 1},
    ),
    "tied scores": (FOUR | {"risk": [2, 1, 1, 1]}, 2.5, {"c_index": 0.8}),
    "only Uno's C is weighted": (
        {"time": range(1, 6), "event": [1, 0, 1, 1, 0], "risk": [0.9, 0.5, 0.2, 0.7, 0.4]},
        4.5,
        {"c_index": 5 / 7, "uno_c": (4 + 16 / 9) / (4 + 48 / 9)},
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(table, name="m.csv"):
        pd.DataFrame(table).to_csv(tmp_path / name, index=isinstance(table, pd.DataFrame))
        return tmp_path / name

    return save


@pytest.fixture
def audited(cli, saved, tmp_path):
    """The first row of the summary, and whether the command says that a model ranks backwards."""

    def run(table, horizon, *options):
        options += ("--horizon", horizon, "--recalibrate", "none", "--no-report")
        status, out, err = cli("audit", saved(table), "--out", tmp_path, *options)
        assert status == 0, err
        return pl.read_csv(tmp_path / "summary.csv").row(0, named=True), "backwards" in out

    return run


@pytest.mark.parametrize("case", CASES)
def test_the_right_value(case, audited):
    table, horizon, right = CASES[case]
    row, _ = audited(table, horizon)
    assert {name: row[name] for name in right} == pytest.approx(right)
    assert row["ibs"] is None or 0 <= row["ibs"] <= 1


def test_the_share_of_tied_pairs_is_reported():
    assert measures.harrell_c(**FOUR, risk=[2, 1, 1, 1]).tied_share == pytest.approx(2 / 5)


def test_sensitivity_and_specificity_are_weighted():
    found = measures.sensitivity_specificity(**SIX, horizon=3.5, threshold=0.55)
    assert (found.sensitivity.value, found.specificity.value) == pytest.approx((1 / 2.25, 2 / 3))


def test_rare_events_on_two_levels_get_each_group_s_risk(audited, tmp_path):
    time = np.arange(1, 11)
    risk = np.where(np.isin(time, [1, 3, 5, 8]), 0.386, 0.116)
    row, _ = audited({"time": time, "event": np.isin(time, [1, 4, 8]), "F(5)": risk}, 5)
    assert row["ici"] == pytest.approx(0.4 * (0.386 - 0.25) + 0.6 * (0.2 - 0.116))
    assert "too few events" in row["note"]
    assert survcal.Audit.load(tmp_path).bins["observed"].to_list() == pytest.approx([0.2, 0.25])


@pytest.mark.parametrize("method", ["recalibrated", "platt", "isotonic", "cox"])
def test_recalibration_allows_for_censoring(method, cli, saved, tmp_path):
    table = saved({"time": range(1, 9), "event": [1, 0, 0, 1, 0, 0, 0, 0], "S(5)": 0.5})
    kept, out = tmp_path / "calibrator.json", tmp_path / "out.csv"
    assert cli("recalibrate", table, "--method", method, "--horizon", 5, "--out", kept)[0] == 0
    assert cli("apply", kept, table, "--horizon", 5, "--out", out)[0] == 0
    assert pl.read_csv(out)["S(5)"].to_list() == pytest.approx([0.7] * 8)


def test_the_report_says_what_it_assumes_of_the_checkpoint(cli, saved, tmp_path):
    table = {"time": [1, 2, 3, 4] * 2, "event": 1, "risk": [1, 2, 3, 4, 4, 3, 2, 1]}
    path = saved(table | {"model": ["first"] * 4 + ["last"] * 4})
    assert cli("audit", path, "--horizon", 2.5, "--recalibrate", "none", "--out", tmp_path)[0] == 0
    assert pl.read_csv(tmp_path / "summary.csv")["c_index"].to_list() == [0, 1]
    assert "checkpoint" in (tmp_path / "report.html").read_text("utf-8")


def test_risk_given_as_survival(audited):
    risks = [0.9, 0.8, 0.2, 0.1]
    row, backwards = audited(FOUR | {"F(2.5)": risks}, 2.5)
    assert (row["brier"], backwards) == (pytest.approx(0.025), False)
    row, backwards = audited(FOUR | {"S(2.5)": risks}, 2.5)
    assert (row["brier"], backwards) == (pytest.approx(0.725), True)


def test_censorship_is_the_opposite_of_event(audited):
    table, flags = {"time": range(1, 7), "risk": [6, 5, 1, 4, 3, 2]}, [0, 0, 1, 0, 1, 1]
    row, backwards = audited(table | {"censorship": flags}, 4.5)
    assert (row["c_index"], row["observed"], backwards) == (1, pytest.approx(5 / 9), False)
    assert "1 was read as censored" in read_study(table | {"censorship": flags}).notes[0]
    row, backwards = audited(table | {"event": flags}, 4.5)
    assert (row["c_index"], backwards) == (0.25, True)
    with pytest.raises(survcal.InputError, match="used for both codings"):
        survcal.audit(table | {"censor": flags})


def test_predictions_saved_in_another_order(audited, saved):
    outcomes = pd.DataFrame(FOUR, index=list("abcd"))
    curves = pd.DataFrame({"S(2.5)": [0.9, 0.8, 0.2, 0.1]}, index=list("dcba"))
    built = survcal.prediction_table(outcomes["time"], outcomes["event"], survival=curves)
    joined, _ = audited(curves, 2.5, "--outcomes", saved(outcomes, "outcomes.csv"))
    for row in (joined, survcal.audit(built).summary.row(0, named=True)):
        assert (row["brier"], row["c_index"]) == (pytest.approx(0.025), 1)


def test_a_missing_prediction(audited):
    table = pd.DataFrame(FOUR | {"S(2.5)": [0.1, np.nan, 0.8, 0.9]})
    with pytest.raises(survcal.InputError, match=r"row 2, column 'S\(2.5\)'.*drop the row"):
        survcal.audit(table)
    row, _ = audited(table.dropna(), 2.5)
    assert (row["brier"], row["n"]) == (pytest.approx(0.02), 3)
