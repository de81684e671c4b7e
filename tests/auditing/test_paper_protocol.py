import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import survcal
from tests.cohorts import row, scores, weibull


def test_experiment_b_is_reproduced(shared, cli, tmp_path):
    results = shared / "data/mcat/results/ICCV"
    assert cli("audit", results, "--protocol", "paper", "--no-report", "--out", tmp_path)[0] == 0
    folds = pl.read_csv(tmp_path / "folds.csv", infer_schema_length=None)
    assert set(folds["method"]) == {"km_shift", "platt", "isotonic"}
    assert folds["ibs"].is_between(0, 1).all()
    expected = pl.read_csv(shared / "data/paper/experiment_b.csv")
    both = expected.join(folds.filter(method="km_shift"), on=["model", "cohort", "fold"])
    assert len(both) == 275
    for column in ("n", "events", "horizon", "p_value", "c_index"):
        assert_allclose(both[f"{column}_right"], both[column], atol=1e-6, rtol=0)
    assert (both["reject"] == both["reject_right"]).all()
    assert both["reject_right"].sum() == 155

    summary = pl.read_csv(tmp_path / "summary.csv", infer_schema_length=None)
    mcat = row(summary, model="MCAT", cohort="GBMLGG", method="km_shift")
    assert mcat["c_index"] == pytest.approx(0.817, abs=5e-4)
    assert (mcat["folds_rejected"], mcat["verdict"]) == (5, "miscalibrated")
    assert "calibrated" not in summary["verdict"]


def test_a_fold_with_under_five_events_is_not_tested():
    table = scores(weibull(200)).with_columns(
        event=pl.when(pl.col("fold") == 0).then(pl.int_range(200) < 20).otherwise("event")
    )
    audit = survcal.audit(table, protocol="paper", recalibrate="none")
    first = row(audit.folds, fold="0")
    assert (first["events"], first["p_value"], first["reject"]) == (4, None, None)
    assert "under 5 events" in first["note"]
    assert audit.summary["folds_tested"].to_list() == [4]


def test_the_papers_platt_scaling_is_fitted_at_a_horizon_that_is_asked_for():
    table = weibull(600, folds=2, times=[0.5, 3.0])
    known = table.filter((pl.col("time") >= 3) | (pl.col("event") == 1), fold=1)
    fit = LogisticRegression(tol=1e-12).fit(known.select("S(3.0)").to_numpy(), known["time"] > 3)
    wanted = fit.predict_proba(table.filter(fold=0).select("S(3.0)").to_numpy())[:, 0].mean()
    folds = survcal.audit(table, protocol="paper", horizons=3).folds
    assert row(folds, method="platt", fold="0")["predicted"] == pytest.approx(wanted, abs=1e-6)
