"""Level and power of the calibration tests: ``python -m benchmarks.simulation level|power``.

Prints the Markdown tables of docs/tests.md. Each cohort has its own stream of random numbers.
"""

import argparse
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchmarks.simulation_cohorts import COHORTS, ERRORS, OTHER_ERRORS, TRUE_MODELS, Design, Rng
from survcal.arrays import Floats
from survcal.errors import NotEstimable
from survcal.metrics.hypotheses import TestResult, calibration_test, combined_test, dagostino_nam

FOLDS = 5
LEVELS = np.array([0.05, 0.001])


def stream(seed: int, name: str) -> Rng:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def p_values(design: Design, replicates: int, rng: Rng) -> Floats:
    """Rows of the default test's and the paper's p-value. A test that is refused gives NaN."""
    found = np.full((replicates, 2), np.nan)
    for row in found:
        o, risk = design.draw(rng)
        for column, test in enumerate((calibration_test, dagostino_nam)):
            with suppress(NotEstimable):
                row[column] = test(o, risk, design.horizon).p_value
    return found


def fold_p_values(design: Design, studies: int, rng: Rng) -> tuple[Floats, Floats]:
    """The p-values of single folds, and of the studies that each combine five of them."""
    single, combined = [], []
    for _ in range(studies):
        result = combined_test([design.draw(rng) for _ in range(FOLDS)], design.horizon)
        single += [fold.p_value for fold in result.folds if isinstance(fold, TestResult)]
        combined.append(result.p_value)
    return np.array(single), np.array(combined)


def level(names: list[str], studies: int, seed: int) -> None:
    """How often true models are rejected."""
    print("| True model | n | One fold, 5% | One fold, 0.1% | Five folds, 5% | Five folds, 0.1% |")
    print("|---|--:|--:|--:|--:|--:|")
    rates = []
    for name in names:
        design = TRUE_MODELS[name]
        found = fold_p_values(design, studies, stream(seed, name))
        rates.append(np.ravel([(p[:, None] <= LEVELS).mean(axis=0) for p in found]))
        _level_row(f"{name} | {design.n:,}", rates[-1])
    _level_row("**Mean** | ", np.mean(rates, axis=0))
    _level_row("**Highest** | ", np.max(rates, axis=0))


def _level_row(label: str, rates: Floats) -> None:
    cells = (f"{rate:.{digits}%}" for rate, digits in zip(rates, (1, 2, 1, 2), strict=True))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def power(replicates: int, seed: int) -> None:
    """How often wrong models are rejected, with the paper's threshold moved to a true 5%."""
    true = {
        name: p_values(design, 4 * replicates, stream(seed, name))[:, 1]
        for name, design in COHORTS.items()
    }
    alarms = ", ".join(f"{name} {np.mean(p <= 0.05):.0%}" for name, p in true.items())
    print(f"The paper's test rejects the true model: {alarms}.")
    for errors in (ERRORS, OTHER_ERRORS):
        print(f"\n| Model uses | {' | '.join(COHORTS)} | Mean | Paper's test |")
        print("|---|" + "--:|" * (len(COHORTS) + 2))
        rows = []
        for error, model in errors.items():
            rates = []
            for name, design in COHORTS.items():
                p = p_values(replace(design, model=model), replicates, stream(seed, name + error))
                rates.append((p <= [0.05, np.quantile(true[name], 0.05)]).mean(axis=0))
            default, paper = np.transpose(rates)
            rows.append([*default, default.mean(), paper.mean()])
            print(f"| {error} | {' | '.join(f'{rate:.2f}' for rate in rows[-1])} |", flush=True)
        print(f"| **Mean** | {' | '.join(f'{rate:.3f}' for rate in np.mean(rows, axis=0))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("level", "power"))
    parser.add_argument(
        "--replicates", type=int, help="by default 3,000 for level, 1,000 for power"
    )
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", action="append", choices=TRUE_MODELS, metavar="TRUE_MODEL")
    given = parser.parse_args()
    if given.table == "level":
        level(given.only or list(TRUE_MODELS), given.replicates or 3000, given.seed)
    else:
        power(given.replicates or 1000, given.seed)
