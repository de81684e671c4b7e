"""Time one interpreter's calls: ``worker.py MODULE ROWS TIES JOB...`` prints a line for each."""

import sys
import time
import warnings
from collections.abc import Callable
from importlib import import_module

import numpy as np

from benchmarks.peers.data import Cohort


def best_time(call: Callable[[], object]) -> tuple[float, object]:
    """The least CPU time of up to 50 calls. The first may build inputs, so there are at least two."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 50 and sum(times[1:]) < 0.5):
        start = time.process_time()
        answer = call()
        times.append(time.process_time() - start)
    return min(times), answer


def main(module: str, rows: str, ties: str, *jobs: str) -> None:
    calls = import_module(f"benchmarks.peers.{module}").calls(Cohort(int(rows), ties == "True"))
    warnings.simplefilter("ignore")
    for job in jobs:
        for tool, call in calls.get(job, {}).items():
            seconds, answer = best_time(call)
            print(job, tool, seconds, *np.ravel(answer).tolist(), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
