"""Time survcal beside its peers, check that they agree, and write the tables of docs/speed.md.

    python -m benchmarks.peers TOOLS MCAT [--part PART]... [--job JOB]... [--rows N]...

docs/speed.md says how to fill the folder TOOLS. MCAT is that repository's `results/ICCV`. A run cut
down with --job or --rows only prints its tables. The exit status is 1 if any answers disagree.
"""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks.peers import commands, functions, ours
from benchmarks.peers.data import Case, Cohort

_PAGE = Path(__file__).parents[2] / "docs/speed.md"
_PARTS = ["experiment-b", "commands", "audits", "functions"]
_ROWS = [200, 100_000, 1_000_000]


def _functions(sizes: list[int], jobs: list[str], tools: Path) -> tuple[dict[str, str], bool]:
    cases = [Case(rows, ties) for rows in sizes for ties in (False, True)]
    cases += [Case(100, ties, folds=275) for ties in (False, True) if 200 in sizes]
    found = functions.time_functions(cases, jobs, tools)
    gaps = [(case, *gap) for case in found for gap in functions.gaps(case, found[case])]
    wrong = [(case, peer, gap) for case, peer, gap, allowed in gaps if not gap <= allowed]
    for case, peer, gap in wrong:
        print(f"{peer.tool} differs by {gap:.1g} in {peer.job} for {case}")
    same = sum(gap <= functions.SAME for *_, gap, _ in gaps)
    tables = {
        "large": functions.table({c: t for c, t in found.items() if c.rows >= 100_000}),
        "small": functions.table({c: t for c, t in found.items() if c.rows < 100_000}),
        "agreement": f"Of {len(gaps)} answers compared, {same} agree to six decimals, "
        f"{len(gaps) - same - len(wrong)} differ for a reason below, and {len(wrong)} disagree.",
    }
    return tables, not wrong


def _publish(tables: dict[str, str], *, to_page: bool) -> None:
    for name, table in tables.items():
        print(f"\n{table}\n", flush=True)
        if to_page:
            before, _, after = re.split(
                f"(?<=<!-- {name} -->)(.*?)(?=<!-- end -->)", _PAGE.read_text(), flags=re.S
            )
            _PAGE.write_text(f"{before}\n{table}\n{after}")


def main() -> int:
    every_job = list(ours.calls(Cohort(10, ties=False))["survcal"])
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tools", type=Path)
    parser.add_argument("mcat", type=Path)
    parser.add_argument("--part", action="append", choices=_PARTS)
    parser.add_argument("--job", action="append", choices=every_job, metavar="FUNCTION")
    parser.add_argument("--rows", action="append", type=int)
    options = parser.parse_args()
    parts, sizes, agreed = options.part or _PARTS, sorted(options.rows or _ROWS), True
    whole = not (options.job or options.rows)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if "experiment-b" in parts:
            table, agreed = commands.experiment_b(options.mcat, options.tools, scratch)
            _publish({"experiment-b": table}, to_page=whole)
        if "commands" in parts:
            _publish({"commands": commands.others(options.mcat, scratch)}, to_page=whole)
        if "audits" in parts:
            _publish({"audits": commands.audits(sizes, scratch)}, to_page=whole)
    if "functions" in parts:
        tables, same = _functions(sizes, options.job or every_job, options.tools)
        _publish(tables, to_page=whole)
        agreed &= same
    return int(not agreed)


if __name__ == "__main__":
    raise SystemExit(main())
