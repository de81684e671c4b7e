"""Jobs in this process and on local workers. Dask clusters are in test_sweeps.py."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from survcal import parallel
from survcal.errors import InputError
from survcal.parallel import Failure, run_jobs


def product_sum(seed):
    matrix = np.random.default_rng(seed).normal(size=(200, 200))
    return (matrix @ matrix).sum()


def refuse():
    raise InputError("fold 3 has no events")


class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def raise_awkward():
    raise Awkward("this", "that")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_once(marker):
    with suppress(FileExistsError):
        marker.touch(exist_ok=False)  # Atomic, so that of two workers only one dies.
        die()
    return "second try"


def hold_gpu(folder):
    device = os.environ["CUDA_VISIBLE_DEVICES"]
    (folder / device).touch(exist_ok=False)
    time.sleep(0.05)
    (folder / device).unlink()
    return device


def test_results_and_failures_do_not_depend_on_the_workers():
    jobs = {f"job {seed}": partial(product_sum, seed) for seed in (3, 1, 2)}
    jobs = {"bad": refuse, **jobs, "awkward": raise_awkward}
    for workers in (1, 2):
        results = run_jobs(jobs, workers=workers)
        assert list(results) == list(jobs)
        assert [results[f"job {seed}"] for seed in (1, 2, 3)] == [*map(product_sum, (1, 2, 3))]
        assert isinstance(results["bad"].error, InputError)
        assert str(results["bad"]) == "fold 3 has no events"
        assert "in refuse" in results["bad"].traceback
        assert "Awkward: this and that" in str(results["awkward"])


def test_a_killed_worker_loses_nothing_and_a_deadly_job_fails_alone(tmp_path):
    jobs = {"victim": partial(die_once, tmp_path / "died"), "deadly": die, "plain": int}
    results = run_jobs(jobs, workers=2)
    assert (results["victim"], results["plain"]) == ("second try", 0)
    assert isinstance(results["deadly"], Failure)
    assert "SIGKILL" in str(results["deadly"])


def test_each_gpu_runs_one_job_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_gpus", lambda: ["2", "5"])
    results = run_jobs({str(n): partial(hold_gpu, tmp_path) for n in range(6)}, workers=4, gpu=True)
    assert set(results.values()) == {"2", "5"}


def test_one_worker_means_this_process_and_no_heavy_import():
    code = (
        "import os, sys; from survcal.parallel import run_jobs;"
        "pids = run_jobs({'a': os.getpid, 'b': os.getpid}, workers=1, gpu=True);"
        "assert set(pids.values()) == {os.getpid()}; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"joblib", "distributed", "torch", "numpy"} & set(loaded)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_when_their_parent_is_stopped(stop):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import os, time, polars; from survcal.parallel import run_jobs;"
        "job = lambda: [(os.write(1, word), time.sleep(60)) for word in (b'began ', b'outlived ')];"
        "run_jobs({'a': job, 'b': job}, workers=2)"
    )
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert parent.stdout.read(12) == b"began began "
        parent.send_signal(stop)
        assert parent.stdout.read() == b""  # Returns when the last process on the pipe ends.


def test_no_jobs_and_no_workers():
    assert run_jobs({}) == {}
    with pytest.raises(InputError, match="1 or more, not 0"):
        run_jobs({"a": int}, workers=0)
