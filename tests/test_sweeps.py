"""Sweeps on a real Dask scheduler with two worker processes, all on loopback."""

import gc
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl
import psutil
import pytest
from distributed import Client

from survcal import parallel
from survcal.errors import InputError
from survcal.parallel import run_jobs
from tests.tcga.generated import fetch_project
from tests.test_parallel import die_once, product_sum, raise_awkward, refuse

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Cluster:
    """The processes run in another folder than the client, as they would on other machines."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")
        self.workers = []
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]

    def _start(self, role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
        process = subprocess.Popen(
            [*command, "--scheduler-file", self.file],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": self.folder},
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def client(self):
        return Client(self.address, set_as_default=False)

    def two_workers(self):
        """Replace any that a test killed. One has threads to spare, which jobs must not use."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            threads = str(1 + len(self.workers))
            options = ("--no-nanny", "--memory-limit", "0", "--nthreads", threads)
            self.workers.append(self._start("worker", *options))
        with self.client() as client:
            wait_until(lambda: len(client.nthreads()) == 2)
        return self


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def cluster(started):
    return started.two_workers()


def alone(folder, place):
    """Fail if another job is in the same place; `place` is a function that names it."""
    marker = folder / str(place())
    marker.touch(exist_ok=False)
    time.sleep(0.1)
    marker.unlink()
    return os.getpid()


def one_card():
    return "the-only-card"


def test_the_cluster_listens_on_loopback_only(cluster):
    for process in [cluster.scheduler, *cluster.workers]:
        sockets = psutil.Process(process.pid).net_connections()
        assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}


def test_same_results_with_a_killed_worker_and_failing_jobs(cluster, tmp_path):
    jobs = {str(seed): partial(product_sum, seed) for seed in range(6)}
    odd = {"victim": partial(die_once, tmp_path / "died"), "bad": refuse, "odd": raise_awkward}
    results = run_jobs(jobs | odd, scheduler=cluster.address)
    assert {name: results[name] for name in jobs} == run_jobs(jobs, workers=1)
    assert results["victim"] == "second try"
    assert isinstance(results["bad"].error, InputError)
    assert "Awkward: this and that" in str(results["odd"])
    wait_until(lambda: -signal.SIGKILL in [worker.poll() for worker in cluster.workers])


def test_jobs_share_neither_a_process_nor_a_gpu(cluster, tmp_path):
    pids = {worker.pid for worker in cluster.workers}
    jobs = {str(n): partial(alone, tmp_path, os.getpid) for n in range(8)}
    assert set(run_jobs(jobs, scheduler=cluster.address).values()) <= pids

    jobs = {str(n): partial(alone, tmp_path, one_card) for n in range(8)}
    with cluster.client() as client:
        client.run(setattr, parallel, "_gpu_identity", one_card)
        assert set(run_jobs(jobs, scheduler=cluster.address, gpu=True).values()) <= pids

        chosen = min(client.nthreads())
        client.run(declare_gpus, 1, workers=[chosen])
        used = set(run_jobs(jobs, scheduler=cluster.address, gpu=True).values())
        assert used == {client.run(os.getpid)[chosen]}
        client.run(declare_gpus, 0, workers=[chosen])


async def declare_gpus(count, dask_worker):
    await dask_worker.set_resources(GPU=count)


def sabotage(folder):
    """In a worker: the cluster's first training step kills it, and one fold fails until mended."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    register_optimizer_step_post_hook(lambda *_: die_once(folder / "died"))
    attempt = parallel._attempt

    def fail():
        raise MemoryError("the card is full")

    def attempt_or_fail(job):
        doomed = getattr(job, "label", "") == "SNN, fold 1" and not (folder / "mended").exists()
        return attempt(fail if doomed else job)

    parallel._attempt = attempt_or_fail


def test_a_troubled_sweep_gives_the_local_predictions_and_audit(
    cluster, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    fetch_project(tmp_path)
    train = shlex.split("train cohort.csv --slides slides --model AMIL-concat SNN --folds 3")
    train += ["--epochs", 2]
    on_cluster = ("--out", "cluster", "--scheduler", cluster.address)
    assert cli(*train, "--out", "local", "--workers", 1)[0] == 0
    local = Path("local/predictions.csv").read_text()

    with cluster.client() as client:
        client.run(sabotage, tmp_path)
    status, _, err = cli(*train, *on_cluster)
    wait_until(lambda: -signal.SIGKILL in [worker.poll() for worker in cluster.workers])
    assert status == 2 and "SNN, fold 1 failed" in err and "the card is full" in err
    assert set(pl.read_csv("cluster/predictions.csv")["model"]) == {"AMIL-concat"}

    (tmp_path / "mended").touch()
    status, out, _ = cli(*train, *on_cluster)
    assert status == 0 and "Reused 5" in out
    assert Path("cluster/predictions.csv").read_text() == local

    audit = ("audit", "local/predictions.csv", "--no-report")
    assert cli(*audit, "--out", "local", "--workers", 1)[0] == 0
    assert cli(*audit, *on_cluster)[0] == 0
    for table in ("folds.csv", "summary.csv"):
        assert Path("cluster", table).read_text() == Path("local", table).read_text()


@pytest.mark.parametrize(
    ("scheme", "accepts"), [("tcp", False), ("tcp", True), ("http", False)], ids=str
)
def test_an_unreachable_scheduler_is_explained(monkeypatch, scheme, accepts):
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if accepts:
            silent.listen()
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_jobs({"a": int}, scheduler=f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")
    gc.collect()  # An unclosed connection would warn here.
