"""What a user should know before reading any verdict: likely slips, and what was assumed."""

from collections.abc import Iterator, Sequence

from survcal.auditing.controls import VISIBLE_SPREAD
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
        f"{follow_up:g}. This is often a wrong unit: horizons, and the t of S(t), must be in the "
        "unit of the `time` column (days, months or years)."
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


def about_run(run: Run, headline: Row) -> Iterator[Row]:
    """What the model's form implies, and what its `headline` summary row shows."""
    if _backwards(headline):
        message = (
            "The predictions rank patients backwards: those called safer have the event sooner. "
            "The usual causes are survival given as risk (or risk as survival), and a flipped "
            "event flag (`event` is 1 for the event, `censorship` is 1 for censored). Check "
            "both before reading any verdict."
        )
        yield finding("warning", "backwards", message, run)
    if run.outcomes.competing and run.form in ("survival", "hazards"):
        message = (
            "Event codes of 2 and up are competing events, so one minus the predicted survival "
            "is audited as the probability of event 1. A model that treated competing events as "
            "censoring overstates it. Give the cumulative incidence as F(t) columns."
        )
        yield finding("warning", "competing", message, run)
    if run.form == "risk":
        message = (
            "A score has no probabilities of its own. km_shift, the paper's reconstruction, "
            "assumes that it is a log hazard ratio, so its verdict changes if the score is "
            "rescaled. The default calibrator assumes only that higher is worse."
        )
        yield finding("info", "score_only", message, run)
    spread = headline.get("predicted_sd")
    if spread is not None and spread < VISIBLE_SPREAD * min(1, 10 * headline["predicted"]):
        message = "The predictions are all but constant, so passing a calibration test says little."
        yield finding("info", "constant", message, run)
    if (events := headline["events_by_horizon"]) < _FEW_EVENTS:
        message = (
            f"There are too few events ({events} by the headline horizon) to trust the "
            "calibration curve or the intervals."
        )
        yield finding("warning", "few_events", message, run)


def _backwards(row: Row) -> bool:
    c_index, upper, slope = row.get("c_index"), row.get("c_index_upper"), row.get("slope_upper")
    if c_index is None:
        return False
    surely = c_index < 0.48 and upper is not None and upper < 0.5
    # A `risk` column can rank well beside probabilities that run the wrong way.
    reversed_probabilities = c_index > 0.55 and slope is not None and slope < 0
    return surely or c_index <= 0.3 or reversed_probabilities
