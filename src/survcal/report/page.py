"""report.html: one file that needs no network."""

from dataclasses import dataclass

from markupsafe import Markup

from survcal.report import charts, marks, page_tables, svg
from survcal.report.marks import Chart, Line
from survcal.report.methods import Methods
from survcal.report.templating import render
from survcal.report.view import RunView, View


@dataclass(frozen=True)
class Picture:
    """A chart as the page shows it."""

    title: str
    subtitle: str
    drawing: Markup
    legend: dict[str, Line]


def page(view: View, methods: Methods, manifest: str) -> str:
    """The whole page. `manifest` is kept in it, to say which files were written beside it."""
    scatter = marks.on_shared_scales([charts.discrimination(view, c) for c in view.cohorts])
    controls = [charts.reconstruction(view, cohort) for cohort in view.cohorts]
    return render(
        "report.html",
        view=view,
        methods=methods,
        manifest=manifest,
        tables=page_tables,
        swatch=svg.swatch,
        evidence=_evidence,
        scatter=_pictures([(chart.title, chart) for chart in scatter]),
        scatter_legend={label: line for chart in scatter for label, line in chart.legend.items()},
        reconstruction=_pictures(
            [(" on ".join(filter(None, ["The Cox control", c.title])), c) for c in controls]
        ),
    )


def _pictures(titled: list[tuple[str, Chart]]) -> list[Picture]:
    return [
        Picture(
            title,
            chart.subtitle,
            svg.chart(chart, f"{chart.y.label} against {chart.x.label}. {chart.subtitle}"),
            chart.legend,
        )
        for title, chart in titled
        if chart.marks
    ]


def _evidence(run: RunView) -> list[Picture]:
    titled = [("Calibration in groups", charts.calibration(run))]
    if run.audit.settings.paper and run.repairs:
        titled.append(("Before and after recalibration", charts.recalibration(run)))
    titled += [
        ("Error over time", charts.over_time(run)),
        ("Decision curve", charts.decisions(run, run.headline["horizon"])),
    ]
    titled += [
        (f"Smooth curve at {run.audit.moment(horizon)}", charts.smooth(run, horizon))
        for horizon in run.horizons
    ]
    return _pictures(titled)
