"""The commands that need PyTorch: `train` cross-validates models, `predict` applies them."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from survcal.errors import InputError

_Several = Parameter(consume_multiple=True)


def train(
    table: Path,
    /,
    *,
    out: Path,
    model: Annotated[list[str], _Several],
    slides: Path | None = None,
    gene_sets: list[str] | None = None,
    splits: Path | None = None,
    folds: int = 5,
    recipe: Literal["default", "paper"] = "default",
    epochs: int | None = None,
    loss: Literal["nll", "cox"] | None = None,
    xcal: float | None = None,
    seed: int = 0,
    cohort: str | None = None,
    column: list[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Cross-validate survival models on slide features and genomics.

    Writes OUT/predictions.csv for `survcal audit`, and weights for `survcal predict`. After an
    interruption, the same command resumes. A GPU is used if there is one.

    Example: `survcal train cohort.csv --slides features --out run --model AMIL-concat SNN`

    Parameters
    ----------
    table
        The cohort: id, time, event and a column for each gene, or a PORPOISE table.
    out
        The folder to write. It also keeps the slide features, in half precision.
    model
        One or more of SNN, MCAT, MCAT-bilinear, SurvPath, MMP, Cox (a ridge control), DeepSets,
        AMIL and MI-FCN, the last three also with -concat, -bilinear or -gated; or `all`.
    slides
        A folder of .h5 or .pt patch features. SNN and Cox can do without.
    gene_sets
        A GMT or CSV file for MCAT, SurvPath and MMP, or MODEL=FILE for one. May be repeated.
    splits
        A folder of your own folds: splits_0.csv, splits_1.csv, ... with `train` and `val`.
    folds
        How many stratified folds to make when there is no --splits.
    recipe
        `default` gives calibrated curves; `paper` is the published recipe, which does not.
    epochs
        In place of the recipe's most epochs.
    loss
        In place of the recipe's loss.
    xcal
        The weight of an X-CAL penalty, added to the nll loss.
    seed
        Fixes the folds, the starting weights and the sampling.
    cohort
        The cohort's name in the output. By default the table's, or for cohort.csv its folder's.
    column
        ROLE=NAME, as in time=OS.time, where a column is not found by itself. May be repeated.
    workers
        The most folds to train at once. By default, one for each GPU, or else for each core.
    scheduler
        The address of a Dask scheduler, whose workers must see OUT at the same path.
    """
    from survcal import training
    from survcal.readers import parse_columns

    asked: dict[str, Any] = {"epochs": epochs, "loss": loss, "xcal": xcal}
    changes = {name: value for name, value in asked.items() if value is not None}
    result = training.train(
        table,
        out=out,
        models=model,
        slides=slides,
        gene_sets=_by_model(gene_sets or ()),
        splits=splits,
        folds=folds,
        recipe=replace(training.RECIPES[recipe], **changes),
        seed=seed,
        cohort=cohort,
        columns=parse_columns(column or ()),
        workers=workers,
        scheduler=scheduler,
        verbose=True,
    )
    if result.left_out:
        print(f"Those left out are listed in {out / 'left_out.csv'}.")
    if result.reused:
        print(f"Reused {result.reused} finished folds.")
    print(f"Cross-validated {', '.join(result.models)} on {result.patients:,} patients.")
    print(f"Next: survcal audit {out / result.predictions.name}")
    for label, why in result.failures.items():
        print(f"survcal: {label} failed, so that model is left out: {why}", file=sys.stderr)
    return 2 if result.failures else 0


def predict(
    run: Path,
    table: Path,
    /,
    *,
    out: Path,
    slides: Path | None = None,
    model: Annotated[list[str] | None, _Several] = None,
    horizon: list[float] | None = None,
    column: list[str] | None = None,
) -> None:
    """Give new patients survival curves from a trained run.

    Writes a row for each patient and model, with S(t) columns averaged over the run's folds. If
    the table has outcomes they are copied, and `survcal audit` then makes an external validation.

    Example: `survcal predict run new.csv --slides features --out curves.csv`

    Parameters
    ----------
    run
        The folder that `survcal train` wrote.
    table
        The patients: id, and the gene columns that the models read.
    out
        The CSV file to write.
    slides
        A folder of patch features from the encoder that the run used.
    model
        Only these of the run's models.
    horizon
        A time at which to give survival, in the run's unit. May be repeated. By default, about 20.
    column
        ROLE=NAME, as in id=barcode, where a column is not found by itself. May be repeated.
    """
    from survcal import training
    from survcal.readers import parse_columns

    result = training.predict(
        run,
        table,
        out=out,
        slides=slides,
        models=model,
        horizons=horizon or (),
        columns=parse_columns(column or ()),
    )
    for note in result.notes:
        print(note)
    print(f"Wrote {out}: {', '.join(result.models)} for {result.patients:,} patients.")


def _by_model(settings: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for setting in settings:
        name, _, path = setting.partition("=")
        if not path or Path(setting).exists():
            name, path = "all", setting
        if files.setdefault(name, path) != path:
            raise InputError(f"--gene-sets gives {name!r} two files. Write MODEL=FILE for one.")
    return files
