import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

import survcal
from survcal.auditing.tables import SCHEMAS
from survcal.cli.app import COMMANDS
from tests.cohorts import weibull


@pytest.fixture
def table(tmp_path):
    weibull(distort=lambda x: 2 * x).write_csv(tmp_path / "model.csv")
    return tmp_path / "model.csv"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_finds_the_published_recipe_miscalibrated_and_repairs_it(cli, tmp_path):
    status, printed, _ = cli("demo", "--out", tmp_path)
    assert status == 0
    assert "miscalibrated" in printed
    assert (tmp_path / "report.html").is_file()
    network = survcal.Audit.load(tmp_path).summary.filter(model="Network", headline=True)
    assert network["verdict"].to_list() == ["miscalibrated", "calibrated"]


def test_exit_statuses(cli, table, tmp_path):
    common = ("--out", tmp_path / "out", "--no-report")
    assert cli("audit", table, *common)[0] == 0
    assert cli("audit", table, *common, "--fail-if-miscalibrated")[0] == 1
    weibull().write_csv(table)
    assert cli("audit", table, *common, "--fail-if-miscalibrated")[0] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--horizon", "0"], "above 0"),
        (["--horizon", "nan"], "not a finite number"),
        (["--horizon", "soon"], "soon"),
        (["--recalibrate", "magic"], "Choose from"),
        (["--recalibrate", "none", "--recalibrate", "cox"], "one or the other"),
        (["--alpha", "5"], "between 0 and 1"),
        (["--oe-margin", "0.8"], "ratios above 1"),
        (["--seed", "-1"], "0 or more"),
        (["--protocol", "other"], "other"),
        (["missing.csv"], "missing.csv"),
    ],
)
def test_bad_usage_gets_a_message_and_writes_nothing(cli, table, tmp_path, options, words):
    status, _, message = cli("audit", table, *options, "--out", tmp_path / "out")
    assert status == 2
    assert words in message
    assert not (tmp_path / "out").exists()


def test_a_saved_audit_opens_whole(table, tmp_path):
    audit = survcal.audit(table, by="fold")
    audit.save(tmp_path, report=False)
    loaded = survcal.Audit.load(tmp_path)
    assert (loaded.settings, loaded.inputs) == (audit.settings, audit.inputs)
    assert all(getattr(loaded, name).equals(getattr(audit, name)) for name in SCHEMAS)
    assert "p000001" not in audit.to_json()


def test_an_audit_of_format_1_still_opens():
    path = Path(__file__).with_name("stored") / "audit-1.json"
    stored, audit = json.loads(path.read_text()), survcal.Audit.load(path)
    for name in (name for name in SCHEMAS if stored.get(name)):
        assert getattr(audit, name).select(list(stored[name][0])).to_dicts() == stored[name]


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"format": "survcal-audit", "format_version": 99}', "newer"), ("[1", "not a whole")],
)
def test_an_audit_that_cannot_be_opened_says_why(tmp_path, text, words):
    (tmp_path / "audit.json").write_text(text)
    with pytest.raises(survcal.InputError, match=words):
        survcal.Audit.load(tmp_path)


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_an_interrupt_leaves_earlier_outputs_whole(
    cli, table, tmp_path, monkeypatch, trouble
):
    cli("audit", table, "--out", tmp_path, "--no-report")
    earlier = contents(tmp_path)

    def fail(*_):
        raise trouble

    monkeypatch.setattr("survcal.api.write_report", fail)
    assert cli("audit", table, "--out", tmp_path, "--horizon", 0.7)[0] in (2, 130)
    assert contents(tmp_path) == earlier


def test_an_input_is_never_overwritten(cli, table, tmp_path):
    named_like_an_output = table.rename(tmp_path / "folds.csv")
    earlier = contents(tmp_path)
    status, _, message = cli("audit", named_like_an_output, "--out", tmp_path, "--no-report")
    assert (status, contents(tmp_path)) == (2, earlier)
    assert "would be overwritten" in message


def test_a_rerun_removes_its_own_stale_files_and_no_others(cli, table, tmp_path):
    out = tmp_path / "out"
    cli("audit", table, "--out", out, "--by", "fold", "--horizon", 1)
    (out / "figures/mine.png").write_text("mine")
    (out / "comparisons.csv").write_text("mine")
    cli("audit", table, "--out", out, "--no-report", "--recalibrate", "none")
    kept = {"folds.csv", "summary.csv", "controls.csv", "audit.json", "mine.png", "comparisons.csv"}
    assert {path.name for path in contents(out)} == kept


def modules_after(*arguments):
    code = "import sys; from survcal.cli.app import main; main(sys.argv[1:]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return set(printed.splitlines()[-1].split())


def test_heavy_libraries_are_imported_only_when_needed(table, tmp_path):
    assert not {"numpy", "polars"} & modules_after("--help")
    loaded = modules_after("audit", table, "--out", tmp_path, "--no-report")
    assert "polars" in loaded
    assert not {"torch", "matplotlib", "scipy.stats", "pandas"} & loaded


@pytest.mark.parametrize("command", [each.__name__ for each in COMMANDS])
def test_each_commands_help_has_an_example(cli, command):
    status, printed, _ = cli(command, "--help")
    assert status == 0
    assert printed.count(f"survcal {command}") >= 2


def test_every_public_name_resolves():
    assert all(getattr(survcal, name).__doc__ for name in survcal.__all__)
