"""What an audit comes to, in plain words: the tally of verdicts, and the findings."""

from collections import Counter
from dataclasses import astuple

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
    if not view.one_headline:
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


def _counts(counts: dict[str, int]) -> list[str]:
    return [f"{n} {_be(n)} {verdict}" for verdict, n in counts.items()]


def lead(view: View) -> str:
    """The whole audit in one sentence, with the failures that the headline verdicts leave out."""
    if len(view.runs) == 1:
        return _alone(view.runs[0])
    hidden = [run for run in view.runs if elsewhere(run)]
    if not hidden:
        return _headlines(view) + "."
    if len(hidden) == 1:
        return f"{_headlines(view)}, but {hidden[0].name} is {caveat(hidden[0])}."
    places = {"at another horizon": any(run.other_failures for run in hidden)}
    places["in a subgroup"] = any(run.failing_groups(run.method) for run in hidden)
    where = " or ".join(place for place, found in places.items() if found)
    return f"{_headlines(view)}, but {names(hidden)} are miscalibrated {where}."


def _alone(run: RunView) -> str:
    found = verdicts(run, run.method)
    but = f", but {caveat(run)}" if "miscalibrated" not in found and caveat(run) else ""
    return f"{run.name} is {listed([' '.join(pair).strip() for pair in found.items()])}{but}."


def _headlines(view: View) -> str:
    (verdict, count), *others = tally(view).items()
    total, at = len(view.runs), "A" + when(view)[1:]
    if not others:
        return f"{at}, {'both' if total == 2 else f'all {total}'} {unit(view)}s are {verdict}"
    first = f"{count} of {counted(total, unit(view))} {_be(count)} {verdict}"
    return f"{at}, {listed([first, *_counts(dict(others))])}"


def meaning(view: View, verdict: str) -> str:
    """What a verdict says under this audit's protocol."""
    return (_PAPER_VERDICTS if view.settings.paper else {}).get(verdict, VERDICTS[verdict])


def margins(view: View) -> str:
    """Where the 95% intervals must lie for the verdict `calibrated`."""
    oe, slope, ici = astuple(view.settings.margins)
    return (
        f"within {1 / oe:.2f} to {oe:.2f} for O/E, within {1 / slope:.2f} to {slope:.2f} for the "
        f"slope, and below {ici:g} for the ICI"
    )


def beyond_the_tally(view: View) -> str:
    """What the tally of a large audit leaves out: scores, repairs and folds."""
    said = []
    if scores := [run for run in view.runs if run.method == "km_shift"]:
        who = "Every model" if view.only_scores else names(scores)
        verb = "gives" if view.only_scores or len(scores) == 1 else "give"
        said.append(f"{who} {verb} only a score, which the KM shift turns into probabilities.")
    for method in view.settings.calibrators:
        rows = [row for run in view.runs for row in run.repairs if row["method"] == method]
        if rows:
            said.append(f"After {_repair(method)}, {listed(_counts(_tally(rows)))}.")
    return " ".join([*said, fold_tally(view)] if view.folded else said)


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
    return f"Single folds rejected: {'; '.join(parts)}." if parts else ""


def _repair(method: str) -> str:
    return "recalibration" if method == "recalibrated" else f"recalibration ({method_name(method)})"


def verdicts(run: RunView, method: str) -> dict[str, str]:
    """Each verdict that `method` gets, the gravest first, with the horizons at which it does."""
    rows, view = run.rows("summary", method=method), run.audit
    return {
        verdict: "" if view.own_horizons else f"at {view.moment(*sorted(times))}"
        for verdict in VERDICTS
        if (times := [row["horizon"] for row in rows if row["verdict"] == verdict])
    }


def in_words(run: RunView, method: str) -> str:
    """`verdicts` as a phrase: "miscalibrated at 3 years; calibrated at 5 and 8 years"."""
    return "; ".join(" ".join(pair).strip() for pair in verdicts(run, method).items())


def elsewhere(run: RunView) -> str:
    """Where a run is miscalibrated although its headline is not: "at 3 years and in arm B"."""
    if run.headline["verdict"] == "miscalibrated":
        return ""
    places = [f"at {run.audit.moment(*run.other_failures)}"] if run.other_failures else []
    if groups := run.failing_groups(run.method):
        places.append(f"in {listed(groups, _MOST_NAMED)}")
    return " and ".join(places)


def caveat(run: RunView) -> str:
    """What must stand beside a run's headline verdict in a table, or nothing."""
    return f"miscalibrated {where}" if (where := elsewhere(run)) else ""


def subgroups(run: RunView) -> str:
    """A sentence on the subgroups in which a run is miscalibrated as given, or nothing."""
    groups = run.failing_groups(run.method)
    return f"Miscalibrated in {listed(groups, _MOST_NAMED)}." if groups else ""


def findings(view: View, level: str) -> list[str]:
    """The findings of one level. A message that runs share is given once, with their names."""
    about: dict[str, list[str]] = {}
    for row in view.results.findings.to_dicts():
        if row["level"] == level:
            run = view.at(row["model"], row["cohort"])
            name = run.name if run else row["model"] or _cohort(view, row["cohort"])
            about.setdefault(row["message"], []).extend([name] if name else [])
    return [f"{_whom(view, whom)}: {text}" if whom else text for text, whom in about.items()]


def _whom(view: View, whom: list[str]) -> str:
    everyone = len(whom) > _MOST_NAMED and set(whom) == {run.name for run in view.runs}
    return "Every model" if everyone else listed(whom, _MOST_NAMED)


def _cohort(view: View, cohort: str | None) -> str | None:
    return cohort if len(view.cohorts) > 1 else None


def unnamed(runs: list[RunView]) -> str:
    """The names that `names` only counts, unless those are all of the audit's."""
    some = _MOST_NAMED < len(runs) < len(runs[0].audit.runs)
    return listed([run.name for run in runs]) if some else ""


def names(runs: list[RunView]) -> str:
    """The names of a few runs, or the count of many."""
    if len(runs) > _MOST_NAMED:
        return counted(len(runs), unit(runs[0].audit))
    return listed([run.name for run in runs])
