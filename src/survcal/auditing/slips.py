"""Signs that the input, not the model, is wrong. Each check gives a message, or `None`."""

import numpy as np

from survcal import metrics
from survcal.auditing.evaluation import Evaluation
from survcal.auditing.measuring import mean_estimate
from survcal.auditing.tables import Row
from survcal.errors import attempt
from survcal.outcomes import Outcomes
from survcal.study import Run

SAME_UNIT = (
    "This is often a wrong unit: horizons, edges and the t of S(t) must be in the unit of the "
    "`time` column (days, months or years)."
)
_FLAGS = "`event` is 1 for the event, `censorship` is 1 for censored"


def ranks_backwards(found: Evaluation) -> str | None:
    """Whether the ranking is worse than chance, or better with the event flag flipped."""
    row = found.summary.values
    if row.get("c_index") is None:
        return None
    if _worse_than_chance(row, by_curves=found.parts[0].score is None):
        return (
            "The predictions rank patients backwards: those called safer have the event sooner. "
            "The usual causes are survival given as risk (or risk as survival), and a flipped "
            f"event flag ({_FLAGS}). Check both before reading any verdict."
        )
    # Censoring is mostly unrelated to risk, so a flipped flag gives a C near a half, not 1 - C.
    flipped = _flipped_c(found) if row["c_index"] < 0.55 else None
    if flipped and (flipped.lower or 0) > 0.55 and flipped.value > row["c_index"] + 0.1:
        return (
            f"The C-index is {row['c_index']:.2f}, but would be {flipped.value:.2f} if events and "
            f"censorings changed places. The usual cause is a flipped event flag ({_FLAGS}). "
            "Check it before reading any verdict."
        )
    return None


def in_another_unit(run: Run, row: Row) -> str | None:
    """Whether the curves' times lie far from the outcomes', with risks that are off to match."""
    curves, median = run.folds[0].sample.predictions.curves, run.outcomes.median_event_time
    if curves is None or median is None:
        return None
    upper, lower = row.get("oe_upper"), row.get("oe_lower")
    if curves.end < median / 3 and (row.get("predicted") is None or (upper or 1) < 0.5):
        return (
            f"The curves end at {curves.end:g}, but the median event is at {median:g}. {SAME_UNIT}"
        )
    first, follow_up = curves.times[np.argmax(curves.times > 0)], run.outcomes.time.max()
    if first > follow_up and (lower or 1) > 2:
        return f"The curves begin at {first:g}, but follow-up ends at {follow_up:g}. {SAME_UNIT}"
    return None


def _worse_than_chance(row: Row, *, by_curves: bool) -> bool:
    c_index, upper, slope = row["c_index"], row.get("c_index_upper"), row.get("slope_upper")
    if c_index > 0.55:
        # A `risk` column can rank well beside probabilities that run the wrong way.
        return slope is not None and slope < 0
    if by_curves and (row.get("antolini_c") or 0) > 0.55:
        return False  # The curves cross, and rank well where the events happen.
    return bool(c_index <= 0.3 or (c_index < 0.48 and upper is not None and upper < 0.5))


def _flipped_c(found: Evaluation) -> metrics.Estimate | None:
    estimates = []
    for part, risk, horizon in zip(
        found.parts, found.tests.risks, found.tests.horizons, strict=True
    ):
        o = part.outcomes
        flipped = Outcomes(o.time, np.where(o.event > 1, o.event, 1 - o.event), o.entry)
        estimates.append(attempt(metrics.harrell_c, flipped, part.ranking(risk, horizon)))
    usable = [each for each in estimates if isinstance(each, metrics.Estimate)]
    return mean_estimate(usable) if usable else None
