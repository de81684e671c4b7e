"""Tables that would be misread if a column without a role were simply ignored."""

import numpy as np
import pytest

from survcal.readers import read_study
from tests.readers.tables import only_sample, refusal

FOUR = {"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "risk": [4, 3, 2, 1]}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("mode", ["Train", "train", "test", "test"]),
        ("fold", ["train", "train", "test", "test"]),
        ("train", [1.0, 1.0, 0.0, 0.0]),
        ("is_train", [True, True, False, False]),
        ("Is test", ["no", "no", "yes", "yes"]),
    ],
)
def test_training_rows_under_an_unknown_name_are_not_evaluated_unasked(header, cells):
    table = FOUR | {header: cells}
    assert f"--column split={header};" in refusal(table)
    study = read_study(table, columns={"split": header})
    assert study.runs[0].outcomes.time.tolist() == [3, 4]
    assert f"2 training rows, by {header!r}, are not evaluated" in study.notes[-1]
    assert len(read_study(table, columns={"split": ""}).runs[0].outcomes) == 4


def test_columns_that_only_resemble_a_split_are_ignored():
    alike = {"train": [1] * 4, "test": ["CT", "MRI"] * 2, "site": ["external", "local"] * 2}
    assert len(only_sample(FOUR | alike)) == 4


def test_splits_in_merged_cells_are_not_taken_for_evaluated_rows():
    merged = FOUR | {"split": ["train", None, "test", None]}
    assert "row 2, column 'split': an empty cell is not a split" in refusal(merged)
    runs = read_study(merged | {"model": ["a", "b", "a", "b"]}).runs
    assert [len(run.outcomes) for run in runs] == [1, 2]


def test_start_beside_stop_is_a_delayed_entry():
    table = {"start": [0, 1], "stop": [2, 3], "event": [1, 0], "risk": [2, 1]}
    assert "--column entry=start" in refusal(table, columns={"time": "stop"})
    sample = only_sample(table, columns={"time": "stop", "entry": "start"})
    assert sample.outcomes.entry.tolist() == [0, 1]


def test_a_risk_by_a_horizon_is_not_taken_for_a_score():
    table = FOUR | {"horizon": [2.5] * 4, "risk": [0.75, 0.5, 0.25, 0]}
    assert "--column incidence=risk" in refusal(table)
    curves = only_sample(table, columns={"incidence": "risk"}).predictions.curves
    assert curves.risk_at(2.5).tolist() == table["risk"]
    assert only_sample(table, columns={"horizon": ""}).predictions.form == "risk"


def test_stacked_models_without_identifiers_are_not_pooled():
    time = np.tile(np.arange(30), 2)
    table = {"time": time, "event": time % 2, "risk": np.arange(60), "sex": time % 2}
    assert "a multiple of 2 times" in read_study(table).notes[0]
    table["method"] = np.repeat(["Cox", "forest"], 30)
    assert "--column model=method" in refusal(table)
    study = read_study(table, columns={"model": "method"})
    assert [len(run.outcomes) for run in study.runs] == [30, 30] and len(study.notes) == 1
    assert read_study({name: cells[:-1] for name, cells in table.items()}).notes == ()
