import html
import re
import shutil
import subprocess

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import survcal
from survcal.report import tabular, wording
from survcal.report.methods import describe
from survcal.report.paper_tables import paper_tables
from survcal.report.tabular import Cell, Table
from survcal.report.view import View
from tests.report.samples import HOSTILE, predictions


def rows_of(audit, name):
    table = paper_tables(View(audit))[name]
    return [dict(zip(table.header, map(str, row), strict=True)) for row in table.rows]


def rendered_cells(markdown):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    return [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)]


def test_the_three_tables_hold_the_audits_numbers(paper):
    first, second, third = (rows_of(paper, f"table{k}")[0] for k in (1, 2, 3))
    folds = paper.folds.filter(model="Cox", method="original")
    for fold, p in folds.select("fold", "p_value").rows():
        assert first[f"Fold {fold}"] == ("<0.001" if p < 0.001 else f"{p:.3f}")
    assert first["Rejected"] == second["Folds rejected"] == f"{folds['reject'].sum()}/5"
    assert second["C-index"] == f"{folds['c_index'].mean():.3f} ± {folds['c_index'].std():.3f}"
    platt = paper.folds.filter(model="Cox", method="platt")
    assert third["Calibrator"] == "Platt"
    assert third["Before"] == first["Rejected"]
    assert third["After"] == f"{platt['reject'].sum()}/5"
    assert third["IBS after"] == f"{platt['ibs'].mean():.3f}"


def test_table_1_takes_the_headline_horizon(demo):
    horizon = demo.summary.filter(headline=True)["horizon"][0]
    folds = demo.folds.filter(model="Cox", method="original", horizon=horizon)
    shown = list(rows_of(demo, "table1")[0].values())[1:-1]
    assert shown == [wording.p_value(p) for p in folds["p_value"]]


def test_one_validation_set_is_never_called_a_fold(single):
    tables = paper_tables(View(single))
    assert "fold" not in " ".join(map(tabular.markdown, tables.values())).lower()
    methods = describe(View(single)).text
    assert "fold" not in methods
    assert "four of five random parts" in methods
    verdicts = single.summary.filter(headline=True)["verdict"].to_list()
    assert [rows_of(single, "table3")[0][when] for when in ("Before", "After")] == verdicts


def test_table_2_marks_a_verdict_that_fails_elsewhere(unfair):
    assert rows_of(unfair, "table2")[0]["Verdict"] == "calibrated*"
    assert "*Unfair is miscalibrated in arm" in paper_tables(View(unfair))["table2"].caption


def test_many_folds_become_rows():
    audit = survcal.audit(predictions({"A": 1}, folds=12), protocol="paper", recalibrate="none")
    assert [row["Fold"] for row in rows_of(audit, "table1")] == audit.folds["fold"].to_list()


@given(st.text(r"ab1 \`*_[]()<>&;#|$~!", min_size=1).map(str.strip).filter(bool))
def test_any_name_comes_back_from_markdown(name):
    table = Table("A caption.", ["Model", "Other"], [[Cell(name), Cell("x")]])
    assert rendered_cells(tabular.markdown(table)) == [name, "x"]


def test_names_stay_text_in_saved_tables(hostile_folder):
    assert set(HOSTILE) <= set(rendered_cells((hostile_folder / "tables/table1.md").read_text()))
    latex = (hostile_folder / "tables/table1.tex").read_text()
    assert r"a\$\_\$b & " in latex
    assert r"\textless{}img src=x onerror=alert(1)\textgreater{} & " in latex
    assert "'=1+1" in pl.read_csv(hostile_folder / "summary.csv")["model"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles(hostile_folder, demo_folder, tmp_path):
    names = [r"\input{x}", "[1]", "*", "50% & #1", "a^b~c", "\x1b[0m", "\u03b2-VAE", "Zürich"]
    long = Table("Long.", ["Model"], [[Cell(name)] for name in names * 10])
    tables = [*hostile_folder.glob("tables/*.tex"), *demo_folder.glob("tables/*.tex")]
    body = "\n".join([tabular.latex(long, "long"), *(t.read_text("utf-8") for t in tables)])
    source = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{source}\n{body}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log


def test_the_methods_state_what_was_run_and_nothing_else(demo, paper, single):
    ours, theirs, alone = (describe(View(audit)).text for audit in (demo, paper, single))
    assert "2,982 patients and 1,272 events in 5 folds, assessed at 3 and 5 years" in ours
    for phrase in ("doubly robust", "ridge Cox", "net benefit", "Breslow", "KM shift"):
        assert phrase in ours
    assert "D'Agostino-Nam" in theirs
    assert "drops patients censored" in theirs
    for phrase in ("doubly robust", "ridge Cox", "net benefit"):
        assert phrase not in theirs
    for phrase in ("folds were", "Breslow", "KM shift", "competing"):
        assert phrase not in alone


def test_the_methods_claim_no_test_and_no_probabilities_where_there_were_none(untestable):
    text = describe(View(untestable)).text
    assert "No calibration test could be run." in text
    for phrase in ("KM shift", "P-values", "controls", "recalibrated"):
        assert phrase not in text


def test_the_methods_follow_the_settings_and_number_their_references():
    table = predictions({"A": 1}).with_columns(event=pl.col("event") * (1 + (pl.col("arm") == "B")))
    audit = survcal.audit(table, horizons=4, correction="holm", alpha=0.01, recalibrate="none")
    methods = describe(View(audit))
    assert "recalibrated" not in methods.text
    cited = [int(k) for k in re.findall(r" \((\d+)\)", methods.text)]
    assert cited == list(range(1, len(methods.references) + 1))
    for phrase, author in (("incidence", "Aalen"), ("Holm method", "Holm")):
        number = int(re.search(rf"{phrase} \((\d+)\)", methods.text)[1])
        assert methods.references[number - 1].startswith(author)
    assert "at 0.01" in methods.text
