"""What an audit is asked to do."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, get_args

from survcal.errors import InputError
from survcal.recalibration import METHODS

Protocol = Literal["default", "paper"]
Correction = Literal["bh", "holm", "bonferroni"]

BASE_METHODS = ("original", "km_shift")
"""The methods that stand for a model as it was given, before any repair."""

_USUAL_CALIBRATORS = {"default": ("recalibrated",), "paper": ("platt", "isotonic")}


@dataclass(frozen=True)
class Margins:
    """How close to perfect the 95% intervals must lie for the verdict `calibrated`.

    Attributes
    ----------
    oe, slope
        The largest acceptable ratio; its reciprocal is the smallest.
    ici
        The largest acceptable mean gap between predicted and observed risk.
    """

    oe: float = 1.25
    slope: float = 1.25
    ici: float = 0.05

    def __post_init__(self) -> None:
        if not (1 < self.oe < math.inf and 1 < self.slope < math.inf and 0 < self.ici < 1):
            raise InputError(
                "The O/E and slope margins are ratios above 1, such as 1.25, and the ICI margin is "
                f"a probability, such as 0.05; got {self.oe:g}, {self.slope:g} and {self.ici:g}."
            )


@dataclass(frozen=True)
class Settings:
    """The choices that determine an audit's results. No `horizons` means the default ones."""

    protocol: Protocol = "default"
    horizons: tuple[float, ...] = ()
    calibrators: tuple[str, ...] = ("recalibrated",)
    by: tuple[str, ...] = ()
    alpha: float = 0.05
    correction: Correction = "bh"
    margins: Margins = field(default_factory=Margins)
    threshold: float | None = None
    time_unit: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _choose("protocol", self.protocol, get_args(Protocol))
        _choose("correction", self.correction, get_args(Correction))
        for horizon in self.horizons:
            if not 0 < horizon < math.inf:
                raise InputError(
                    f"A horizon must be a time above 0, in the unit of `time`; got {horizon:g}."
                )
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, such as 0.05; got {self.alpha:g}.")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise InputError(f"The threshold is a risk, such as 0.2; got {self.threshold:g}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more; got {self.seed}.")

    @property
    def paper(self) -> bool:
        """Whether this is the paper's protocol."""
        return self.protocol == "paper"


def calibrators_for(protocol: str, asked: Collection[str] | None) -> tuple[str, ...]:
    """The calibrators to cross-fit: the protocol's usual ones, unless others were asked for."""
    if asked is None:
        return _USUAL_CALIBRATORS.get(protocol, ())
    for name in asked:
        _choose("recalibration method", name, (*METHODS, "none"))
    if "none" in asked and set(asked) != {"none"}:
        raise InputError(
            "Recalibration `none` cannot stand beside a method. Give one or the other."
        )
    return tuple(name for name in dict.fromkeys(asked) if name != "none")


def _choose(what: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise InputError(f"Unknown {what} {given!r}. Choose from: {', '.join(choices)}.")
