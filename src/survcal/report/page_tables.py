"""The tables of the web page and the notebook display."""

from survcal.auditing.tables import Row
from survcal.report import overview, tabular, wording
from survcal.report.paper_tables import c_index, decision, horizon, names, small_folds
from survcal.report.tabular import Cell, Table, measure
from survcal.report.view import SMALLEST_GROUP, RunView, View, distinct

_MOST_COMPARISONS = 250

_MEASURES = {
    "c_index": ("C-index", 3),
    "oe": ("O/E", 2),
    "slope": ("Slope", 2),
    "ici": ("ICI", 3),
    "ipa": ("IPA", 3),
    "auc": ("AUC", 3),
    "brier": ("Brier", 3),
    "ibs": ("IBS", 3),
    "uno_c": ("Uno's C", 3),
    "antolini_c": ("Antolini's C", 3),
    "e50": ("E50", 3),
    "e90": ("E90", 3),
    "ece": ("ECE", 3),
    "mce": ("MCE", 3),
    "net_benefit": ("Net benefit", 3),
}
_COMPARED = [name + end for name in ("Brier", "C-index", "AUC") for end in ("", ", adjusted p")]
_HEADINGS = {
    "p_value": "P-value",
    "mean_gap": "Mean gap",
    "d_calibration_p": "D-cal. p",
    "a_calibration_p": "A-cal. p",
    "effective_n": "Effective n",
    "predicted": "Predicted",
    "observed": "Observed",
}
_CONTROLS = {
    "shuffled": "Shuffled predictions",
    "simulated": "Simulated outcomes",
    "cox": "Cox model",
    "cox_km_shift": "Cox model, KM shift",
}


def anchor(run: RunView) -> str:
    """Where a run's evidence is in the page. It owes nothing to the run's name."""
    return f"run-{run.audit.runs.index(run) + 1}"


def grid(view: View) -> Table:
    """The verdicts, with a row for each model and a column for each cohort."""
    rows = [
        [Cell(model), *(_grid_cell(view.at(model, cohort)) for cohort in view.cohorts)]
        for model in view.models
    ]
    caption = f"The verdict on each model as given, {overview.when(view)}. C is the C-index."
    if view.folded and not view.settings.paper:
        caption += " A verdict is on all folds together, and can reject where no single fold does."
    return Table(caption, ["Model", *(_heading(view, cohort) for cohort in view.cohorts)], rows)


def _heading(view: View, cohort: str) -> str:
    return cohort if view.own_horizons else f"{cohort}, {view.moment(view.headline(cohort))}"


def _grid_cell(run: RunView | None) -> Cell:
    if run is None:
        return Cell(wording.EMPTY)
    row = run.headline
    facts = [f"C {wording.number(row['c_index'])}"] if row["c_index"] is not None else []
    if row["folds_tested"] and row["folds"] > 1:
        facts.append(f"{wording.folds_rejected(row)} folds rejected")
    if caveat := overview.caveat(run):
        facts.append(caveat)
    return tabular.verdict(row, ", ".join(facts), anchor(run))


def headlines(view: View) -> Table:
    """Each run's main measures as given, and its verdict after the first recalibration."""
    rows = []
    for run in view.runs:
        row = run.headline
        cells = names(run, anchor(run)) | {"Verdict": tabular.verdict(row, overview.caveat(run))}
        cells |= {"C-index": c_index(row)} | _measures(row, "oe slope ici ipa") | _tests(row)
        for repair in run.repairs[:1]:
            gain = "" if repair["ipa"] is None else f"IPA {wording.number(repair['ipa'], 3)}"
            cells[wording.method_name(repair["method"])] = tabular.verdict(repair, gain)
        rows.append(cells)
    spread = ", and the C-index's SD over folds" * view.folded
    when = "at its cohort's median event time" if view.own_horizons else overview.when(view)
    caption = f"Each model {when}, with 95% intervals{spread}."
    return Table.of(caption + " Folds are tested at their own medians." * view.own_horizons, rows)


def by_horizon(run: RunView) -> Table:
    """A run's verdict and size of error, for each horizon and method."""
    rows = [
        _horizon_and_method(run, row)
        | {"Verdict": tabular.verdict(row)}
        | _risks(row)
        | _measures(row, "oe slope ici ipa")
        | _tests(row)
        for row in _summary(run)
    ]
    caption = "All folds together" if run.facts["folds"] > 1 else "All patients"
    if run.audit.own_horizons:
        caption += f" at {run.audit.moment(run.headline['horizon'])}, the median event time"
    return Table.of(f"{caption}, with 95% intervals.", rows)


def further(run: RunView) -> list[Table]:
    """A run's other measures."""
    ranking = [
        _horizon_and_method(run, row)
        | _measures(row, "c_index uno_c antolini_c auc brier ibs net_benefit")
        | {"At threshold": _share(row["threshold"])}
        for row in _summary(run)
    ]
    calibration = [
        _horizon_and_method(run, row)
        | _measures(row, "e50 e90 ece mce")
        | {
            "Pooled p": tabular.p_value(row["p_pooled"]),
            "Folds differ, p": tabular.p_value(row["p_disagreement"]),
            "D-cal. p": tabular.p_value(row["d_calibration_p"]),
            "A-cal. p": tabular.p_value(row["a_calibration_p"]),
            "Effective n": tabular.whole(row["effective_n"]),
        }
        for row in _summary(run)
    ]
    unadjusted = "" if run.audit.settings.paper else ", with unadjusted p-values"
    return [
        Table.of("Discrimination, overall error and usefulness.", ranking),
        Table.of(f"Further measures of calibration{unadjusted}.", calibration),
    ]


def folds(run: RunView) -> Table:
    """Each fold of the model as given."""
    rows = [
        {"Fold": Cell(row["fold"])}
        | (horizon(run.audit, row) if run.audit.own_horizons else {})
        | _size(row)
        | _measures(row, "c_index oe slope")
        | decision(row)
        for row in run.folds(run.method)
    ]
    when = "its own median event time"
    if not run.audit.own_horizons:
        when = run.audit.moment(run.headline["horizon"])
    return Table.of(f"Each fold as given, at {when}.{small_folds([run])}", rows)


def subgroups(run: RunView) -> Table:
    """A run's verdicts within the groups that were asked for."""
    rows = [
        {"Group": Cell(f"{row['by']}: {row['group']}")}
        | _horizon_and_method(run, row)
        | {"Verdict": tabular.verdict(row)}
        | _size(row)
        | _risks(row)
        | _measures(row, "oe slope")
        | {"Adjusted p": tabular.p_value(row["p_adjusted"])}
        for row in run.groups
    ]
    caption = "Subgroups, with 95% intervals. Each takes its share of the same probabilities."
    if len(rows) < len(run.rows("subgroups")):
        caption += f" Groups of under {SMALLEST_GROUP} patients are only in subgroups.csv."
    return Table.of(caption, rows)


def comparisons(view: View, cohort: str) -> Table:
    """Paired differences between the models of one cohort, at its headline horizon."""
    time = view.headline(cohort)
    pairs: dict[tuple[Cell, Cell], dict[str, Cell]] = {}
    why: dict[tuple[Cell, Cell], str] = {}
    table = view.results.comparisons
    for row in table.filter(cohort=cohort, horizon=time).iter_rows(named=True):
        a, b = (Cell(row[f"model_{k}"], wording.method_name(row[f"method_{k}"])) for k in "ab")
        key = a, b
        cells = pairs.setdefault(key, {"A": a, "B": b} | dict.fromkeys(_COMPARED, tabular.BLANK))
        name = _MEASURES[row["measure"]][0]
        cells[name] = measure(row, "difference", 4 if row["measure"] == "brier" else 3)
        cells[f"{name}, adjusted p"] = tabular.p_value(row["p_adjusted"])
        why[key] = why.get(key) or (row["note"] or "").removeprefix("difference: ")
    caption = (
        f"B minus A on the same patients at {view.moment(time)}, with 95% intervals. B is better "
        "where its Brier score is lower, or its C-index or AUC higher."
    )
    if len(pairs) > _MOST_COMPARISONS:
        caption += f" These are the first of {len(pairs):,}; comparisons.csv has them all."
    rows = [cells | {"Note": Cell(why[key], kind="prose")} for key, cells in pairs.items()]
    return Table.of(caption, rows[:_MOST_COMPARISONS])


def controls(view: View) -> Table:
    """Every control, with what it should do and what it did."""
    rows = [
        {"Control": Cell(_CONTROLS[row["control"]]), "Model": Cell(row["model"] or wording.EMPTY)}
        | ({"Cohort": Cell(row["cohort"])} if len(view.cohorts) > 1 else {})
        | {
            "Should": Cell("be rejected" if row["expected"] == "reject" else "pass"),
            "Rejected": tabular.fraction(row["rejected"], row["tests"]),
            "Median p": tabular.p_value(row["p_value"]),
        }
        | _measures(row, "c_index ipa oe")
        | {"Mean gap": _share(row["mean_gap"]), "Note": _note(row)}
        for row in view.results.controls.to_dicts()
    ]
    caption = "Mean gap is between the Cox model's own risks and those of its KM shift."
    return Table.of(caption if view.results.controls["mean_gap"].count() else "", rows)


def notes(run: RunView) -> dict[str, str]:
    """Each note on a run's tables, once, with the rows that carry it."""
    places = [(wording.method_name(row["method"]), row) for row in _summary(run)]
    if run.facts["folds"] > 1:
        places += [("single folds", row) for row in run.folds(run.method)]
    places += [(f"{row['by']} {row['group']}", row) for row in run.groups]
    about: dict[str, list[str]] = {}
    for place, row in places:
        for note in _notes(row):
            about.setdefault(note, []).append(place)
    return {note: wording.listed(distinct(where), 4) for note, where in about.items()}


def _notes(row: Row) -> list[str]:
    return [_with_headings(note) for note in (row["note"] or "").split("; ") if note]


def _with_headings(note: str) -> str:
    """A note that begins with columns of ``summary.csv``, under the page's names for them."""
    columns, colon, reason = note.partition(": ")
    known = _HEADINGS | {name: heading for name, (heading, _) in _MEASURES.items()}
    said = ", ".join(known.get(name, name) for name in columns.split(", ")) + colon + reason
    return said[0].upper() + said[1:]


def control_tally(view: View) -> dict[str, str]:
    """For each kind of control that ran, how many of its tests rejected."""
    totals = view.results.controls.select("control", "rejected", "tests")
    return {
        control: f"{rejected:,} of {wording.counted(tests, 'test')} rejected"
        for control, rejected, tests in totals.group_by("control", maintain_order=True).sum().rows()
        if tests
    }


def _summary(run: RunView) -> list[Row]:
    return sorted(run.rows("summary"), key=lambda row: row["horizon"])


def _horizon_and_method(run: RunView, row: Row) -> dict[str, Cell]:
    when = {} if run.audit.own_horizons else horizon(run.audit, row)
    return when | {"Method": Cell(wording.method_name(row["method"]))}


def _note(row: Row) -> Cell:
    return Cell("; ".join(_notes(row)), kind="prose")


def _share(value: float | None) -> Cell:
    return tabular.amount(wording.percent(value), value)


def _size(row: Row) -> dict[str, Cell]:
    return {"Patients": tabular.whole(row["n"]), "Events": tabular.whole(row["events"])}


def _risks(row: Row) -> dict[str, Cell]:
    return {"Predicted": _share(row["predicted"]), "Observed": _share(row["observed"])}


def _measures(row: Row, which: str) -> dict[str, Cell]:
    return {_MEASURES[name][0]: measure(row, name, _MEASURES[name][1]) for name in which.split()}


def _tests(row: Row) -> dict[str, Cell]:
    each_fold = {"Folds rejected": tabular.folds_rejected(row)} if row["folds"] > 1 else {}
    return {"Adjusted p": tabular.p_value(row["p_adjusted"])} | each_fold
