"""What an audit comes to, in plain words: the tally of verdicts, and the findings."""

from collections import Counter

from survcal.auditing.tables import Row
from survcal.report.view import RunView, View
from survcal.report.wording import VERDICTS, counted, listed, method_name

_MOST_NAMED = 4
_PAPER_VERDICTS = {
    "miscalibrated": "The paper's test rejects most folds.",
    "inconclusive": "The paper's test rejects at most half of the folds, which is no proof.",
    "calibrated": "Never given under the paper's protocol.",
}


def scope(view: View) -> str:
    """What was audited: "11 models on 5 cohorts, default protocol"."""
    cohorts = f" on {counted(len(view.cohorts), 'cohort')}" if len(view.cohorts) > 1 else ""
    protocol = "the paper's protocol" if view.settings.paper else "default protocol"
    return f"{counted(len(view.models), 'model')}{cohorts}, {protocol}"


def unit(view: View) -> str:
    """The noun for one run."""
    return "model" if len(view.cohorts) == 1 else "model-cohort pair"


def when(view: View) -> str:
    """The time that the headline verdicts are about."""
    if view.own_horizons:
        return "at each fold's median event time"
    if len({run.headline["horizon"] for run in view.runs}) > 1:
        return "at each cohort's headline horizon"
    return f"at {view.moment(view.runs[0].headline['horizon'])}"


def tally(view: View) -> dict[str, int]:
    """How many runs have each headline verdict, the gravest first."""
    return _tally([run.headline for run in view.runs])


def _tally(rows: list[Row]) -> dict[str, int]:
    found = Counter(row["verdict"] for row in rows)
    return {verdict: found[verdict] for verdict in VERDICTS if found[verdict]}


def _be(count: int) -> str:
    return "is" if count == 1 else "are"


def _counts(counts: dict[str, int]) -> str:
    return listed([f"{n} {_be(n)} {verdict}" for verdict, n in counts.items()])


def lead(view: View) -> str:
    """The whole audit in one sentence."""
    if len(view.runs) == 1:
        return f"{view.models[0]} is {view.runs[0].headline['verdict']} {when(view)}."
    if len(counts := tally(view)) == 1:
        each = "Both" if len(view.runs) == 2 else f"All {len(view.runs)}"
        return f"{each} {unit(view)}s are {next(iter(counts))} {when(view)}."
    return f"Of {counted(len(view.runs), unit(view))}, {_counts(counts)} {when(view)}."


def meaning(view: View, verdict: str) -> str:
    """What a verdict says under this audit's protocol."""
    return (_PAPER_VERDICTS if view.settings.paper else {}).get(verdict, VERDICTS[verdict])


def beyond_the_tally(view: View) -> str:
    """What the tally of a large audit leaves out: scores, other horizons, repairs and folds."""
    said = []
    if scores := sum(run.method == "km_shift" for run in view.runs):
        said.append(
            f"{'All' if view.only_scores else scores} of them {'gives' if scores == 1 else 'give'} "
            "only a score, so the verdict is on the probabilities that the KM shift makes of it."
        )
    if more := sum(bool(run.other_failures) for run in view.runs):
        said.append(f"{more} more {_be(more)} miscalibrated at another horizon.")
    for method in view.settings.calibrators:
        rows = [row for run in view.runs for row in run.repairs if row["method"] == method]
        said.append(f"After {_repair(method)}, {_counts(_tally(rows))}.")
    return " ".join([*said, fold_tally(view)])


def fold_tally(view: View) -> str:
    """How many folds were rejected, as given and after each recalibration."""
    tested: Counter[str] = Counter()
    rejected: Counter[str] = Counter()
    for run in view.runs:
        for row in (run.headline, *run.repairs):
            name = "as given" if row["method"] == run.method else f"after {_repair(row['method'])}"
            tested[name] += row["folds_tested"] or 0
            rejected[name] += row["folds_rejected"] or 0
    parts = [f"{rejected[name]} of {n} {name}" for name, n in tested.items() if n]
    return f"Folds rejected: {'; '.join(parts)}." if parts else ""


def _repair(method: str) -> str:
    return "recalibration" if method == "recalibrated" else f"{method_name(method)} recalibration"


def also_failing(run: RunView) -> str:
    """A sentence on the other horizons at which a run is miscalibrated, or nothing."""
    times = [run.audit.moment(time) for time in run.other_failures]
    return f"Miscalibrated at {listed(times, _MOST_NAMED)}." if times else ""


def findings(view: View, level: str) -> list[str]:
    """The findings of one level. A message that runs share is given once, with their names."""
    about: dict[str, list[str]] = {}
    for row in view.results.findings.to_dicts():
        if row["level"] == level:
            run = view.at(row["model"], row["cohort"])
            name = run.name if run else row["model"] or _cohort(view, row["cohort"])
            about.setdefault(row["message"], []).extend([name] if name else [])
    return [
        f"{listed(whom, _MOST_NAMED)}: {text}" if whom else text for text, whom in about.items()
    ]


def _cohort(view: View, cohort: str | None) -> str | None:
    return cohort if len(view.cohorts) > 1 else None


def names(runs: list[RunView]) -> str:
    """The names of a few runs, or the count of many."""
    if len(runs) > _MOST_NAMED:
        return counted(len(runs), unit(runs[0].audit))
    return listed([run.name for run in runs])
