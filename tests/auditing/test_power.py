import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.simulation_cohorts import COHORTS
from survcal.planning import power

QUICK = {"oe": 0.5, "replicates": 20}


@pytest.fixture
def predictions():
    o, risk = COHORTS["BRCA"].draw(np.random.default_rng(0))
    columns = {"time": o.time, "event": o.event, "F(46)": risk, "fold": np.arange(len(o)) % 2}
    return pl.DataFrame(columns).with_columns(model=pl.lit("net"))


def test_a_planned_cohort_shows_false_alarms_and_reaches_80_percent_at_the_size_needed():
    true, wrong = power(patients=191, censoring=0.85, oe=0.6, replicates=250).to_dicts()
    assert (true["oe"], true["slope"], true["events"], true["n_needed"]) == (1, 1, 29, None)
    assert true["default"] < 0.09 < 0.15 < true["paper"]
    assert true["paper_corrected"] == pytest.approx(0.05, abs=0.005)
    assert wrong["paper_corrected"] < wrong["default"] < 0.5
    enough = power(patients=wrong["n_needed"], censoring=0.85, oe=0.6, replicates=250).row(
        1, named=True
    )
    assert enough["default"] == pytest.approx(0.8, abs=0.08)
    assert enough["events"] == pytest.approx(wrong["events_needed"], rel=0.03)


def test_a_table_gets_rows_for_all_patients_and_one_fold_in_any_row_order(predictions):
    table = power(predictions, **QUICK)
    assert table.select("model", "horizon", "sample", "n", "oe").rows() == [
        ("net", 46, "all", 191, 1),
        ("net", 46, "all", 191, 0.5),
        ("net", 46, "fold", 96, 1),
        ("net", 46, "fold", 96, 0.5),
    ]
    assert_frame_equal(power(predictions.reverse(), **QUICK), table)


def test_what_cannot_be_simulated_is_a_note_beside_the_other_rows(predictions):
    single = predictions.drop("fold")
    table = power(single, horizons=[46, 50], oe=[0.5, 50], replicates=20)
    assert table["default"].is_null().to_list() == [False, False, True, True]
    assert "100% or more" in table["note"][2]
    assert "curves end at 46" in table["note"][3]

    competing = single.with_columns(event=pl.when(pl.col("time") < 3).then(2).otherwise("event"))
    row = power(competing, **QUICK).row(1, named=True)
    assert (row["paper"], row["default"] > 0, row["n_needed"] > 0) == (None, True, True)
    assert "does not allow for competing events" in row["note"]


def test_a_huge_cohort_says_that_a_part_was_simulated():
    table = power(patients=50_000, censoring=0.9, **QUICK)
    assert table.select("n", "events", "default").row(1) == (10_000, 1000, 1)
    assert "a part of the 50,000 patients" in table["note"][1]


def test_a_large_cohort_with_few_events_is_simulated_whole():
    table = power(patients=12_000, censoring=0.99, oe=[], replicates=20)
    assert table.select("n", "events", "note").rows() == [(12_000, 120, None)]


def test_the_command_prints_a_table_keeps_text_as_text_and_saves(cli, predictions, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "power.csv"
    predictions.with_columns(model=pl.lit("=[red]a\x1b[2J")).write_csv(source)
    status, printed, _ = cli("power", source, "--slope", "-1", "--replicates", 20, "--out", out)
    assert status == 0
    assert "=[red]a\\x1b[2J" in printed
    assert " on all" not in printed
    assert "right (false alarms)" in printed
    assert "reversed (slope -1)" in printed
    assert pl.read_csv(out)["model"][0].startswith("'=")

    before = source.read_bytes()
    status, _, error = cli("power", source, "--out", source)
    assert (status, source.read_bytes()) == (2, before)
    assert "would be overwritten" in error


def test_a_planned_cohort_is_saved_too(cli, tmp_path):
    out = tmp_path / "power.csv"
    status, _, _ = cli("power", "--patients=60", "--censoring=0.5", "--replicates=20", "--out", out)
    assert status == 0
    assert pl.read_csv(out)["n"].to_list() == [60] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give a prediction table, or both"),
        ("--patients 100", "Give a prediction table, or both"),
        ("table.csv --patients 100", "Give one or the other"),
        ("--patients 100 --censoring 0.5 --oe 0.8 1.2", "repeat the option"),
        ("--patients 100 --censoring 0.5 --out power.xlsx", "power.csv"),
        ("--patients 100 --censoring 70", "Divide a percentage by 100"),
        ("--patients 100 --censoring nan", "share of patients"),
        ("--patients 100 --censoring 0.995", "fewer than 2 events"),
        ("--patients 5000000000 --censoring 0.5", "10 to 1,000,000 patients"),
        ("--patients 100 --censoring 0.5 --spread 9", "spread must lie"),
        ("--patients 100 --censoring 0.5 --horizon 3", "belong to a prediction table"),
        ("--patients 100 --censoring 0.5 --oe 0", "O/E must lie"),
        ("--patients 100 --censoring 0.5 --slope 11", "slope must lie"),
        ("--patients 100 --censoring 0.5 --replicates 0", "20 to 100,000 replicates"),
        ("--patients 100 --censoring 0.5 --seed -1", "seed must be 0 or more"),
    ],
)
def test_bad_usage_exits_with_the_cause_and_the_fix(cli, arguments, message):
    status, _, error = cli("power", *arguments.split())
    assert status == 2
    assert message in error
