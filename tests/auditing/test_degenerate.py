import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import survcal
from tests.cohorts import scores, weibull

BASE = weibull(60, folds=3, times=[1.0])
CASES = {
    "no events": BASE.with_columns(event=0),
    "all events": BASE.with_columns(event=1),
    "one patient": BASE.head(1),
    "one patient a fold": BASE.head(3),
    "all times tied": BASE.with_columns(time=1.0),
    "all times zero": BASE.with_columns(time=0.0),
    "some times zero": BASE.with_columns(pl.col("time").floor()),
    "constant": BASE.with_columns(pl.lit(0.6).alias("S(1.0)"), x=0.0),
    "certain": BASE.with_columns(pl.col("S(1.0)").round(), pl.col("x") * 1e6),
    "a fold with no events": BASE.with_columns(pl.col("event") * (pl.col("fold") > 0)),
    "only competing events": BASE.with_columns(pl.col("event") * 2),
}
EXPLAINED = ("c_index", "auc", "brier", "ipa", "ibs", "oe", "slope", "ici", "p_value")


def assert_results_or_reasons(audit):
    for table in (audit.folds, audit.summary):
        for line in table.to_dicts():
            for name in EXPLAINED:
                assert line[name] is not None or name in line["note"], (name, line)
    assert audit.summary["verdict"].is_not_null().all()


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("case", CASES)
def test_degenerate_data_gives_results_or_reasons(case, protocol):
    odd = CASES[case]
    parts = [
        odd.with_columns(model=pl.lit("curve")),
        scores(odd).with_columns(model=pl.lit("score")),
        scores(odd, "log_hazard").with_columns(model=pl.lit("cox")),
    ]
    table = pl.concat(parts, how="diagonal").with_columns(cohort=pl.lit("odd"))
    sound = weibull(100, times=[1.0], folds=2, model="curve", cohort="sound")
    audit = survcal.audit(pl.concat([table, sound], how="diagonal_relaxed"), protocol=protocol)
    assert_results_or_reasons(audit)
    assert "not testable" not in audit.summary.filter(cohort="sound")["verdict"]
    assert "calibrated" not in audit.summary.filter(cohort="odd")["verdict"]


patients = st.tuples(
    st.sampled_from([0, 1, 2, 2.5, 3]),
    st.sampled_from([0, 0, 1, 1, 3]),
    st.sampled_from([0, 0.2, 0.5, 1]),
    st.integers(0, 1),
)


@settings(max_examples=60)
@given(
    st.lists(patients, min_size=1, max_size=25),
    st.sampled_from(["F(2)", "risk", "log_hazard"]),
    st.booleans(),
)
def test_any_small_table_gives_results_or_reasons(rows, form, delayed):
    schema = {"time": pl.Float64, "event": pl.Int64, form: pl.Float64, "fold": pl.Int64}
    table = pl.DataFrame([*rows, (1, 0, 0.5, 0)], schema=schema, orient="row")
    if delayed:
        table = table.with_columns(entry=pl.col("time") * (pl.int_range(pl.len()) % 2) / 2)
    methods = ["recalibrated", "platt", "isotonic", "cox", "conformal"]
    assert_results_or_reasons(survcal.audit(table, recalibrate=methods))


def test_a_missing_fold_is_reported_and_the_rest_audited():
    table = pl.concat([weibull(model="a"), weibull(model="b").filter(pl.col("fold") != 3)])
    audit = survcal.audit(table, recalibrate="none", horizons=1)
    assert audit.summary["folds"].to_list() == [5, 4]
    assert "Fold 3 is missing" in audit.findings.filter(model="b")["message"][0]
    assert audit.comparisons["note"].str.contains("not evaluated on the same patients").all()


def test_a_horizon_beyond_follow_up_names_the_unit():
    with pytest.raises(survcal.InputError, match="often a wrong unit"):
        survcal.audit(scores(weibull()), horizons=365)
    audit = survcal.audit(scores(weibull()), horizons=[1, 365], recalibrate="none")
    assert audit.summary["verdict"][1] == "not testable"
    assert audit.summary["p_value"][0] is not None
    assert "wrong unit" in audit.findings.filter(kind="horizon")["message"][0]


def test_a_broken_job_is_reported_and_the_others_finish(monkeypatch, cli, tmp_path):
    from survcal.auditing import engine

    real = engine.audit_run
    monkeypatch.setattr(
        engine, "audit_run", lambda run, *a: real(run, *a) if run.model == "a" else 1 / 0
    )
    pl.concat([weibull(model="a"), weibull(model="b")]).write_csv(tmp_path / "p.csv")
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        status, _, _ = cli("audit", tmp_path / "p.csv", "--out", tmp_path, "--no-report")
    summary = survcal.Audit.load(tmp_path).summary
    assert status == 2
    assert set(summary.filter(model="b")["verdict"]) == {"not testable"}
    assert summary.filter(model="a")["p_value"].is_not_null().all()
