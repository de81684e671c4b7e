"""The examples and the field names in docs/recalibration.md."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

from tests.readers.test_docs import DOCS, examples
from tests.recalibration.test_storage import CALIBRATOR

PAGE = "recalibration.md"


def test_the_examples_run_and_give_what_the_page_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    exec("\n".join(examples(PAGE, "python")), found)
    new, shown = examples(PAGE, "csv")
    Path("new.csv").write_text(new)
    for command in examples(PAGE, "sh")[0].splitlines():
        assert cli(*command.split()[1:])[0] == 0
    written, shown = pl.read_csv("calibrated.csv"), pl.read_csv(shown.encode())
    assert written.columns == shown.columns
    for column in ("S(5)", "S(10)"):
        assert written[column].to_list() == pytest.approx(shown[column].to_list(), abs=5e-4)
    assert found["curves"]["S(5)"].item() == written["S(5)"][0]


def test_every_field_of_the_file_is_described():
    content = json.loads(CALIBRATOR.read_text())
    fields = {*content, *content["models"][0], *content["models"][0]["maps"][0]}
    assert fields <= set(re.findall(r"`(\w+)`", (DOCS / PAGE).read_text("utf-8")))
