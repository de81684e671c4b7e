"""One row of a table, filled in measure by measure."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from survcal.auditing.tables import Row
from survcal.errors import NotEstimable
from survcal.metrics import BinnedCalibration, Estimate, SmoothCalibration

_Result = TypeVar("_Result")


class Cells:
    """A row in which a measure that cannot be computed leaves its reason in `note`."""

    def __init__(self, **values: Any) -> None:
        self.values: Row = values
        self.estimates: dict[str, Estimate] = {}
        self.smooth: SmoothCalibration | None = None
        self.bins: BinnedCalibration | None = None
        self._reasons: dict[str, list[str]] = {}

    def copy(self) -> Cells:
        """A row that starts from this one's measures and goes its own way."""
        twin = copy.copy(self)
        twin.values = dict(self.values)
        twin._reasons = {why: list(names) for why, names in self._reasons.items()}
        return twin

    def keep(self, name: str, result: _Result | NotEstimable) -> _Result | None:
        """Pass `result` on, or note why `name` is empty."""
        if isinstance(result, NotEstimable):
            self._reasons.setdefault(str(result), []).append(name)
            return None
        return result

    def put(self, name: str, result: Estimate | float | NotEstimable) -> None:
        """Fill in `name`, with its interval if it has one."""
        if isinstance(result, Estimate):
            self.estimates[name] = result
            self.values |= {
                name: result.value,
                f"{name}_lower": result.lower,
                f"{name}_upper": result.upper,
            }
        else:
            self.values[name] = self.keep(name, result)

    def remark(self, text: str) -> None:
        """Add to the note something that is about the whole row."""
        self._reasons.setdefault(text, [])

    def reason(self, name: str) -> str | None:
        """Why `name` is empty, if it is."""
        return next((why for why, names in self._reasons.items() if name in names), None)

    def row(self) -> Row:
        """The finished row."""
        notes = (
            f"{', '.join(names)}: {why}" if names else why for why, names in self._reasons.items()
        )
        return self.values | {"note": "; ".join(notes) or None}
