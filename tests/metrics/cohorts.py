"""Small awkward cohorts for property tests."""

import numpy as np
from hypothesis import strategies as st

from survcal.outcomes import Outcomes


def cohort(seed, n=60, *, tied=False, competing=False, delayed=False):
    """Outcomes, and risks by time 3 that carry some signal."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    death, leaving = rng.exponential(5 / np.exp(0.7 * x)), rng.uniform(0, 12, n)
    time = np.minimum(death, leaving)
    event = (death <= leaving) * (rng.choice([1, 1, 2], n) if competing else 1)
    entry = time * rng.uniform(size=n) * (rng.uniform(size=n) < 0.4) if delayed else None
    if tied:
        time, x = np.round(time), np.round(x * 2) / 2
        entry = np.floor(np.minimum(entry, np.maximum(time - 1, 0))) if delayed else None
    return Outcomes.of(time, event, entry), 1 - np.exp(-0.6 * np.exp(0.7 * x))


cohorts = st.builds(
    cohort,
    st.integers(0, 10**6),
    tied=st.booleans(),
    competing=st.booleans(),
    delayed=st.booleans(),
)

KINDS = [
    {"tied": tied, "competing": competing, "delayed": delayed}
    for tied in (False, True)
    for competing in (False, True)
    for delayed in (False, True)
]


def kind_name(kind):
    return "-".join(name for name, present in kind.items() if present) or "plain"
