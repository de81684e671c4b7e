"""Compare recipes on generated cohorts, by how close AMIL-concat comes to the true risks.

    python -m benchmarks.training.recipes

Each cell is the mean over cohorts of: the root mean squared error of the risk at the horizon, the
ratio of true to predicted mean risk (O/E), and the slope of true on predicted log hazard.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.training.cohorts import NONE, STRONG, WEAK, generate
from survcal.curves import GridCurves
from survcal.training import MODELS, RECIPES
from survcal.training.bags import Bags
from survcal.training.fitting import fit_ensemble
from survcal.training.loop import repeatable
from survcal.training.preprocessing import Patients, Preprocessing

MODEL, TESTED, SEEDS = MODELS["AMIL-concat"], 1000, 4
SCENARIOS = {"Strong signal": (STRONG, 400), "Weak signal": (WEAK, 720), "None": (NONE, 400)}
PAPER, DEFAULT = RECIPES["paper"], RECIPES["default"]
VARIANTS = {
    "paper": PAPER,
    "paper, plain sampling": replace(PAPER, balanced_sampling=False),
    "paper, plain sampling, partial bins": replace(
        PAPER, balanced_sampling=False, whole_bins=False
    ),
    "default": DEFAULT,
    "default, one network for 20 epochs": replace(DEFAULT, members=1, epochs=20),
    "default, 16 bins": replace(DEFAULT, bins=16),
    "default, Cox loss": replace(DEFAULT, loss="cox"),
    "default, X-CAL at 5": replace(DEFAULT, xcal=5.0),
    "default, 5 members, rate 2e-4, patience 3": replace(
        DEFAULT, members=5, learning_rate=2e-4, patience=3
    ),
}


def trial(model, recipe, disease, n, seed):
    """Train on `n` patients and score the rest."""
    cohort, published = generate(n + TESTED, disease, seed), recipe.as_published
    train, test = np.arange(n), np.arange(n, n + TESTED)
    with tempfile.TemporaryDirectory() as folder, repeatable(seed) as device:
        patients = Patients(cohort.genes, Bags.write(Path(folder, "bags"), cohort.bags, "<f2"))
        inputs = Preprocessing.fit(model, patients, train, [], as_published=published)
        feed = inputs.feed(model, patients, device, Path(folder), as_published=published)
        shape = inputs.shape(1 if recipe.loss == "cox" else recipe.bins)
        fitted = fit_ensemble(model, shape, feed, train, cohort.outcomes.take(train), recipe)
        curves = GridCurves.from_hazards(fitted.edges, fitted.hazards(feed, test))
    risks = np.array([curves.risk_at(disease.horizon), cohort.risk[test]])
    predicted, true = np.log(-np.log1p(-risks.clip(1e-9, 1 - 1e-9)))
    slope = np.polyfit(predicted, true, 1)[0] if predicted.std() > 1e-9 else np.nan
    return np.sqrt(np.mean(np.diff(risks, axis=0) ** 2)), risks[1].mean() / risks[0].mean(), slope


def main():
    print(f"| Recipe | {' | '.join(SCENARIOS)} |\n|---|{'---|' * len(SCENARIOS)}")
    for name, recipe in VARIANTS.items():
        cells = []
        for disease, n in SCENARIOS.values():
            trials = [trial(MODEL, recipe, disease, n, seed) for seed in range(SEEDS)]
            error, ratio, slopes = np.transpose(trials)
            slope = f", {np.nanmean(slopes):.2f}" if disease.signal else ""
            cells.append(f"{error.mean():.3f}, {ratio.mean():.2f}{slope}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
