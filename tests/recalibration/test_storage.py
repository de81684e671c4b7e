"""The calibrator file. Those in stored/ stand for users' files, so they are never made again."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from survcal import Calibrator, InputError
from survcal.recalibration import storage
from survcal.recalibration.methods import FITS
from tests.recalibration.tables import table

STORED = Path(__file__).parent / "stored"
CALIBRATOR, PATIENTS = STORED / "calibrator-1.json", STORED / "patients.csv"
TIMES = [0.5, 1.25, 2]


def test_a_stored_calibrator_gives_the_same_numbers():
    expected = pl.read_csv(STORED / "expected.csv", schema_overrides={"fold": pl.String})
    found = Calibrator.load(CALIBRATOR).predict(PATIENTS, TIMES)
    assert_frame_equal(found, expected, rel_tol=0, abs_tol=1e-12)


def test_the_documented_formulas_give_them_too():
    models = {each["model"]: each for each in json.loads(CALIBRATOR.read_text())["models"]}
    expected = pl.read_csv(STORED / "expected.csv").to_dicts()
    for patient, result in zip(pl.read_csv(PATIENTS).to_dicts(), expected, strict=True):
        model = models[patient["model"]]
        (fitted,) = model["maps"]
        knots, scale = fitted["knots"], fitted["folds"][str(patient["fold"])]
        if model["form"] == "risk":
            value = np.full(len(knots), patient["risk"])
        else:
            (times,) = model["input_times"]
            own = np.interp(knots, [0, *times], [0, *(patient[f"F({t:g})"] for t in times)])
            value = np.log(1e-12 - np.log(1 - own))
        z = (value - scale["centre"]) / scale["spread"]
        nodes = np.broadcast_to(fitted["nodes"], np.shape(fitted["risk"]))
        risk = np.maximum.accumulate(list(map(np.interp, z / (4 + abs(z)), nodes, fitted["risk"])))
        steps = np.searchsorted(fitted["cohort_times"], [*knots, *TIMES], side="right")
        at_knots, at_times = np.split(np.append(0, fitted["cohort_risk"])[steps], [len(knots)])
        found = np.interp(at_times, [0, *at_knots], [0, *risk])
        letter, found = ("F", found) if model["competing_events"] else ("S", 1 - found)
        assert [result[f"{letter}({t})"] for t in TIMES] == pytest.approx(found, abs=1e-12)


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("form", ["log_hazard", "hazards"])
def test_saving_loses_no_bit(tmp_path, form, method):
    known = table(form, 90).with_columns(model=pl.lit('é "[\n1]"'))
    fitted = Calibrator.fit(known, method=method)
    fitted.save(tmp_path / "calibrator.json")
    loaded = Calibrator.load(tmp_path / "calibrator.json")
    assert loaded.predict(known).equals(fitted.predict(known))
    assert repr(loaded) == repr(fitted)


def test_a_file_that_a_tool_reformatted_still_loads(tmp_path):
    text = json.dumps(json.loads(CALIBRATOR.read_text()), sort_keys=True, indent=4)
    path = tmp_path / "calibrator.json"
    path.write_text(text.replace("1.0,", "1,"), encoding="utf-8-sig", newline="\r\n")
    found, expected = (Calibrator.load(each).predict(PATIENTS) for each in (path, CALIBRATOR))
    assert found.equals(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:2000], "is damaged: it is not JSON"),
        (lambda text: "", "it is not JSON"),
        (lambda text: "[1, 2]", "is not a calibrator file"),
        (lambda text: text.replace('"risk",', '"log_hazard",'), "does not match its checksum"),
        (lambda text: text.replace('_version": 1', '_version": 2'), "version 2, .* Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    (tmp_path / "calibrator.json").write_text(change(CALIBRATOR.read_text()))
    with pytest.raises(InputError, match=message):
        Calibrator.load(tmp_path / "calibrator.json")


@pytest.mark.parametrize("field", ["knots", "nodes", "risk", "cohort_risk", "folds"])
@pytest.mark.parametrize("value", [None, [], [[0.5]], [2.0, 1.0]])
def test_so_is_one_whose_checksum_fits_but_whose_fields_do_not(tmp_path, field, value):
    content = json.loads(CALIBRATOR.read_text())
    del content["sha256"]
    content["models"][0]["maps"][0][field] = value
    path = tmp_path / "calibrator.json"
    path.write_text(json.dumps(content | {"sha256": storage._checksum(content)}))
    with pytest.raises(InputError, match="edited or damaged"):
        Calibrator.load(path)
