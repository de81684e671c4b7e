"""Horizons, multiplicity, controls, comparisons and subgroups, through `survcal.audit`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

import survcal
from tests.cohorts import row, scores, weibull
from tests.oracles import load

ORACLES = Path(__file__).parents[1] / "oracles"


def test_default_horizons():
    table = weibull()
    assert survcal.audit(table, recalibrate="none").summary["horizon"].to_list() == [0.5, 1]
    quartiles = np.quantile(table.filter(event=1)["time"], [0.25, 0.5, 0.75])
    for each in (scores(table), weibull(times=[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])):
        summary = survcal.audit(each, recalibrate="none").summary
        assert_allclose(summary["horizon"], quartiles)
        assert summary["headline"].to_list() == [False, True, False]


def test_p_values_are_adjusted_within_a_table_and_a_method():
    audit = survcal.audit(weibull(distort=lambda x: 1.3 * x))
    for table in (audit.folds, audit.summary):
        for family in table.partition_by("method"):
            assert_allclose(family["p_adjusted"], false_discovery_control(family["p_value"]))


@pytest.mark.parametrize("case", ["rotterdam_gbsg", "ties", "competing", "delayed_entry"])
def test_an_audit_reports_the_values_of_r(case):
    expected = load(case).expected
    summary = survcal.audit(ORACLES / case / "predictions.csv", recalibrate="none").summary
    assert summary["p_value"].is_not_null().all()
    for horizon, at in expected["at"].items():
        found = row(summary, horizon=float(horizon))
        # The reference for delayed entry knows the true chance of entering; an audit estimates it.
        oe, within = (at["oe_entry_weighted"], 0.01) if "entry" in case else (at["oe"], 1e-6)
        assert found["oe"] == pytest.approx(oe["ratio"], rel=within)
        wanted = {name: at[name]["estimate"] for name in ("auc", "brier", "uno_c") if name in at}
        if "harrell_c" in expected:
            wanted["c_index"] = expected["harrell_c"]["estimate"]
            wanted["slope"] = at["calibration_slope"]["censored_at_horizon"]["efron"]["estimate"]
        assert {name: found[name] for name in wanted} == pytest.approx(wanted, abs=1e-6)


def test_a_log_hazard_takes_its_baseline_from_the_train_rows():
    test, train = (
        pl.read_csv(ORACLES / "rotterdam_gbsg" / f"{n}.csv") for n in ("predictions", "train")
    )
    parts = [
        part.select("time", "event", log_hazard="risk", split=pl.lit(name))
        for name, part in (("test", test), ("train", train))
    ]
    found = survcal.audit(pl.concat(parts), horizons=4.99, recalibrate="none").summary.row(
        0, named=True
    )
    expected = load("rotterdam_gbsg").expected["at"]["4.99"]
    assert found["n"] == 686
    assert found["brier"] == pytest.approx(expected["brier"]["estimate"], abs=1e-8)


def test_paired_comparisons_equal_those_of_r():
    expected = load("paired", "model_a.csv").expected
    audit = survcal.audit(
        sorted((ORACLES / "paired").glob("*.csv")), horizons=4.99, recalibrate="none"
    )
    at = expected["at"]["4.99"]
    deltas = {
        "c_index": expected["harrell_c"]["delta"],
        "auc": at["delta_auc"],
        "brier": at["delta_brier"],
    }
    for measure, delta in deltas.items():
        found = row(audit.comparisons, measure=measure)
        assert found["difference"] == pytest.approx(delta["estimate"], abs=1e-9)
        assert found["difference_lower"] == pytest.approx(delta["lower"], abs=3e-5)


def test_models_are_paired_by_patient_even_when_their_folds_differ():
    a, b = weibull(model="a"), weibull(distort=lambda x: x + 0.3, model="b")
    refolded = b.with_columns(fold=pl.int_range(400) // 80)
    same, other = (
        row(
            survcal.audit(pl.concat([a, each]), horizons=1, recalibrate="none").comparisons,
            measure="brier",
        )
        for each in (b, refolded)
    )
    assert other == pytest.approx(same)


def test_a_subgroup_shows_an_error_that_the_whole_hides():
    shift = np.where(np.arange(3000) % 2, 0.4, -0.4)
    table = weibull(3000, distort=lambda x: x + shift).with_columns(
        site=np.where(shift > 0, "A", "B")
    )
    audit = survcal.audit(table, by="site", horizons=1, recalibrate="none")
    assert audit.subgroups["n"].to_list() == [1500, 1500]
    assert "overstated" in row(audit.subgroups, group="A")["sentence"]
    assert "understated" in row(audit.subgroups, group="B")["sentence"]
    alone = survcal.audit(table.filter(site="A"), horizons=1, recalibrate="none").summary
    assert row(audit.subgroups, group="A")["brier"] == pytest.approx(alone["brier"][0])


def test_controls_behave_and_stay_out_of_the_family():
    table = weibull(1000)
    noise = np.random.default_rng(1).normal(0, 0.01, (1000, 25))
    covariates = pl.concat([table.select("id", "time", "x"), pl.DataFrame(noise)], how="horizontal")
    audit = survcal.audit(table, covariates=covariates.reverse(), recalibrate="none")
    controls = {line["control"]: line for line in audit.controls.to_dicts()}
    assert controls["shuffled"]["p_value"] < 1e-6
    assert controls["shuffled"]["c_index"] == pytest.approx(0.5, abs=0.05)
    assert controls["simulated"]["tests"] == 20
    assert controls["simulated"]["rejected"] <= 4
    # A C-index near 1 would mean that `time` had become a covariate.
    assert 0.68 < controls["cox"]["c_index"] <= audit.summary["c_index"][0]
    assert controls["cox"]["rejected"] == 0
    assert 0 < controls["cox_km_shift"]["mean_gap"] < 0.1
    assert audit.summary.equals(survcal.audit(table, recalibrate="none").summary)


def test_a_log_hazard_is_not_taken_for_a_cumulative_incidence():
    table = weibull().with_columns(event=pl.col("event") * (1 + (pl.int_range(400) % 3 == 0)))
    summary = survcal.audit(scores(table, "log_hazard"), horizons=1).summary
    assert summary["verdict"][0] == "not testable"
    assert "other events compete" in summary["sentence"][0]
    assert summary["p_value"][1] is not None
    assert "competing" in survcal.audit(table, recalibrate="none").findings["kind"]


@pytest.mark.parametrize("form", [scores, lambda table: table])
def test_a_single_set_keeps_its_ranking_through_the_inner_split(form):
    table = form(weibull(1500, folds=1, distort=lambda x: 2 * x)).with_columns(
        old=pl.col("id") > "p0007"
    )
    audit = survcal.audit(table, horizons=1, by="old")
    own = survcal.harrell_c(table["time"], table["event"], weibull(1500)["x"]).value
    assert audit.summary["c_index"].to_list() == pytest.approx([own, own], abs=1e-4)
    assert audit.summary["auc"][0] == audit.summary["auc"][1]
    assert audit.summary["reject"][1] is False
    assert audit.subgroups.filter(method="recalibrated")["p_value"].is_not_null().all()


def test_a_model_is_interpolated_only_to_horizons_that_were_asked_for():
    late = weibull(3000, times=[4.0], model="late")
    table = pl.concat([weibull(3000, times=[0.5, 4.0], model="both"), late], how="diagonal")
    audit = survcal.audit(table, recalibrate="none", by="fold")
    assert not audit.miscalibrated
    for found in (audit.summary, audit.subgroups):
        assert found.filter(model="late", horizon=0.5)["sentence"].str.contains("only other").all()
    asked = survcal.audit(late, horizons=[0.5, 4], recalibrate="none").summary
    assert asked["note"].str.contains("interpolated").fill_null(False).to_list() == [True, False]


def test_a_pooled_slope_that_only_reflects_the_folds_is_explained():
    audit = survcal.audit(scores(weibull(signal=0)), horizons=1)
    assert "between folds" in row(audit.summary, method="recalibrated")["note"]
    assert "between folds" not in survcal.audit(weibull(), horizons=1).summary["note"][0]
