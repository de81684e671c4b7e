"""Charts as inline SVG. A page holds hundreds, and Matplotlib would take a minute over them."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup, escape

from survcal.arrays import Floats
from survcal.report import marks
from survcal.report.marks import Band, Chart, Histogram, Line, Mark, Scale
from survcal.report.wording import printable

_WIDTH, _HEIGHT = 250, 210
_LEFT, _TOP, _RIGHT, _BOTTOM = 54, 8, 18, 42
_PIXELS_A_POINT = 1.35

# Each marker's outline, from its centre.
_SHAPES = {
    "o": "m-1,0a1,1 0 1 0 2,0a1,1 0 1 0-2,0",
    "s": "m-.9,-.9h1.8v1.8h-1.8z",
    "^": "m0,-1.2l1.1,2h-2.2z",
    "v": "m0,1.2l1.1,-2h-2.2z",
    ">": "m1.2,0l-2,1.1v-2.2z",
    "<": "m-1.2,0l2,1.1v-2.2z",
    "D": "m0,-1.25l1.25,1.25-1.25,1.25-1.25,-1.25z",
    "P": "m-.4,-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
}


def chart(drawn: Chart, description: str) -> Markup:
    """The chart with its axes. The page's style sheet gives the text and the grid their look."""
    box = f"{-_LEFT} {-_TOP} {_LEFT + _WIDTH + _RIGHT} {_TOP + _HEIGHT + _BOTTOM}"
    parts = [
        f'<svg class="chart" viewBox="{box}" role="img" aria-label="{_text(description)}">',
        *_axes(drawn.x, drawn.y),
        f'<svg width="{_WIDTH}" height="{_HEIGHT}">',
        *(_mark(mark, drawn.x, drawn.y) for mark in drawn.marks),
        "</svg></svg>",
    ]
    return Markup("".join(parts))


def swatch(line: Line) -> Markup:
    """A short piece of `line`, for a legend."""
    stroke = _stroke("M0,6H24", line) if line.width else ""
    marker = _marker(12, 6, line) if line.shape else ""
    return Markup(f'<svg width="24" height="12" aria-hidden="true">{stroke}{marker}</svg>')


def _text(words: str) -> str:
    return str(escape(printable(words)))


def _across(values: Floats | float, scale: Scale) -> Floats:
    low, high = scale.limits
    return np.asarray((values - low) / (high - low) * _WIDTH)


def _down(values: Floats | float, scale: Scale) -> Floats:
    return _HEIGHT * (1 - _across(values, scale) / _WIDTH)


def _axes(x: Scale, y: Scale) -> Iterator[str]:
    columns = {float(_across(at, x)): label for at, label in x.ticks.items()}
    rows = {float(_down(at, y)): label for at, label in y.ticks.items()}
    grid = [f"M{at:.1f},0V{_HEIGHT}" for at in columns] + [f"M0,{at:.1f}H{_WIDTH}" for at in rows]
    yield f'<path class="grid" d="{"".join(grid)}"/>'
    yield f'<path class="axis" d="M0,0V{_HEIGHT}H{_WIDTH}"/>'
    for at, label in columns.items():
        yield f'<text x="{at:.1f}" y="{_HEIGHT + 16}">{label}</text>'
    for at, label in rows.items():
        yield f'<text class="end" x="-5" y="{at + 4:.1f}">{label}</text>'
    yield f'<text x="{_WIDTH // 2}" y="{_HEIGHT + 35}">{_text(x.label)}</text>'
    yield f'<text transform="rotate(-90)" x="{-_HEIGHT // 2}" y="-42">{_text(y.label)}</text>'


def _mark(mark: Mark, x: Scale, y: Scale) -> str:
    if isinstance(mark, Histogram):
        bars = zip(_across(mark.start, x), _across(mark.end, x), mark.height * _HEIGHT, strict=True)
        path = "".join(f"M{a:.1f},{_HEIGHT}v{-h:.1f}H{b:.1f}V{_HEIGHT}" for a, b, h in bars)
        return f'<path d="{path}" fill="{marks.GREY}" opacity="{marks.FAINT}"/>'
    across = _across(mark.x, x)
    if isinstance(mark, Band):
        return _band(mark, across, _down(mark.lower, y), _down(mark.upper, y))
    down = _down(mark.y, y)
    stroke = _stroke(_path(across, down), mark) if mark.width else ""
    points = zip(across, down, strict=True) if mark.shape else ()
    return stroke + "".join(_marker(a, b, mark) for a, b in points if np.isfinite(a + b))


def _band(band: Band, across: Floats, lower: Floats, upper: Floats) -> str:
    if band.whiskers:
        ends = zip(across, lower, upper, strict=True)
        path = "".join(f"M{at:.1f},{a:.1f}V{b:.1f}" for at, a, b in ends)
        return f'<path d="{path}" stroke="{band.colour}"/>'
    outline = _path(np.concatenate([across, across[::-1]]), np.concatenate([lower, upper[::-1]]))
    return f'<path d="{outline}" fill="{band.colour}" opacity="{marks.BAND}"/>'


def _path(across: Floats, down: Floats) -> str:
    steps, pen = [], "M"
    for a, b, known in zip(across.tolist(), down.tolist(), np.isfinite(across + down), strict=True):
        if known:
            steps.append(f"{pen}{a:.1f},{b:.1f}")
        pen = " " if known else "M"
    return "".join(steps)


def _stroke(path: str, line: Line) -> str:
    width = line.width * _PIXELS_A_POINT
    dashes = " ".join(f"{length * width:.1f}" for length in line.dashes) or "none"
    return (
        f'<path d="{path}" fill="none" stroke="{line.colour}" stroke-width="{width:.1f}" '
        f'stroke-dasharray="{dashes}" opacity="{line.opacity:g}"/>'
    )


def _marker(across: float, down: float, line: Line) -> str:
    size, edge, name = 3, "", ""
    if not line.width:
        size, edge = 5, ' stroke="#fff" stroke-width=".12"'
        name = f"<title>{_text(line.label)}</title>"
    return (
        f'<path transform="translate({across:.1f},{down:.1f})scale({size})" '
        f'd="M0,0{_SHAPES[line.shape or "o"]}" fill="{line.colour}"{edge}>{name}</path>'
    )
