"""Users' names in figures: never read as mathematics or TeX, and wrapped to fit."""

import textwrap
from typing import Any

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from survcal.report.wording import printable

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

NORMAL, SMALL = 8.0, 7.0
"""Font sizes in points."""

LINE = 0.135
"""The height of a line of text, in inches."""


def inches(text: str, size: float) -> float:
    """The width of the longest line of `text`."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 72


def fitted(text: str, width: float, size: float, lines: int = 3) -> str:
    """`text` wrapped to `width` inches. Past `lines` lines, its middle gives way to an ellipsis."""
    text = printable(text)
    whole = inches(text, size)
    if whole <= width:
        return text
    for columns in range(max(int(1.2 * len(text) * width / whole), 2), 1, -1):
        wrapped = textwrap.wrap(text, columns)
        if len(wrapped) > lines:
            # Names of runs usually differ at their ends.
            wrapped[lines - 1 :] = ["\N{HORIZONTAL ELLIPSIS}" + text[1 - columns :]]
        if inches("\n".join(wrapped), size) <= width:
            break
    return "\n".join(wrapped)


def height(texts: list[str]) -> float:
    """The height in inches of the tallest of `texts`."""
    return LINE * max((len(text.splitlines()) for text in texts), default=0)
