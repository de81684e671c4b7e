"""Cross-validation of survival models on slide features and genomics. Needs the `train` extra."""

from importlib.util import find_spec

from survcal.errors import InputError

if not all(map(find_spec, ("torch", "h5py", "safetensors"))):
    raise InputError(
        'Training needs PyTorch, h5py and safetensors. In a clone: pip install ".[train]"'
    )

from survcal.training.catalogue import MODELS
from survcal.training.recipes import RECIPES, Recipe
from survcal.training.scoring import Predicted, predict
from survcal.training.sweep import Trained, train

__all__ = ["MODELS", "RECIPES", "Predicted", "Recipe", "Trained", "predict", "train"]
