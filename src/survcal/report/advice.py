"""What to do next, from an audit's verdicts."""

from dataclasses import dataclass, replace

from survcal.recalibration import DEFAULT
from survcal.report import overview
from survcal.report.view import RunView, View


@dataclass(frozen=True)
class Step:
    """One thing to do next, why, and the command that does it."""

    action: str
    reason: str
    command: str = ""


_WARNINGS = Step(
    "Look into the warnings first", "A slip in the input would change every verdict that follows."
)
_PAPER = Step(
    "Confirm with the default protocol",
    "The paper's test ignores censoring in its variance, so it rejects correct models far more "
    "often than its nominal level. Use it only to compare with the paper.",
    "survcal audit INPUT",
)

# The most urgent first. A run has one of these needs, and a score has the last one as well.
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
    "uninformative": Step(
        "Improve or drop {}",
        "At best, the predictions do no better than giving everyone the average risk. "
        "Recalibration cannot add signal.",
    ),
    "inconclusive": Step(
        "Gather more events for {}",
        "A test that does not reject is no proof of calibration. Find the sample size needed.",
        "survcal power INPUT",
    ),
    "not testable": Step(
        "Make {} testable", "The verdict gives the reason: often a horizon, or too few events."
    ),
    "calibrated": Step(
        "Report the calibration of {}",
        "The verdict holds for these patients and horizons. Audit again on each new population.",
    ),
    "score": Step(
        "Save the probabilities of {}",
        "A score has no probabilities of its own, so the verdict is about the KM shift, which "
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
        needs[_need(run)].append(run)
        if run.method == "km_shift":
            needs["score"].append(run)
    return first + [
        replace(step, action=step.action.format(overview.names(needs[need])))
        for need, step in _STEPS.items()
        if needs[need]
    ]


def _need(run: RunView) -> str:
    verdict: str = run.headline["verdict"]
    if verdict != "miscalibrated" and not run.other_failures:
        return verdict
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
