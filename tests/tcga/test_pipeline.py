"""The steps of docs/tcga.md in order: fetch, train, audit."""

from shlex import split

import polars as pl

from tests.tcga.generated import GENES, PATIENTS, fetch_project


def test_train_and_audit_read_what_was_fetched(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fetch_project(tmp_path)
    sets = {"first": GENES[:4], "second": GENES[4:]}
    lines = ["\t".join([name, "-", *genes]) for name, genes in sets.items()]
    (tmp_path / "sets.gmt").write_text("\n".join(lines))

    status, out, err = cli(
        *split("train cohort.csv --slides slides --out run --cohort BRCA --model MCAT Cox"),
        *split("--gene-sets sets.gmt --recipe paper --epochs 1 --folds 3 --workers 1"),
    )
    assert status == 0, err
    assert "TCGA-AA-0000" in out  # The patient with no slide.
    outcomes = ["id", "time", "event"]
    predicted = pl.read_csv("run/predictions.csv").filter(model="MCAT").select(outcomes)
    assert sorted(predicted.rows()) == pl.read_csv("cohort.csv").select(outcomes).rows()[1:]

    status, _, err = cli(*split("audit run/predictions.csv --out audit --no-report --workers 1"))
    assert status == 0, err
    summary = pl.read_csv("audit/summary.csv").filter(method="original")
    assert summary["n"].unique().to_list() == [PATIENTS - 1]
    assert {"MCAT", "Cox"} <= set(summary["model"])
    assert summary.filter(model="Cox")["c_index"].min() > 0.75  # Only if the joins are right.
