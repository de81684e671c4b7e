"""The examples in the tutorial and the Python reference, and every page's links."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import survcal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial_runs_and_prints_what_it_says(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found, printed = {}, ""
    for language, text in blocks("docs/tutorial.md"):
        if language == "python":
            exec(text, found)
        elif language == "sh":
            status, printed, _ = cli(*shlex.split(text)[1:])
            assert status == 0
        elif language == "csv":
            assert Path("predictions.csv").read_text().startswith(text)
        else:
            assert " ".join(text.split()) in " ".join(printed.split())
    assert pl.read_csv("calibrated.csv")["S(5)"].equals(found["calibrated"]["S(5)"])


def test_the_python_reference_runs_and_names_everything(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(text for _, text in blocks("docs/python.md")), {})
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in survcal.__all__ if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
