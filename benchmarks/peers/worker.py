"""Time one side's calls: ``worker.py MODULE ROWS TIES FOLDS JOB[:TOOL]...``.

It prints a line for each: the job, the tool, the CPU seconds and the answer. A call that is stopped
takes ``inf`` seconds, and one that refuses the job or runs out of memory ``nan``.
"""

import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module

import numpy as np

from benchmarks.peers.data import Case

LIMIT = 10
"""The seconds after which a call is stopped."""

_MEMORY = 12 * 2**30


class _TooSlow(BaseException):
    """Raised inside a call, past any handler of ordinary errors there."""


def _stop(*_: object) -> None:
    raise _TooSlow


def _once(calls: Sequence[Callable[[], object]]) -> tuple[float, object]:
    signal.setitimer(signal.ITIMER_REAL, LIMIT)
    start = time.process_time()
    try:
        answers = [call() for call in calls]
        return time.process_time() - start, answers[0]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def best_time(calls: Sequence[Callable[[], object]]) -> tuple[float, object]:
    """The least time of up to 200 rounds over the folds, and the first fold's answer."""
    rounds = [_once(calls)]
    # A round that may have been slowed by starting cold is repeated, unless it is long anyway.
    while len(rounds) < 200 and rounds[0][0] < 3 and sum(each for each, _ in rounds[1:]) < 0.3:
        rounds.append(_once(calls))
    return min(seconds for seconds, _ in rounds), rounds[0][1]


def main(module: str, rows: str, ties: str, folds: str, *chosen: str) -> None:
    side = import_module(f"benchmarks.peers.{module}")
    each = [side.calls(d) for d in Case(int(rows), ties == "True", int(folds)).cohorts()]
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _stop)
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    for tool, jobs in each[0].items():
        for job in jobs:
            if not {job, f"{job}:{tool}"} & set(chosen):
                continue
            try:
                seconds, answer = best_time([calls[tool][job] for calls in each])
                print(job, tool, seconds, *np.ravel(answer).tolist(), sep="\t")
            except _TooSlow:
                print(job, tool, "inf", sep="\t")
            except (ValueError, MemoryError) as error:
                print(job, tool, "nan", sep="\t")
                print(f"{tool} cannot do {job}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
