"""Time an epoch of `--recipe paper` against the plain implementation with ordinary loading.

    python -m benchmarks.training.speed [MODEL...]

Ordinary loading is the published code's: `torch.load` of a float32 file for each patient, and a
data-frame look-up for each gene set. MMP's summaries are computed beforehand on both sides.
Times are CPU seconds on one thread with a warm file cache, the best of alternating repeats.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.training import plain
from survcal.outcomes import Outcomes
from survcal.training import MODELS, RECIPES
from survcal.training.inputs.store import open_store
from survcal.training.loop import Trainer, repeatable
from survcal.training.losses import Targets, bin_edges, loss
from survcal.training.networks.build import build
from survcal.training.preprocessing import Patients, Preprocessing

WIDTH, GENES, PATIENTS, DISTINCT_BAGS = 1536, 4999, 32, 8
REPEATS = {"AMIL-concat": 2, "MCAT": 2, "SurvPath": 5, "MMP": 5}
RECIPE = RECIPES["paper"]
TARGETS = {"AMIL-concat": 1.4, "MCAT": 2, "SurvPath": 3, "MMP": 5}
SET_SIZES = {"MCAT": [82, 328, 513, 443, 1536, 452], "SurvPath": [142] * 50, "MMP": [142] * 50}


class PlainEpoch:
    """One patient at a time with accumulated gradients, but for MMP, which is batched."""

    def __init__(self, model, shape, files, genes, sets, targets):
        self.model, self.files, self.targets = model, files, targets
        self.network = plain.Network(model, shape, True)
        self.optimiser = torch.optim.Adam(self.network.parameters(), 2e-4, weight_decay=1e-5)
        self.frame = pd.DataFrame(genes, columns=[f"G{i}" for i in range(GENES)])
        self.sets = [[f"G{i}" for i in members] for members in sets]
        if model.family == "MMP":
            summaries = [plain.mixture(torch.load(f), shape.centres) for f in files[:DISTINCT_BAGS]]
            self.summaries = summaries * (PATIENTS // DISTINCT_BAGS)

    def load(self, i):
        if self.sets:
            genes = [torch.tensor(self.frame[names].iloc[i].to_numpy()) for names in self.sets]
        else:
            genes = torch.tensor(self.frame.iloc[i].to_numpy())
        if self.model.family == "MMP":
            return self.summaries[i], genes
        patches = torch.load(self.files[i])
        if self.model.family == "SurvPath":
            patches = patches[torch.randperm(len(patches))[:4096].sort().values]
        return patches, genes

    def __call__(self):
        rows, cpu = np.arange(PATIENTS), torch.device("cpu")
        if self.model.family == "MMP":
            slides, genes = zip(*map(self.load, rows), strict=True)
            outputs = self.network(
                torch.stack(slides), [*map(torch.stack, zip(*genes, strict=True))]
            )
            loss(outputs, self.targets, RECIPE).backward()
        else:
            for row in rows[:, None]:
                outputs = self.network(*self.load(row[0]))[None]
                (loss(outputs, self.targets.take(row, cpu), RECIPE) / PATIENTS).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name, files, bags, scratch, device):
    model, rng, rows = MODELS[name], np.random.default_rng(0), np.arange(PATIENTS)
    sets = [sorted(rng.choice(GENES, n, replace=False).tolist()) for n in SET_SIZES.get(name, ())]
    patients = Patients(rng.standard_normal((PATIENTS, GENES), dtype=np.float32), bags)
    outcomes = Outcomes.of(rng.exponential(size=PATIENTS), rows % 2)
    targets = Targets.of(outcomes, bin_edges(outcomes, RECIPE.bins))
    inputs = Preprocessing.fit(model, patients, rows, sets, as_published=True)
    feed = inputs.feed(model, patients, device, scratch, as_published=True)
    shape = inputs.shape(RECIPE.bins)
    fast = Trainer(model, build(model, shape, as_published=True), feed, rows, targets, RECIPE).epoch
    slow = PlainEpoch(model, shape, files, patients.genes, sets, targets)
    pairs = [(cpu_seconds(slow), cpu_seconds(fast)) for _ in range(REPEATS[name])]
    loading = cpu_seconds(lambda: [slow.load(i) and None for i in rows])
    return *(1000 * np.min(pairs, axis=0) / PATIENTS), 1000 * loading / PATIENTS


def main(names):
    print(
        "| Model | Patches | Plain, ms a patient | of which loading | survcal | Speed-up | Goal |"
    )
    print("|---|---|---|---|---|---|---|")
    for patches in (4096, 15000):
        with tempfile.TemporaryDirectory() as folder, repeatable(0):
            scratch = Path(folder)
            files = [scratch / f"{i % DISTINCT_BAGS}.pt" for i in range(PATIENTS)]
            for file in files[:DISTINCT_BAGS]:
                torch.save(torch.randn(patches, WIDTH), file)
            bags = open_store(scratch / "store", {str(i): [f] for i, f in enumerate(files)}).bags
            for name in names:
                slow, fast, loading = compare(name, files, bags, scratch, torch.device("cpu"))
                print(
                    f"| {name} | {patches:,} | {slow:.1f} | {loading:.1f} | {fast:.1f} "
                    f"| {slow / fast:.2f}x | {TARGETS[name]}x |",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:] or list(TARGETS))
