"""The risk that was observed by a horizon, in a whole cohort or in many groups of it at once."""

import numpy as np

from survcal.arrays import Bools, Floats
from survcal.errors import NotEstimable
from survcal.estimators import require_follow_up, status_at, timeline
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


def followed_groups(o: Outcomes, members: Bools, horizon: float) -> Bools:
    """Which groups have someone who reaches `horizon`, or nobody censored before it.

    `members` has a row for each group, and a column for each patient in order of time.
    """
    line = timeline(o)
    early = line.starts[line.times.searchsorted(horizon)]
    lost = (members[:, :early] & (line.event[:early] == 0)).any(axis=1)
    followed: Bools = members[:, early:].any(axis=1) | (members.any(axis=1) & ~lost)
    if o.entry is not None:
        for index in followed.nonzero()[0]:
            group = o.take(line.order[members[index]])
            try:
                require_follow_up(group, min(horizon, group.time[-1]))
            except NotEstimable:
                followed[index] = False
    return followed


def group_risks(o: Outcomes, members: Bools, horizon: float) -> Floats:
    """`observed_risk` in each group, as rows of values, lower and upper bounds, and errors."""
    at_risk, events, failures, staying = _counts(o, members, horizon)
    at_risk = np.maximum(at_risk, 1)
    survival = np.ones((len(members), at_risk.shape[1] + 1))
    np.cumprod(1 - failures / at_risk, axis=1, out=survival[:, 1:])
    mass, alive = survival[:, :-1] / at_risk, survival[:, -1]
    jump = mass * events
    risk = np.minimum(jump.sum(axis=1), 1)
    # The delta method's variance, which is Greenwood's when there are no competing events.
    later = risk[:, None] - jump.cumsum(axis=1)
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
    """Each group's numbers at risk, of events and of failures of any kind, at each failure time.

    Last comes how many of each group are known to be free of any event at the horizon.
    """
    line = timeline(o)
    steps = (line.failures[: line.steps_by(horizon)] > 0).nonzero()[0]
    left = line.starts[line.steps_by(horizon)]
    starts, ended, event = line.starts[steps], members[:, :left], line.event[:left]

    def tally(chosen: Bools) -> Floats:
        counts: Floats = np.add.reduceat(chosen, starts, axis=1, dtype=np.float64)
        return counts

    failures = tally(ended & (event > 0))
    events = tally(ended & (event == 1)) if o.competing else failures
    beyond = members[:, left:]
    at_risk = tally(ended)[:, ::-1].cumsum(axis=1)[:, ::-1] + beyond.sum(axis=1)[:, None]
    if line.entry is not None and line.entry_step is not None:
        missed = steps.searchsorted(line.entry_step)
        for counts, chosen in zip(at_risk, members, strict=True):
            counts -= np.bincount(missed[chosen], minlength=len(steps) + 1)[:0:-1].cumsum()[::-1]
        beyond = beyond & (line.entry[left:] <= horizon)
    staying = beyond.sum(axis=1, dtype=np.float64)
    # Where a group's follow-up ends exactly at the horizon, those censored then are event-free.
    last = line.starts[line.times.searchsorted(horizon)]
    censored = (ended[:, last:] & (event[last:] == 0)).sum(axis=1)
    return at_risk, events, failures, np.where(staying > 0, staying, censored)
