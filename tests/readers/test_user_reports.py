"""Slips in handling data that people have reported to other survival libraries."""

import numpy as np
import pandas as pd
import pytest

import survcal
from survcal.readers import read_study

FOUR = {"time": [1, 2, 3, 4], "event": [1, 1, 0, 0]}


def audited(table, horizon, **options):
    """The row for the model as given, and whether the audit says that it ranks backwards."""
    audit = survcal.audit(table, horizons=[horizon], recalibrate="none", **options)
    return audit.folds.row(0, named=True), "backwards" in str(audit.findings)


def test_risk_given_as_survival():
    risks = [0.9, 0.8, 0.2, 0.1]
    row, backwards = audited(FOUR | {"F(2.5)": risks}, 2.5)
    assert (row["brier"], backwards) == (pytest.approx(0.025), False)
    row, backwards = audited(FOUR | {"S(2.5)": risks}, 2.5)
    assert (row["brier"], backwards) == (pytest.approx(0.725), True)


def test_censorship_is_the_opposite_of_event():
    table, flags = {"time": range(1, 7), "risk": [6, 5, 1, 4, 3, 2]}, [0, 0, 1, 0, 1, 1]
    row, backwards = audited(table | {"censorship": flags}, 4.5)
    assert (row["c_index"], row["observed"], backwards) == (1, pytest.approx(5 / 9), False)
    assert "1 was read as censored" in read_study(table | {"censorship": flags}).notes[0]
    row, backwards = audited(table | {"event": flags}, 4.5)
    assert (row["c_index"], backwards) == (0.25, True)
    with pytest.raises(survcal.InputError, match="used for both codings"):
        survcal.audit(table | {"censor": flags})


def test_predictions_saved_in_another_order():
    outcomes = pd.DataFrame(FOUR, index=list("abcd"))
    saved = pd.DataFrame({"S(2.5)": [0.9, 0.8, 0.2, 0.1]}, index=list("dcba"))
    built = survcal.prediction_table(outcomes["time"], outcomes["event"], survival=saved)
    for row, _ in (audited(saved, 2.5, outcomes=outcomes), audited(built, 2.5)):
        assert (row["brier"], row["c_index"]) == (pytest.approx(0.025), 1)


def test_a_missing_prediction():
    table = pd.DataFrame(FOUR | {"S(2.5)": [0.1, np.nan, 0.8, 0.9]})
    with pytest.raises(survcal.InputError, match=r"row 2, column 'S\(2.5\)'.*drop the row"):
        survcal.audit(table)
    row, _ = audited(table.dropna(), 2.5)
    assert (row["brier"], row["n"]) == (pytest.approx(0.02), 3)
