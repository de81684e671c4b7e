"""The examples and the names in docs/input.md and docs/libraries.md."""

import re
from pathlib import Path

import pytest

from survcal.readers import names, read_study
from tests.readers.tables import numbers, write

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_wide_and_long_examples_give_the_same_curves(tmp_path):
    wide, long = (
        numbers(read_study(write(tmp_path, text))) for text in examples("input.md", "csv")
    )
    assert wide[0][2:] == long[0][2:]


def test_every_listed_name_has_its_role():
    table = (DOCS / "input.md").read_text("utf-8").split("| Also recognised |")[1].split("\n\n")[0]
    for row in table.splitlines()[2:]:
        role, *others = re.findall("`(.+?)`", row)
        assert {names.role_of(name)[0] for name in others} == {role}


@pytest.mark.filterwarnings("ignore:::torchtuples", "ignore:::pycox")
def test_the_examples_for_other_libraries_run():
    found = {}
    exec("\n".join(examples("libraries.md", "python")), found)
    original = found["result"].summary.filter(method="original")
    assert original["model"].to_list() == ["lifelines", "network", "pycox", "scikit-survival"]
    assert original["auc"].min() > 0.7
    assert found["search"].best_params_ == {"alpha": 1}
