import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import survcal
from survcal.report import svg
from survcal.report.marks import Chart, Line, Scale
from survcal.report.methods import describe
from survcal.report.page import page
from survcal.report.paper_tables import paper_tables
from survcal.report.view import View
from tests.report.samples import predictions


def html_of(audit):
    view = View(audit)
    return page(view, describe(view), manifest="")


def test_the_verdicts_come_first_and_provenance_last(demo):
    html = html_of(demo)
    sentence = demo.summary.filter(model="Network", method="original", headline=True)["sentence"][0]
    sections = ("next", "overview", "evidence", "controls", "assumptions", "provenance")
    places = [html.index(sentence), *(html.index(f'id="{name}"') for name in sections)]
    assert places == sorted(places)


@pytest.mark.parametrize("name", ["demo", "paper", "single", "hostile", "unfair", "untestable"])
def test_any_audit_gives_a_page_with_no_patient_and_no_missing_value(name, request):
    audit = request.getfixturevalue(name)
    html = html_of(audit)
    assert html.count('<details class="run"') == len(audit.runs)
    assert "patient-0" not in html
    assert not re.search(r"\b(None|nan|inf)\b", html)
    for drawing in re.findall(r'<svg class="chart".*?</svg></svg>', html):
        ElementTree.fromstring(drawing)


def test_a_group_of_one_patient_is_only_in_the_tables(unfair):
    assert "patient-00007" in unfair.subgroups["group"]
    html = html_of(unfair)
    assert "arm: B" in html
    assert "patient-00007" not in html
    assert "Groups of under 5 patients are only in subgroups.csv" in html


def test_leave_one_out_folds_name_no_patient():
    table = predictions({"A": 1}, n=30).with_columns(fold="id")
    audit = survcal.audit(table, horizons=4, recalibrate="none")
    assert "patient-0" not in html_of(audit)
    assert "patient-0" not in str(paper_tables(View(audit)))


def test_a_warning_stands_above_every_verdict():
    table = predictions({"Flipped": 1}).select("time", "event", "fold", risk=pl.col("S(4)"))
    html = html_of(survcal.audit(table, recalibrate="none"))
    assert html.index("rank patients backwards") < html.index('<span class="verdict')


def test_a_failure_away_from_the_headline_is_not_hidden(single):
    verdict = pl.when("headline").then(pl.lit("calibrated")).otherwise(pl.lit("miscalibrated"))
    audit = replace(single, summary=single.summary.with_columns(verdict=verdict))
    other = audit.summary.filter(headline=False)["horizon"][0]
    opening, advice = html_of(audit).split('id="overview"')[0].split('id="next"')
    assert f"<h1>Mine is miscalibrated at time {other:g} and calibrated at" in opening
    assert "Look beyond recalibration" in advice
    assert "Report the calibration" not in advice


def test_a_line_lands_on_its_ticks_and_breaks_at_a_gap():
    scale = Scale("Risk", 0, 1, percent=True)
    line = Line(np.array([0, 0.5, np.nan, 1]), np.array([1, 0.5, np.nan, 0]), "#123456")
    drawn = ElementTree.fromstring(svg.chart(Chart("", "", scale, scale, (line,)), "A line"))
    across = {t.text: t.get("x") for t in drawn.iter("text") if t.get("class") is None}
    pieces = drawn.find("svg/path").get("d").split("M")[1:]
    points = [[point.split(",") for point in piece.split()] for piece in pieces]
    assert [[x for x, _ in piece] for piece in points] == [
        [across["0%"], across["50%"]],
        [across["100%"]],
    ]
    assert float(points[0][0][1]) < float(points[0][1][1]) < float(points[1][0][1])


def test_the_notebook_display_is_inert_and_keeps_its_style_to_itself(hostile, single):
    html = hostile._repr_html_()
    assert "&lt;img src=x onerror=alert(1)&gt;" in html
    assert "<img" not in html
    assert "<script" not in html
    style = re.sub(r"/\*.*?\*/", "", html.split("<style>")[1].split("</style>")[0])
    selectors = [s.strip() for rule in re.findall(r"([^{}]+)\{", style) for s in rule.split(",")]
    assert all(selector.startswith(".survcal ") for selector in selectors)
    assert "Mine is miscalibrated" in single._repr_html_()
