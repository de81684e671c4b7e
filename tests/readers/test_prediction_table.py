"""The five forms, models, folds, training rows, long form and separate outcomes."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from survcal.readers import input_files, read_new_patients, read_study
from tests.readers.tables import CLEAN, numbers, only_sample, refusal, write

FIVE_FORMS = """\
model,id,time,event,S(2),S(10),F(4),logit_1,logit_2,hazard_1,hazard_2,edge_1,edge_2,log_hazard,risk
m10,a,1,1,.75,.5,,,,,,,,,
m2,a,1,1,,,.125,,,,,,,,7
m3,a,1,1,,,,0,0,,,3,6,,
m4,a,1,1,,,,,,.5,.25,3,6,,
m5,a,1,1,,,,,,,,,,0.5,
m6,a,1,1,,,,,,,,,,,-2
"""
OUTCOMES = "id,time,event,sex\n114,8.25,0,f\n013,2400,1,\n012,30,0,m\n007,1250.5,1,f\n999,NA,NA,f\n"


def clean():
    return pl.read_csv(CLEAN.encode(), schema_overrides={"id": pl.String})


def long():
    rows = clean().unpivot(["S(12)", "S(36.5)"], index=["id", "fold", "time", "event", "risk"])
    horizon = pl.col("variable").str.strip_chars("S()").cast(float)
    return rows.with_columns(horizon=horizon).rename({"value": "survival"}).drop("variable")


def test_models_in_one_table_may_each_have_their_own_form(tmp_path):
    runs = read_study(write(tmp_path, FIVE_FORMS)).runs
    assert [run.model for run in runs] == ["m2", "m3", "m4", "m5", "m6", "m10"]
    incidence, logits, hazards, cox, score, survival = (r.folds[0].sample.predictions for r in runs)
    assert (incidence.form, incidence.curves.risk.tolist(), incidence.risk) == (
        "incidence",
        [[0.125]],
        7,
    )
    assert (logits.curves.times.tolist(), logits.curves.risk.tolist()) == ([3, 6], [[0.5, 0.75]])
    assert (hazards.form, hazards.curves.risk.tolist()) == ("hazards", [[0.5, 0.625]])
    assert (cox.form, cox.log_hazard, score.form, score.risk) == ("log_hazard", 0.5, "risk", -2)
    assert (survival.curves.times.tolist(), survival.curves.risk.tolist()) == (
        [2, 10],
        [[0.25, 0.5]],
    )


@given(st.permutations(range(8)))
def test_row_order_changes_nothing_in_wide_or_long_form(order):
    expected = numbers(read_study(clean()))
    assert numbers(read_study(clean()[[row for row in order if row < 4]])) == expected
    assert numbers(read_study(long()[order])) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",30,", ",-30,", "row 3, column 'time': -30 is negative. Correct the time"),
        (",0.85,", ",NaN,", "row 3, column 'S(12)': the prediction is a missing value"),
        (",1.125,", ",,", "row 3, column 'risk': the prediction is a missing value"),
        (",0.99,", ",1.2,", "row 5, column 'S(12)': 1.2 is not a probability"),
        (",0.875", ",0.995", "row 5, column 'S(36.5)': 0.995 is higher than at an earlier time"),
        (",2400,1,", ",2400,0.5,", "row 4, column 'event': 0.5 is not an event code"),
        ("012,", "007,", "row 3, column 'id': patient '007' is repeated"),
        ("114,", "007,", "row 5, column 'id': patient '007' is in two folds, '0' and '1'"),
        ("114,1,", "114,,", "row 5, column 'fold': the fold is missing"),
        ("114,", ",", "row 5, column 'id': an empty cell is not an identifier"),
    ],
)
def test_a_bad_cell_is_named_by_file_row_and_column(old, new, message, cli, tmp_path):
    path = write(tmp_path, CLEAN.replace(old, new))
    status, out, err = cli("audit", path, "--out", tmp_path / "out")
    assert (status, out) == (2, "") and err.startswith(f"survcal: {path}, {message}")
    assert not (tmp_path / "out").exists()


BINS = {"time": [1, 2], "event": [1, 0], "hazard_1": [0.5, 0.5], "hazard_2": [0.5, 0.5]}


def test_edges_may_differ_by_fold_but_not_within_one():
    frame = BINS | {"edge_1": [1, 2], "edge_2": [5, 5]}
    folds = read_study(frame | {"fold": [10, 9]}).runs[0].folds
    assert [(f.name, f.sample.predictions.curves.times[0]) for f in folds] == [("9", 2), ("10", 1)]
    assert "row 2, column 'edge_1': the edge differs" in refusal(frame)
    assert "do not match the edges" in refusal(BINS | {"edge_1": [1, 1]})
    assert "must increase" in refusal(BINS | {"edge_1": [5, 5], "edge_2": [1, 1]})


def test_two_forms_of_one_model_must_agree():
    frame = {"time": [1, 2], "event": [1, 0], "S(1)": [0.25, 0.5]}
    assert only_sample(frame | {"F(1)": [0.75, 0.5]}).predictions.form == "survival"
    assert "different curves" in refusal(frame | {"F(1)": [0.25, 0.5]})
    mixed = frame | {"fold": [0, 1], "S(1)": [0.5, None], "risk": [None, 1]}
    assert "the predictions here are risk" in refusal(mixed)


def with_training(**labels):
    frame = {"id": list("abcd"), "time": [1, 2, 3, 4], "event": [1] * 4, "risk": [4, 3, 2, 1]}
    return frame | {"split": ["Train", "train", "test", "test"]} | labels


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"fold": [None, None, 0, 1]}, [["a", "b"], ["a", "b"]]),
        ({"fold": [1, 0, 0, 1], "id": list("cdcd")}, [["d"], ["c"]]),
        ({"cohort": ["Rotterdam", "Rotterdam", "GBSG", "GBSG"]}, [["a", "b"]]),
    ],
)
def test_training_rows_serve_their_fold_or_every_fold(labels, expected):
    (run,) = read_study(with_training(**labels)).runs
    assert [fold.train.ids.tolist() for fold in run.folds] == expected
    assert [patient for fold in run.folds for patient in fold.sample.ids] == ["c", "d"]


def test_a_patient_trained_on_and_evaluated_is_a_leak():
    message = refusal(with_training(id=list("abad")))
    assert "row 3, column 'id': patient 'a'" in message and "leaks" in message
    assert "only `train` rows" in refusal(with_training(split=["train"] * 4))


def test_files_are_named_apart_and_folds_in_several_files_come_together(tmp_path):
    paths = [write(tmp_path / run, CLEAN, "predictions.csv") for run in ("a", "b")]
    assert [run.model for run in read_study(paths).runs] == ["a/predictions", "b/predictions"]
    assert input_files(tmp_path / "a") == paths[:1]
    named = clean().with_columns(model=pl.lit("Cox"))
    assert numbers(read_study([named[2:], named[:2]])) == numbers(read_study(clean()))
    assert "the model 'Cox' is also in frame 1" in refusal([named, named])


def test_models_of_one_cohort_must_share_a_unit():
    assert "30.4 times" in refusal([clean(), clean().with_columns(pl.col("time") * 30.44)[::-1]])
    notes = read_study([clean(), clean().with_columns(event=1 - pl.col("event"))]).notes
    assert "different outcomes for 4 of their 4 shared patients" in notes[0]


def test_faults_in_long_form_are_named():
    assert "row 4, column 'horizon': this patient has no prediction at 36.5" in refusal(long()[:7])
    assert "already has a prediction at 12" in refusal(pl.concat([long(), long()[:1]]))
    assert "row 6, column 'survival'" in refusal(
        long().with_columns(long()["survival"].scatter(5, 0.9))
    )
    assert "row 5, column 'time': differs from row 1" in refusal(
        long().with_columns(long()["time"].scatter(4, 9))
    )


def test_outcomes_join_by_identifier(tmp_path):
    outcomes, expected = (
        write(tmp_path, OUTCOMES + "007,1250.5,1,f\n"),
        numbers(read_study(clean())),
    )
    study = read_study(clean().drop("time", "event"), outcomes=outcomes, by=["Sex"])
    assert numbers(study) == expected
    assert study.runs[0].folds[1].sample.groups["Sex"].tolist() == ["missing", "f"]
    assert [source.name for source in study.sources] == ["the frame", "m.csv"]
    curves = long().drop("time", "event").rename({"horizon": "time"})
    assert numbers(read_study(curves, outcomes=outcomes)) == expected


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (OUTCOMES.replace("007", "7"), "row 1, column 'id': patient '007' is not in"),
        (OUTCOMES + "007,5,1,f\n", "row 7, column 'time': patient '007' has a different value"),
        (OUTCOMES.replace("2400", "-1"), "m.csv, row 3, column 'time': -1 is negative"),
    ],
)
def test_outcomes_that_do_not_join_are_named(outcomes, cause, tmp_path):
    assert cause in refusal(clean().drop("time", "event"), outcomes=write(tmp_path, outcomes))


def test_cohorts_that_reuse_identifiers_join_within_the_cohort():
    outcomes = {"id": [1, 1], "cohort": ["A", "B"], "time": [5, 6], "event": [1, 0]}
    runs = read_study({"id": [1, 1], "cohort": ["B", "A"], "risk": [0, 0]}, outcomes=outcomes).runs
    assert [(run.cohort, run.folds[0].sample.outcomes.time[0]) for run in runs] == [
        ("A", 5),
        ("B", 6),
    ]


def test_a_patient_does_not_get_the_outcome_of_a_namesake_in_another_cohort():
    outcomes = {"id": [1], "cohort": ["A"], "time": [5], "event": [1]}
    message = refusal({"id": [1, 1], "cohort": ["A", "B"], "risk": [0, 0]}, outcomes=outcomes)
    assert "patient '1' of the cohort 'B' is not in" in message


def test_joined_outcomes_must_be_in_the_unit_of_the_curves():
    days = clean().with_columns((pl.col("time") * 30.44).round())
    assert "30.4 times the other's" in refusal(clean(), outcomes=days)
    scores = read_study(clean().select("id", "time", "event", "risk"), outcomes=days)
    assert scores.runs[0].outcomes.time.max() == 73056


def test_new_patients_need_no_outcomes():
    first, second = read_new_patients(long().drop("time", "event")[[2, 0, 3, 1, 4, 5, 6, 7]])
    assert (first.model, first.cohort, first.fold, second.fold) == (None, None, "0", "1")
    assert (first.ids.tolist(), first.positions.tolist()) == (["007", "012"], [1, 3])
    np.testing.assert_allclose(second.predictions.curves.risk_at(12), [0.25, 0.01])


@pytest.mark.parametrize(
    "frame",
    [
        {"time": [3, 4], "event": [0, 0], "S(1)": [0.5, 0.5]},
        {"time": [0], "event": [1], "risk": [0]},
        {"time": [2, 2], "event": [1, 1], "F(2)": [0, 1 + 1e-7]},
    ],
)
def test_degenerate_data_is_read(frame):
    assert only_sample(frame).outcomes.time.tolist() == frame["time"]
