import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.samples import HOSTILE

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a folder's report. Any other request, message, error or dialog fails the test."""
    page, noise, opened = browser.new_page(), [], []
    page.on("request", lambda request: request.url in opened or noise.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, noise.append)

    def open_report(folder):
        opened.append((folder / "report.html").as_uri())
        page.goto(opened[-1])
        return page

    yield open_report
    page.close()
    assert noise == []


def column(table, position):
    return [
        text.split("\n")[0] for text in table.locator(f"td:nth-child({position})").all_inner_texts()
    ]


def test_tables_sort_by_number_and_by_text(visit, demo, demo_folder):
    table = visit(demo_folder).locator("#overview table").first
    given = demo.summary.filter(headline=True).join(demo.runs, ["model", "method"], how="semi")
    rising = given.sort("oe")["model"].to_list()
    assert column(table, 1) != rising

    table.get_by_role("button", name="O/E").click()
    assert column(table, 1) == rising
    table.get_by_role("button", name="O/E").press("Enter")
    assert column(table, 1) == rising[::-1]
    assert table.locator("th[aria-sort=descending]").all_inner_texts() == ["O/E"]
    table.get_by_role("button", name="Model").click()
    assert column(table, 1) == ["Cox", "Network", "SVM"]


def test_nothing_spills_over_a_phone_or_a_printed_page(visit, demo_folder):
    page = visit(demo_folder)
    page.evaluate("for (const part of document.querySelectorAll('details')) part.open = true")
    for media, width in (("screen", 360), ("print", 688)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_names_stay_text(visit, hostile_folder):
    page = visit(hostile_folder)
    assert sorted(column(page.locator("#overview table").first, 1)) == sorted(HOSTILE)
    assert page.locator("img, b, i, u").count() == 0


def test_folded_evidence_opens_from_the_overview_and_for_printing(visit, hostile_folder):
    page = visit(hostile_folder)
    unfolded = page.locator(".run[open]")
    assert unfolded.count() == 0
    page.locator("#overview table a").first.click()
    assert unfolded.count() == 1
    assert unfolded.locator("svg.chart").first.is_visible()

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert unfolded.count() == 8
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert unfolded.count() == 1
