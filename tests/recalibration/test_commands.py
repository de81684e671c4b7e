"""`survcal recalibrate`, `survcal apply` and `Calibrator`, used rightly and wrongly."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcal
from survcal import Calibrator, InputError, NotEstimable
from tests.recalibration.tables import FORMS, risks, table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def two_models():
    tables = [table(form).with_columns(model=pl.lit(form)) for form in ("risk", "survival")]
    return Calibrator.fit(pl.concat(tables, how="diagonal").with_columns(cohort=pl.lit("A")))


@pytest.mark.parametrize("form", FORMS)
def test_the_commands_give_what_the_class_gives(cli, form):
    known, new = table(form), table(form, 9, seed=1).drop("time", "event").reverse()
    known.write_csv("known.csv")
    new.write_csv("new.csv")
    status, printed, _ = cli("recalibrate", "known.csv", "--out", "kept/calibrator.json")
    assert status == 0 and "valid from time 0 to" in " ".join(printed.split())
    assert cli("apply", "kept/calibrator.json", "new.csv", "--out", "out.csv")[0] == 0
    written = pl.read_csv("out.csv")
    assert written.select("id", "fold").equals(new.select("id", "fold"))
    assert_array_equal(risks(written), risks(Calibrator.fit(known).predict(new)))
    assert written.columns[-1][0] == ("F" if form == "incidence" else "S")


def test_an_audit_of_new_patients_confirms_the_repair():
    calibrator, new = Calibrator.fit(table("survival", 3000)), table("survival", 500, seed=1)
    outcomes = new.select("id", "time", "event")
    tables = (new.drop("time", "event"), calibrator.predict(new))
    before, after = (
        survcal.audit(each, outcomes=outcomes, horizons=1, recalibrate="none") for each in tables
    )
    assert before.summary["reject"].item() and not after.summary["reject"].item()


def test_models_in_one_file_come_back_in_its_order(two_models):
    new = pl.DataFrame(
        {"model": ["risk", "survival", "risk"], "fold": [2, None, 0], "risk": [1.0, None, 1.0]}
    ).with_columns(pl.Series("S(0.5)", [None, 0.9, None]))
    together = two_models.predict(new, 0.5)
    assert together["model"].to_list() == ["risk", "survival", "risk"]
    alone = two_models.predict(pl.DataFrame({"risk": [1.0]}), 0.5, model="risk", fold=2)
    assert together["S(0.5)"][0] == alone["S(0.5)"][0] != together["S(0.5)"][2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("risk\n1", "", "Say which model"),
        ("risk\n1", "--model risk", "scale of its own, so say which fold"),
        ("risk\n1", "--model other", "Unknown model 'other': the calibrator has 'risk', 'surv"),
        ("risk\n1", "--model risk --fold 3", "Unknown fold '3'"),
        ("risk,cohort\n1,B", "--model risk --fold 0", "Unknown cohort 'B'"),
        ("risk,fold\n1,1", "--model risk --fold 0", "says fold '1', but --fold says '0'"),
        ("log_hazard\n1", "--model risk --fold 0", "takes `risk`, but these predictions are `log"),
        ("F(0.5)\n0.1", "--model survival", "takes S(t) columns, but these predictions are F(t)"),
        ("risk\n1", "--model risk --fold 0 --horizon 99", "The time 99 is out of range"),
        ("risk\n1", "--model risk --fold 0 --horizon -1", "times start at 0"),
        ("risk\n1", "--model risk --fold 0 --horizon inf", "must be a finite time"),
        ("id,risk\na,1\nb,", "--model risk --fold 0", "'risk'"),
        ("S(0.5)\n0.9", "--model survival --horizon 1", "can give times from 0 to 0.5"),
        ("S(183),S(365)\n0.9,0.8", "--model survival", "fitted to predictions at 0.5, 1, 2"),
        ("S(0.5),S(2)\n0.9,0.8", "--model survival", "are at the times 0.5, 2, but"),
        ("S(0.1)\n0.9", "--model survival", "are at the times 0.1, but"),
        ("S(0.5),S(1),S(2),S(9)\n0.9,0.8,0.7,0.1", "--model survival", "time 9 is out of range"),
    ],
)
def test_apply_refuses(cli, two_models, text, options, message):
    two_models.save("calibrator.json")
    Path("new.csv").write_text(text)
    Path("out.csv").write_text("earlier")
    status, _, error = cli(*f"apply calibrator.json new.csv --out out.csv {options}".split())
    assert status == 2 and message in error
    assert Path("out.csv").read_text() == "earlier"


def test_further_times_are_passed_over_and_later_ones_may_be_missing(two_models):
    def predict(**curve):
        new = pl.DataFrame({f"S({time})": [value] for time, value in curve.items()})
        return risks(two_models.predict(new, [0.5, 0.75, 1], model="survival"))

    expected = predict(**{"0.5": 0.9, "1": 0.8, "2": 0.7})
    assert_array_equal(predict(**{"0.5": 0.9, "1": 0.8}), expected)
    assert_array_equal(
        predict(**{"0.5": 0.9, "0.75": 0.81, "1.0001": 0.8, "2": 0.7, "9": 0.1}), expected
    )


def test_edges_that_differ_by_fold_admit_a_further_network_but_not_another_unit():
    edges = pl.col("^edge_.$")
    calibrator = Calibrator.fit(table("hazards").with_columns(edges * (1 + pl.col("fold") / 20)))
    new = table("hazards", 20, seed=1, folds=1)
    expected = risks(calibrator.predict(new, 1))
    further = calibrator.predict(new.with_columns(edges * 1.02), 1)
    assert_allclose(risks(further), expected, atol=0.02)
    with pytest.raises(InputError, match=r"times like 0\.5, 1, 2\. Give those times, in the same"):
        calibrator.predict(new.with_columns(edges * 12), 1)


def test_each_fold_with_train_rows_of_its_own_keeps_its_own_map():
    parts = [
        table(seed=fold, folds=1, signal=signal).with_columns(
            pl.col("id") + str(fold), fold=fold, split=np.repeat(["train", "test"], [280, 20])
        )
        for fold, signal in enumerate([0.0, 1.5])
    ]
    Calibrator.fit(pl.concat(parts)).save("calibrator.json")
    new = pl.DataFrame({"risk": [-2.0, 3.0]})
    for fold, part in enumerate(parts):
        found = Calibrator.load("calibrator.json").predict(new, 1, fold=fold)
        assert found.equals(Calibrator.fit(part).predict(new, 1))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recalibrate known.csv --out known.csv", "is an input"),
        ("recalibrate known.csv --out other.csv", "must name a .json file"),
        ("recalibrate known.csv --out .", "must name a .json file"),
        ("recalibrate known.csv --out calibrator.json --horizon 99", "out of range"),
        ("recalibrate other.csv --out calibrator.json", "no event to fit"),
        ("apply calibrator.json known.csv --out known.csv", "is an input"),
        ("apply calibrator.json known.csv --out calibrator.json", "is an input"),
        ("apply calibrator.json known.csv --out new.parquet", "must name a .csv file"),
        ("apply known.csv calibrator.json --out new.csv", "is not a calibrator file"),
        ("apply absent.json known.csv --out new.csv", "no calibrator file at absent.json"),
    ],
)
def test_a_slip_changes_no_file(cli, two_models, command, message):
    def files():
        return {path: path.read_bytes() for path in Path().iterdir()}

    table().write_csv("known.csv")
    table().with_columns(event=0).write_csv("other.csv")
    two_models.save("calibrator.json")
    before = files()
    status, _, error = cli(*command.split())
    assert status == 2 and message in error
    assert files() == before


def test_the_class_refuses_as_the_commands_do():
    table().write_csv("known.csv")
    with pytest.raises(InputError, match="is an input"):
        Calibrator.fit("known.csv").save("known.csv")
    with pytest.raises(InputError, match="not a calibrator to keep"):
        Calibrator.fit("known.csv", method="paper_platt")
    with pytest.raises(NotEstimable, match="supports neither"):
        Calibrator.fit(table(competing=True), method="conformal")


def test_identifiers_stay_text(cli, two_models):
    two_models.save("calibrator.json")
    Path("new.csv").write_text("id,S(0.5)\n007,0.9\n=1+1,0.8\n")
    assert (
        cli("apply", "calibrator.json", "new.csv", "--model", "survival", "--out", "o.csv")[0] == 0
    )
    assert pl.read_csv("o.csv")["id"].to_list() == ["007", "'=1+1"]
