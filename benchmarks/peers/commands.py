"""Time whole processes: the command line, `survcal.audit` and the paper's Experiment B."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.peers.data import Cohort

_SURVCAL = Path(sys.executable).with_name("survcal")
_LIBRARY = "import sys, polars, survcal; survcal.audit(polars.read_parquet(sys.argv[1]))"
_HEADER = "| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|"


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def row(self, label: str) -> str:
        line = f"| {label} | {self.seconds:.3g} | {self.cpu:.3g} | {self.megabytes:,.0f} |"
        print(line, flush=True)
        return line


def experiment_b(mcat: Path, tools: Path, scratch: Path) -> tuple[str, bool]:
    """The table for the 275 folds, and whether both sides found the same C-indices."""
    options = "--protocol", "paper", "--recalibrate", "none", "--no-report"
    ours = _best(7, _SURVCAL, "audit", mcat, *options, "--out", scratch / "b")
    script = "-W", "ignore", Path(__file__).with_name("experiment_b.py"), mcat, scratch / "b.csv"
    theirs = _best(3, sys.executable, *script, PYTHONPATH=str(tools / "old"))

    # The two name the folds differently, but no two folds share a size, horizon and C-index.
    a, b = (
        pl.read_csv(path).sort("n", pl.col("horizon", "c_index").round(9), "p_value")
        for path in (scratch / "b/folds.csv", scratch / "b.csv")
    )
    same = {
        name: np.isclose(a[name], b[name], rtol=0, atol=1e-6).sum()
        for name in ("c_index", "p_value")
    }
    lines = [
        _HEADER,
        ours.row(f"`survcal audit MCAT {' '.join(options)}`"),
        theirs.row("SurvivalEVAL 0.6.0, lifelines and scikit-survival"),
        f"\nsurvcal is {theirs.seconds / ours.seconds:.1f} times as fast. Of the {len(a)} folds, "
        f"{same['c_index']} have the same C-index and {same['p_value']} the same p-value.",
    ]
    return "\n".join(lines), same["c_index"] == len(a)


def audits(sizes: list[int], scratch: Path) -> str:
    """The table for default audits of five folds at three horizons."""
    lines, costs = [_HEADER], {}
    for rows in sizes:
        for ties in (False, True):
            table = pl.DataFrame(Cohort(rows, ties).table())
            table.write_csv(scratch / "in.csv")
            table.write_parquet(scratch / "in.parquet")
            for name, command in [
                ("survcal.audit", (sys.executable, "-c", _LIBRARY, scratch / "in.parquet")),
                ("survcal audit", (_SURVCAL, "audit", scratch / "in.csv", "--out", scratch / "a")),
            ]:
                cost = costs[rows, ties, name] = _best(1 if rows > 100_000 else 2, *command)
                lines.append(cost.row(f"`{name}`, {rows:,} rows" + ", ties" * ties))
    growth = [
        cost.seconds / costs[100_000, ties, name].seconds
        for (rows, ties, name), cost in costs.items()
        if rows == 1_000_000 and 100_000 in sizes
    ]
    if growth:
        lines.append(
            f"\nTen times the rows take {min(growth):.1f} to {max(growth):.1f} times as long."
        )
    return "\n".join(lines)


def others(mcat: Path, scratch: Path) -> str:
    """The table for what a new user runs first."""
    out, lines = ("--out", scratch / "c"), [_HEADER]
    first_use = "from survcal import brier"
    lines.append(_best(10, sys.executable, "-c", first_use).row(f"`{first_use}`"))
    for runs, typed, rest in [
        (10, "--help", ()),
        (2, "demo", out),
        (2, "audit MCAT", out),
        (2, "audit MCAT --no-report", out),
        (2, "power --patients 500 --censoring 0.7", ()),
    ]:
        words = [mcat if word == "MCAT" else word for word in typed.split()]
        lines.append(_best(runs, _SURVCAL, *words, *rest).row(f"`survcal {typed}`"))
    return "\n".join(lines)


def _best(runs: int, *command: str | Path, **variables: str) -> Cost:
    # An installed package has its bytecode, so let a checkout write its own.
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    words = [sys.executable, Path(__file__).with_name("cost.py"), *command]
    outputs = (subprocess.check_output(words, env=environment) for _ in range(runs))
    return min(Cost(*map(float, output.split())) for output in outputs)
