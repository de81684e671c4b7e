import os
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

import survcal
from survcal.example import COVARIATES, PREDICTIONS
from tests.report.samples import HOSTILE, predictions


@pytest.fixture(scope="session")
def demo():
    return survcal.audit(PREDICTIONS, horizons=[3, 5], time_unit="years", covariates=COVARIATES)


@pytest.fixture(scope="session")
def paper():
    return survcal.audit(PREDICTIONS, protocol="paper")


@pytest.fixture(scope="session")
def single():
    """One wrong model on one validation set."""
    return survcal.audit(predictions({"Mine": 3}, folds=1))


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    """The real command on eight runs, with a name that could act wherever a user gives one."""
    models = dict(zip(HOSTILE, (1, 3, 1, 0.3), strict=True))
    table = pl.concat(
        predictions(models, cohort=cohort, seed=seed) for seed, cohort in enumerate(["../x", "/X"])
    )
    source = tmp_path_factory.mktemp("input") / "a&b.csv"
    table.with_columns(fold=pl.format("<i>${}_$", "fold")).write_csv(source)
    root = tmp_path_factory.mktemp("hostile")
    (root / "deep").mkdir()
    options = ["--out", "out", "--horizon", "4", "--by", "arm", "--time-unit", "<u>$^$"]
    done = subprocess.run(
        [sys.executable, "-m", "survcal", "audit", source, *options],
        cwd=root / "deep",
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    return root / "deep" / "out", done.stdout


@pytest.fixture(scope="session")
def hostile_folder(hostile_run):
    return hostile_run[0]


@pytest.fixture(scope="session")
def hostile(hostile_folder):
    return survcal.Audit.load(hostile_folder)


@pytest.fixture(scope="session")
def unfair():
    """A model that passes overall and fails in both arms. One patient is a group alone."""
    table = predictions({"Unfair": 1}, n=2000, folds=1).with_columns(
        pl.col("S(4)") ** pl.when(arm="B").then(1.5).otherwise(0.67),
        arm=pl.when(id="patient-00007").then("id").otherwise("arm"),
    )
    audit = survcal.audit(table.drop("S(8)"), by="arm", recalibrate="none")
    return replace(audit, summary=audit.summary.with_columns(verdict=pl.lit("calibrated")))


@pytest.fixture(scope="session")
def untestable():
    """A score on one validation set, which has no probabilities to test or draw."""
    table = predictions({"Score": 1}, folds=1).select("time", "event", risk=-pl.col("S(4)"))
    return survcal.audit(table, recalibrate="none")


@pytest.fixture(scope="session")
def demo_folder(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo.save(folder)
    return folder
