"""Which column plays which role: recognised, chosen, or refused as ambiguous."""

import numpy as np
import pytest

from survcal.errors import InputError
from survcal.readers import (
    find_columns,
    parse_columns,
    read_covariates,
    read_outcomes,
    read_study,
    read_table,
)
from tests.readers.tables import only_sample, refusal, write

RISK = {"risk": [2, 1]}
TWO_ENDPOINTS = {"OS": [1, 0], "OS.time": [5, 6], "PFI": [1, 1], "PFI.time": [3, 4], **RISK}


def test_the_mapping_is_shown():
    frame = {"case_id": ["a", "b"], "duration": [1, 2], "event": [1, 0], **RISK}
    assert read_study(frame).notes == ("the frame: read time from 'duration', id from 'case_id'.",)


def test_a_role_s_own_name_comes_first_and_the_choice_is_shown():
    study = read_study({"time": [1, 2], "duration": [7, 8], "event": [1, 0], **RISK})
    assert study.runs[0].folds[0].sample.outcomes.time.tolist() == [1, 2]
    assert "time from 'time' (not 'duration')" in study.notes[0]


def test_two_time_columns_need_a_choice():
    assert "'OS.time', 'PFI.time' could each be `time`" in refusal(TWO_ENDPOINTS)
    seen = only_sample(TWO_ENDPOINTS, columns={"time": "pfi.time", "event": "PFI"}).outcomes
    assert (seen.time.tolist(), seen.event.tolist()) == ([3, 4], [1, 1])


def test_a_repeated_header_needs_a_choice(tmp_path):
    assert "could each be `time`" in refusal(write(tmp_path, "time,event,time,risk\n1,1,2,3\n"))
    assert "mean the same" in refusal(write(tmp_path, "time,event,S(1),S(1.0)\n1,1,.2,.3\n"))


def test_one_endpoint_s_times_are_not_paired_with_another_s_events():
    frame = {"survival_months_dss": [1, 2], "censorship": [0, 0], "censorship_dss": [1, 0], **RISK}
    assert "different endpoints" in refusal(frame)
    assert only_sample(frame, columns={"censorship": "censorship_dss"}).outcomes.events == 1


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ({"time": [1, 2], "status": [1, 2], **RISK}, "coded 1/2"),
        ({"time": [1, 2], "event": [2, 2], **RISK}, "coded 1/2"),
        ({"time": [1, 2], "event": [0, 2], "cohort": ["A", "B"], **RISK}, "coded 1/2"),
        ({"time": [1, 2, 3], "status": [1, 2, 3], "risk": [3, 2, 1]}, "coded 1/2/3 with no 0"),
        ({"time": [1, 2], "status": [0, 9], **RISK}, "'9' often stands for unknown"),
        ({"time": [1, 2], "Vital status": [1, 0], **RISK}, "if 1 is alive, give --column"),
        ({"time": [1, 2], "vital_status": ["yes", "no"], **RISK}, "could mean dead or alive"),
        ({"time": [1, 2], "event": [1, 0], "S(1,825)": [1, 1]}, "time cannot be read"),
        ({"id": ["a", "Total"], "time": [1, 1], "event": [1, 1], **RISK}, "not a patient"),
        ({"time": [1, 2], "cens": [1, 0], **RISK}, "--column censorship=cens"),
        ({"time": [1, 2], "event": [1, 0], "censorship": [1, 0], **RISK}, "contradicts"),
        ({"time": [1, 2], "censorship": [2, 0], **RISK}, "neither 1 (censored) nor 0"),
        ({"time": [1, 2], "event": ["dead", "lost"], **RISK}, "row 2, column 'event': 'lost'"),
        ({"time": [1, 2], "event": [1, 0], "S(1)": [85, 90]}, "Divide percentages by 100"),
        ({"time": [1, 2], "event": [1, 0], "score": [2, 1]}, "--column risk=score"),
        ({"time": [1, 2], "event": [1, 0], "S(1y)": [1, 1], **RISK}, "time cannot be read"),
        ({"T": [1, 2], "year": [1999, 2001], "event": [1, 0], **RISK}, "no `time` column"),
        ({"time": [1, 2], "event": [1, 0], "split": [0, 1], **RISK}, "--column fold=split"),
        ({"time": [1, 2], "event": [1, 0], "cohort": ["A", "a"], **RISK}, "'A' is nearly 'a'"),
    ],
)
def test_what_is_ambiguous_is_never_guessed(frame, cause):
    assert cause in refusal(frame)


def test_a_vital_status_in_numbers_is_read_as_the_user_says():
    frame = {"time": [1, 2], "vital_status": [1, 0], **RISK}
    for role, expected in (("event", [1, 0]), ("censorship", [0, 1])):
        seen = only_sample(frame, columns={role: "vital_status"}).outcomes
        assert seen.event.tolist() == expected


def test_indicators_are_covariates_in_text_as_in_a_frame(tmp_path):
    found = read_covariates(write(tmp_path, "id,male,stage\na,True,I\nb,False,II\nc,,I\n"))
    assert found.names == ("male",)
    np.testing.assert_array_equal(found.matrix[:, 0], [1, 0, np.nan])


def test_training_rows_are_found_under_other_names():
    frame = {"time": [1, 2], "event": [1, 0], "phase": ["II", "III"], **RISK}
    assert len(only_sample(frame)) == 2
    assert len(only_sample(frame | {"set": ["train", "test"]})) == 1


def test_competing_events_without_censoring_can_be_said_in_words():
    sample = only_sample({"time": [1, 2], "event": ["event", "competing"], **RISK})
    assert sample.outcomes.event.tolist() == [1, 2]


def test_column_names_curves_and_turns_roles_off():
    frame = {"time": [1, 2], "event": [1, 0], "surv_1y": [0.25, 0.5], "split": [0, 1], **RISK}
    assert "passed over 'surv_1y'" in read_study(frame, columns={"split": ""}).notes[0]
    curves = only_sample(
        frame, columns=parse_columns(["S(12)=surv_1y", "split="])
    ).predictions.curves
    assert curves.risk_at(12).tolist() == [0.75, 0.5]


def test_a_bad_column_option_is_refused():
    assert "no such column" in refusal(TWO_ENDPOINTS, columns={"time": "days"})
    assert "not a role" in refusal(TWO_ENDPOINTS, columns={"tim": "OS.time"})
    assert "two roles" in refusal(TWO_ENDPOINTS, columns={"time": "OS", "event": "OS"})
    with pytest.raises(InputError, match="ROLE=NAME"):
        parse_columns(["time"])


def test_covariates_leave_out_whatever_tells_the_outcome():
    frame = {
        "case_id": ["b", "a", "b"],
        "slide_id": ["b1", "a1", "b2"],
        "survival_months": [5, 3, 5],
        "censorship": [1, 0, 1],
        "days_to_death": [None, 90, None],
        "age": [60, None, 60],
        "T": [0.5, 1.5, 0.5],
    }
    ids, names, matrix, _ = read_covariates(
        frame | {"dtime": [1, 2, 1]}, columns={"time": "dtime", "risk": "score"}
    )
    assert (ids.tolist(), names) == (["a", "b"], ("age", "T"))
    np.testing.assert_array_equal(matrix, [[np.nan, 1.5], [60, 0.5]])
    with pytest.raises(InputError, match="row 3, column 'age': patient 'b' has a different"):
        read_covariates(frame | {"age": [60, 50, 61]})
    with pytest.raises(InputError, match="row 2, column 'age': '5O' is not a number"):
        read_covariates(frame | {"age": ["60", "5O", "60"]})


@pytest.mark.parametrize(
    ("name", "columns", "first"),
    [
        ("survpath_labels_brca.csv", {"time": "survival_months"}, 133.5),
        (
            "mmp_test_fold0_brca.csv",
            {"time": "os_survival_days", "censorship": "os_censorship"},
            348,
        ),
    ],
)
def test_the_label_files_of_survpath_and_mmp(shared, name, columns, first):
    found = find_columns(read_table(shared / "data/layouts" / name), columns)
    outcomes = read_outcomes(found)
    assert (found.need("id"), outcomes.time[0], outcomes.event[0]) == ("case_id", first, 0)
