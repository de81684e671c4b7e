"""What power the 30 wrong models allow: ``python -m benchmarks.simulation_ceiling``.

Every test here is told the true baseline hazard and that hazards are proportional, and gets an
exact 5% threshold by simulation. No real test at a horizon has these advantages.
"""

from collections import defaultdict

import numpy as np

from benchmarks.simulation_cohorts import COHORTS, ERRORS, Design, Rng
from survcal.arrays import Floats

REPLICATES = 4000


def signed_roots(design: Design, truth: Floats, model: Floats, end: float, rng: Rng) -> Floats:
    """Poisson likelihood-ratio roots for level and slope, on follow-up cut at `end`."""
    hazard = rng.exponential(size=truth.shape) * np.exp(-truth)
    lost = np.minimum(
        design.censoring_scale * rng.weibull(design.censoring_shape, truth.shape), end
    )
    limit = (lost / design.scale) ** design.shape
    event, exposure = hazard <= limit, np.minimum(hazard, limit) * np.exp(model)
    observed, expected, total = event.sum(axis=1), exposure.sum(axis=1), np.vecdot(model, event)
    level = observed * np.log(np.maximum(observed, 1) / expected) - observed + expected

    beta = np.zeros(len(truth))
    for _ in range(12):
        weight = exposure * np.exp(beta[:, None] * model)
        mean, square = (np.vecdot(weight, model**k) / weight.sum(axis=1) for k in (1, 2))
        step = (total - observed * mean - 0.01 * beta) / (observed * (square - mean**2) + 0.01)
        beta += step.clip(-1, 1)
    slope = beta * total - observed * np.log(
        np.vecdot(exposure, np.exp(beta[:, None] * model)) / expected
    )
    return np.sign([observed - expected, beta]) * np.sqrt(2 * np.maximum([level, slope], 0))


def statistics(z: Floats, error: str) -> dict[str, Floats]:
    level, slope = z.clip(-30, 30)
    return {
        "level and slope together": level**2 + slope**2,
        "the larger of level and slope": np.maximum(level**2, slope**2),
        "slope counted only when too extreme": level**2 + np.minimum(slope, 0) ** 2,
        "a mixture that favours too extreme": 2 * np.cosh(2.3 * level)
        + 3 * np.exp(-2.3 * slope)
        + 0.5 * np.exp(2.3 * slope),
        "told whether level or slope is wrong": (level if error.startswith("x ") else slope) ** 2,
    }


def main() -> None:
    rng = np.random.default_rng(2027)
    power = defaultdict(list)
    for design in COHORTS.values():
        for error, model in ERRORS.items():
            x = rng.normal(0, design.sd, (REPLICATES, design.n))
            q = np.array([model(row, design.sd, rng) for row in x])
            for follow_up, end in (("to the horizon", design.horizon), ("all", np.inf)):
                wrong, true = (
                    statistics(signed_roots(design, truth, q, end, rng), error) for truth in (x, q)
                )
                for name in wrong if end < np.inf else list(wrong)[:1]:
                    rejected = wrong[name] > np.quantile(true[name], 0.95)
                    power[name, follow_up].append(rejected.mean())
    print("| Statistic | Follow-up used | Mean power |\n|---|---|--:|")
    for (name, follow_up), rates in power.items():
        print(f"| {name} | {follow_up} | {np.mean(rates):.3f} |")


if __name__ == "__main__":
    main()
