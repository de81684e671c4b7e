"""How each protocol tests a model's folds at one horizon."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.auditing.scored import Scored
from survcal.auditing.settings import Settings
from survcal.errors import NotEstimable, attempt
from survcal.metrics.hypotheses import (
    CombinedTest,
    TestResult,
    combined_test,
    dagostino_nam,
    pooled_test,
)
from survcal.outcomes import Outcomes

_PAPER_FEWEST_EVENTS = 5
_NO_POOLED_TEST = "the paper's protocol tests each fold, and has no test over folds"


@dataclass(frozen=True, eq=False)
class FoldTests:
    """Each fold's horizon, risks there and test, and the test over all folds."""

    horizons: list[float]
    risks: list[Floats | NotEstimable]
    folds: list[TestResult | NotEstimable]
    combined: CombinedTest | NotEstimable


def run_tests(parts: Sequence[Scored], horizon: float, settings: Settings) -> FoldTests:
    """Test `parts`. The paper takes each fold at its own median, unless horizons were asked for."""
    horizons = [horizon] * len(parts)
    if settings.paper and not settings.horizons:
        horizons = [part.outcomes.median_event_time or horizon for part in parts]
    risks = [part.risk_at(at) for part, at in zip(parts, horizons, strict=True)]
    if settings.paper:
        tests = [attempt(_paper_test, *each) for each in zip(parts, risks, horizons, strict=True)]
        return FoldTests(horizons, risks, tests, NotEstimable(_NO_POOLED_TEST))

    pairs = zip(parts, risks, strict=True)
    usable = [(part.outcomes, risk) for part, risk in pairs if not isinstance(risk, NotEstimable)]
    if usable and parts[0].split is not None:
        combined = attempt(_split_test, *usable[0], parts[0].split, horizon)
    else:
        combined = attempt(combined_test, usable or risks[0], horizon)
    own = iter([combined] * len(usable) if isinstance(combined, NotEstimable) else combined.folds)
    tests = [risk if isinstance(risk, NotEstimable) else next(own) for risk in risks]
    return FoldTests(horizons, risks, tests, combined)


def _split_test(o: Outcomes, risk: Floats, split: Ints, horizon: float) -> CombinedTest:
    """One set's test, with its parts pooled as folds are. Random parts have no disagreement."""
    members = [split == part for part in np.unique(split)]
    pooled = pooled_test([(o.take(rows), risk[rows]) for rows in members], horizon)
    return CombinedTest((pooled,), pooled, None, pooled.p_value)


def _paper_test(part: Scored, risk: Floats, horizon: float) -> TestResult:
    if part.outcomes.events < _PAPER_FEWEST_EVENTS:
        raise NotEstimable(f"the paper tests no fold with under {_PAPER_FEWEST_EVENTS} events")
    return dagostino_nam(part.outcomes, risk, horizon, part.ids)
