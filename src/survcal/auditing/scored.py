"""Patients' outcomes beside one method's probabilities: the thing that an audit measures."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from survcal.arrays import Bools, Floats, Ints, Rows, Texts
from survcal.curves import Curves, PooledCurves
from survcal.errors import NotEstimable, attempt
from survcal.metrics import Concordance, Estimate, antolini_c, harrell_c
from survcal.metrics.hypotheses import TestResult, a_calibration, d_calibration
from survcal.outcomes import Outcomes
from survcal.study import Fold


@dataclass(frozen=True, eq=False)
class Scored:
    """One fold, or several pooled, under one method. What needs no horizon is computed once.

    Attributes
    ----------
    score
        The stated ranking, or `None` where the predicted risk at the horizon ranks.
    split, unrepaired
        For a single validation set that was recalibrated in parts: each patient's part, and the
        model's own curves, which rank in place of risks that came through different maps.
    """

    fold: str | None
    outcomes: Outcomes
    curves: Curves | NotEstimable
    score: Floats | None = None
    ids: Texts | None = None
    split: Ints | None = None
    unrepaired: Curves | None = None

    @classmethod
    def of(cls, fold: Fold, curves: Curves | NotEstimable, score: Floats | None) -> Scored:
        return cls(fold.name, fold.sample.outcomes, curves, score, fold.sample.ids)

    def take(self, rows: Rows) -> Scored:
        return Scored(
            self.fold,
            self.outcomes.take(rows),
            attempt(lambda curves: curves.take(rows), self.curves),
            None if self.score is None else self.score[rows],
            None if self.ids is None else self.ids[rows],
            None if self.split is None else self.split[rows],
            None if self.unrepaired is None else self.unrepaired.take(rows),
        )

    def risk_at(self, horizon: float) -> Floats | NotEstimable:
        return attempt(lambda curves: curves.risk_at(horizon), self.curves)

    def ranking(self, risk: Floats | NotEstimable, horizon: float) -> Floats | NotEstimable:
        """What orders the patients, whose predicted risks by `horizon` are `risk`."""
        if self.score is not None:
            return self.score
        return risk if self.unrepaired is None else attempt(self.unrepaired.risk_at, horizon)

    def c_index(self, risk: Floats | NotEstimable, horizon: float) -> Concordance | NotEstimable:
        if self.score is not None:
            return self._stated_c
        return attempt(harrell_c, self.outcomes, self.ranking(risk, horizon))

    @cached_property
    def _stated_c(self) -> Concordance | NotEstimable:
        return attempt(harrell_c, self.outcomes, self.score)

    @cached_property
    def antolini_c(self) -> Estimate | NotEstimable:
        return attempt(antolini_c, self.outcomes, self.curves)

    @cached_property
    def curve_tests(self) -> dict[str, TestResult | NotEstimable]:
        return {
            "d_calibration_p": attempt(d_calibration, self.outcomes, self.curves),
            "a_calibration_p": attempt(a_calibration, self.outcomes, self.curves),
        }


class Folds:
    """The folds of one model under one method, which has no probabilities at `silent` horizons."""

    def __init__(self, parts: Sequence[Scored], silent: Collection[float] = ()) -> None:
        self.parts = parts
        self._silent = silent
        self._pools: dict[tuple[Scored, ...], Scored] = {}

    def at(self, horizon: float) -> Folds:
        """The folds as they are audited at `horizon`."""
        if horizon not in self._silent:
            return self
        reason = NotEstimable(
            f"only other models give a prediction for {horizon:g}: add a column for it, or ask "
            "for this horizon to have it interpolated"
        )
        return Folds([replace(part, curves=reason) for part in self.parts])

    def take(self, members: Sequence[Bools]) -> Folds:
        """Some of each fold's patients."""
        pairs = zip(self.parts, members, strict=True)
        return Folds([part.take(mine) for part, mine in pairs if mine.any()], self._silent)

    def pooled(self, parts: Sequence[Scored]) -> Scored:
        """Some of the folds as one sample. Scores stay behind: each fold has its own scale."""
        if len(self.parts) == 1:
            return self.parts[0]
        key = tuple(parts)
        if key not in self._pools:
            outcomes = Outcomes.concat([part.outcomes for part in parts])
            curves = attempt(lambda *all_: PooledCurves(all_), *(part.curves for part in parts))
            self._pools[key] = Scored(None, outcomes, curves)
        return self._pools[key]
