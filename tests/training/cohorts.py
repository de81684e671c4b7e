"""A tiny generated cohort on disk."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import torch

from benchmarks.training.cohorts import Disease, generate
from survcal.training import RECIPES, train

QUICK = replace(RECIPES["default"], members=1, epochs=1)
PAIR = replace(QUICK, members=2, epochs=3)
PAPER = replace(RECIPES["paper"], epochs=1)
DISEASE = Disease(2.0, (1.0, 30), (1.0, 60), 15)


@dataclass(frozen=True)
class Files:
    table: Path
    slides: Path
    gene_sets: Path

    @property
    def frame(self):
        return pl.read_csv(self.table)

    def train(self, out, models="SNN", **options):
        defaults = {"slides": self.slides, "gene_sets": self.gene_sets, "cohort": "tiny"}
        defaults |= {"recipe": QUICK, "folds": 2, "workers": 1}
        return train(options.pop("table", self.table), out=out, models=models, **defaults | options)


def write_cohort(folder, n=24, seed=0, prefix="P", disease=DISEASE, genes=8):
    made = generate(n, disease, seed, genes=genes, features=6, most_patches=4)
    # So few patients can only learn from a signal that stands out.
    signal = 10 * made.risk
    files = Files(folder / "cohort.csv", folder / "slides", folder / "sets.gmt")
    files.slides.mkdir(parents=True)
    ids = [f"{prefix}{i:03}" for i in range(n)]
    outcomes = {"id": ids, "time": made.outcomes.time, "event": made.outcomes.event}
    values = {f"G{j}": column + signal for j, column in enumerate(made.genes.T)}
    pl.DataFrame(outcomes | values).write_csv(files.table)
    for patient, bag, shift in zip(ids, made.bags, signal, strict=True):
        torch.save(torch.tensor(bag + shift).float(), files.slides / f"{patient}-A.pt")
    files.gene_sets.write_text("one\t-\tG0\nthree\t-\tG1\tG2\tG3\tABSENT\nnone\t-\tABSENT\n")
    return files
