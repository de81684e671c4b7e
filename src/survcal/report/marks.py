"""A chart as plain data, so that Matplotlib and the web page draw the same thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from survcal.arrays import Floats

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
GREY = "#6b7280"

Shape = Literal["o", "s", "^", "D", "v", ">", "<", "P"]
SHAPES: tuple[Shape, ...] = ("o", "s", "^", "D", "v", ">", "<", "P")

DASHED = (4.0, 2.5)
DOTTED = (1.0, 1.8)

THIN, MEDIUM, THICK = 0.55, 0.9, 1.6
"""Line widths in points."""
_BROAD = 6.0

FAINT, BAND = 0.35, 0.18
"""The opacity of thin lines, and of bands and bars."""

HISTOGRAM_HEIGHT = 0.16
"""The share of a chart's height that its tallest bar takes."""


@dataclass(frozen=True)
class Scale:
    """An axis that covers at least `low` to `high`."""

    label: str
    low: float
    high: float
    percent: bool = False
    most_steps: int = 4

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis, with room for a marker that lies on one."""
        return self.low - 0.03 * self._span, self.low + 1.04 * self._span

    @property
    def _span(self) -> float:
        return (self.high - self.low) or 1.0

    @cached_property
    def ticks(self) -> dict[float, str]:
        """Round positions, and their labels."""
        from matplotlib.ticker import MaxNLocator

        low, high = self.limits
        locator = MaxNLocator(self.most_steps, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
        found = locator.tick_values(self.low, self.low + self._span)
        return {float(at): self._label(at) for at in found if low <= at <= high}

    def _label(self, at: float) -> str:
        text = f"{100 * at:z.6g}%" if self.percent else f"{at:z.6g}"
        return text.replace("-", "\N{MINUS SIGN}")


@dataclass(frozen=True, eq=False)
class Line:
    """A line, which breaks at NaN. With no `width`, only its markers are drawn."""

    x: Floats
    y: Floats
    colour: str
    width: float = THICK
    dashes: tuple[float, ...] = ()
    shape: Shape | None = None
    label: str = ""

    @property
    def opacity(self) -> float:
        """Thin lines stay in the background."""
        return FAINT if self.width == THIN else 1.0


@dataclass(frozen=True, eq=False)
class Band:
    """Intervals along a line: shaded, or with `whiskers`, one stroke for each point."""

    x: Floats
    lower: Floats
    upper: Floats
    colour: str
    whiskers: bool = False


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bars along the foot of a chart. `height` is a share of the chart's height."""

    start: Floats
    end: Floats
    height: Floats


Mark = Line | Band | Histogram


@dataclass(frozen=True)
class Chart:
    """Marks on two scales, from back to front. With no marks, nothing could be estimated."""

    title: str
    subtitle: str
    x: Scale
    y: Scale
    marks: tuple[Mark, ...]

    @property
    def legend(self) -> dict[str, Line]:
        """The lines that have labels, then a broad stroke for each kind of shading."""
        entries = {m.label: m for m in self.marks if isinstance(m, Line) and m.label}
        if any(isinstance(mark, Band) and not mark.whiskers for mark in self.marks):
            entries["95% interval"] = Line(np.empty(0), np.empty(0), "#d1e6f1", _BROAD)
        if any(isinstance(mark, Histogram) for mark in self.marks):
            entries["Predictions"] = Line(np.empty(0), np.empty(0), "#cbced3", _BROAD)
        return entries


def on_shared_scales(charts: Sequence[Chart]) -> list[Chart]:
    """The charts, each on scales that cover them all."""
    drawn = [chart for chart in charts if chart.marks] or charts
    x, y = _covering([c.x for c in drawn]), _covering([c.y for c in drawn])
    return [replace(chart, x=x, y=y) for chart in charts]


def _covering(scales: list[Scale]) -> Scale:
    return replace(scales[0], low=min(s.low for s in scales), high=max(s.high for s in scales))


def highest(*values: Floats) -> float:
    """The largest of `values`, passing over NaN; 0 if there is none above 0."""
    return float(np.nanmax(np.concatenate([[0.0], *values])))
