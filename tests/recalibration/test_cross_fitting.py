"""No calibrator sees the outcomes that it is scored on."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survcal
from survcal import Calibrator, NotEstimable
from survcal.recalibration import SplitCurves
from survcal.recalibration.methods import FITS
from tests.recalibration.tables import FORMS, TIMES, crossed, risks, table

GRID = np.linspace(0, 2, 17)


def with_other_outcomes(known, rows):
    """Other events, and follow-up that outlasts everyone else's."""
    changed = {"time": pl.col("time").reverse() * 10 + 1, "event": (pl.col("event") == 0) * 1}
    return known.with_columns(
        **{name: pl.when(rows).then(new).otherwise(name) for name, new in changed.items()}
    )


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("form", FORMS)
def test_a_folds_outcomes_change_no_bit_of_its_curves(form, method):
    known = table(form, 150)
    before = crossed(known, method)
    after = crossed(with_other_outcomes(known, pl.col("fold") == 0), method)
    assert_array_equal(after[0].times, before[0].times)
    assert_array_equal(after[0].risk_on(GRID), before[0].risk_on(GRID))
    assert not np.allclose(after[1].risk_on(GRID), before[1].risk_on(GRID))


def test_nor_with_competing_events_delayed_entry_tied_scores_and_no_identifiers():
    known = table(competing=True).drop("id").with_columns(pl.col("risk").round())
    known = known.with_columns(entry=pl.col("time").clip(0, 1) * (pl.col("fold") == 1) / 2)
    before, after = crossed(known), crossed(with_other_outcomes(known, pl.col("fold") == 0))
    assert_array_equal(after[0].risk_on(GRID), before[0].risk_on(GRID))


def test_nor_in_an_audit():
    def predicted(known):
        folds = survcal.audit(known, horizons=TIMES).folds.filter(method="recalibrated", fold="0")
        return folds.select("predicted", "predicted_sd").to_numpy()

    known = table("survival")
    after = predicted(with_other_outcomes(known, pl.col("fold") == 0))
    assert_array_equal(after, predicted(known))
    assert after.min() > 0


@pytest.mark.parametrize("form", ["risk", "survival"])
def test_a_single_validation_set_is_split_by_the_seed(form):
    known = table(form, folds=1)
    (before,) = crossed(known)
    assert isinstance(before, SplitCurves)
    assert np.bincount(before.part).tolist() == [60] * 5
    first = before.part == 0
    (after,) = crossed(with_other_outcomes(known, pl.Series(first)))
    assert_array_equal(after.risk_on(GRID)[first], before.risk_on(GRID)[first])
    assert not np.allclose(after.risk_on(GRID)[~first], before.risk_on(GRID)[~first])
    assert (crossed(known, seed=1)[0].part != before.part).any()


def test_train_rows_serve_alone_and_set_the_scale():
    known = table(folds=1).with_columns(split=np.repeat(["train", "test"], 150))
    tested = pl.col("split") == "test"
    (curves,) = crossed(with_other_outcomes(known, tested))
    kept = Calibrator.fit(known)
    assert_allclose(curves.risk_on(GRID), risks(kept.predict(known.filter(tested), GRID)))
    assert "Fitted on the `train` rows" in kept.notes[-1]


def test_leaving_one_out_keeps_the_scores_signal():
    known = table(n=60, folds=60, signal=1.5)
    risk = np.concatenate([curves.risk_at(1.0) for curves in crossed(known)])
    assert np.corrcoef(risk, known["risk"])[0, 1] > 0.9


def test_a_fold_with_nothing_to_fit_on_has_a_reason_and_the_others_curves():
    known = table().with_columns(event=pl.col("event") * (pl.col("fold") == 0))
    first, *others = crossed(known)
    assert isinstance(first, NotEstimable) and "no event" in str(first)
    assert [len(curves) for curves in others] == [100, 100]
