"""The risk that was observed by a horizon, in a whole cohort or in many groups of it at once."""

import numpy as np

from survcal.arrays import Bools, Floats
from survcal.estimators import require_follow_up, status_at, timeline
from survcal.estimators.sequences import run_starts, running_sum
from survcal.metrics.estimate import Estimate, Z
from survcal.outcomes import Outcomes

_CERTAIN = 1 - 1e-10


def observed_risk(o: Outcomes, horizon: float) -> Estimate:
    """The Kaplan-Meier or Aalen-Johansen risk by `horizon`, with a log-log interval.

    A risk of 0 or 1 gets the exact binomial bound for the effective sample size.
    """
    require_follow_up(o, horizon)
    risk, lower, upper, se = group_risks(o, np.ones((1, len(o)), bool), horizon)[:, 0].tolist()
    return Estimate(risk, se or None, lower, upper)


def effective_sample_size(o: Outcomes, horizon: float) -> float:
    """Kish's effective number of patients under the censoring weights at `horizon`."""
    mass = status_at(o, horizon).mass
    return float(1 / (mass @ mass))


def events_by(o: Outcomes, horizon: float) -> int:
    """How many had the event by `horizon`."""
    line = timeline(o)
    return int(line.events[: line.steps_by(horizon)].sum())


def group_risks(o: Outcomes, members: Bools, horizon: float) -> Floats:
    """`observed_risk` in each group, as rows of values, lower and upper bounds, and errors.

    `members` has a row for each group, and a column for each patient in order of time.
    """
    at_risk, events, failures, staying = _counts(o, members, horizon)
    at_risk = np.maximum(at_risk, 1)
    survival = np.ones((len(members), at_risk.shape[1] + 1))
    np.cumprod(1 - failures / at_risk, axis=1, out=survival[:, 1:])
    mass, alive = survival[:, :-1] / at_risk, survival[:, -1]
    jump = mass * events
    risk = np.minimum(jump.sum(axis=1), 1)
    # The delta method's variance, which is Greenwood's when there are no competing events.
    later = risk[:, None] - running_sum(jump)[:, 1:]
    spread = later**2 * failures / np.maximum(at_risk - failures, 1)
    spread += jump * (mass * (at_risk - events) - 2 * later)
    se = np.sqrt(np.maximum((spread / at_risk).sum(axis=1), 0))

    uncertain = (risk > 0) & (risk < _CERTAIN)
    inside = np.where(uncertain, risk, 0.5)
    hazard = -np.log1p(-inside)
    factor = np.exp(np.minimum(Z * se / ((1 - inside) * hazard), 50))
    unseen = 1 - 0.025 ** (np.vecdot(mass * mass, failures) + alive**2 / np.maximum(staying, 1))
    lower = np.where(uncertain, -np.expm1(-hazard / factor), np.maximum(risk - unseen, 0))
    upper = np.where(uncertain, -np.expm1(-hazard * factor), np.minimum(risk + unseen, 1))
    return np.array([risk, lower, upper, se * uncertain])


def _counts(o: Outcomes, members: Bools, horizon: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Each group's numbers at risk, of events and of failures of any kind, as its members leave.

    Last comes how many of each group are known to be free of any event at the horizon.
    """
    line = timeline(o)
    left = line.starts[line.steps_by(horizon)]
    rows = np.flatnonzero(members[:, :left].any(axis=0))
    ended, event, step = members.take(rows, axis=1), line.event.take(rows), line.step.take(rows)
    starts = run_starts(step)[:-1]

    def tally(chosen: Bools) -> Floats:
        if len(starts) == len(rows):
            return chosen.astype(np.float64)
        counts: Floats = np.add.reduceat(chosen, starts, axis=1, dtype=np.float64)
        return counts

    failures = tally(ended & (event > 0))
    events = tally(ended & (event == 1)) if o.competing else failures
    staying = members[:, left:].sum(axis=1, dtype=np.float64)
    gone = running_sum(tally(ended))
    at_risk = gone[:, -1:] + staying[:, None] - gone[:, :-1]
    if line.entry is not None and line.entry_step is not None:
        for counts, chosen in zip(at_risk, members, strict=True):
            missed = step[starts].searchsorted(line.entry_step[chosen])
            counts -= np.bincount(missed, minlength=len(starts) + 1)[:0:-1].cumsum()[::-1]
        staying -= (members[:, left:] & (line.entry[left:] > horizon)).sum(axis=1)
    if not staying.all():
        # Where a group's follow-up ends exactly at the horizon, those censored then are event-free.
        censored = (ended & (event == 0) & (line.times[step] == horizon)).sum(axis=1)
        staying = np.where(staying > 0, staying, censored)
    return at_risk, events, failures, staying
