"""`survcal reproduce`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def reproduce(
    results: Annotated[Path, Parameter(name="MCAT_RESULTS")],
    /,
    *,
    out: Path = Path("survcal-reproduction"),
    no_report: bool = False,
    workers: int | None = None,
) -> None:
    """Repeat the paper's Experiment B beside its published counts, and say which findings hold.

    Example:

        git clone --depth 1 https://github.com/mahmoodlab/MCAT
        survcal reproduce MCAT/results/ICCV --out reproduction

    Parameters
    ----------
    results
        The folder results/ICCV of MCAT's repository.
    out
        The folder for the comparison, and for the audit under each protocol.
    no_report
        Leave out the two audits' pages and figures.
    workers
        The most processes to use for the audits. By default, one a core.
    """
    from survcal.reproduce import reproduce as run

    done = run(results, workers=workers)
    done.save(out, report=not no_report)
    done.show()
    print(f"\nWritten to {out / 'reproduction.md'}")
