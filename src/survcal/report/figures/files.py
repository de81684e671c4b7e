"""The folder of figures: which sheets an audit gets, their names, and saving them."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from survcal.parallel import Failure, run_jobs
from survcal.report import charts
from survcal.report.figures import matrices, sheets
from survcal.report.figures.text import NORMAL, SMALL
from survcal.report.marks import Chart
from survcal.report.view import RunView, View
from survcal.report.wording import printable

_T = TypeVar("_T")
Sheet = Callable[[], Figure]

_PANELS, _ROWS, _COLUMNS = 12, 22, 6
"""The most panels, heat map rows, and columns of a heat map or grid that one sheet holds."""

# Below this many runs, starting other processes costs more than it saves.
_WORTH_SHARING = 12

# The first is a small part of the second, and far quicker to embed. The rest add Asian scripts.
_FONTS = ("Survcal Sans", "DejaVu Sans", "Arial Unicode MS", "Microsoft YaHei", "Noto Sans CJK JP")

_STYLE: dict[Any, Any] = {
    "font.size": NORMAL,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    # A fixed height spares Matplotlib a search for one in every axes.
    "axes.titley": 1.0,
    # Journals refuse Type 3 fonts, which are the default.
    "pdf.fonttype": 42,
}

_PER_MODEL: dict[str, Callable[[RunView], Chart]] = {
    "calibration": charts.calibration,
    "recalibration": charts.recalibration,
    "smooth": lambda run: charts.smooth(run, run.headline["horizon"]),
    "over-time": charts.over_time,
    "decisions": lambda run: charts.decisions(run, run.headline["horizon"]),
}


def write_figures(view: View, directory: Path) -> list[str]:
    """Save every figure that the audit has something to draw in, and return the files' names."""
    directory.mkdir(parents=True, exist_ok=True)
    _warn_of_missing_characters(view)
    jobs = {name: partial(_save, sheet, directory.resolve() / name) for name, sheet in plan(view)}
    workers = 1 if len(view.runs) < _WORTH_SHARING else None
    for result in run_jobs(jobs, workers=workers, description="Drawing figures").values():
        if isinstance(result, Failure):
            raise result.error
    return [f"{name}.{kind}" for name in jobs for kind in ("pdf", "png")]


def plan(view: View) -> Iterator[tuple[str, Sheet]]:
    """Each sheet's file name and the function that makes it."""
    shifted = view.only_scores and any(run.headline["folds_tested"] for run in view.runs)
    scores = "Scores are read through the KM shift" * shifted
    for cohort, suffix in _suffixes(view.cohorts).items():
        heading = ". ".join(filter(None, [cohort if suffix else "", scores]))
        for name, make in _PER_MODEL.items():
            if name != "recalibration" or view.settings.calibrators:
                yield from _panels(name + suffix, [*map(make, view.of_cohort(cohort))], heading)
    points = [charts.discrimination(view, cohort) for cohort in view.cohorts]
    yield from _panels("discrimination", points, scores)
    yield from _panels("reconstruction", [charts.reconstruction(view, c) for c in view.cohorts])
    if any(run.headline["folds_tested"] for run in view.runs):
        yield from _matrices(view)


def _matrices(view: View) -> Iterator[tuple[str, Sheet]]:
    wholes = [matrices.failures(view, *block) for block in _blocks(view, _ROWS)]
    maps = [m.part(part) for m in wholes for part in _split([*range(len(m.columns))], _COLUMNS)]
    yield from _numbered("failures", [partial(sheets.failures, content) for content in maps])
    grids = [matrices.grid(view, *block) for block in _blocks(view, _COLUMNS)]
    yield from _numbered("grid", [partial(sheets.grid, content) for content in grids])


def _panels(name: str, drawn: list[Chart], heading: str = "") -> Iterator[tuple[str, Sheet]]:
    if any(chart.marks for chart in drawn):
        parts = _split(drawn, _PANELS)
        yield from _numbered(name, [partial(sheets.panels, part, heading) for part in parts])


def _numbered(name: str, made: list[Sheet]) -> Iterator[tuple[str, Sheet]]:
    for k, sheet in enumerate(made, 1):
        yield (name if len(made) == 1 else f"{name}_{k}"), sheet


def _split(items: list[_T], most: int) -> list[list[_T]]:
    """The fewest parts of at most `most` items, as even as they can be."""
    parts = -(-len(items) // most)
    return [items[len(items) * k // parts : len(items) * (k + 1) // parts] for k in range(parts)]


def _blocks(view: View, most_models: int) -> Iterator[tuple[list[str], list[str]]]:
    for cohorts in _split(view.cohorts, _COLUMNS):
        present = [model for model in view.models if any(view.at(model, c) for c in cohorts)]
        for models in _split(present, most_models):
            yield models, cohorts


def _suffixes(cohorts: list[str]) -> dict[str, str]:
    """What each cohort adds to a file name: its letters and digits, numbered if those collide."""
    if len(cohorts) == 1:
        return {cohorts[0]: ""}
    plain = ["-".join(re.findall("[A-Za-z0-9]+", name))[:40] for name in cohorts]
    if not all(plain) or len({name.lower() for name in plain}) < len(plain):
        plain = [f"{k}-{name}".rstrip("-") for k, name in enumerate(plain, 1)]
    return {cohort: f"-{name}" for cohort, name in zip(cohorts, plain, strict=True)}


@cache
def _families() -> list[str]:
    """The fonts to take each character from, in turn."""
    fontManager.addfont(Path(__file__).with_name("font") / "SurvcalSans.ttf")
    installed = set(fontManager.get_font_names())
    return [name for name in _FONTS if name in installed]


def _warn_of_missing_characters(view: View) -> None:
    names = printable("".join([*view.models, *view.cohorts, view.settings.time_unit or ""]))
    missing = {character for character in names if not character.isascii()}
    for family in _families() if missing else ():
        font = get_font(findfont(FontProperties(family=[family])))
        missing = {each for each in missing if not font.get_char_index(ord(each))}
    if missing:
        warnings.warn(
            f"The figures show {' '.join(sorted(missing))} as boxes. For Chinese, Japanese or "
            f"Korean names, install one of these fonts: {', '.join(_FONTS[2:])}.",
            stacklevel=2,
        )


@contextmanager
def journal_style() -> Iterator[None]:
    """Matplotlib's settings for a sheet. A user's own must not change its bytes or its layout."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # Matplotlib would warn of each character in each sheet. `write_figures` does so once.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": _families()})
        yield


def _save(sheet: Sheet, stem: Path) -> None:
    with journal_style():
        figure = sheet()
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=300, pil_kwargs={"compress_level": 3})
