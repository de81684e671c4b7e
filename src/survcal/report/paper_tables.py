"""The paper's Tables 1 to 3, for any audit."""

from survcal.auditing.tables import Row
from survcal.report import overview, tabular, wording
from survcal.report.tabular import Cell, Table
from survcal.report.view import RunView, View, distinct

_MOST_FOLD_COLUMNS = 10


def paper_tables(view: View) -> dict[str, Table]:
    """The three tables, by file name."""
    return {"table1": _p_values(view), "table2": _summary(view), "table3": _recalibration(view)}


def names(run: RunView, link: str = "") -> dict[str, Cell]:
    """The columns that say which run a row is about."""
    cohort = {"Cohort": Cell(run.cohort)} if len(run.audit.cohorts) > 1 else {}
    return {"Model": Cell(run.model, link=link), **cohort}


def c_index(row: Row) -> Cell:
    """Harrell's C of a summary row: the mean and SD over folds, or with one fold, its interval."""
    if row["c_index"] is None or row["c_index_sd"] is None:
        return tabular.measure(row, "c_index", 3)
    mean, spread = wording.number(row["c_index"], 3), wording.number(row["c_index_sd"], 3)
    return tabular.amount(f"{mean} \N{PLUS-MINUS SIGN} {spread}", row["c_index"])


def _rejection(view: View) -> str:
    settings = view.settings
    return f"after {wording.CORRECTIONS[settings.correction]} correction at {settings.alpha:g}"


def _caption(view: View, text: str) -> str:
    if any(run.method == "km_shift" for run in view.runs):
        text += " Models that give only a score are read through the KM shift."
    return text


def _p_values(view: View) -> Table:
    folds = {run: run.folds(run.method) for run in view.runs}
    if len(distinct(r["fold"] for rows in folds.values() for r in rows)) <= _MOST_FOLD_COLUMNS:
        cells = {
            run: {f"Fold {row['fold']}": tabular.p_value(row["p_value"]) for row in rows}
            for run, rows in folds.items()
        }
        columns = {name: tabular.BLANK for found in cells.values() for name in found}
        rows = [
            names(run) | columns | found | {"Rejected": tabular.folds_rejected(run.headline)}
            for run, found in cells.items()
        ]
    else:
        rows = [
            names(run) | {"Fold": Cell(row["fold"])} | decision(row)
            for run, found in folds.items()
            for row in found
        ]
    test = "D'Agostino-Nam test" if view.settings.paper else "calibration test"
    text = (
        f"Unadjusted p-values of the {test} in each fold, {overview.when(view)}. Rejections are "
        f"counted {_rejection(view)}."
    )
    return Table.of(_caption(view, text), rows)


def decision(row: Row) -> dict[str, Cell]:
    """A test's p-values and whether it rejects."""
    said = {True: "yes", False: "no", None: wording.EMPTY}[row["reject"]]
    return {
        "p": tabular.p_value(row["p_value"]),
        "Adjusted p": tabular.p_value(row["p_adjusted"]),
        "Rejected": Cell(said),
    }


def _ibs(row: Row) -> Cell:
    return tabular.amount(wording.number(row["ibs"], 3), row["ibs"])


def _ibs_range(view: View) -> str:
    reach = "over each curve's range, as a mean of folds" if view.settings.paper else "to that time"
    return f"IBS is the integrated Brier score {reach}."


def _summary(view: View) -> Table:
    rows = [
        names(run)
        | {
            "C-index": c_index(run.headline),
            "Folds rejected": tabular.folds_rejected(run.headline),
            "IBS": _ibs(run.headline),
            "Verdict": tabular.verdict(run.headline),
        }
        for run in view.runs
    ]
    text = (
        "Discrimination and calibration. The C-index is Harrell's, as mean and SD over folds or, "
        "for one validation set, with its 95% interval. Folds are tested "
        f"{overview.when(view)} and counted {_rejection(view)}. {_ibs_range(view)}"
    )
    return Table.of(_caption(view, text), rows)


def _recalibration(view: View) -> Table:
    rows = []
    for run in view.runs:
        methods = {"Before": run.headline}
        methods |= {wording.method_name(row["method"]): row for row in run.repairs}
        counts = {name: tabular.folds_rejected(row) for name, row in methods.items()}
        scores = {f"IBS, {name}": _ibs(row) for name, row in methods.items()}
        rows.append(names(run) | counts | scores)
    text = (
        f"Folds rejected {overview.when(view)}, {_rejection(view)}, and IBS, before and after "
        f"cross-fitted recalibration. {_ibs_range(view)}"
    )
    if not view.settings.calibrators:
        text += " This audit ran no recalibration."
    return Table.of(_caption(view, text), rows)
