"""Simulated truths: outcomes drawn from given risks, wrong models, and planned cohorts."""

from collections.abc import Callable

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.errors import InputError, NotEstimable
from survcal.estimators import (
    breslow,
    censoring_survival,
    cumulative_incidence,
    require_follow_up,
    timeline,
)
from survcal.metrics import cloglog, events_by, from_cloglog, population_shares
from survcal.metrics.calibration import is_constant
from survcal.outcomes import Outcomes

_NEARLY_ONE = 1 - 1e-9
_GOLDEN = (5**0.5 - 1) / 2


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

    shape, competing, censoring = _hazards(o, risk, times, end)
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


def _hazards(o: Outcomes, risk: Floats, times: Floats, end: int) -> tuple[Floats, Floats, Floats]:
    """Cumulative hazards just before each of `times` and after the last.

    They are of event 1, scaled to be 1 at the horizon ``times[end]``; of a competing event, among
    those without event 1 by then; and of censoring.
    """
    line = timeline(o)
    horizon = float(times[end])
    # One imagined event at an even rate gives a shape even where there are no real ones.
    shape = np.append(0, times / horizon if horizon else np.ones(len(times)))
    if events := events_by(o, horizon):
        fitted = breslow(o, cloglog(risk), ties="efron", subdistribution=True).at(times)
        shape[1:] += events * fitted / fitted[end]
    other = np.append(0, line.mass * line.competing).cumsum()
    other = other[np.append(0, line.times.searchsorted(times, side="right"))]
    other /= max(1 - cumulative_incidence(o).at(horizon), 1e-300)
    lost = np.append(0, 1 - censoring_survival(o).at(times))
    competing, censoring = -np.log1p(-np.minimum([other, lost], _NEARLY_ONE))
    return shape / shape[end + 1], competing, censoring


def _step_after(cumulative: Floats, first: Ints, wait: Floats) -> Ints:
    """The step, from `first` on, at which the hazard gathered exceeds `wait`."""
    return cumulative.searchsorted(cumulative[first] + wait, side="right") - 1


def true_risk(o: Outcomes, risk: Floats, oe: float, slope: float) -> Floats:
    """The true risks if the predictions `risk` have this O/E and this calibration slope."""
    x, shares = cloglog(risk), population_shares(o, risk)
    if slope != 1 and is_constant(x):
        raise NotEstimable("constant predictions have no slope")
    if (observed := oe * float(shares @ risk)) >= 1:
        raise NotEstimable(f"an O/E of {oe:g} would put the mean risk at 100% or more")
    shift = _root(lambda shift: float(shares @ from_cloglog(shift + slope * x)) - observed)
    return from_cloglog(shift + slope * x)


def planned_cohort(
    patients: int, censoring: float, spread: float
) -> tuple[Outcomes, Floats, float]:
    """A cohort without chance variation, its true risks, and their horizon: the median event time.

    Event and censoring times are exponential, with the share `censoring` of patients censored.
    The log hazard is normal, with standard deviation `spread`.
    """
    from scipy.special import ndtri

    if not 10 <= patients <= 1_000_000:
        raise InputError(f"Plan for 10 to 1,000,000 patients, not {patients:,}.")
    if not 0 <= censoring < 1:
        raise InputError(
            "Censoring is the share of patients whose event is not seen: from 0 to below 1, such "
            f"as 0.7; got {censoring:g}. Divide a percentage by 100."
        )
    if patients * (1 - censoring) < 1.5:
        raise InputError(
            f"With censoring of {censoring:g}, {patients:,} patients have fewer than 2 events. "
            "Plan for more patients or longer follow-up."
        )
    if not 0 <= spread <= 5:
        raise InputError(f"The spread must lie from 0 to 5, such as 0.8; got {spread:g}.")
    place = np.arange(patients) + 0.5
    hazard = np.exp(spread * ndtri(place / patients))
    lost = np.exp(_root(lambda rate: float(np.mean(1 / (1 + hazard / np.exp(rate)))) - censoring))
    # Multiples of the golden ratio stand in for uniform numbers, and cover (0, 1) more evenly.
    time = -np.log(place * _GOLDEN % 1) / (hazard + lost)
    order = np.argsort(time)
    hazard, time = hazard[order], time[order]
    # An event falls wherever the running sum of the chances passes a whole number.
    event = np.diff(np.cumsum(hazard / (hazard + lost)).round(), prepend=0).astype(np.int64)
    horizon = float(np.median(time[event == 1]))
    return Outcomes(time, event), -np.expm1(-hazard * horizon), horizon


def _root(rising: Callable[[float], float]) -> float:
    """Where a rising function of a log hazard crosses 0, or the nearest that it comes."""
    low, high = -256.0, 256.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return high
