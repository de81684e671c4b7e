"""Models, cohorts and folds: everything that readers hand to an audit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from survcal.arrays import Floats, Ints, Rows, Texts, same_length
from survcal.outcomes import Outcomes
from survcal.predictions import Form, Predictions


@dataclass(frozen=True, eq=False)
class Sample:
    """Patients with their outcomes and one model's predictions.

    `groups` maps each column that was asked for with ``--by`` to the patients' labels.
    """

    outcomes: Outcomes
    predictions: Predictions
    ids: Texts | None = None
    groups: Mapping[str, Texts] = field(default_factory=dict)

    def __post_init__(self) -> None:
        same_length(outcomes=self.outcomes, predictions=self.predictions, ids=self.ids)

    def __len__(self) -> int:
        return len(self.outcomes)

    def take(self, rows: Rows) -> Sample:
        """Some of the patients."""
        return Sample(
            self.outcomes.take(rows),
            self.predictions.take(rows),
            None if self.ids is None else self.ids[rows],
            {column: labels[rows] for column, labels in self.groups.items()},
        )

    def in_fixed_order(self) -> Sample:
        """The patients in an order that does not depend on the order of the input's rows.

        Seeded splits and shuffles start from this order. It is by identifier; without
        identifiers, by prediction, so that outcomes only order rows that are otherwise alike.
        """
        return self.take(self._fixed_order())

    def _fixed_order(self) -> Ints:
        if self.ids is not None:
            return np.argsort(self.ids, kind="stable")
        given, seen = self.predictions, self.outcomes
        curve: list[Floats] = [] if given.curves is None else list(given.curves.risk.T[::-1])
        columns = (given.risk, given.log_hazard, *curve, seen.time, seen.event, seen.entry)
        keys = [key for key in (*columns, *self.groups.values()) if key is not None]
        order = np.argsort(keys[0])
        first = keys[0][order]
        return np.lexsort(keys[::-1]) if (first[1:] == first[:-1]).any() else order


@dataclass(frozen=True, eq=False)
class Fold:
    """The patients on whom one fitted model is evaluated, and its `train` rows if it has any."""

    name: str
    sample: Sample
    train: Sample | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """One model on one cohort. Its folds share a form, and no patient is evaluated in two."""

    model: str
    cohort: str
    folds: tuple[Fold, ...]

    @property
    def form(self) -> Form:
        """The form in which the model gave its predictions."""
        return self.folds[0].sample.predictions.form

    @cached_property
    def outcomes(self) -> Outcomes:
        """The outcomes of all evaluated patients, fold after fold."""
        return Outcomes.concat([fold.sample.outcomes for fold in self.folds])

    @cached_property
    def ids(self) -> Texts | None:
        """The identifiers of all evaluated patients, fold after fold, if they have them."""
        ids = [fold.sample.ids for fold in self.folds if fold.sample.ids is not None]
        return np.concatenate(ids) if len(ids) == len(self.folds) else None

    def in_fixed_order(self) -> Run:
        """The run with every sample in an order that does not depend on the input's."""
        folds = (
            Fold(f.name, f.sample.in_fixed_order(), f.train and f.train.in_fixed_order())
            for f in self.folds
        )
        return Run(self.model, self.cohort, tuple(folds))

    def training(self, fold: Fold) -> list[Sample]:
        """What may be fitted on: the `train` rows of `fold` if any, else the other folds."""
        if fold.train is not None:
            return [fold.train]
        return [other.sample for other in self.folds if other is not fold]


@dataclass(frozen=True)
class Source:
    """An input: its name without the folders above it, and the SHA-256 of its content."""

    name: str
    sha256: str


@dataclass(frozen=True, eq=False)
class Study:
    """Runs to audit together. `notes` tell the user how the input was understood."""

    runs: tuple[Run, ...]
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
