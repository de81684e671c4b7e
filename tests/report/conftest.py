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
def hostile():
    """Eight runs, with a name that could act in every place where a user gives one."""
    models = dict(zip(HOSTILE, (1, 3, 1, 0.3), strict=True))
    table = pl.concat(
        predictions(models, cohort=cohort, seed=seed) for seed, cohort in enumerate(["../x", "/X"])
    )
    table = table.with_columns(fold=pl.format("<i>${}_$", "fold"))
    return survcal.audit(table, horizons=4, by="arm", time_unit="<u>$^$")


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


@pytest.fixture(scope="session")
def hostile_folder(hostile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile") / "deep" / "out"
    hostile.save(folder)
    return folder
