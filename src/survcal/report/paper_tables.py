"""The paper's Tables 1 to 3, for any audit."""

from survcal.auditing.tables import Row
from survcal.report import overview, tabular, wording
from survcal.report.tabular import BLANK, Cell, Table
from survcal.report.view import SMALLEST_GROUP, RunView, View, distinct

_MOST_FOLD_COLUMNS = 10


def paper_tables(view: View) -> dict[str, Table]:
    """The three tables, by file name."""
    return {"table1": _p_values(view), "table2": _summary(view), "table3": _recalibration(view)}


def names(run: RunView, link: str = "") -> dict[str, Cell]:
    """The columns that say which run a row is about."""
    view, cells = run.audit, {"Model": Cell(run.model, link=link)}
    if len(view.cohorts) > 1:
        cells["Cohort"] = Cell(run.cohort)
    return cells


def horizon(view: View, row: Row) -> dict[str, Cell]:
    """The column of a row's horizon, headed by its unit."""
    heading = f"Horizon ({unit})" if (unit := view.settings.time_unit) else "Horizon"
    return {heading: tabular.amount(wording.duration(row["horizon"]), row["horizon"])}


def c_index(row: Row) -> Cell:
    """Harrell's C of a summary row: the mean and SD over folds, or with one fold, its interval."""
    if row["c_index"] is None or row["c_index_sd"] is None:
        return tabular.measure(row, "c_index", 3)
    mean, spread = wording.number(row["c_index"], 3), wording.number(row["c_index_sd"], 3)
    return tabular.amount(f"{mean} \N{PLUS-MINUS SIGN} {spread}", row["c_index"])


def small_folds(runs: list[RunView]) -> str:
    """What a caption adds where some folds are not shown."""
    some = any(len(run.folds(run.method)) < run.headline["folds"] for run in runs)
    return f" Folds of under {SMALLEST_GROUP} patients are only in folds.csv." * some


def _rejection(view: View) -> str:
    settings = view.settings
    return f"after {wording.CORRECTIONS[settings.correction]} correction at {settings.alpha:g}"


def _caption(view: View, text: str) -> str:
    if not (view.one_headline or view.own_horizons):
        each = [f"{view.moment(view.headline(cohort))} for {cohort}" for cohort in view.cohorts]
        text += f" Those horizons are {wording.listed(each)}."
    if scores := [run for run in view.runs if run.method == "km_shift"]:
        whose = "" if view.only_scores else f" ({overview.names(scores)})"
        text += f" Scores{whose} are turned into probabilities by the KM shift."
    return text


def _p_values(view: View) -> Table:
    test = "D'Agostino-Nam test" if view.settings.paper else "calibration test"
    folds = {run: run.folds(run.method) for run in view.runs}
    if not view.folded:
        rows = [names(run) | decision((found or [run.headline])[0]) for run, found in folds.items()]
        text = f"P-values of the {test} {overview.when(view)}, before and {_rejection(view)}."
        return Table.of(_caption(view, text), rows)
    if len(distinct(r["fold"] for rows in folds.values() for r in rows)) <= _MOST_FOLD_COLUMNS:
        cells = {
            run: {f"Fold {row['fold']}": tabular.p_value(row["p_value"]) for row in rows}
            for run, rows in folds.items()
        }
        columns = {name: BLANK for found in cells.values() for name in found}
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
    text = (
        f"Unadjusted p-values of the {test} in each fold, {overview.when(view)}. Rejections are "
        f"counted {_rejection(view)}.{small_folds(view.runs)}"
    )
    return Table.of(_caption(view, text), rows)


def decision(row: Row) -> dict[str, Cell]:
    """A test's p-values and whether it rejects."""
    said = {True: "yes", False: "no", None: "not tested"}[row["reject"]]
    return {
        "p": tabular.p_value(row["p_value"]),
        "Adjusted p": tabular.p_value(row["p_adjusted"]),
        "Rejected": Cell(said),
    }


def _ibs(row: Row) -> Cell:
    return tabular.amount(wording.number(row["ibs"], 3), row["ibs"])


def _ibs_range(view: View) -> str:
    reach = "up to the horizon"
    if view.settings.paper:
        reach = "as far as each curve and its follow-up reach"
        reach += ", as a mean over folds" * view.folded
    return f"IBS is the integrated Brier score {reach}."


def _basis(view: View) -> str:
    """What a verdict rests on."""
    if view.settings.paper:
        return "A model is called miscalibrated if most of its folds are rejected. " * view.folded
    return "Verdicts are on all folds together. " * view.folded


def _summary(view: View) -> Table:
    rows = [
        names(run)
        | {
            "C-index": c_index(run.headline),
            "Folds rejected": tabular.folds_rejected(run.headline) if view.folded else BLANK,
            "IBS": _ibs(run.headline),
            "Adjusted p": tabular.p_value(run.headline["p_adjusted"]),
            "Verdict": Cell(run.headline["verdict"] + "*" * bool(overview.elsewhere(run))),
        }
        for run in view.runs
    ]
    spread = distinct(
        "as mean and SD over folds" if run.facts["folds"] > 1 else "with its 95% interval"
        for run in view.runs
    )
    text = (
        f"Discrimination, and calibration {overview.when(view)} {_rejection(view)}. The C-index is "
        f"Harrell's, {' or '.join(spread)}. {_basis(view)}{_ibs_range(view)}"
    )
    hidden = [f"{run.name} is {said}" for run in view.runs if (said := overview.caveat(run))]
    footnote = f" *{'; '.join(hidden)}." if hidden else ""
    return Table.of(_caption(view, text) + footnote, rows)


def _outcome(view: View, row: Row) -> Cell:
    if not view.folded:
        return tabular.verdict(row)
    if view.settings.paper:
        return tabular.folds_rejected(row)
    return tabular.verdict(row, wording.folds_rejected(row) if row["folds_tested"] else "")


def _recalibration(view: View) -> Table:
    rows = []
    for run in view.runs:
        before = {"Before": _outcome(view, run.headline), "After": BLANK}
        before["IBS before"] = _ibs(run.headline)
        several = len(run.repairs) > 1
        rows += [
            names(run)
            | ({"Calibrator": Cell(wording.method_name(row["method"]))} if several else {})
            | before
            | {"After": _outcome(view, row), "IBS after": _ibs(row)}
            for row in run.repairs
        ] or [names(run) | before]
    shown = "Verdicts"
    if view.folded:
        shown = "Folds rejected" if view.settings.paper else "Verdicts (and single folds rejected)"
    text = (
        f"{shown} {overview.when(view)}, and IBS, before and after cross-fitted recalibration. "
        f"Rejections are counted {_rejection(view)}. {_ibs_range(view)}"
    )
    if not view.settings.calibrators:
        text += " This audit ran no recalibration."
    return Table.of(_caption(view, text), rows)
