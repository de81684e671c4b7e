"""How a network is trained."""

import math
from dataclasses import dataclass
from typing import Literal

from survcal.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Training settings. `Recipe()` is the default recipe.

    Attributes
    ----------
    members
        The training patients are cut into this many parts, and a network is trained without each.
        Predictions for the parts left out choose the epoch and fit the calibrator; the networks
        are then averaged. With 1, one network trains on everyone for all `epochs`, uncalibrated.
    epochs, patience
        The most passes over the patients, and how many may go by without improvement.
    loss
        `nll` gives a hazard for each of `bins` intervals; `cox`, one log hazard for all of them.
    xcal
        The weight of the X-CAL penalty beside the `nll` loss.
    alpha
        Censored patients count ``1 - alpha`` in the `nll` loss.
    balanced_sampling
        Draw each pair of interval and censoring status equally often.
    whole_bins
        Credit a censored patient with surviving all of their last interval, not just their part.
    max_patches
        Train on a fresh sample of this many patches of a larger bag. Predictions use all.
    as_published
        Keep the published code's habits: patches unscaled, genes unclipped, outputs not started at
        the base rate, weight decay added to the gradient, DeepSets' sum, SNN's L1 penalty,
        SurvPath's min-max scaling and 4,096 patches, and MMP's second softmax.
    """

    members: int = 4
    epochs: int = 30
    patience: int = 2
    bins: int = 8
    loss: Literal["nll", "cox"] = "nll"
    xcal: float = 0.0
    alpha: float = 0.0
    balanced_sampling: bool = False
    whole_bins: bool = False
    batch_size: int = 32
    learning_rate: float = 5e-4
    weight_decay: float = 1e-5
    max_patches: int | None = 4096
    as_published: bool = False

    def __post_init__(self) -> None:
        for name in ("members", "epochs", "patience", "bins", "batch_size", "max_patches"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise InputError(f"`{name}` must be 1 or more, not {count}.")
        if self.loss not in ("nll", "cox"):
            raise InputError(f"There is no loss {self.loss!r}. Choose nll or cox.")
        for name in ("xcal", "weight_decay"):
            if not 0 <= (weight := getattr(self, name)) < math.inf:
                raise InputError(f"`{name}` must be a finite number, 0 or more, not {weight}.")
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"`learning_rate` must be above 0, not {self.learning_rate}.")
        if not 0 <= self.alpha < 1:
            raise InputError(f"`alpha` must be at least 0 and less than 1, not {self.alpha}.")
        if self.xcal and self.loss == "cox":
            raise InputError("X-CAL penalises probabilities, which the Cox loss lacks. Use nll.")


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        members=1,
        epochs=20,
        bins=4,
        learning_rate=2e-4,
        balanced_sampling=True,
        whole_bins=True,
        max_patches=None,
        as_published=True,
    ),
}


def choose_recipe(given: Recipe | str) -> Recipe:
    """The recipe of this name, or `given` itself."""
    if isinstance(given, Recipe):
        return given
    if given not in RECIPES:
        raise InputError(f"There is no recipe {given!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[given]
