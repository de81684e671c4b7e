"""What a user should know before reading any verdict: likely slips, and what was assumed."""

from collections.abc import Iterator, Sequence

from survcal.auditing import slips
from survcal.auditing.controls import VISIBLE_SPREAD
from survcal.auditing.evaluation import Evaluation
from survcal.auditing.horizons import Horizons
from survcal.auditing.tables import Row
from survcal.study import Run

_FEW_EVENTS = 10


def finding(level: str, kind: str, message: str, run: Run | None = None) -> Row:
    """A row of `findings`."""
    place = {} if run is None else {"model": run.model, "cohort": run.cohort}
    return place | {"level": level, "kind": kind, "message": message}


def past_follow_up(horizons: Sequence[float], follow_up: float) -> str:
    """Why horizons beyond the longest follow-up are not audited."""
    return (
        f"Horizon {', '.join(f'{time:g}' for time in horizons)} lies beyond the longest follow-up, "
        f"{follow_up:g}. {slips.SAME_UNIT}"
    )


def about_cohort(runs: Sequence[Run], horizons: Horizons) -> Iterator[Row]:
    """Horizons that follow-up does not reach, and models that lack a fold."""
    follow_up = max(float(run.outcomes.time.max()) for run in runs)
    if late := [time for time in horizons.times if time > follow_up]:
        row = finding("warning", "horizon", past_follow_up(late, follow_up))
        yield row | {"cohort": runs[0].cohort}
    fullest = max(({fold.name for fold in run.folds} for run in runs), key=len)
    for run in runs:
        names = {fold.name for fold in run.folds}
        if names < fullest:
            message = (
                f"Fold {', '.join(sorted(fullest - names))} is missing, though another model of "
                "this cohort has it. The other folds were audited."
            )
            yield finding("warning", "missing_fold", message, run)


def about_run(run: Run, found: Evaluation) -> Iterator[Row]:
    """What the model's form implies, and what was `found` at the headline horizon."""
    headline = found.summary.values
    if message := slips.ranks_backwards(found):
        yield finding("warning", "backwards", message, run)
    if message := slips.in_another_unit(run, headline):
        yield finding("warning", "unit", message, run)
    if run.outcomes.competing and run.form in ("survival", "hazards"):
        message = (
            "Event codes of 2 and up are competing events, so one minus the predicted survival "
            "is audited as the probability of event 1. A model that treated competing events as "
            "censoring overstates it. Give the cumulative incidence as F(t) columns."
        )
        yield finding("warning", "competing", message, run)
    if run.form == "risk":
        message = (
            "A score has no probabilities of its own. The paper's KM shift (km_shift) "
            "assumes that it is a log hazard ratio, so its verdict changes if the score is "
            "rescaled. The default calibrator assumes only that higher is worse."
        )
        yield finding("info", "score_only", message, run)
    spread = headline.get("predicted_sd")
    if spread is not None and spread <= VISIBLE_SPREAD * min(1, 10 * headline["predicted"]):
        message = "The predictions are all but constant, so passing a calibration test says little."
        yield finding("info", "constant", message, run)
    if (events := headline["events_by_horizon"]) < _FEW_EVENTS:
        message = (
            f"There are too few events ({events} by the headline horizon) to trust the "
            "calibration curve or the intervals."
        )
        yield finding("warning", "few_events", message, run)
