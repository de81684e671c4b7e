"""What to do next, from an audit's verdicts."""

from dataclasses import dataclass, replace

from survcal.recalibration import DEFAULT
from survcal.report import overview
from survcal.report.view import RunView, View


@dataclass(frozen=True)
class Step:
    """One thing to do next, why, the command that does it, and the runs that `action` counts."""

    action: str
    reason: str
    command: str = ""
    whom: str = ""
    vital: bool = False


_WARNINGS = Step(
    "Look into the warnings first",
    "A slip in the input, or too few events, can make any verdict misleading.",
    vital=True,
)
_PAPER = Step(
    "Confirm with the default protocol",
    "The paper's test ignores censoring in its variance, so it rejects correct models far more "
    "often than its nominal level. Use it only to compare with the paper.",
    "survcal audit INPUT",
)

# The most urgent first. A run has one of these needs, and may have "subgroups" and "score" too.
_STEPS = {
    "mended": Step(
        "Recalibrate {}",
        "After cross-fitted recalibration the test no longer rejects. Fit a calibrator to keep, "
        "and confirm it on new patients.",
        "survcal recalibrate INPUT --out calibrator.json",
    ),
    "mended otherwise": Step(
        "Choose a calibrator for {}",
        "The test no longer rejects under one of the calibrators that you asked for: the evidence "
        "shows which. Fit it to keep, and confirm it on new patients.",
        "survcal recalibrate INPUT --method METHOD --out calibrator.json",
    ),
    "needs a calibrator": Step(
        "Fit a calibrator for {}",
        "As given, the predictions yield no useful probabilities. After cross-fitted recalibration "
        "they do, and the test does not reject them. Confirm that on new patients.",
        "survcal recalibrate INPUT --out calibrator.json",
    ),
    "not mended": Step(
        "Look beyond recalibration for {}",
        "After recalibration, some horizon is still rejected or untested. Do not rely on the "
        "probabilities there; find the cause in the curves and folds, and retrain.",
    ),
    "not tried": Step(
        "Try recalibrating {}",
        "This audit ran no recalibration, which often repairs a model that ranks well.",
        "survcal audit INPUT --recalibrate recalibrated",
    ),
    "subgroups": Step(
        "Look at the subgroups of {}",
        "The test rejects within a group, and a calibrator fitted to all patients does not know "
        "their groups. Give the model that column, or calibrate each group as its own cohort.",
        vital=True,
    ),
    "uninformative": Step(
        "Improve or drop {}",
        "The predictions were not shown to beat giving everyone the average risk, and "
        "recalibration cannot add signal.",
    ),
    "inconclusive": Step(
        "Gather more events for {}",
        "A test that does not reject is no proof of calibration. Find the sample size needed.",
        "survcal power INPUT",
    ),
    "not testable": Step(
        "Supply what is missing to test {}", "The sentence beside the verdict gives the reason."
    ),
    "calibrated": Step(
        "Report the calibration of {}",
        "The verdict holds for these patients and horizons. Audit again on each new population.",
    ),
    "score": Step(
        "Save the probabilities of {}",
        "A score has no probabilities of its own, so its verdict is about the KM shift, which "
        "reads the score as a log hazard ratio. To audit the model itself, give its survival "
        "curves or hazards.",
    ),
}


def steps(view: View) -> list[Step]:
    """What to do next, the most urgent first."""
    first = [_WARNINGS] if "warning" in view.results.findings["level"] else []
    if view.settings.paper:
        return [*first, _PAPER]
    needs: dict[str, list[RunView]] = {need: [] for need in _STEPS}
    for run in view.runs:
        need = _need(run)
        if run.failing_groups(DEFAULT if need in ("mended", "needs a calibrator") else run.method):
            needs["subgroups"].append(run)
        if need != "calibrated" or run not in needs["subgroups"]:
            needs[need].append(run)
        if run.method == "km_shift":
            needs["score"].append(run)
    return first + [
        replace(step, action=step.action.format(overview.names(runs)), whom=overview.unnamed(runs))
        for need, step in _STEPS.items()
        if (runs := needs[need])
    ]


def first_steps(view: View) -> list[Step]:
    """The steps for a short summary: the vital ones, and the most urgent of the others."""
    found = steps(view)
    others = [step for step in found if not step.vital]
    return [step for step in found if step.vital or step is others[0]]


def _need(run: RunView) -> str:
    verdict: str = run.headline["verdict"]
    if verdict != "miscalibrated" and not run.other_failures:
        after = {row["method"]: row["verdict"] for row in run.repairs}.get(DEFAULT)
        gains = after in ("calibrated", "inconclusive") and _mends(run, DEFAULT)
        useless = verdict in ("uninformative", "not testable")
        return "needs a calibrator" if useless and gains else verdict
    mending = [row for row in run.repairs if _mends(run, row["method"])]
    useful = [row["method"] for row in mending if row["verdict"] != "uninformative"]
    if useful:
        return "mended" if DEFAULT in useful else "mended otherwise"
    if mending:
        return "uninformative"
    return "not mended" if run.repairs else "not tried"


def _mends(run: RunView, method: str) -> bool:
    """Whether `method` is rejected at no horizon, and was tested wherever the model failed."""
    after = {row["horizon"]: row["verdict"] for row in run.rows("summary", method=method)}
    failed = run.rows("summary", method=run.method, verdict="miscalibrated")
    untested = any(after[row["horizon"]] == "not testable" for row in failed)
    return "miscalibrated" not in after.values() and not untested
