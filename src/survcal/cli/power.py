"""`survcal power`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

_Table = Parameter(group="For a prediction table")
_Planned = Parameter(group="For a planned cohort")
_Running = Parameter(group="Running")


def power(
    inputs: Annotated[list[Path] | None, Parameter(name="INPUT")] = None,
    /,
    *,
    oe: list[float] | None = None,
    slope: list[float] | None = None,
    out: Path | None = None,
    horizon: Annotated[list[float] | None, _Table] = None,
    column: Annotated[list[str] | None, _Table] = None,
    outcomes: Annotated[Path | None, _Table] = None,
    patients: Annotated[int | None, _Planned] = None,
    censoring: Annotated[float | None, _Planned] = None,
    spread: Annotated[float | None, _Planned] = None,
    replicates: Annotated[int, _Running] = 400,
    seed: Annotated[int, _Running] = 0,
    workers: Annotated[int | None, _Running] = None,
) -> None:
    """Show what a cohort can detect: false alarms, power, and the events needed.

    Examples:

        survcal power predictions.csv --horizon 36
        survcal power --patients 500 --censoring 0.7 --oe 0.8 --slope 0.7

    Parameters
    ----------
    inputs
        Prediction tables or result folders. Leave them out to plan a cohort.
    oe
        An error to detect, as observed over expected risk. Repeat it for more. With neither
        --oe nor --slope: O/E 0.75 and 1.25, and slopes 0.5 and 1.5.
    slope
        An error to detect, as a calibration slope. Repeat it for more.
    out
        A CSV file for the table.
    horizon
        A time to test, in the unit of the time column. Repeat it for more. By default, the
        audit's headline horizon.
    column
        ROLE=NAME, such as time=os_days, where a header is not recognised. Repeat it for more.
    outcomes
        A table of outcomes, joined to the predictions by id.
    patients
        The number of patients. They are tested at their median event time.
    censoring
        The share of them whose event is not seen, such as 0.7.
    spread
        The standard deviation of the predicted log hazard. By default 0.8, a C-index near 0.7.
    replicates
        The number of samples simulated for each error.
    seed
        For the simulation.
    workers
        The most processes to use. By default, one a core for a large job.
    """
    from survcal import planning
    from survcal.files import check_output, whole_file, write_csv
    from survcal.readers import input_files, parse_columns
    from survcal.report.power import print_power

    if out is not None:
        read = input_files([*inputs, *filter(None, [outcomes])]) if inputs else []
        check_output(out, "power.csv", read)
    table = planning.power(
        inputs,
        horizons=horizon,
        columns=parse_columns(column or ()),
        outcomes=outcomes,
        patients=patients,
        censoring=censoring,
        spread=spread,
        oe=oe,
        slope=slope,
        replicates=replicates,
        seed=seed,
        workers=workers,
    )
    print_power(table, replicates)
    if out is not None:
        with whole_file(out) as staging:
            write_csv(table, staging)
        print(f"\nWritten to {out}")
