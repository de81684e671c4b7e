from pathlib import Path

import polars as pl

from tests.report.samples import predictions


def test_experiment_b_beside_the_published_counts(cli, shared, tmp_path):
    folder = shared / "data/mcat/results/ICCV"
    status, out, _ = cli("reproduce", folder, "--out", tmp_path, "--no-report")
    assert status == 0

    counts = pl.read_csv(tmp_path / "counts.csv")
    known = pl.read_csv(shared / "data/paper/experiment_b.csv")
    for by in ("cohort", "model"):
        expected = known.group_by(by).agg(pl.len(), pl.col("published_reject", "reject").sum())
        found = counts.filter(by=by).select("name", "folds", "published", "reproduced")
        assert sorted(found.rows()) == sorted(expected.rows())
    assert counts.filter(by="all").select("published", "reproduced").row(0) == (154, 155)

    text = " ".join(out.split())
    assert "Holds: Miscalibration of the reconstructed curves is widespread" in text
    assert "C-index of 0.817 (published: 0.817) and fails 5 of 5 folds" in text
    assert "It fails 43 folds against 40 for the next cohort" in text
    assert "AMIL on GBMLGG (C-index 0.787) does" in text
    assert "Does not hold: Gating fusion" in text
    written = (tmp_path / "reproduction.md").read_text("utf-8")
    assert "have no fusion" in written
    table = "\n".join(line for line in written.splitlines() if line.startswith("|"))
    assert table in (Path(__file__).parents[2] / "docs/reproduce.md").read_text("utf-8")
    repaired = pl.read_csv(tmp_path / "default/summary.csv").filter(method="recalibrated")
    assert repaired.filter(headline=True)["folds_rejected"].sum() == counts["recalibrated"][-1]


def test_other_results_are_refused_with_the_place_to_get_the_right_ones(cli, tmp_path):
    predictions({"MCAT": 1}, cohort="BLCA", folds=5).write_csv(tmp_path / "mine.csv")
    status, _, error = cli("reproduce", tmp_path / "mine.csv", "--out", tmp_path / "out")
    assert status == 2
    assert "lacks all or some folds of 'AMIL' on 'BLCA'" in error
    assert "github.com/mahmoodlab/MCAT" in error
    assert not (tmp_path / "out").exists()
