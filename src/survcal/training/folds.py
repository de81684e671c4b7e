"""One model on one fold: the job that trains it, and the file that keeps it."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from survcal.arrays import Floats, Ints
from survcal.errors import InputError
from survcal.files import whole_file
from survcal.outcomes import Outcomes
from survcal.training.bags import Bags
from survcal.training.calibrator import Calibrator
from survcal.training.catalogue import MODELS, Model
from survcal.training.fitting import Ensemble, fit_ensemble
from survcal.training.formats import FORMAT, check_record
from survcal.training.inputs.splits import Split
from survcal.training.loop import repeatable
from survcal.training.networks.build import build
from survcal.training.preprocessing import Patients, Preprocessing
from survcal.training.recipes import Recipe

_KIND = "trained fold"


@dataclass(frozen=True, eq=False)
class FoldJob:
    """Trains a model and writes it to `path`. It holds the training patients' outcomes only."""

    model: Model
    recipe: Recipe
    seed: int
    split: Split
    outcomes: Outcomes
    sets: Sequence[Sequence[int]]
    genes: Path
    bags: Bags | None
    path: Path
    logged_as: str = ""

    @property
    def label(self) -> str:
        """What messages call the job."""
        return f"{self.model.name}, fold {self.split.name}"

    def __call__(self) -> None:
        if self.logged_as:
            print(f"Training {self.label} ({self.logged_as})", file=sys.stderr, flush=True)
        model, recipe, rows = self.model, self.recipe, self.split.train
        patients, published = Patients(np.load(self.genes), self.bags), recipe.as_published
        with (
            repeatable(self.seed) as device,
            tempfile.TemporaryDirectory(dir=self.genes.parent) as scratch,
        ):
            inputs = Preprocessing.fit(model, patients, rows, self.sets, as_published=published)
            feed = inputs.feed(model, patients, device, Path(scratch), as_published=published)
            shape = inputs.shape(1 if recipe.loss == "cox" else recipe.bins)
            ensemble = fit_ensemble(model, shape, feed, rows, self.outcomes, recipe)
            hazards = ensemble.hazards(feed, self.split.held_out)
        self._save(inputs, ensemble, hazards)

    def _save(self, inputs: Preprocessing, ensemble: Ensemble, hazards: Floats) -> None:
        tensors = {f"inputs.{part.name}": getattr(inputs, part.name) for part in fields(inputs)}
        tensors |= {"edges": torch.tensor(ensemble.edges), "held_out": torch.tensor(hazards)}
        for k, network in enumerate(ensemble.networks):
            tensors |= {f"network.{k}.{key}": value for key, value in network.state_dict().items()}
        if ensemble.calibrator is not None:
            parts = vars(ensemble.calibrator).items()
            tensors |= {f"calibrator.{name}": torch.tensor(value) for name, value in parts}
        record = {
            "kind": _KIND,
            "format": FORMAT,
            "model": self.model.name,
            "as_published": self.recipe.as_published,
            "members": len(ensemble.networks),
            "outputs": ensemble.networks[0].head.out_features,
            "epochs": ensemble.epochs,
            "calibrated": ensemble.calibrator is not None,
        }
        with whole_file(self.path) as scratch:
            on_cpu = {key: value.cpu().contiguous() for key, value in tensors.items()}
            scratch.write_bytes(save(on_cpu, {"survcal": json.dumps(record)}))


class StoredFold:
    """The file that a `FoldJob` wrote. Its weights are read only to score new patients."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = cast("Any", safe_open(path, "pt"))
        except (SafetensorError, OSError) as error:
            raise InputError(
                f"{path} cannot be read ({error}). Delete it if it is there, and run `survcal "
                "train` again, which retrains only this fold."
            ) from None
        self.record = check_record((self._file.metadata() or {}).get("survcal", ""), _KIND, path)
        self.edges: Floats = self._file.get_tensor("edges").numpy()
        self.held_out: Floats = self._file.get_tensor("held_out").numpy()
        self.gene_columns: Ints = self._file.get_tensor("inputs.columns").numpy()
        self.reads_slides: bool = self._file.get_tensor("inputs.patch_scale").numel() > 0

    def hazards(self, patients: Patients, scratch: Path) -> Floats:
        """The hazards of all `patients`, whose genes are in the order of the training table's."""
        record, tensor = self.record, self._file.get_tensor
        model, published = MODELS[record["model"]], record["as_published"]
        inputs = Preprocessing(*(tensor(f"inputs.{part.name}") for part in fields(Preprocessing)))
        calibrator = None
        if record["calibrated"]:
            parts = (tensor(f"calibrator.{part.name}").numpy() for part in fields(Calibrator))
            calibrator = Calibrator(*parts)
        with repeatable(0) as device:
            networks = []
            for k in range(record["members"]):
                network = build(model, inputs.shape(record["outputs"]), as_published=published)
                network.load_state_dict(
                    {n: tensor(f"network.{k}.{n}") for n in network.state_dict()}
                )
                networks.append(network.to(device))
            feed = inputs.feed(model, patients, device, scratch, as_published=published)
            ensemble = Ensemble(networks, self.edges, calibrator, record["epochs"])
            return ensemble.hazards(feed, np.arange(len(patients.genes)))
