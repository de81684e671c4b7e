"""The public figure functions."""

import math
from collections.abc import Sequence

from matplotlib import rcParams
from matplotlib.axes import Axes

from survcal.auditing.results import Results
from survcal.errors import InputError, NotEstimable
from survcal.report import charts
from survcal.report.figures import draw, matrices
from survcal.report.figures.text import LITERAL
from survcal.report.marks import Chart
from survcal.report.view import RunView, View, only
from survcal.report.wording import duration, printable


def calibration_curves(
    audit: Results, model: str | None = None, cohort: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Observed against predicted risk at the headline horizon: thin folds, and a thick whole."""
    return _show(charts.calibration(View(audit).choose(model, cohort)), ax)


def recalibration_curves(
    audit: Results, model: str | None = None, cohort: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Grouped calibration at the headline horizon, before and after each recalibration."""
    return _show(charts.recalibration(View(audit).choose(model, cohort)), ax)


def smooth_curves(
    audit: Results,
    model: str | None = None,
    cohort: str | None = None,
    *,
    horizon: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Smooth calibration curves with 95% bands, over a histogram of the predictions."""
    run = View(audit).choose(model, cohort)
    return _show(charts.smooth(run, _horizon(run, horizon)), ax)


def error_over_time(
    audit: Results, model: str | None = None, cohort: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The Brier score through time, beside that of giving everyone the average risk."""
    return _show(charts.over_time(View(audit).choose(model, cohort)), ax)


def decision_curves(
    audit: Results,
    model: str | None = None,
    cohort: str | None = None,
    *,
    horizon: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Net benefit by risk threshold, beside treating everyone and treating no one."""
    run = View(audit).choose(model, cohort)
    return _show(charts.decisions(run, _horizon(run, horizon)), ax)


def discrimination_and_calibration(
    audit: Results, cohort: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each model's C-index against its ICI or, under the paper's protocol, its rejected folds."""
    view = View(audit)
    return _show(charts.discrimination(view, only("cohort", cohort, view.cohorts)), ax)


def reconstruction_control(
    audit: Results, cohort: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The control Cox model through its own curves and through the KM shift, and shuffled."""
    view = View(audit)
    chart = charts.reconstruction(view, only("cohort", cohort, view.cohorts))
    return _show(chart, ax, "it needs an audit with `covariates`; see `audit.controls`")


def failure_heat_map(
    audit: Results,
    models: Sequence[str] | None = None,
    cohorts: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Folds rejected, for models by cohorts. With one cohort, for models by horizons."""
    content = matrices.failures(*_block(audit, models, cohorts))
    ax = ax or _new_axes()
    matrices.draw_failures(ax, content)
    return ax


def calibration_grid(
    audit: Results,
    models: Sequence[str] | None = None,
    cohorts: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A small calibration curve for each cohort and model, all inside one axes."""
    content = matrices.grid(*_block(audit, models, cohorts))
    ax = ax or _new_axes()
    matrices.draw_grid(ax, content)
    return ax


def _block(
    audit: Results, models: Sequence[str] | None, cohorts: Sequence[str] | None
) -> tuple[View, list[str], list[str]]:
    view = View(audit)
    return view, _some("model", models, view.models), _some("cohort", cohorts, view.cohorts)


def _some(what: str, given: Sequence[str] | None, choices: list[str]) -> list[str]:
    names = [given] if isinstance(given, str) else given or choices
    return [only(what, name, choices) for name in names]


def _horizon(run: RunView, asked: float | None) -> float:
    """The audited horizon that was asked for, to the four figures that the report prints."""
    if asked is None:
        return float(run.headline["horizon"])
    nearest = min(run.horizons, key=lambda horizon: abs(horizon - asked))
    if not math.isclose(nearest, asked, rel_tol=1e-3):
        audited = ", ".join(map(duration, run.horizons))
        raise InputError(f"The audit has no horizon {asked:g}. Choose from: {audited}.")
    return nearest


def _new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def _show(
    chart: Chart,
    ax: Axes | None,
    why_empty: str = "the paper's protocol does not compute it, or `audit.summary` has a note",
) -> Axes:
    if not chart.marks:
        raise NotEstimable(f"this audit has nothing to draw in this figure: {why_empty}")
    ax = ax or _new_axes()
    draw.panel(ax, chart)
    title = "\n".join(printable(part) for part in (chart.title, chart.subtitle) if part)
    ax.set_title(title, loc="left", size="medium", **LITERAL)
    ax.set_xlabel(printable(chart.x.label), **LITERAL)
    ax.set_ylabel(chart.y.label, **LITERAL)
    draw.legend(ax, chart.legend, 0.85 * rcParams["font.size"])
    return ax
