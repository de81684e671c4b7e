"""A chart on a Matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from survcal.report import marks
from survcal.report.figures.text import LITERAL, fitted
from survcal.report.marks import Band, Chart, Histogram, Line

LEGEND_WIDTH = 2.6
"""The most inches that one label of a legend takes."""


def panel(ax: Axes, chart: Chart, *, x_ticks: bool = True, y_ticks: bool = True) -> None:
    """The marks and the ticks, without titles."""
    for axis, scale, shown in ((ax.xaxis, chart.x, x_ticks), (ax.yaxis, chart.y, y_ticks)):
        axis.set_visible(shown)
        if shown:
            axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), **LITERAL)
    ax.set_xlim(chart.x.limits)
    ax.set_ylim(chart.y.limits)
    ax.spines[["top", "right"]].set_visible(False)
    _grid(ax, chart)
    for mark in chart.marks:
        if isinstance(mark, Line):
            ax.add_line(line(mark))
        elif isinstance(mark, Band):
            _band(ax, mark)
        else:
            _histogram(ax, mark)
    if not chart.marks:
        ax.text(0.5, 0.5, "Not estimable", ha="center", color=marks.GREY, transform=ax.transAxes)


def line(mark: Line) -> Line2D:
    """The artist for a line."""
    return Line2D(
        mark.x,
        mark.y,
        color=mark.colour,
        alpha=mark.opacity,
        linewidth=mark.width,
        linestyle=(0, mark.dashes) if mark.dashes else "-",
        marker=mark.shape or "",
        markersize=3.6 if mark.width else 6.2,
        # An edge keeps apart the points of models that all but coincide.
        markeredgewidth=0 if mark.width else 0.4,
        markeredgecolor="white",
        solid_capstyle="butt",
    )


def legend(parent: Axes | Figure, lines: dict[str, Line], size: float, **options: Any) -> Legend:
    """A legend whose labels stay text."""
    labels = [fitted(label, LEGEND_WIDTH, size, lines=1) for label in lines]
    handles = [line(mark) for mark in lines.values()]
    made = parent.legend(handles, labels, frameon=False, fontsize=size, **options)
    for text in made.get_texts():
        text.set(**LITERAL)
    return made


def _grid(ax: Axes, chart: Chart) -> None:
    """One artist, where Matplotlib's own grid needs ticks, which are most of a panel's cost."""
    (left, right), (bottom, top), gap = chart.x.limits, chart.y.limits, (np.nan, np.nan)
    strokes = [((at, bottom), (at, top), gap) for at in chart.x.ticks]
    strokes += [((left, at), (right, at), gap) for at in chart.y.ticks]
    x, y = np.concatenate(strokes).T
    ax.add_line(Line2D(x, y, color="0.92", linewidth=0.5, zorder=0))


def _band(ax: Axes, band: Band) -> None:
    if band.whiskers:
        x = np.repeat(band.x, 3)
        y = np.column_stack([band.lower, band.upper, np.full(len(band.x), np.nan)]).ravel()
        ax.add_line(Line2D(x, y, color=band.colour, linewidth=0.7))
    elif len(band.x):
        outline = np.column_stack(
            [np.r_[band.x, band.x[::-1]], np.r_[band.lower, band.upper[::-1]]]
        )
        shade = PolyCollection([outline], facecolors=band.colour, alpha=marks.BAND, linewidths=0)
        ax.add_collection(shade, autolim=False)


def _histogram(ax: Axes, bars: Histogram) -> None:
    boxes = [
        [(start, 0), (start, top), (end, top), (end, 0)]
        for start, end, top in zip(bars.start, bars.end, bars.height, strict=True)
    ]
    shade = PolyCollection(boxes, facecolors=marks.GREY, alpha=marks.FAINT, linewidths=0)
    shade.set_transform(ax.get_xaxis_transform())
    ax.add_collection(shade, autolim=False)
