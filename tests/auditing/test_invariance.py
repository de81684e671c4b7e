import polars as pl
import pytest
from polars.testing import assert_frame_equal

import survcal
from survcal.auditing.tables import SCHEMAS
from tests.cohorts import scores, weibull

TIMES = ("horizon", "ibs_end", "time", "follow_up")


def tied(table):
    return table.with_columns((pl.col("time") * 8).ceil() / 8, pl.col("x").round(1))


def hazards(table, unit=1):
    bins = range(1, 5)
    return scores(table, "z").with_columns(
        **{f"logit_{k}": pl.col("z") - 1.5 for k in bins},
        **{f"edge_{k}": (k + pl.col("fold") / 10) * unit for k in bins},
    )


TABLES = {
    "score": scores(tied(weibull(200))),
    "score without ids": scores(tied(weibull(200))).drop("id"),
    "log hazard": scores(tied(weibull(200)), "log_hazard"),
    "one set": weibull(200, folds=1, distort=lambda x: x.round()),
    "one set without ids": weibull(200, folds=1, distort=lambda x: x.round()).drop("id"),
    "hazards": hazards(weibull(200)),
}


def assert_same(a, b, ignoring=(), tolerance=1e-9):
    for name in SCHEMAS:
        left, right = (getattr(each, name).drop(ignoring, strict=False) for each in (a, b))
        assert_frame_equal(left, right, rel_tol=tolerance, abs_tol=tolerance)


@pytest.mark.parametrize("protocol", ["default", "paper"])
@pytest.mark.parametrize("name", TABLES)
def test_neither_row_order_nor_time_unit_changes_a_result(name, protocol):
    table = TABLES[name]
    audit = survcal.audit(table, protocol=protocol)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    assert_same(audit, survcal.audit(shuffled, protocol=protocol))

    days = table.with_columns(pl.col("^(time|edge_.*)$") * 365.25).rename(
        {"S(0.5)": "S(182.625)", "S(1.0)": "S(365.25)"}, strict=False
    )
    in_days = survcal.audit(days, protocol=protocol)
    assert_same(audit, in_days, (*TIMES, "sentence", "note", "message"), tolerance=1e-6)


def test_the_number_of_workers_changes_nothing():
    table = pl.concat([weibull(100, model="a"), weibull(100, distort=lambda x: 2 * x, model="b")])
    assert survcal.audit(table, workers=1).to_json() == survcal.audit(table, workers=2).to_json()


def test_asking_for_a_calibrator_changes_no_other_decision():
    table = pl.concat([weibull(model="a"), weibull(distort=lambda x: 1.3 * x, model="b")])
    plain = survcal.audit(table, recalibrate="none")
    more = survcal.audit(table, recalibrate=["platt", "cox"])
    assert_frame_equal(plain.folds, more.folds.filter(method="original"))
    assert_frame_equal(plain.summary, more.summary.filter(method="original"))
    assert_frame_equal(plain.comparisons, more.comparisons.filter(method_b="original"))


def test_a_folds_own_scale_of_score_changes_no_ranking_or_repair():
    table = scores(weibull())
    rescaled = table.with_columns(pl.col("risk") * (1 + pl.col("fold")) + 10 * pl.col("fold"))
    a, b = (survcal.audit(each).summary for each in (table, rescaled))
    assert_frame_equal(a.select("c_index"), b.select("c_index"))
    assert_frame_equal(a.filter(method="recalibrated"), b.filter(method="recalibrated"))
