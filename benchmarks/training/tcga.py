"""Train the models on TCGA under both recipes, audit them, and print the table in docs/models.md.

    python -m benchmarks.training.tcga DATA OUT

DATA holds `gbmlgg/` and `brca/`, each with PORPOISE's table, `slides/` and `splits/`, and
`gene_sets/` with `families.csv` and `hallmarks.csv`. A second run reuses the folds in OUT.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import survcal
from survcal.readers import read_table
from survcal.training import train

RUNS = {"gbmlgg": ["all"], "brca": ["MCAT", "SurvPath", "MMP", "Cox"]}
SHUFFLED = ["SNN", "AMIL-concat", "MCAT", "Cox"]


def table_of(data, cohort):
    return data / cohort / f"tcga_{cohort}_all_clean.csv.zip"


def cross_validate(data, cohort, table, models, recipe, out):
    sets = {"MCAT": data / "gene_sets/families.csv", "all": data / "gene_sets/hallmarks.csv"}
    inputs = {"slides": data / cohort / "slides", "splits": data / cohort / "splits"}
    result = train(
        table,
        out=out,
        models=models,
        gene_sets=sets,
        recipe=recipe,
        cohort=cohort.upper(),
        **inputs,
    )
    assert not result.failures, result.failures
    audit = survcal.audit(result.predictions, recalibrate="none")
    audit.save(out / "audit", report=False)
    own = audit.summary.filter(method="original")
    print(
        f"{out.name}: {own['reject'].sum()} of {len(own)} rejected over all horizons, "
        f"lowest IPA {own['ipa'].min():.3f}",
        file=sys.stderr,
    )
    return {row["model"]: row for row in own.filter("headline").iter_rows(named=True)}


def with_shuffled_outcomes(path):
    """The table with each patient given another's time and censoring."""
    frame, outcome = read_table(path).frame, ["survival_months", "censorship"]
    patients = frame.select("case_id", *outcome).unique("case_id").sort("case_id")
    order = np.random.default_rng(0).permutation(len(patients))
    return frame.drop(outcome).join(patients.with_columns(pl.col(outcome).gather(order)), "case_id")


def cells(row):
    return f"{row['c_index']:.3f} | {row['ipa']:.3f} | {row['oe']:.2f} | {row['verdict']}"


def main(data, out):
    print("| Cohort | Model | Paper: C | IPA | O/E | Verdict | Default: C | IPA | O/E | Verdict |")
    print("|---" * 10 + "|")
    for cohort, models in RUNS.items():
        paper, default = (
            cross_validate(data, cohort, table_of(data, cohort), models, r, out / f"{cohort}-{r}")
            for r in ("paper", "default")
        )
        for model in default:
            print(
                f"| {cohort.upper()} | {model} | {cells(paper[model])} | {cells(default[model])} |"
            )
    table = with_shuffled_outcomes(table_of(data, "gbmlgg"))
    shuffled = cross_validate(data, "gbmlgg", table, SHUFFLED, "default", out / "shuffled")
    for model, row in shuffled.items():
        print(f"| GBMLGG, outcomes shuffled | {model} | | | | | {cells(row)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
