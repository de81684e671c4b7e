import numpy as np
import polars as pl
import pytest
from scipy import stats

from survcal.errors import NotEstimable
from survcal.estimators import kaplan_meier
from survcal.estimators.reconstruction import base_curves
from survcal.metrics.hypotheses import dagostino_nam
from survcal.outcomes import Outcomes
from survcal.readers import read_study


@pytest.fixture
def tied():
    rng = np.random.default_rng(0)
    o = Outcomes.of(rng.integers(1, 9, 103), rng.integers(0, 2, 103))
    return o, rng.integers(1, 7, 103) / 10, rng.permutation(103).astype(str)


def test_it_gives_all_275_p_values_of_the_papers_protocol(shared):
    table = pl.read_csv(shared / "data/paper/experiment_b.csv")
    rows = table.select("model", "cohort", pl.col("fold").cast(str), "horizon", "p_value").rows()
    study = read_study(shared / "data/mcat/results/ICCV")
    folds = {(r.model, r.cohort, f.name): (r, f) for r in study.runs for f in r.folds}
    assert len(rows) == 275
    for *key, horizon, expected in rows:
        run, fold = folds[tuple(key)]
        risk = base_curves(run, fold, paper=True).risk_at(horizon)
        found = dagostino_nam(fold.sample.outcomes, risk, horizon, fold.sample.ids)
        assert found.p_value == pytest.approx(expected, abs=1e-6)


def test_it_equals_a_kaplan_meier_fit_in_each_group_with_ties_split_by_id(tied):
    o, risk, ids = tied
    statistic = 0
    for rows in np.array_split(sorted(range(103), key=lambda i: (-risk[i], ids[i])), 10):
        observed, expected = 1 - kaplan_meier(o.take(rows)).at(5), risk[rows].mean()
        statistic += len(rows) * (observed - expected) ** 2 / (expected * (1 - expected))
    result = dagostino_nam(o, risk, 5, ids)
    assert (result.statistic, result.df) == (pytest.approx(statistic), 9)
    assert result.p_value == pytest.approx(stats.chi2.sf(statistic, 9))


def test_without_ids_tied_predictions_stay_together_in_any_row_order(tied):
    o, risk, _ = tied
    rows = np.argsort(o.time)
    first, second = dagostino_nam(o, risk, 5), dagostino_nam(o.take(rows), risk[rows], 5)
    assert (second.statistic, second.df) == (pytest.approx(first.statistic), 5)


def test_groups_with_certain_predictions_add_nothing_or_reject():
    o = Outcomes.of([1, 1, 3, 3], [1, 1, 0, 0])
    assert dagostino_nam(o, np.array([1.0, 1, 0, 0]), 2).p_value == 1
    assert dagostino_nam(o, np.array([0.0, 0, 1, 1]), 2).p_value == 0


@pytest.mark.parametrize(
    ("o", "risk", "reason"),
    [
        (Outcomes.of([1, 3], [1, 0]), [0.5, 0.5], "too alike"),
        (Outcomes.of([1, 3], [1, 2]), [0.4, 0.5], "competing events"),
        (Outcomes.of([1, 3], [1, 0], [0, 1]), [0.4, 0.5], "delayed entry"),
    ],
)
def test_what_it_cannot_test_gives_the_reason(o, risk, reason):
    with pytest.raises(NotEstimable, match=reason):
        dagostino_nam(o, np.array(risk), 2)
