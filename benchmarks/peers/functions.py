"""Time each public function beside the peers, and check that their answers agree."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from math import inf, isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peers.data import Case
from benchmarks.peers.worker import LIMIT

SAME = 1e-6
"""Answers agree if they are this close, or for those above 1, this close in proportion."""

_CLOSE = 0.02
_COMPILED = {"survival", "R"}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


class Timing(NamedTuple):
    job: str
    tool: str
    seconds: float
    answer: np.ndarray


Timings = dict[Case, list[Timing]]


def time_functions(cases: list[Case], jobs: list[str], tools: Path) -> Timings:
    """Every tool's time in each case. Above 100,000 rows, peers far behind are left out."""
    found: Timings = {}
    for case in cases:
        ours = _python("ours", case, jobs, tools)
        chosen = [each.job for each in ours if each.seconds < inf]
        if case.rows > 100_000 and (smaller := found.get(case._replace(rows=100_000))):
            chosen = [f"{each.job}:{each.tool}" for each in _contenders(smaller)]
        found[case] = ours + _python("theirs", case, chosen, tools)
        if case.folds == 1:
            found[case] += _r(case, chosen, tools)
    return found


def gaps(case: Case, timings: list[Timing]) -> Iterator[tuple[Timing, float, float]]:
    """Each peer's answer, its distance from survcal's, and the distance allowed."""
    ours = {each.job: each.answer for each in timings if each.tool == "survcal"}
    for each in timings:
        if each.tool != "survcal" and len(each.answer) and (allowed := _allowed(each, case)) < inf:
            own = ours[each.job][: len(each.answer)]
            yield each, np.max(abs(each.answer - own) / np.maximum(abs(own), 1)), allowed


def table(found: Timings) -> str:
    """A row for each function: survcal's time, and how many times as long the peers take."""
    if not found:
        return ""
    headers = [case.size + ", ties" * case.ties for case in found]
    lines = ["| Function | " + " | ".join(headers) + " |", "|---" * (len(found) + 1) + "|"]
    for job in dict.fromkeys(each.job for timings in found.values() for each in timings):
        cells = [_cell(case, [t for t in all_ if t.job == job]) for case, all_ in found.items()]
        lines.append(f"| `{job}` | " + " | ".join(cells) + " |")
    return "\n".join(lines)


def _cell(case: Case, timings: list[Timing]) -> str:
    ours, *peers = timings
    if not ours.seconds < inf:
        return "declines" if isnan(ours.seconds) else f"over {LIMIT} s"
    kinds = [peers]
    if case.rows < 100_000:
        kinds = [[p for p in peers if (p.tool in _COMPILED) == flag] for flag in (False, True)]
    parts = [f"{float(f'{ours.seconds * 1000:.2g}'):,g} ms"]
    for kind in kinds:
        if answered := [peer for peer in kind if not isnan(peer.seconds)]:
            best = min(answered, key=lambda peer: peer.seconds)
            ratio = (LIMIT if best.seconds == inf else best.seconds) / ours.seconds
            over = "over " if best.seconds == inf else ""
            parts.append(f"{over}{ratio:,.{int(ratio < 10) + int(ratio < 0.1)}f}x {best.tool}")
    return "; ".join(parts)


def _allowed(peer: Timing, case: Case) -> float:
    """How far a peer's own convention may take its answer from survcal's. docs/speed.md has why."""
    if peer.job == "calibration_test" or (peer.job == "dagostino_nam" and case.ties):
        return inf
    if (peer.job, peer.tool) == ("integrated_brier", "SurvivalEVAL"):
        return _CLOSE
    weighted = peer.job in {"auc", "auc_over_time", "brier", "brier_over_time", "ipa"}
    other_tie_rule = {
        "scikit-survival": weighted or peer.job in {"uno_c", "integrated_brier"},
        "survival": weighted or peer.job in {"integrated_brier", "smooth_calibration"},
        "R": peer.job == "smooth_calibration",
    }
    return _CLOSE if case.ties and other_tie_rule.get(peer.tool) else SAME


def _contenders(timings: list[Timing]) -> Iterator[Timing]:
    """The peers that took at most twice as long as the fastest."""
    peers = [each for each in timings if each.tool != "survcal" and not isnan(each.seconds)]
    for each in peers:
        if each.seconds <= 2 * min(other.seconds for other in peers if other.job == each.job):
            yield each


def _python(side: str, case: Case, jobs: list[str], tools: Path) -> list[Timing]:
    return _run(case, [sys.executable, "-m", "benchmarks.peers.worker", side, *case, *jobs], tools)


def _r(case: Case, jobs: list[str], tools: Path) -> list[Timing]:
    (d,) = case.cohorts()
    with tempfile.NamedTemporaryFile() as file:
        np.array([d.time, d.event, d.score, d.risk]).tofile(file.name)
        script = Path(__file__).with_name("worker.R")
        return _run(case, [tools / "r/bin/Rscript", script, file.name, case.rows, *jobs], tools)


def _run(case: Case, command: list, tools: Path) -> list[Timing]:
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": str(tools / "new")}
    output = subprocess.check_output(list(map(str, command)), env=environment, text=True)
    timings = []
    for line in output.splitlines():
        job, tool, seconds, *answer = line.split("\t")
        timings.append(Timing(job, tool, float(seconds), np.array(answer, dtype=float)))
        print(
            f"{case.size}{', ties' * case.ties}: {job}, {tool}: {float(seconds):.3g} s", flush=True
        )
    return timings
