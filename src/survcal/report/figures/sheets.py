"""Whole figures, one or two journal columns wide.

Every length is in inches and is set here, because Matplotlib's automatic layouts draw a figure
several times over.
"""

import math
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from survcal.report import marks
from survcal.report.figures import draw, matrices
from survcal.report.figures.text import LINE, LITERAL, NORMAL, SMALL, fitted, height, inches
from survcal.report.marks import Chart, Line

ONE_COLUMN, TWO_COLUMNS = 3.4, 7.0
_MOST_ACROSS = 4
_EDGE = 0.08
_LEFT, _RIGHT, _GAP = 0.66, 0.17, 0.24
_AXIS = 0.42
_LEGEND_ROW, _LEGEND_HANDLE = 0.155, 0.42


def panels(charts: list[Chart], heading: str = "") -> Figure:
    """Charts side by side on shared scales, with one legend."""
    charts = marks.on_shared_scales(charts)
    rows = math.ceil(len(charts) / _MOST_ACROSS)
    columns = math.ceil(len(charts) / rows)
    width = ONE_COLUMN if columns == 1 else TWO_COLUMNS
    across = (width - _LEFT - _RIGHT - _GAP * (columns - 1)) / columns
    up = min(across, 2.5)
    if columns == _MOST_ACROSS:
        x, y = (replace(scale, most_steps=3) for scale in (charts[0].x, charts[0].y))
        charts = [replace(chart, x=x, y=y) for chart in charts]
    titles = [fitted(chart.title, across, NORMAL) for chart in charts]
    subtitles = [fitted(chart.subtitle, across, SMALL, 2) for chart in charts]
    heading = fitted(heading, width - _LEFT - _EDGE, NORMAL + 1, 2)
    lines = {label: line for chart in charts for label, line in chart.legend.items()}
    key_columns, key_height = _legend_shape(lines, width)
    step = up + height(titles) + height(subtitles) + 0.2
    foot = _EDGE + key_height + _AXIS
    top = foot + rows * step - 0.12
    figure = Figure((width, top + 1.5 * height([heading]) + _EDGE))

    for k, chart in enumerate(charts):
        row, column = divmod(k, columns)
        corner = _LEFT + column * (across + _GAP), foot + (rows - 1 - row) * step
        ax = _axes(figure, *corner, across, up)
        draw.panel(ax, chart, x_ticks=k + columns >= len(charts), y_ticks=column == 0)
        _above(ax, subtitles[k], 0.05, size=SMALL, color="0.3")
        _above(ax, titles[k], 0.05 + height(subtitles), size=NORMAL)

    at = {"transform": figure.dpi_scale_trans, **LITERAL}
    middle = (_LEFT + width - _RIGHT) / 2, foot + ((rows - 1) * step + up) / 2
    label = fitted(charts[0].x.label, width - _LEFT - _RIGHT, NORMAL, 1)
    figure.text(middle[0], foot - _AXIS + 0.08, label, ha="center", **at)
    figure.text(_EDGE, middle[1], charts[0].y.label, rotation=90, va="center", **at)
    figure.text(_LEFT, top + 0.06, heading, size=NORMAL + 1, va="bottom", **at)
    _legend(figure, lines, key_columns)
    return figure


def failures(content: matrices.Failures) -> Figure:
    """The heat map, as wide as its columns need."""
    names = [fitted(name, matrices.ROW_LABEL_WIDTH, NORMAL, 2) for name in content.rows]
    left = max(inches(name, NORMAL) for name in names) + 2 * _EDGE
    width = ONE_COLUMN if left + 0.8 * len(content.columns) < ONE_COLUMN else TWO_COLUMNS
    across, up = width - left - _EDGE, 0.36 * len(content.rows)
    heads = content.headings(across)
    foot = height([content.key(across)]) + 2 * _EDGE
    figure = Figure((width, foot + up + height(heads) + 2 * _EDGE))
    matrices.draw_failures(_axes(figure, left, foot, across, up), content)
    return figure


def grid(content: matrices.Grid) -> Figure:
    """The grid of cohorts by models, with square cells."""
    labels = [
        fitted(part, matrices.GRID_LABEL_WIDTH, SMALL, 2) for row in content.cohorts for part in row
    ]
    left, right = 0.64, max(inches(label, SMALL) for label in labels) + _EDGE
    width = ONE_COLUMN if len(content.models) == 1 else TWO_COLUMNS
    across = width - left - right
    cell = across / len(content.models)
    up = min(cell, 8 / len(content.cohorts), 2.0) * len(content.cohorts)
    names = [fitted(name, matrices.CELL * cell, SMALL, 4) for name in content.models]
    lines = {
        label.removesuffix(", 95% interval"): replace(line, shape=None)
        for chart, _ in content.cells.values()
        for label, line in chart.legend.items()
    }
    key_columns, key_height = _legend_shape(lines, width)
    foot = 2 * _EDGE + key_height + LINE + height([content.key(across)])
    figure = Figure((width, foot + up + height(names) + 2 * _EDGE))
    matrices.draw_grid(_axes(figure, left, foot, across, up), content)
    _legend(figure, lines, key_columns)
    return figure


def _axes(figure: Figure, left: float, bottom: float, across: float, up: float) -> Axes:
    width, tall = figure.get_size_inches()
    return figure.add_axes((left / width, bottom / tall, across / width, up / tall))


def _above(ax: Axes, text: str, lift: float, *, size: float, color: str = "black") -> None:
    place = ax.transAxes + ScaledTranslation(0, lift, ax.figure.dpi_scale_trans)
    ax.text(0, 1, text, va="bottom", size=size, color=color, transform=place, **LITERAL)


def _legend_shape(lines: dict[str, Line], width: float) -> tuple[int, float]:
    """The number of columns that fit, and the height that the legend then takes."""
    if not lines:
        return 1, 0.0
    widest = max(inches(fitted(label, draw.LEGEND_WIDTH, SMALL, 1), SMALL) for label in lines)
    rows = math.ceil(len(lines) / max(int(width / (widest + _LEGEND_HANDLE)), 1))
    return math.ceil(len(lines) / rows), rows * _LEGEND_ROW


def _legend(figure: Figure, lines: dict[str, Line], columns: int) -> None:
    if lines:
        draw.legend(figure, lines, SMALL, loc="lower center", ncols=columns, columnspacing=1.3)
