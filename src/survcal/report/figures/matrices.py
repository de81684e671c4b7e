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


@dataclass(frozen=True)
class Failures:
    """Rows of the summary, by row and column of the heat map."""

    title: str
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[int, int], Row]
    verdicts: bool


@dataclass(frozen=True)
class Grid:
    """Calibration charts and their counts of rejected folds, by cohort and model."""

    cohorts: list[tuple[str, str]]
    models: list[str]
    cells: dict[tuple[int, int], tuple[Chart, str]]


def failures(view: View, models: list[str], cohorts: list[str]) -> Failures:
    """The heat map's content. An audit of one cohort has a column for each horizon."""
    places: list[tuple[str, dict[str, float]]] = [(c, {"headline": True}) for c in cohorts]
    columns, when = cohorts, overview.when(view)
    if len(view.cohorts) == 1 and not view.own_horizons:
        horizons = view.runs[0].horizons
        places = [(cohorts[0], {"horizon": horizon}) for horizon in horizons]
        columns, when = [view.moment(horizon) for horizon in horizons], "at each horizon"
    cells = {
        (i, j): row
        for i, model in enumerate(models)
        for j, (cohort, wanted) in enumerate(places)
        if (run := view.at(model, cohort))
        for row in run.rows("summary", method=run.method, **wanted)
    }
    verdicts = not view.settings.paper
    title = f"Folds rejected{' and verdict' if verdicts else ''} {when}"
    return Failures(title, models, columns, cells, verdicts)


def draw_failures(ax: Axes, content: Failures) -> None:
    """Shade each cell by its share of rejected folds."""
    shades, boxes = [], []
    for (i, j), row in content.cells.items():
        share = row["folds_rejected"] / row["folds_tested"] if row["folds_tested"] else None
        shades.append("#eeeeee" if share is None else colormaps["Oranges"](0.03 + 0.94 * share))
        boxes.append(_square(j - 0.5, i - 0.5, 1))
        said = wording.folds_rejected(row) + (f"\n{row['verdict']}" if content.verdicts else "")
        ink = "white" if share is not None and share > 0.7 else "black"
        size = SMALL if content.verdicts else NORMAL
        ax.text(j, i, said, ha="center", va="center", color=ink, size=size)
    ax.add_collection(PolyCollection(boxes, facecolors=shades, edgecolors="white", linewidths=1.5))
    width = _width(ax) / len(content.columns)
    rows = [fitted(name, ROW_LABEL_WIDTH, NORMAL, lines=2) for name in content.rows]
    columns = [fitted(name, 0.94 * width, NORMAL) for name in content.columns]
    ax.set_xticks(range(len(columns)), columns, size=NORMAL, **LITERAL)
    ax.set_yticks(range(len(rows)), rows, size=NORMAL, **LITERAL)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlabel(fitted(content.title, _width(ax), NORMAL), size=NORMAL, **LITERAL)
    _bare(ax)


def grid(view: View, models: list[str], cohorts: list[str]) -> Grid:
    """The grid's content. The cells of one cohort share their scales."""
    cells: dict[tuple[int, int], tuple[Chart, str]] = {}
    labels = []
    for i, cohort in enumerate(cohorts):
        runs = view.of_cohort(cohort)
        shared = marks.on_shared_scales([charts.calibration(run) for run in runs])
        for run, chart in zip(runs, shared, strict=True):
            if run.model in models:
                cells[i, models.index(run.model)] = chart, wording.folds_rejected(run.headline)
        when = "" if view.own_horizons else view.moment(view.headline(cohort))
        labels.append((cohort if len(view.cohorts) > 1 else "", when))
    return Grid(labels, models, cells)


def draw_grid(ax: Axes, content: Grid) -> None:
    """A row of small calibration curves for each cohort."""
    count = len(content.cohorts)
    ticks: dict[float, str] = {}
    for (i, j), (chart, rejected) in content.cells.items():
        foot = count - 1 - i
        low, high = chart.y.limits
        stretch = CELL / (high - low)
        for mark in chart.marks:
            if isinstance(mark, Line):
                x, y = ((np.minimum(values, high) - low) * stretch for values in (mark.x, mark.y))
                width = {marks.THICK: 1.1, marks.MEDIUM: 0.5}.get(mark.width, mark.width)
                ax.add_line(draw.line(replace(mark, x=j + x, y=foot + y, width=width, shape=None)))
        ax.text(j + 0.04, foot + CELL - 0.04, rejected, size=SMALL, va="top")
        (bottom, zero), *_, (top, label) = chart.y.ticks.items()
        ticks |= {foot + (bottom - low) * stretch: zero, foot + (top - low) * stretch: label}
    frames = [_square(j, count - 1 - i, CELL) for i, j in content.cells]
    ax.add_collection(PolyCollection(frames, facecolors="none", edgecolors="0.75", linewidths=0.5))
    columns = len(content.models)
    names = [fitted(name, CELL * _width(ax) / columns, SMALL, 4) for name in content.models]
    ax.set_xticks(np.arange(columns) + CELL / 2, names, size=SMALL, **LITERAL)
    ax.set_yticks(list(ticks), list(ticks.values()), size=SMALL)
    ax.set(xlim=(-0.02, columns), ylim=(-0.02, count - 1 + CELL + 0.02))
    for i, parts in enumerate(content.cohorts):
        label = "\n".join(fitted(part, GRID_LABEL_WIDTH, SMALL, 2) for part in parts if part)
        ax.text(columns, count - 1 - i + CELL / 2, label, size=SMALL, va="center", **LITERAL)
    key = "Predicted risk, over the same range as observed risk. Corner: folds rejected."
    ax.set_xlabel(fitted(key, _width(ax), NORMAL), size=NORMAL)
    ax.set_ylabel("Observed risk", size=NORMAL)
    _bare(ax)


def _square(x: float, y: float, side: float) -> list[tuple[float, float]]:
    return [(x, y), (x + side, y), (x + side, y + side), (x, y + side)]


def _width(ax: Axes) -> float:
    return ax.bbox.width / ax.figure.dpi


def _bare(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.xaxis.tick_top()
    ax.tick_params(length=0)
    ax.grid(False)
