"""What an audit comes to, in plain words: the tally, the warnings and what to do next."""

from collections import Counter
from dataclasses import dataclass

from survcal.auditing.tables import Row
from survcal.report.view import RunView, View
from survcal.report.wording import VERDICTS, counted, listed, method_name, sentence

_MOST_NAMED = 4
_PAPER_VERDICTS = {
    "miscalibrated": "The paper's test rejects most folds.",
    "inconclusive": "The paper's test rejects at most half of the folds, which is no proof.",
    "calibrated": "Never given under the paper's protocol.",
}


@dataclass(frozen=True)
class Step:
    """One thing to do next, why, and the command that does it."""

    action: str
    reason: str
    command: str = ""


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
    return f"Of {counted(len(view.runs), unit(view))}, {_counts(tally(view))} {when(view)}."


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
    return "recalibration" if method == "recalibrated" else method_name(method)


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
        f"{listed(names, _MOST_NAMED)}: {text.rstrip('.')}." if names else sentence(text)
        for text, names in about.items()
    ]


def _cohort(view: View, cohort: str | None) -> str | None:
    return cohort if len(view.cohorts) > 1 else None


def steps(view: View) -> list[Step]:
    """What to do next, the most urgent first."""
    if view.settings.paper:
        return [
            Step(
                "Confirm with the default protocol",
                "The paper's test ignores censoring in its variance, so it rejects correct models "
                "far more often than its nominal level. Use it only to compare with the paper.",
                "survcal audit INPUT",
            )
        ]
    wrong = [r for r in view.runs if r.other_failures or r.headline["verdict"] == "miscalibrated"]
    others = [run for run in view.runs if run not in wrong]
    found = _repair_steps(wrong)
    for verdict, (action, reason, command) in _BY_VERDICT.items():
        if runs := [run for run in others if run.headline["verdict"] == verdict]:
            found.append(Step(action.format(_names(runs)), reason, command))
    if scores := [run for run in view.runs if run.method == "km_shift"]:
        found.append(
            Step(
                f"Save the probabilities of {_names(scores)}",
                "A score has no probabilities of its own, so the verdict is about the KM shift, "
                "which reads the score as a log hazard ratio. To audit the model itself, give its "
                "survival curves or hazards.",
            )
        )
    return found


_BY_VERDICT = {
    "uninformative": (
        "Improve or drop {}",
        "Recalibration cannot add signal that the predictions lack.",
        "",
    ),
    "inconclusive": (
        "Gather more events for {}",
        "A test that does not reject is no proof of calibration. Find the sample size needed.",
        "survcal power INPUT",
    ),
    "not testable": (
        "Make {} testable",
        "The verdict gives the reason. Often an earlier horizon is enough.",
        "survcal audit INPUT --horizon T",
    ),
    "calibrated": (
        "Report the calibration of {}",
        "The verdict holds for these patients and horizons. Audit again on each new population.",
        "",
    ),
}


def _repair_steps(wrong: list[RunView]) -> list[Step]:
    tried = [run for run in wrong if run.repairs]
    mended = [run for run in tried if any(_mends(run, row["method"]) for row in run.repairs)]
    stubborn = [run for run in tried if run not in mended]
    untried = [run for run in wrong if not run.repairs]
    found = []
    if mended:
        found.append(
            Step(
                f"Recalibrate {_names(mended)}",
                "After cross-fitted recalibration the test no longer rejects. Fit a calibrator to "
                "keep, and confirm it on new patients.",
                "survcal recalibrate INPUT --out calibrator.json",
            )
        )
    if stubborn:
        found.append(
            Step(
                f"Look beyond recalibration for {_names(stubborn)}",
                "After recalibration, some horizon is still rejected or untested. Do not rely on "
                "the probabilities there; find the cause in the curves and folds, and retrain.",
            )
        )
    if untried:
        found.append(
            Step(
                f"Try recalibrating {_names(untried)}",
                "This audit ran no recalibration, which often repairs a model that ranks well.",
                "survcal audit INPUT --recalibrate recalibrated",
            )
        )
    return found


def _mends(run: RunView, method: str) -> bool:
    """Whether `method` is rejected at no horizon, and was tested wherever the model failed."""
    after = {row["horizon"]: row["verdict"] for row in run.rows("summary", method=method)}
    failed = run.rows("summary", method=run.method, verdict="miscalibrated")
    untested = any(after.get(row["horizon"], "not testable") == "not testable" for row in failed)
    return "miscalibrated" not in after.values() and not untested


def _names(runs: list[RunView]) -> str:
    if len(runs) > _MOST_NAMED:
        return counted(len(runs), unit(runs[0].audit))
    return listed([run.name for run in runs])
