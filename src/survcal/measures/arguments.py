"""Users' arrays, of any library, checked once and put in one order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcal.arrays import Floats, finite, probabilities, same_length
from survcal.curves import GridCurves
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import as_array
from survcal.readers.alignment import Labelled, align, only_counts
from survcal.readers.arrays import row_labels
from survcal.readers.library_curves import read_curves
from survcal.readers.objects import split_outcomes


class Patients:
    """The outcomes, and any other argument in their order.

    The first pandas index met says who is who; later ones must hold the same labels.
    """

    def __init__(self, time: Any, event: Any, entry: Any) -> None:
        self._index: Any = None
        time, event = split_outcomes(time, event)
        given = {"time": time, "event": event} | ({} if entry is None else {"entry": entry})
        self.outcomes = Outcomes.of(*(self._vector(v, name) for name, v in given.items()))

    def scores(self, given: Any, name: str = "risk") -> Floats:
        """Any finite number for each patient."""
        return finite(self.values(given, name), name)

    def risks(self, given: Any) -> Floats:
        """A probability for each patient."""
        return probabilities(self.values(given, "risk"), "risk")

    def values(self, given: Any, name: str) -> NDArray[Any]:
        """One value of any kind for each patient."""
        values = self._vector(given, name)
        same_length(time=self.outcomes, **{name: values})
        return values

    def curves(self, survival: Any, incidence: Any, times: Any) -> GridCurves:
        """A curve for each patient, from whichever of the two forms is given."""
        if (survival is None) == (incidence is None):
            raise InputError("Give the predicted curves as either `survival` or `incidence`.")
        if incidence is None and self.outcomes.competing:
            raise InputError(
                "With competing events, 1 - survival is not the risk of event 1. Give that risk "
                "as `incidence`."
            )
        name, given = ("survival", survival) if incidence is None else ("incidence", incidence)
        grid, matrix = read_curves(given, times, name, len(self.outcomes))
        known = None if self._index is None or matrix.labels is None else self._index.tolist()
        values = align(matrix, name, known, None)
        if (np.diff(grid) < 0).any():
            grid, values = np.sort(grid), values[:, grid.argsort()]
        build = GridCurves.from_survival if incidence is None else GridCurves.from_risk
        return build(grid, values)

    def _vector(self, given: Any, name: str) -> NDArray[Any]:
        values, index = as_array(given, name), row_labels(given)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{name} must have one value a patient, but has shape {values.shape}.")
        if self._index is None:
            self._index = index
        if index is None or index.equals(self._index):
            return values
        labels, known = index.tolist(), self._index.tolist()
        if set(labels) != set(known) or len(labels) != len(known) or only_counts(labels):
            raise InputError(
                f"The pandas index of `{name}` differs from that of the arguments before it. Label "
                "them alike, or, if the rows do line up, pass each with `.to_numpy()`."
            )
        return align(Labelled(values, labels), name, known, None)


def one_number(given: Any, name: str) -> float:
    """A single finite number."""
    value = as_array(given, name)
    if value.size != 1 or value.dtype.kind not in "iuf" or not np.isfinite(value).all():
        raise InputError(f"{name} must be one finite number, not {given!r:.60}.")
    return float(value.item())


def one_time(given: Any, name: str = "horizon") -> float:
    """A single time, zero or more."""
    time = one_number(given, name)
    if time < 0:
        raise InputError(f"{name} is {time:g}, but times start at 0.")
    return time


def many_times(given: Any) -> Floats:
    """Several horizons, in the order given."""
    return np.array([one_time(time) for time in np.atleast_1d(as_array(given, "horizons"))])
