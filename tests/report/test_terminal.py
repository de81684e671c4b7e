import io
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

import survcal
from survcal.report.terminal import print_summary
from tests.report.samples import HOSTILE, predictions


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(audit):
        print_summary(audit)
        return capsys.readouterr().out

    return run


def test_one_model_gets_its_sentence_its_numbers_and_a_next_step(single, printed):
    text = printed(single)
    (row,) = single.summary.filter(method="original", headline=True).to_dicts()
    assert row["sentence"] in " ".join(text.split())
    assert f"{row['c_index']:.3f}  {row['oe']:.2f}" in text
    assert "survcal recalibrate INPUT" in text
    assert len(text.splitlines()) < 20


def test_a_failure_at_another_horizon_is_told_beside_the_headline(single, printed):
    verdict = pl.when("headline").then(pl.lit("calibrated")).otherwise(pl.lit("miscalibrated"))
    audit = replace(single, summary=single.summary.with_columns(verdict=verdict))
    headline, other = audit.summary.filter(method="original").sort("verdict").to_dicts()
    text = " ".join(printed(audit).split())
    times = f"at time {other['horizon']:g}; calibrated at time {headline['horizon']:g}"
    assert f"Mine: miscalibrated {times} {other['sentence']} {headline['sentence']}" in text


def test_failing_subgroups_are_in_the_first_sentence(unfair, printed):
    text = " ".join(printed(unfair).split())
    assert "Unfair is calibrated at time 4, but miscalibrated in arm <b>A</b> and arm B." in text


def test_many_runs_take_a_line_a_model_and_names_stay_text(hostile_run):
    lines = hostile_run[1].splitlines()
    for name in HOSTILE:
        assert sum(line.startswith(f"{name}  ") for line in lines) == 1
    assert max(map(len, lines)) <= 80


def test_markup_and_control_characters_do_not_act(printed):
    name = "[red]a[/b]:smile:\x1b[2J\u202e"
    text = printed(survcal.audit(predictions({name: 1}), protocol="paper", recalibrate="none"))
    assert r"[red]a[/b]:smile:\x1b[2J\u202e" in text
    assert not {"\x1b", "\u202e"} & set(text)


def test_a_warning_that_runs_share_is_printed_once_with_their_names(hostile, printed):
    rows = hostile.runs.head(2).select(
        "model", "cohort", level=pl.lit("warning"), message=pl.lit("Mind the gap.")
    )
    text = " ".join(printed(replace(hostile, findings=rows)).split())
    first, second = (f"{model} on {cohort}" for model, cohort, *_ in rows.rows())
    assert f"Warning: {first} and {second}: Mind the gap." in text


def test_an_untestable_model_gets_its_reason_and_no_number(untestable, printed):
    text = " ".join(printed(untestable).split())
    assert untestable.summary.filter(headline=True)["sentence"][0] in text
    assert "None" not in text


def test_a_terminal_without_unicode_gets_escapes(single, monkeypatch):
    narrow = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", narrow)
    note = pl.DataFrame([{"level": "info", "model": "\u03b2", "cohort": None, "message": "Seen."}])
    print_summary(replace(single, findings=note))
    assert rb"\u03b2: Seen." in narrow.buffer.getvalue()


def test_the_summary_loads_neither_matplotlib_nor_jinja():
    code = "import sys, survcal.report.terminal, survcal.report.write; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2"} & set(loaded)
