"""`survcal tcga` against a server that misbehaves, and after being killed."""

import signal
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
import stamina

from tests.tcga.servers import star_counts


@pytest.fixture
def files(gdc):
    """Ten plain patients; the paths that serve their RNA."""
    paths = []
    for number in range(10):
        gdc.add_case(f"TCGA-AA-{number:04}", seen=[100 + number])
        content = star_counts([("ENSG01.1", "TP53", number)])
        paths.append(gdc.add_file(f"TCGA-AA-{number:04}-01A", content))
    return paths


@pytest.fixture
def clean(files, gdc, cli, tmp_path):
    """The table that an untroubled run writes."""
    assert cli("tcga", "BRCA", "--out", tmp_path / "clean", "--api", gdc.url)[0] == 0
    gdc.requests.clear()
    return (tmp_path / "clean/cohort.csv").read_bytes()


def test_passing_faults_change_nothing(files, clean, gdc, tcga, tmp_path):
    gdc.faults["/status"] += [503, "empty"]
    gdc.faults["/cases"] += [429, None, "empty page", "cut", None, "empty"]
    gdc.faults["/files"] += [None, 503, 502, "short"]
    for path, fault in zip(
        files, [429, 503, "cut", "corrupt", "short", "long", "empty"], strict=False
    ):
        gdc.faults[path] += [fault, fault]
    status, _, err = tcga("BRCA")
    assert status == 0 and not any(gdc.faults.values())
    assert (tmp_path / "out/cohort.csv").read_bytes() == clean
    assert err.count("Trying again") == 2 + 4 + 3 + 14


def test_retries_back_off_and_obey_retry_after(files, gdc, tcga, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    gdc.faults["/status"] += [429, 503, 503, 503, 503, 503]
    with stamina.set_testing(False):
        assert tcga("BRCA")[0] == 0
    assert waits[0] == 1
    assert all(2**k <= wait <= 2**k + 1 for k, wait in enumerate(waits[1:])) and len(waits) == 6


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [("corrupt", "got md5", 7), ("cut", "complete message", 7), (503, "503", 7), (403, "403", 1)],
)
def test_a_lasting_fault_stops_the_run(files, clean, gdc, tcga, tmp_path, fault, message, tries):
    gdc.faults[files[3]] += [fault] * tries
    status, _, err = tcga("BRCA")
    assert status == 2 and gdc.requests.count(files[3]) == tries
    assert message in err.splitlines()[-1] and "TCGA-AA-0003" in err
    assert not (tmp_path / "out/cohort.csv").exists()
    assert not list((tmp_path / "out").rglob("*0003.*"))
    assert tcga("BRCA")[0] == 0
    assert (tmp_path / "out/cohort.csv").read_bytes() == clean


@pytest.mark.parametrize(
    ("faults", "message"),
    [(["empty page"] * 7, "empty page at record 4 of 10"), (["shifted page"], "changed while")],
)
def test_an_incomplete_list_is_never_taken_for_a_whole_one(files, gdc, tcga, faults, message):
    gdc.faults["/files"] += [None, *faults]
    status, _, err = tcga("BRCA")
    assert status == 2 and message in err.splitlines()[-1]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_rerun_fetches_only_what_a_kill_left(files, clean, gdc, tcga, tmp_path, stop, status):
    gdc.faults[files[5]] += ["stall"]
    out = tmp_path / "out"
    command = [sys.executable, "-m", "survcal", "tcga", "BRCA", "--out", out, "--api", gdc.url]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # Even in a background job.
    with subprocess.Popen(command, preexec_fn=hear_ctrl_c) as process:
        try:
            assert gdc.stalled.wait(120)
            while len(list(out.glob("downloads/*.tsv"))) < 9 and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(stop)
            assert process.wait(60) == status
        finally:
            process.kill()
    assert not (out / "cohort.csv").exists()
    truncated, altered = sorted(out.glob("downloads/*.tsv"))[:2]
    truncated.write_bytes(truncated.read_bytes()[:-3])
    altered.write_bytes(altered.read_bytes().replace(b"\t1\t", b"\t2\t"))
    gdc.requests.clear()
    assert tcga("BRCA")[0] == 0
    assert sorted(gdc.downloads()) == sorted([files[0], files[1], files[5]])
    assert (out / "cohort.csv").read_bytes() == clean


def test_a_file_identifier_cannot_name_a_path(files, gdc, tcga):
    gdc.records["/files"][0]["file_id"] = "../../elsewhere"
    status, _, err = tcga("BRCA")
    assert status == 2 and "not a GDC file identifier" in err and not gdc.downloads()


def test_a_wrong_address_fails_at_once(gdc, cli, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        for api in (closed, f"{gdc.url}/wrong", gdc.url.removeprefix("http://")):
            status, _, err = cli("tcga", "BRCA", "--out", tmp_path, "--api", api)
            assert status == 2 and "--api" in err and "Trying again" not in err
