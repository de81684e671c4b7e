"""The summary that a command prints."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from survcal.auditing.results import Results
from survcal.auditing.tables import Row
from survcal.report import advice, overview, tabular, wording
from survcal.report.view import RunView, View
from survcal.report.wording import printable

_STYLES = {"miscalibrated": "bold red", "calibrated": "bold green", "inconclusive": "yellow"}
_MOST_FINDINGS = 6
_MOST_COHORTS = 5


def print_summary(results: Results) -> None:
    """Print the verdicts, the warnings and the next step."""
    show(*_parts(View(results)))


def print_findings(counts: tabular.Table, limits: str, claims: list[tuple[str, str, str]]) -> None:
    """Print a table of counts, what limits them, and each claim with its status and evidence."""
    made = table(counts.header[:1], counts.header[1:])
    for row in counts.texts[1:]:
        made.add_row(*map(text, row))
    parts: list[RenderableType] = [text(counts.caption), "", made, "", text(limits)]
    for claim, status, evidence in claims:
        parts += ["", text(f"{status}: {claim}", "bold"), Padding.indent(text(evidence), 2)]
    show(*parts)


def show(*parts: RenderableType) -> None:
    """Print `parts`, spelling out any character that the terminal's encoding lacks."""
    console = Console(highlight=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    lines = "\n".join(line.rstrip() for line in captured.get().splitlines())
    lines = lines.replace("\N{MINUS SIGN}", "-").replace(wording.EMPTY, "-")
    print(lines.encode(console.encoding, "backslashreplace").decode(console.encoding))


def text(words: str, style: str = "") -> Text:
    """`words` as they are: neither markup nor control characters act."""
    return Text(printable(words), style)


def table(left: list[str], right: list[str]) -> Table:
    """An empty table with columns of words, then columns of numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in left:
        made.add_column(text(name), overflow="fold")
    for name in right:
        made.add_column(text(name), justify="right", overflow="fold")
    return made


def _parts(view: View) -> Iterator[RenderableType]:
    yield text(f"Calibration audit of {overview.scope(view)}", "dim")
    yield text(overview.lead(view), "bold")
    yield ""
    if view.few:
        for run in view.runs:
            yield from _in_full(run)
    else:
        grid = 1 < len(view.cohorts) <= _MOST_COHORTS
        yield from _grid(view) if grid else _list(view)
        yield ""
    yield from _findings(view, "warning", "Warning", "bold yellow")
    yield from _findings(view, "info", "Note", "dim")
    for position, step in enumerate(advice.first_steps(view)):
        yield _labelled("Then" if position else "Next", "bold", f"{step.action}. {step.reason}")
        if step.command:
            yield Padding.indent(text(step.command, "cyan"), len("Next: "))


def _verdict(verdict: str, mark: str = "") -> Text:
    return text(verdict + mark, _STYLES.get(verdict, ""))


def _in_full(run: RunView) -> Iterator[RenderableType]:
    verdicts = overview.verdicts(run, run.method).items()
    found = (Text.assemble(_verdict(verdict), text(f" {at}")) for verdict, at in verdicts)
    yield Text.assemble(text(f"{run.name}: ", "bold"), Text("; ").join(found))
    for said in filter(None, [*(row["sentence"] for row in run.told), overview.subgroups(run)]):
        yield Padding.indent(text(said), 2)
    paper, timed = run.audit.settings.paper, not run.audit.own_horizons
    made = table(["Horizon"] * timed + ["Method", "Verdict"], list(_numbers(run.headline, paper)))
    for horizon in sorted(row["horizon"] for row in run.told):
        for row in run.rows("summary", horizon=horizon):
            made.add_row(
                *[wording.duration(horizon)] * timed,
                wording.method_name(row["method"]),
                _verdict(row["verdict"]),
                *_numbers(row, paper).values(),
            )
    yield Padding.indent(made, 2)
    yield ""


def _numbers(row: Row, paper: bool) -> dict[str, str]:
    shown = {"C-index": wording.number(row["c_index"], 3)}
    if paper:
        return shown | {
            "IBS": wording.number(row["ibs"], 3),
            "Folds rejected": wording.folds_rejected(row),
        }
    return shown | {
        "O/E": wording.number(row["oe"]),
        "Slope": wording.number(row["slope"]),
        "IPA": wording.number(row["ipa"]),
        "Adj. p": wording.p_value(row["p_adjusted"]),
    }


def _list(view: View) -> Iterator[RenderableType]:
    paper = view.settings.paper
    made = table(["Model", "Verdict"], list(_numbers(view.runs[0].headline, paper)))
    for run in view.runs:
        verdict = _verdict(run.headline["verdict"], _mark(run))
        made.add_row(text(run.name), verdict, *_numbers(run.headline, paper).values())
    yield made
    yield from _footnotes(view)


def _grid(view: View) -> Iterator[RenderableType]:
    paper = view.settings.paper
    made = table(["Model", *view.cohorts], [])
    for model in view.models:
        runs = [view.at(model, cohort) for cohort in view.cohorts]
        made.add_row(text(model), *(_cell(run, paper) if run else "" for run in runs))
    yield made
    key = ", ".join(f"{_SHORT[verdict]} = {verdict}" for verdict in overview.tally(view))
    yield text("Each cell: folds rejected, then C-index." if paper else f"As given: {key}.", "dim")
    yield from _footnotes(view)


# Five cohorts of whole verdicts would not fit 80 columns.
_SHORT = {"miscalibrated": "miscal.", "uninformative": "uninf.", "inconclusive": "inconcl."}
_SHORT |= {"not testable": "no test", "calibrated": "calib."}


def _cell(run: RunView, paper: bool) -> Text:
    row = run.headline
    style = _STYLES.get(row["verdict"], "")
    if paper:
        folds = text(wording.folds_rejected(row), style)
        return Text.assemble(folds, " ", text(wording.number(row["c_index"], 3), "dim"))
    return text(_SHORT[row["verdict"]] + _mark(run), style)


def _mark(run: RunView) -> str:
    return "*" if overview.elsewhere(run) else ""


def _footnotes(view: View) -> Iterator[RenderableType]:
    if any(map(_mark, view.runs)):
        where = "at another horizon" + " or in a subgroup" * bool(view.settings.by)
        yield text(f"* Miscalibrated {where}.", "dim")
    if more := overview.beyond_the_tally(view):
        yield text(more)


def _findings(view: View, level: str, label: str, style: str) -> Iterator[RenderableType]:
    found = overview.findings(view, level)
    for message in found[:_MOST_FINDINGS]:
        yield _labelled(label, style, message)
    if len(found) > _MOST_FINDINGS:
        yield _labelled(label, style, f"{len(found) - _MOST_FINDINGS} more are in audit.json.")


def _labelled(label: str, style: str, message: str) -> Table:
    line = Table.grid(padding=(0, 1))
    line.add_column(no_wrap=True)
    line.add_column(overflow="fold")
    line.add_row(text(f"{label}:", style), text(message))
    return line
