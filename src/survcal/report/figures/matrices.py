"""The two figures of models by cohorts. Each takes one axes, however many cells it has."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from survcal.auditing.tables import Row
from survcal.report import charts, marks, overview, wording
from survcal.report.figures import draw
from survcal.report.figures.text import LITERAL, NORMAL, SMALL, fitted
from survcal.report.marks import Chart, Line
from survcal.report.view import View

ROW_LABEL_WIDTH = 1.6
GRID_LABEL_WIDTH = 0.75
CELL = 0.9
"""The share of its place in the grid that a cell fills."""
_KEY_LINES = 5


@dataclass(frozen=True)
class Failures:
    """The words and the shade of each cell of the heat map, by row and column."""

    title: str
    rows: list[str]
    columns: list[tuple[str, ...]]
    cells: dict[tuple[int, int], tuple[str, float | None]]

    def headings(self, width: float) -> list[str]:
        """The columns' names, for a map that is `width` inches wide."""
        each = 0.94 * width / len(self.columns)
        return ["\n".join(fitted(part, each, NORMAL) for part in parts) for parts in self.columns]

    def key(self, width: float) -> str:
        """The words under the map."""
        return fitted(self.title, width, SMALL, _KEY_LINES)

    def part(self, columns: list[int]) -> "Failures":
        """The map of these columns alone."""
        cells = {(i, columns.index(j)): c for (i, j), c in self.cells.items() if j in columns}
        return replace(self, columns=[self.columns[j] for j in columns], cells=cells)


@dataclass(frozen=True)
class Grid:
    """Calibration charts on one scale, each with the words in its corner, by cohort and model."""

    title: str
    cohorts: list[tuple[str, str]]
    models: list[str]
    cells: dict[tuple[int, int], tuple[Chart, str]]

    def key(self, width: float) -> str:
        """The words under the grid."""
        return fitted(self.title, width, NORMAL, _KEY_LINES)


def failures(view: View, models: list[str], cohorts: list[str]) -> Failures:
    """The heat map's content. An audit of one cohort has a column for each horizon."""
    places = [(cohort, view.headline(cohort)) for cohort in cohorts]
    if len(view.cohorts) == 1:
        places = [(cohorts[0], horizon) for horizon in view.runs[0].horizons]
    columns = [tuple(filter(None, _place(view, *place))) or ("",) for place in places]
    cells = {
        (i, j): _cell(view, row)
        for i, model in enumerate(models)
        for j, (cohort, horizon) in enumerate(places)
        if (run := view.at(model, cohort))
        for row in run.rows("summary", method=run.method, horizon=horizon)
    }
    title = "Verdict on all folds together. Count and shade: single folds rejected."
    if not view.folded:
        title = "Verdict at each horizon." if len(view.cohorts) == 1 else "Verdict on each cohort."
    elif view.settings.paper:
        title = f"Folds rejected{f' {overview.when(view)}' * view.own_horizons}."
    return Failures(title + _scores(view), [*map(view.label, models)], columns, cells)


def _place(view: View, cohort: str, horizon: float) -> tuple[str, str]:
    when = "" if view.own_horizons else view.moment(horizon)
    return cohort if len(view.cohorts) > 1 else "", when


def _scores(view: View) -> str:
    return " Scores are read through the KM shift." * view.only_scores


def _cell(view: View, row: Row) -> tuple[str, float | None]:
    """The words in a cell, and the share that sets its shade."""
    if not row["folds_tested"]:
        return row["verdict"], None
    if row["folds"] == 1:
        return row["verdict"], float(row["reject"])
    count, share = wording.folds_rejected(row), row["folds_rejected"] / row["folds_tested"]
    return count if view.settings.paper else f"{row['verdict']}\n{count}", share


def draw_failures(ax: Axes, content: Failures) -> None:
    """Shade each cell by its share of rejected folds."""
    shades, boxes = [], []
    for (i, j), (said, share) in content.cells.items():
        shades.append("#eeeeee" if share is None else colormaps["Oranges"](0.03 + 0.94 * share))
        boxes.append(_square(j - 0.5, i - 0.5, 1))
        ink = "white" if share is not None and share > 0.7 else "black"
        ax.text(j, i, said, ha="center", va="center", color=ink, size=SMALL)
    ax.add_collection(PolyCollection(boxes, facecolors=shades, edgecolors="white", linewidths=1.5))
    rows = [fitted(name, ROW_LABEL_WIDTH, NORMAL, lines=2) for name in content.rows]
    columns = content.headings(_width(ax))
    ax.set_xticks(range(len(columns)), columns, size=NORMAL, **LITERAL)
    ax.set_yticks(range(len(rows)), rows, size=NORMAL, **LITERAL)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlabel(content.key(_width(ax)), size=SMALL, **LITERAL)
    _bare(ax)


def grid(view: View, models: list[str], cohorts: list[str]) -> Grid:
    """The grid's content. All sheets of an audit share one scale."""
    shared = marks.on_shared_scales([charts.calibration(run) for run in view.runs])
    cells = {
        (cohorts.index(run.cohort), models.index(run.model)): (
            chart,
            wording.folds_rejected(run.headline) if view.folded else run.headline["verdict"],
        )
        for run, chart in zip(view.runs, shared, strict=True)
        if run.model in models and run.cohort in cohorts
    }
    title = f"Predicted risk{' by the median event time' * view.own_horizons}."
    title += " Corner: folds rejected." * view.folded + _scores(view)
    places = [_place(view, cohort, view.headline(cohort)) for cohort in cohorts]
    return Grid(title, places, [*map(view.label, models)], cells)


def draw_grid(ax: Axes, content: Grid) -> None:
    """A row of small calibration curves for each cohort."""
    count = len(content.cohorts)
    ends: dict[float, str] = {}
    for (i, j), (chart, corner) in content.cells.items():
        foot = count - 1 - i
        low, high = chart.y.limits
        stretch = CELL / (high - low)
        for mark in chart.marks:
            if isinstance(mark, Line):
                x, y = ((np.minimum(values, high) - low) * stretch for values in (mark.x, mark.y))
                width = {marks.THICK: 1.1, marks.MEDIUM: 0.5}.get(mark.width, mark.width)
                # A constant prediction is one point, which a line alone would not show.
                shape = mark.shape if np.ptp(x) < 0.02 else None
                ax.add_line(draw.line(replace(mark, x=j + x, y=foot + y, width=width, shape=shape)))
        ax.text(j + 0.04, foot + CELL - 0.04, corner, size=SMALL, va="top")
        (bottom, zero), *_, (top, label) = chart.y.ticks.items()
        ends = {(bottom - low) * stretch: zero, (top - low) * stretch: label}
    ticks = {foot + at: label for foot in range(count) for at, label in ends.items()}
    frames = [_square(j, count - 1 - i, CELL) for i, j in content.cells]
    ax.add_collection(PolyCollection(frames, facecolors="none", edgecolors="0.75", linewidths=0.5))
    columns = len(content.models)
    names = [fitted(name, CELL * _width(ax) / columns, SMALL, 4) for name in content.models]
    ax.set_xticks(np.arange(columns) + CELL / 2, names, size=SMALL, **LITERAL)
    ax.set_yticks(list(ticks), list(ticks.values()), size=SMALL)
    _x_ticks(ax, ends, columns)
    ax.set(xlim=(-0.02, columns), ylim=(-0.02, count - 1 + CELL + 0.02))
    for i, parts in enumerate(content.cohorts):
        label = "\n".join(fitted(part, GRID_LABEL_WIDTH, SMALL, 2) for part in parts if part)
        ax.text(columns, count - 1 - i + CELL / 2, label, size=SMALL, va="center", **LITERAL)
    ax.set_xlabel(content.key(_width(ax)), size=NORMAL, labelpad=2 * SMALL)
    ax.set_ylabel("Observed risk", size=NORMAL)
    _bare(ax)


def _x_ticks(ax: Axes, ends: dict[float, str], columns: int) -> None:
    """Ticks under each column. The axis's own ticks carry the models' names, above."""
    for j in range(columns):
        for at, label in ends.items():
            side = "right" if at > 0.9 * CELL else "center"
            place = j + (CELL if side == "right" else at), 0
            ax.annotate(
                label, place, (0, -3), "data", "offset points", size=SMALL, ha=side, va="top"
            )


def _square(x: float, y: float, side: float) -> list[tuple[float, float]]:
    return [(x, y), (x + side, y), (x + side, y + side), (x, y + side)]


def _width(ax: Axes) -> float:
    return ax.bbox.width / ax.figure.dpi


def _bare(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.grid(False)
