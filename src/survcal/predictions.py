"""What a model said about a group of patients, in the form in which it said it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from survcal.arrays import Floats, Rows, same_length
from survcal.curves import GridCurves
from survcal.errors import InputError

Form = Literal["survival", "incidence", "hazards", "log_hazard", "risk"]
"""`S(t)` columns, `F(t)` columns, discrete hazards, a Cox linear predictor, or any score."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions.

    Attributes
    ----------
    form
        Which of the five forms the model gave.
    curves
        The model's own probabilities, for the forms `survival`, `incidence` and `hazards`.
    log_hazard
        The linear predictor, for the form `log_hazard`.
    risk
        A score, higher for worse. It is all that the form `risk` has; beside any other form it
        gives the ranking.
    """

    form: Form
    curves: GridCurves | None = None
    log_hazard: Floats | None = None
    risk: Floats | None = None

    def __post_init__(self) -> None:
        needed = self.form if self.form in ("log_hazard", "risk") else "curves"
        if getattr(self, needed) is None:
            raise InputError(f"Predictions of the form {self.form!r} need `{needed}`.")
        same_length(curves=self.curves, log_hazard=self.log_hazard, risk=self.risk)

    def __len__(self) -> int:
        return next(len(p) for p in (self.curves, self.log_hazard, self.risk) if p is not None)

    @property
    def score(self) -> Floats | None:
        """The ranking that the model states apart from any curve, if it states one."""
        return self.log_hazard if self.risk is None else self.risk

    def take(self, rows: Rows) -> Predictions:
        """The predictions for some patients."""
        return Predictions(
            self.form,
            None if self.curves is None else self.curves.take(rows),
            None if self.log_hazard is None else self.log_hazard[rows],
            None if self.risk is None else self.risk[rows],
        )
