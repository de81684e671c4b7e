"""Each kind of chart, made from an audit's rows."""

from collections.abc import Sequence

import numpy as np

from survcal.arrays import Floats
from survcal.auditing.tables import Row
from survcal.report import marks, wording
from survcal.report.marks import (
    COLOURS,
    DASHED,
    DOTTED,
    GREY,
    MEDIUM,
    SHAPES,
    THIN,
    Band,
    Chart,
    Histogram,
    Line,
    Mark,
    Scale,
    highest,
)
from survcal.report.view import RunView, View, distinct, matching

_DIAGONAL = Line(np.array([0.0, 1.0]), np.array([0.0, 1.0]), GREY, MEDIUM, DASHED, label="Perfect")
_CONTROLS = {"cox": "Cox, own curves", "cox_km_shift": "Cox, KM shift", "shuffled": "Shuffled"}


def calibration(run: RunView) -> Chart:
    """Observed against predicted risk in groups: a thin line a fold, and a thick one for all."""
    head = run.headline
    bins = run.rows("bins", method=run.method, horizon=head["horizon"])
    pooled = matching(bins, fold=None)
    folds = [row["fold"] for row in run.folds(run.method) if matching(bins, fold=row["fold"])]
    drawn: list[Mark] = []
    if len(folds) > 1:
        # One broken line draws far faster than a line for each fold.
        gap = {"predicted": None, "observed": None}
        rows = [row for fold in folds for row in (*matching(bins, fold=fold), gap)]
        x, y = _columns(rows, "predicted", "observed")
        drawn.append(Line(x, y, COLOURS[0], THIN, label="Each fold"))
    if pooled:
        label = "All folds, 95% interval" if len(folds) > 1 else "Groups, 95% interval"
        drawn += [
            _band(pooled, "predicted", "observed", 0, whiskers=True),
            _groups(pooled, 0, label),
        ]
    # No-break spaces make a narrow panel wrap at the comma.
    rejected = f", {wording.folds_rejected(head)}\xa0folds\xa0rejected"
    rejected *= len(folds) > 1 and head["folds_tested"] > 0
    return _against_diagonal(
        run.audit, _title(run), head["verdict"] + rejected, head["horizon"], drawn
    )


def recalibration(run: RunView) -> Chart:
    """The grouped calibration curve before and after each recalibration."""
    rows = (run.headline, *run.repairs)
    drawn: list[Mark] = []
    for row in rows:
        if bins := run.rows("bins", method=row["method"], horizon=row["horizon"], fold=None):
            drawn.append(_groups(bins, *_style(run, row["method"])))
    # The first repair is told. A list of them all would not fit a panel.
    told = [row["verdict"] for row in rows[:2]]
    if run.audit.settings.paper and run.facts["folds"] > 1:
        told = [wording.folds_rejected(row) for row in rows[:2]]
        told[-1] += "\xa0folds\xa0rejected"
    subtitle = "\xa0\N{RIGHTWARDS ARROW} ".join(told)
    if len(rows) > 2:
        subtitle += f" ({wording.method_name(rows[1]['method'])})"
    return _against_diagonal(run.audit, _title(run), subtitle, rows[0]["horizon"], drawn)


def smooth(run: RunView, horizon: float) -> Chart:
    """Smooth calibration curves with bands, over a histogram of the predictions as given."""
    drawn: list[Mark] = []
    if bars := run.rows("histogram", method=run.method, horizon=horizon):
        start, end, n = _columns(bars, "start", "end", "n")
        drawn.append(
            Histogram(start[n > 0], end[n > 0], marks.HISTOGRAM_HEIGHT * n[n > 0] / n.max())
        )
    drawn += _by_method(run, "smooth", "predicted", "observed", horizon=horizon)
    (row,) = run.rows("summary", method=run.method, horizon=horizon)
    subtitle = ",\xa0".join(
        f"{label}\xa0{wording.number(row[name])}"
        for name, label in (("oe", "O/E"), ("slope", "slope"))
        if row[name] is not None
    )
    if subtitle and run.repairs:
        subtitle = f"{_style(run, run.method)[1]}: {subtitle}"
    return _against_diagonal(run.audit, _title(run), subtitle, horizon, drawn)


def over_time(run: RunView) -> Chart:
    """The Brier score through time, beside that of giving everyone the Kaplan-Meier risk."""
    drawn = _by_method(run, "over_time", "time", "brier")
    if drawn:
        null = {row["time"]: row for row in run.rows("over_time") if row["brier_null"] is not None}
        time, brier = _columns([null[t] for t in sorted(null)], "time", "brier_null")
        drawn.append(Line(time, brier, GREY, MEDIUM, DASHED, label="Average risk for all"))
    unit = run.audit.settings.time_unit
    x, y = _reach(drawn)
    scales = Scale(f"Time ({unit})" if unit else "Time", 0, x), Scale("Brier score", 0, y)
    return Chart(_title(run), "", *scales, tuple(drawn))


def decisions(run: RunView, horizon: float) -> Chart:
    """Net benefit by threshold, beside treating everyone and treating no one."""
    drawn = _by_method(run, "decisions", "threshold", "net_benefit", horizon=horizon)
    if drawn:
        rows = {row["threshold"]: row for row in run.rows("decisions", horizon=horizon)}
        threshold, everyone = _columns([rows[t] for t in sorted(rows)], "threshold", "treat_all")
        drawn.append(Line(threshold, everyone, GREY, MEDIUM, DASHED, label="Treat all"))
        drawn.append(Line(threshold, 0 * threshold, GREY, MEDIUM, DOTTED, label="Treat none"))
    x, y = _reach(drawn)
    label = f"Threshold for risk by {run.audit.moment(horizon)}"
    scales = Scale(label, 0, x, percent=True), Scale("Net benefit", -0.3 * y, y)
    return Chart(_title(run), "", *scales, tuple(drawn))


def discrimination(view: View, cohort: str) -> Chart:
    """Each model's C-index against its calibration error, as given."""
    drawn: list[Mark] = []
    for run in view.of_cohort(cohort):
        row, k = run.headline, view.models.index(run.model)
        error = row["ici"]
        if view.settings.paper:
            error = row["folds_rejected"] / row["folds_tested"] if row["folds_tested"] else None
        if row["c_index"] is not None and error is not None:
            point = np.array([row["c_index"]]), np.array([error])
            colour, shape = COLOURS[k % len(COLOURS)], SHAPES[k % len(SHAPES)]
            drawn.append(Line(*point, colour, 0, shape=shape, label=_title(run)))
    x, y = _reach(drawn)
    lowest = min([0.5, *(float(m.x[0]) for m in drawn if isinstance(m, Line))])
    across = Scale("C-index (higher is better)", lowest - 0.01, max(x + 0.01, 0.7))
    up = Scale("Folds rejected", 0, 1, percent=True)
    if not view.settings.paper:
        up = Scale("Calibration error (ICI)", 0, max(1.05 * y, 0.05), percent=True)
    when = "" if view.own_horizons else f"calibration at {view.moment(view.headline(cohort))}"
    return Chart(cohort if len(view.cohorts) > 1 else "", when, across, up, tuple(drawn))


def reconstruction(view: View, cohort: str) -> Chart:
    """The control Cox model through its own curves and through the KM shift, and shuffled."""
    bins = matching(view.results.control_bins.to_dicts(), cohort=cohort, fold=None)
    horizon = view.headline(cohort)
    drawn: list[Mark] = [
        _groups(rows, k, label)
        for k, (control, label) in enumerate(_CONTROLS.items())
        if (rows := matching(bins, control=control, horizon=horizon))
    ]
    return _against_diagonal(view, cohort if len(view.cohorts) > 1 else "", "", horizon, drawn)


def _against_diagonal(
    view: View, title: str, subtitle: str, horizon: float, drawn: list[Mark]
) -> Chart:
    # A band flares where few patients are, and would squeeze the curve into a corner.
    shown = [mark for mark in drawn if not isinstance(mark, Band) or mark.whiskers]
    top = max(*_reach(shown), 0.01)
    top = top if top < 0.9 else 1
    by = "the median event time" if view.own_horizons else view.moment(horizon)
    x, y = Scale(f"Predicted risk by {by}", 0, top, True), Scale("Observed risk", 0, top, True)
    return Chart(title, subtitle, x, y, (_DIAGONAL, *drawn) if drawn else ())


def _title(run: RunView) -> str:
    return run.audit.label(run.model) if run.method == "km_shift" else run.model


def _style(run: RunView, method: str) -> tuple[int, str]:
    """A method's place among the colours, and its label."""
    if method == run.method:
        return 0, "KM shift" if run.audit.only_scores else "As given"
    return 1 + run.audit.settings.calibrators.index(method), wording.method_name(method)


def _by_method(run: RunView, table: str, x: str, y: str, **wanted: float) -> list[Mark]:
    bands: list[Mark] = []
    lines: list[Mark] = []
    rows = run.rows(table, **wanted)
    for method in distinct(row["method"] for row in rows):
        own = matching(rows, method=method)
        k, label = _style(run, method)
        # Bands beyond the first repair would hide each other.
        if k <= 1:
            bands.append(_band(own, x, y, k, whiskers=len(own) == 1))
        dashes = () if k == 0 else (5.0, 1.0, *(1.0, 1.0) * (k - 1))
        across, up = _columns(own, x, y)
        # All but constant predictions give a curve too short to see.
        shape = SHAPES[0] if np.ptp(across) <= 0.05 * across.max() else None
        lines.append(Line(across, up, _colour(k), dashes=dashes, shape=shape, label=label))
    return bands + lines


def _colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def _groups(rows: list[Row], k: int, label: str) -> Line:
    x, y = _columns(rows, "predicted", "observed")
    return Line(x, y, _colour(k), shape=SHAPES[k % len(SHAPES)], label=label)


def _band(rows: list[Row], x: str, y: str, k: int, *, whiskers: bool = False) -> Band:
    at, lower, upper = _columns(rows, x, f"{y}_lower", f"{y}_upper")
    known = np.isfinite(at + lower + upper)
    return Band(at[known], lower[known], upper[known], _colour(k), whiskers)


def _columns(rows: Sequence[Row], *names: str) -> Floats:
    """A row for each name, with NaN for an empty cell."""
    return np.array([[row[name] for row in rows] for name in names], dtype=float)


def _reach(drawn: list[Mark]) -> tuple[float, float]:
    """The largest x and y that a chart must show."""
    lines = [mark for mark in drawn if isinstance(mark, Line)]
    bars = [mark.end for mark in drawn if isinstance(mark, Histogram)]
    bands = [mark.upper for mark in drawn if isinstance(mark, Band)]
    return highest(*(m.x for m in lines), *bars), highest(*(m.y for m in lines), *bands)
