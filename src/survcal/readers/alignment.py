"""Matching other libraries' labelled objects to patients, by label rather than by position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from survcal.errors import InputError
from survcal.readers.arrays import as_array, row_labels
from survcal.readers.tables.table import listed

Labels = list[Any]


@dataclass(frozen=True, eq=False)
class Labelled:
    """Values with a row for each patient, and the rows' labels if they came with any."""

    values: NDArray[Any]
    labels: Labels | None = None

    @classmethod
    def of(cls, given: Any, name: str) -> Labelled:
        """Any array, with its pandas index."""
        index = row_labels(given)
        return cls(as_array(given, name), None if index is None else index.tolist())


def only_counts(labels: Sequence[Any]) -> bool:
    """Whether labels are pandas's default, which may say nothing about who is who."""
    return all(type(label) is int and label == row for row, label in enumerate(labels))


def align(given: Labelled, name: str, index: Labels | None, ids: Labels | None) -> NDArray[Any]:
    """The values in the order of the patients, who are known by an `index`, by `ids`, or both."""
    labels = given.labels
    if labels is None or labels == index:
        return given.values
    known = [found for found in (ids, index) if found is not None]
    if index is not None and not only_counts(index):
        known.reverse()
    matches = [found for found in known if set(found) == set(labels)]
    if only_counts(labels):
        if matches and matches[0] != labels:
            raise InputError(
                f"`{name}` is labelled 0, 1, 2 and so on, and the patients have those labels in "
                "another order, so it could be meant by position or by label. Put it in the "
                "patients' order, and give the outcomes and identifiers as plain arrays."
            )
        return given.values
    if not matches:
        for found in known:
            if not only_counts(found) and (found is index or set(found) & set(labels)):
                odd = sorted(map(str, set(found) ^ set(labels)))
                raise InputError(
                    f"`{name}` and the outcomes are labelled with different patients: "
                    f"{listed(odd, 5)} in only one. Give the same patients in both."
                )
        return given.values
    if matches[0] == labels:
        return given.values
    rows = {label: row for row, label in enumerate(labels)}
    if len(rows) < len(labels):
        raise InputError(f"`{name}` has repeated labels in another order. Give each patient one.")
    return given.values[[rows[label] for label in matches[0]]]
