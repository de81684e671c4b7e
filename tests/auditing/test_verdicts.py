import numpy as np
import polars as pl
import pytest

import survcal
from survcal.auditing.settings import Settings
from survcal.auditing.verdicts import judge
from tests.cohorts import row, scores, weibull


def headline(table, **options):
    audit = survcal.audit(table, horizons=1, recalibrate="none", **options)
    return row(audit.summary, headline=True)


@pytest.mark.parametrize(
    ("table", "verdict", "words"),
    [
        (weibull(6000), "calibrated", "inside the margins"),
        (weibull(150, seed=1), "inconclusive", "could have detected an O/E below"),
        (weibull(1500, distort=lambda x: 2 * x), "miscalibrated", "too extreme"),
        (weibull(1500, distort=lambda x: x / 3), "miscalibrated", "too close to the average"),
        (weibull(1500, distort=lambda x: x + 0.7), "miscalibrated", "risk overstated"),
        (weibull(1500, distort=lambda x: x - 0.7), "miscalibrated", "risk understated"),
        (weibull(6000, signal=0), "uninformative", "no better than"),
        (weibull(times=[0.5]), "not testable", "curves end at 0.5"),
    ],
)
def test_each_verdict_on_a_known_truth(table, verdict, words):
    found = headline(table)
    assert found["verdict"] == verdict
    assert words in found["sentence"]


def test_the_sentence_gives_predicted_and_observed_risk():
    found = headline(weibull(), time_unit="years")
    predicted, observed = f"{found['predicted']:.0%}", f"{found['observed']:.0%}"
    assert found["sentence"].startswith(f"Predicts {predicted} by 1 year where {observed} was")


def test_tighter_margins_withhold_calibrated():
    assert headline(weibull(6000), margins=survcal.Margins(oe=1.01))["verdict"] == "inconclusive"


def test_folds_that_err_in_opposite_ways_fail_a_model():
    shift = np.where(np.arange(2000) % 2, 0.5, -0.5)
    found = headline(weibull(2000, folds=2, distort=lambda x: x + shift))
    assert found["oe_lower"] < 1 < found["oe_upper"]
    assert found["verdict"] == "miscalibrated"
    assert "folds disagree" in found["sentence"]


def test_a_score_is_told_that_it_has_no_probabilities():
    audit = survcal.audit(scores(weibull(1500)).with_columns(pl.col("risk") * 3), horizons=1)
    assert audit.summary["method"].to_list() == ["km_shift", "recalibrated"]
    assert audit.summary["reject"].to_list() == [True, False]
    assert audit.summary["sentence"].str.contains("gives only a score").all()
    assert "score_only" in audit.findings["kind"]


@pytest.mark.parametrize(
    "slip",
    [
        lambda table: table.with_columns((1 - pl.col("S(1.0)")).name.keep()),
        lambda table: table.with_columns((1 - pl.col("S(1.0)")).name.keep(), risk="x"),
        lambda table: scores(table).with_columns(-pl.col("risk")),
    ],
)
def test_a_backwards_ranking_is_the_first_finding(slip):
    table = weibull(times=[1.0])
    assert "backwards" not in survcal.audit(table, recalibrate="none").findings["kind"]
    first = survcal.audit(slip(table), recalibrate="none").findings.row(0, named=True)
    assert (first["level"], first["kind"]) == ("warning", "backwards")
    assert "survival given as risk" in first["message"]


def test_mcat_folds_each_get_a_p_value_or_a_reason(shared):
    results = shared / "data/mcat/results/ICCV"
    audit = survcal.audit(sorted(results.glob("DSsm*_sig")) + sorted(results.glob("MCAT*")))
    untested = audit.folds.filter(pl.col("p_value").is_null())
    assert untested["note"].str.contains("p_value").all()
    assert "calibrated" not in audit.summary.filter(model="DeepSets")["verdict"]
    glioma = audit.summary.filter(model="MCAT", cohort="GBMLGG", headline=True)
    assert glioma["reject"].to_list() == [True, False]
    assert glioma["ipa"].to_list() == pytest.approx([-0.29, 0.29], abs=0.03)


@pytest.mark.parametrize(
    ("observed", "ipa", "ipa_upper", "verdict"),
    [
        (0.3, 0.005, 0.03, "uninformative"),
        (0.3, 0.005, 0.2, "inconclusive"),
        (0.02, 0.005, 0.009, "inconclusive"),
        (0.02, 0.0, 0.001, "uninformative"),
    ],
)
def test_neither_a_small_sample_nor_a_rare_event_makes_a_model_uninformative(
    observed, ipa, ipa_upper, verdict
):
    found = {"horizon": 1, "reject": False, "predicted": observed, "observed": observed}
    found |= {"ipa": ipa, "ipa_lower": -0.01, "ipa_upper": ipa_upper}
    assert judge(found, Settings(), score_only=False)[0] == verdict


def warnings_about(table, **options):
    found = survcal.audit(table, recalibrate="none", **options).findings.filter(level="warning")
    return dict(found.select("kind", "message").rows())


@pytest.mark.parametrize("form", [scores, lambda table: table])
def test_a_flipped_event_flag_is_found_though_the_ranking_is_no_worse_than_chance(form):
    table = form(weibull(seed=2))
    assert warnings_about(table) == {}
    assert (
        "changed places"
        in warnings_about(table.with_columns(event=1 - pl.col("event")))["backwards"]
    )


@pytest.mark.parametrize("protocol", ["default", "paper"])
def test_times_in_two_units_are_found(protocol):
    table = weibull()
    assert warnings_about(table, protocol=protocol) == {}
    in_days = table.with_columns(pl.col("time") * 30)
    assert "curves end at 1," in warnings_about(in_days, protocol=protocol)["unit"]
    hazards = scores(table, "logit_1").with_columns(edge_1=60, edge_2=90, logit_2=0)
    assert "curves begin at 60" in warnings_about(hazards)["unit"]


def test_a_true_model_of_an_early_horizon_is_not_taken_for_another_unit():
    assert warnings_about(weibull(3000, times=[0.1])) == {}


def test_curves_that_cross_are_not_taken_for_backwards():
    curves = {"S(2)": [0.6, 0.7, 0.8, 0.9], "S(4)": [0.58, 0.56, 0.54, 0.52]}
    table = pl.DataFrame({"time": [1, 2, 3, 4], "event": [1, 1, 1, 0]} | curves)
    assert "backwards" not in warnings_about(table, horizons=4)


def test_the_share_of_tied_pairs_is_reported():
    table = pl.DataFrame({"time": [1, 2, 3, 4], "event": [1, 1, 0, 0], "risk": [2, 1, 1, 1]})
    found = survcal.audit(table, horizons=2.5, recalibrate="none").summary
    assert found.select("c_index", "c_index_ties").row(0) == pytest.approx((0.8, 0.4))
