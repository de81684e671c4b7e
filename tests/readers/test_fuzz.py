"""Seeded damage to tables and folders ends only in a study or in an `InputError`."""

import os
import random

import numpy as np
import pytest

from survcal.errors import InputError
from survcal.readers import read_study
from tests.readers import layouts
from tests.readers.tables import CLEAN, write
from tests.readers.test_prediction_table import FIVE_FORMS, OUTCOMES, long
from tests.readers.test_saved_forms import EUROPEAN, SAVED

ROUNDS = int(os.environ.get("SURVCAL_FUZZ_ROUNDS", 100))
CELLS = [
    *("", " ", "NA", "nan", "inf", "-1", "0", "1", "2", "1e999", "1e308", "1,5", '"', "dead", "5%"),
    *("id", "time", "event", "censorship", "entry", "model", "cohort", "fold", "split", "train"),
    *("risk", "horizon", "survival", "S(0)", "F(12)", "S(1e999)", "logit_1", "edge_1", "^.*$", "*"),
]


def damage_cells(text, rng):
    separator = ";" if ";" in text else ","
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(rng.randint(1, 3)):
        row = rng.choice(rows)
        column = rng.randrange(len(row))
        match rng.randrange(6):
            case 0:
                rows.insert(rng.randrange(len(rows)), list(row))
            case 1:
                rows = [[*r[:column], *r[column + 1 :]] or [""] for r in rows]
            case 2:
                rows = [[*r, rng.choice(CELLS)] for r in rows]
            case _:
                row[column] = rng.choice(CELLS)
    return "\n".join(separator.join(row) for row in rows)


def damage_bytes(content, rng):
    data = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([1, 1, 1, 0, 8])] = rng.randbytes(rng.choice([1, 1, 1, 0]))
    return bytes(data)


def ends_well(given, **options):
    """Whether it was read. Anything but a sound study or a message that names the input fails."""
    try:
        study = read_study(given, **options)
    except InputError as error:
        assert str(given.parent) in str(error) or "The models" in str(error)
        return False
    for sample in (fold.sample for run in study.runs for fold in run.folds):
        curves, score = sample.predictions.curves, sample.predictions.score
        assert len(sample) and (sample.outcomes.time >= 0).all()
        assert score is None or np.isfinite(score).all()
        assert curves is None or ((curves.risk >= 0) & (curves.risk <= 1)).all()
    return True


@pytest.mark.parametrize("text", [CLEAN, EUROPEAN, FIVE_FORMS, long().write_csv()], ids=range(4))
def test_damaged_cells(text, tmp_path):
    rng = random.Random(0)
    read = [ends_well(write(tmp_path, damage_cells(text, rng))) for _ in range(ROUNDS)]
    assert any(read) and not all(read)


def test_damaged_outcomes(tmp_path):
    rng, path = random.Random(0), write(tmp_path, CLEAN, "predictions.csv")
    tables = (write(tmp_path, damage_cells(OUTCOMES, rng)) for _ in range(ROUNDS))
    assert {ends_well(path, outcomes=table) for table in tables} == {True, False}


@pytest.mark.parametrize("form", ["tabs", "gzip", "zip from a Mac", "parquet", "xlsx"])
def test_damaged_files(form, tmp_path):
    rng, content = random.Random(0), write(tmp_path, SAVED[form]).read_bytes()
    read = [ends_well(write(tmp_path, damage_bytes(content, rng))) for _ in range(ROUNDS)]
    assert not all(read)


@pytest.mark.parametrize("layout", [layouts.mcat, layouts.survpath, layouts.mmp])
def test_damaged_folders(layout, tmp_path):
    rng, folder, read = random.Random(0), layout(tmp_path), []
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for _ in range(ROUNDS):
        path = rng.choice(files)
        content = path.read_bytes()
        path.write_bytes(damage_bytes(content, rng))
        read.append(ends_well(folder))
        path.write_bytes(content)
    assert any(read) and not all(read)
