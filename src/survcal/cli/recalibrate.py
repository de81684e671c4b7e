"""`survcal recalibrate` and `survcal apply`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

_Made = Parameter(group="What made the predictions, where the table does not say")


def recalibrate(
    inputs: Annotated[list[Path], Parameter(name="INPUT")],
    /,
    *,
    out: Path,
    method: Literal["recalibrated", "platt", "isotonic", "cox", "conformal"] = "recalibrated",
    horizon: list[float] | None = None,
    column: list[str] | None = None,
    outcomes: Path | None = None,
) -> None:
    """Fit a calibrator to keep, for each model and cohort.

    Example:

        survcal recalibrate predictions.csv --out calibrator.json

    Parameters
    ----------
    inputs
        Prediction tables or result folders, for patients whom the model was not trained on.
    out
        The JSON file to write.
    method
        The calibrator. `survcal audit --recalibrate METHOD` shows how each does on your data.
    horizon
        A time that the calibrator must cover. Repeat it for more. The methods platt and isotonic
        are fitted at these times: by default the model's own if it has five or fewer, or else
        near the quartiles of the event times.
    column
        ROLE=NAME, such as time=os_days, where a header is not recognised. Repeat it for more.
    outcomes
        A table of outcomes, joined to the predictions by id.
    """
    from survcal.calibrator import Calibrator
    from survcal.files import check_output
    from survcal.readers import parse_columns
    from survcal.report.terminal import show, text

    check_output(out, "calibrator.json", inputs)
    calibrator = Calibrator.fit(
        inputs,
        method=method,
        horizons=horizon,
        columns=parse_columns(column or ()),
        outcomes=outcomes,
    )
    calibrator.save(out)
    show(*map(text, [*repr(calibrator).split("\n"), *calibrator.notes]))
    print(f"\nWritten to {out}")


def apply(
    calibrator: Annotated[Path, Parameter(name="CALIBRATOR")],
    patients: Annotated[Path, Parameter(name="INPUT")],
    /,
    *,
    out: Path,
    horizon: list[float] | None = None,
    column: list[str] | None = None,
    model: Annotated[str | None, _Made] = None,
    cohort: Annotated[str | None, _Made] = None,
    fold: Annotated[str | None, _Made] = None,
) -> None:
    """Give calibrated curves for new patients, who need no outcomes.

    Example:

        survcal apply calibrator.json new.csv --horizon 12 --horizon 36 --out calibrated.csv

    Parameters
    ----------
    calibrator
        A file that `survcal recalibrate` wrote.
    patients
        A table of predictions, in the form that the calibrator was fitted to.
    out
        The CSV file to write: a prediction table, with the rows in the order of the input.
    horizon
        A time to give, in the unit of the calibrator's data. Repeat it for more. By default, the
        times of the model's own S(t) or F(t) columns, or else about twenty over the valid range.
    column
        ROLE=NAME, such as risk=score, where a header is not recognised. Repeat it for more.
    model
        The model, if the calibrator has several.
    cohort
        The cohort, if the calibrator has several.
    fold
        The fold, if each has a scale of its own.
    """
    from survcal.calibrator import Calibrator
    from survcal.files import check_output, whole_file, write_csv
    from survcal.readers import parse_columns

    check_output(out, "calibrated.csv", [calibrator, patients])
    table = Calibrator.load(calibrator).predict(
        patients,
        horizon,
        model=model,
        cohort=cohort,
        fold=fold,
        columns=parse_columns(column or ()),
    )
    with whole_file(out) as staging:
        write_csv(table, staging)
    print(f"Curves for {len(table):,} row(s) written to {out}")
