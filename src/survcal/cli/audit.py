"""`survcal audit` and `survcal demo`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

_Input = Parameter(group="Reading the input")
_Rules = Parameter(group="Decision rules")
_Running = Parameter(group="Running")


def audit(
    inputs: Annotated[list[Path], Parameter(name="INPUT")],
    /,
    *,
    out: Path = Path("survcal-audit"),
    horizon: list[float] | None = None,
    time_unit: str | None = None,
    protocol: Literal["default", "paper"] = "default",
    recalibrate: list[str] | None = None,
    by: list[str] | None = None,
    no_report: bool = False,
    fail_if_miscalibrated: bool = False,
    column: Annotated[list[str] | None, _Input] = None,
    outcomes: Annotated[Path | None, _Input] = None,
    covariates: Annotated[Path | None, _Input] = None,
    alpha: Annotated[float, _Rules] = 0.05,
    correction: Annotated[Literal["bh", "holm", "bonferroni"], _Rules] = "bh",
    oe_margin: Annotated[float, _Rules] = 1.25,
    slope_margin: Annotated[float, _Rules] = 1.25,
    ici_margin: Annotated[float, _Rules] = 0.05,
    threshold: Annotated[float | None, _Rules] = None,
    seed: Annotated[int, _Running] = 0,
    workers: Annotated[int | None, _Running] = None,
    scheduler: Annotated[str | None, _Running] = None,
) -> int:
    """Tell whether predicted probabilities can be trusted, before and after repair.

    Examples:

        survcal audit predictions.csv --horizon 36 --time-unit months
        survcal audit results/ICCV --protocol paper --out paper

    Parameters
    ----------
    inputs
        Prediction tables, or result folders of MCAT, PORPOISE, SurvPath or MMP.
    out
        The folder for the tables, the report and the figures.
    horizon
        A time to audit, in the unit of the time column. Repeat it for more. By default, the
        times of the S(t) columns if there are five or fewer, else the quartiles of event times.
    time_unit
        The unit's name in sentences and figures, such as years. It converts nothing.
    protocol
        The paper's protocol is there to reproduce it: its test rejects true models.
    recalibrate
        A calibrator to cross-fit: recalibrated (the default), platt, isotonic, cox, conformal, or
        none. Repeat it for more.
    by
        A column whose groups are also audited on their own. Repeat it for more.
    no_report
        Write only the tables and audit.json.
    fail_if_miscalibrated
        Exit with status 1 if any model, before repair, is miscalibrated.
    column
        ROLE=NAME, such as time=os_days, where a header is not recognised. Repeat it for more.
    outcomes
        A table of outcomes, joined to the predictions by id.
    covariates
        A table of id and numeric columns, for the ridge Cox control.
    alpha
        The error rate.
    correction
        How the error rate is held over a table: Benjamini-Hochberg, Holm or Bonferroni.
    oe_margin
        To be called calibrated, O/E's interval must lie between 1/this and this.
    slope_margin
        The same for the calibration slope.
    ici_margin
        To be called calibrated, ICI's interval must lie below this.
    threshold
        The risk at which net benefit is tabulated. By default, the observed risk.
    seed
        For the controls, and the inner split of a single validation set.
    workers
        The most processes to use. By default, one a core for a large audit.
    scheduler
        The address of a Dask scheduler whose workers audit the models.
    """
    from survcal import api
    from survcal.auditing.settings import Margins
    from survcal.readers import parse_columns

    result = api.audit(
        inputs,
        horizons=horizon,
        protocol=protocol,
        recalibrate=recalibrate,
        by=by or (),
        columns=parse_columns(column or ()),
        outcomes=outcomes,
        covariates=covariates,
        alpha=alpha,
        correction=correction,
        margins=Margins(oe_margin, slope_margin, ici_margin),
        threshold=threshold,
        time_unit=time_unit,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    result.save(out, report=not no_report)

    from survcal.report.terminal import print_summary

    print_summary(result)
    print(f"\nWritten to {out / ('summary.csv' if no_report else 'report.html')}")
    if "failed" in result.findings["kind"]:
        return 2
    return int(fail_if_miscalibrated and result.miscalibrated)


def demo(*, out: Path = Path("survcal-demo"), no_report: bool = False) -> int:
    """Audit three models of the public Rotterdam breast cancer cohort, offline.

    Example:

        survcal demo --out demo

    Parameters
    ----------
    out
        The folder for the tables, the report and the figures.
    no_report
        Write only the tables and audit.json.
    """
    from survcal.example import COVARIATES, PREDICTIONS

    return audit(
        [PREDICTIONS],
        out=out,
        horizon=[3, 5, 8],
        time_unit="years",
        covariates=COVARIATES,
        no_report=no_report,
    )
