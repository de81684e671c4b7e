"""The jobs of a run, each named after everything that its result depends on."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from survcal import __version__
from survcal.training.catalogue import Model
from survcal.training.folds import FoldJob
from survcal.training.formats import FORMAT, digest
from survcal.training.inputs.cohort import Cohort
from survcal.training.inputs.splits import Split
from survcal.training.inputs.store import Store
from survcal.training.recipes import RECIPES, Recipe

RUN_KIND, RUN_FILE = "trained run", "run.json"


@dataclass(frozen=True, eq=False)
class Plan:
    """What all the models of a run share. `genes` is where jobs find the cohort's gene matrix."""

    cohort: Cohort
    store: Store | None
    splits: Sequence[Split]
    recipe: Recipe
    seed: int
    out: Path
    genes: Path

    def jobs(self, model: Model, sets: Sequence[Sequence[int]]) -> list[FoldJob]:
        """A job for each fold. One whose file exists has been done with these very inputs."""
        assert self.cohort.outcomes is not None
        # The control is a yardstick for recipes, so none of them changes it.
        recipe = RECIPES["default"] if model.family == "Cox" else self.recipe
        bags = self.store.bags if self.store else None
        jobs = []
        for split in self.splits:
            outcomes = self.cohort.outcomes.take(split.train)
            seed = int(digest([self.seed, model.name, split.name])[:15], 16)
            patients = [split.train, split.held_out, outcomes.time, outcomes.event]
            key = digest([self._inputs, asdict(recipe), seed, sets, [p.tolist() for p in patients]])
            path = self.out / "models" / model.name / f"fold-{split.name}-{key[:16]}.safetensors"
            jobs.append(FoldJob(model, recipe, seed, split, outcomes, sets, self.genes, bags, path))
        return jobs

    def record(self, name: str, jobs: Mapping[str, Sequence[FoldJob]]) -> dict[str, Any]:
        """The content of `run.json`."""
        ids = self.cohort.ids
        return {
            "kind": RUN_KIND,
            "format": FORMAT,
            "survcal": __version__,
            "cohort": name,
            "seed": self.seed,
            "recipe": asdict(self.recipe),
            "features": self.store and self.store.bags.width,
            "models": {
                model: {job.split.name: job.path.relative_to(self.out).as_posix() for job in group}
                for model, group in jobs.items()
            },
            "trained_on": {split.name: ids[split.train].tolist() for split in self.splits},
            "genes": list(self.cohort.gene_names),
        }

    @cached_property
    def _inputs(self) -> str:
        cohort = self.cohort
        genes = hashlib.sha256(np.ascontiguousarray(cohort.genes).data).hexdigest()
        patches = self.store and self.store.sha256
        return digest([__version__, FORMAT, cohort.ids.tolist(), cohort.gene_names, genes, patches])
