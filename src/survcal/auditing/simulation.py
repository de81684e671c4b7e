"""Outcomes for which given predictions are the truth, under a real cohort's follow-up."""

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.estimators import censoring_survival, require_follow_up, timeline
from survcal.outcomes import Outcomes

_NEARLY_ONE = 1 - 1e-9


def draw_outcomes(o: Outcomes, risk: Floats, horizon: float, rng: np.random.Generator) -> Outcomes:
    """Draw outcomes in which each patient has event 1 by `horizon` with probability `risk`.

    The timing of events, the competing events and the censoring follow the cohort `o`, on its own
    recorded times, so ties stay ties. Patients keep their entry time and are drawn given that they
    were at risk then. Random numbers go to the rows in order.
    """
    require_follow_up(o, horizon)
    times = np.union1d(timeline(o).times, horizon)
    end = int(times.searchsorted(horizon))
    first = np.zeros(len(o), dtype=np.int64)
    if o.entry is not None:
        first = np.where(o.entry > 0, times.searchsorted(o.entry, side="right"), 0)

    shape, competing, censoring = _hazards(o, times, end)
    hazard = -np.log1p(-np.minimum(risk, _NEARLY_ONE))
    # Event 1 by the horizon is settled first, so that no competing event can change its chance.
    spared = np.exp(-competing[first])
    odds = np.expm1(hazard * np.maximum(1 - shape[first], 0)) / spared
    case = rng.random(len(o)) < odds / (1 + odds)

    early = -np.log1p(rng.random(len(o)) * np.expm1(-hazard * np.maximum(1 - shape[first], 0)))
    wait = np.where(case, early, rng.exponential(size=len(o))) / np.maximum(hazard, 1e-300)
    event_step = _step_after(shape, np.where(case, first, np.maximum(first, end + 1)), wait)
    event_step[case] = np.minimum(event_step[case], end)
    other_step = _step_after(competing, first, rng.exponential(size=len(o)))
    lost_step = _step_after(censoring, first, rng.exponential(size=len(o)))

    other = ~case & (other_step < event_step)
    step = np.where(other, other_step, event_step)
    last = np.minimum(lost_step, len(times) - 1)
    return Outcomes(times[np.minimum(step, last)], (step <= last) * (1 + other), o.entry)


def _hazards(o: Outcomes, times: Floats, end: int) -> tuple[Floats, Floats, Floats]:
    """Cumulative hazards just before each of `times` and after the last.

    They are of event 1, scaled to be 1 at the horizon ``times[end]``; of a competing event, among
    those without event 1 by then; and of censoring.
    """
    line = timeline(o)
    steps = line.times.searchsorted(times, side="right")
    own, other = (
        np.append(0, (line.mass * counts).cumsum())[np.append(0, steps)]
        for counts in (line.events, line.competing)
    )
    fitted = -np.log1p(-np.minimum(own, 1 - 0.5 / len(o)))
    # One imagined event at an even rate gives a shape even where there are no real ones.
    shape = np.append(0, times / times[end] if times[end] else np.ones(len(times)))
    if fitted[end + 1] > 0:
        shape += line.events[: steps[end]].sum() * fitted / fitted[end + 1]
    other /= max(1 - own[end + 1], 1e-300)
    lost = np.append(0, 1 - censoring_survival(o).at(times))
    competing, censoring = -np.log1p(-np.minimum([other, lost], _NEARLY_ONE))
    return shape / shape[end + 1], competing, censoring


def _step_after(cumulative: Floats, first: Ints, wait: Floats) -> Ints:
    """The step, from `first` on, at which the hazard gathered exceeds `wait`."""
    return cumulative.searchsorted(cumulative[first] + wait, side="right") - 1
