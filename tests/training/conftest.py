import pytest

from tests.training.cohorts import write_cohort


@pytest.fixture
def tiny(tmp_path):
    return write_cohort(tmp_path / "tiny")
