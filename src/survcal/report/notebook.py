"""What a notebook shows for an audit."""

from survcal.auditing.results import Results
from survcal.report import page_tables
from survcal.report.templating import render
from survcal.report.view import View


def summary_html(results: Results) -> str:
    """The verdicts, the warnings and one table, as a fragment without scripts."""
    view = View(results)
    by_cohort = len(view.cohorts) > 1 and not view.few
    table = page_tables.grid(view) if by_cohort else page_tables.headlines(view)
    return render("notebook.html", view=view, table=table)
