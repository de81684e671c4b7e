"""Arrays, tensors, and the predictions of the real scikit-survival, lifelines and pycox."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from survcal.errors import InputError, NotEstimable
from survcal.readers import as_array, prediction_table, read_study
from survcal.scorer import make_scorer
from tests.readers.tables import numbers, only_sample

TIME, EVENT, TIMES = [1.0, 2.0, 3.0], [1, 0, 1], [1.5, 2.5]
SURVIVAL = [[0.5, 0.25], [0.75, 0.5], [1.0, 0.75]]


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 2))
    death, leaving = rng.exponential(np.exp(-x[:, 0])), rng.exponential(3, 90)
    frame = pd.DataFrame(x, columns=["a", "b"])
    return frame.assign(time=np.minimum(death, leaving), event=death < leaving)


def structured(frame):
    return frame[["event", "time"]].to_records(index=False)


def test_containers_give_the_same_table():
    import torch

    expected = prediction_table(TIME, EVENT, survival=SURVIVAL, times=TIMES)
    assert expected.row(0, named=True) == {"time": 1, "event": 1, "S(1.5)": 0.5, "S(2.5)": 0.25}
    tensor = torch.tensor(SURVIVAL, dtype=torch.bfloat16, requires_grad=True)
    given = [
        (np.array(TIME), np.array(EVENT, bool), np.float32(SURVIVAL), np.array(TIMES)),
        (torch.tensor(TIME)[:, None], torch.tensor(EVENT), tensor, torch.tensor(TIMES)),
        (TIME, EVENT, list(tensor), TIMES),
        (pd.Series(TIME), pd.Series(EVENT, dtype="Int64"), pd.DataFrame(SURVIVAL), TIMES),
        (TIME, EVENT, pd.DataFrame(SURVIVAL, columns=TIMES), None),
        (TIME, EVENT, pd.DataFrame(SURVIVAL, columns=TIMES).T.iloc[::-1], None),
        (pl.Series(TIME), pl.Series(EVENT), expected.select("S(1.5)", "S(2.5)"), None),
    ]
    for time, event, survival, times in given:
        table = prediction_table(time, event, survival=survival, times=times)
        assert numbers(read_study(table)) == numbers(read_study(expected))


def test_logits_and_labels():
    table = prediction_table(TIME, EVENT, logits=np.zeros((3, 2)), times=TIMES, model="net", fold=4)
    (run,) = read_study(table).runs
    assert (run.model, run.folds[0].name) == ("net", "4")
    assert run.folds[0].sample.predictions.curves.risk_at(2.5).tolist() == [0.75] * 3


def test_masked_and_missing_values_stay_missing():
    assert np.isnan(as_array(np.ma.array([1, 2], mask=[0, 1]), "risk")[1])
    with pytest.raises(InputError, match="row 2, column 'risk'"):
        read_study(prediction_table(TIME, EVENT, risk=pd.Series([1, pd.NA, 3])))


@pytest.mark.parametrize(
    ("index", "ids", "labels"),
    [
        (list("abc"), None, list("cab")),
        (None, list("abc"), list("cab")),
        ([7, 8, 9], list("abc"), [9, 7, 8]),
        ([0, 1, 2], None, [2, 0, 1]),
    ],
)
def test_labels_count_before_position(index, ids, labels):
    time = TIME if index is None else pd.Series(TIME, index)
    table = prediction_table(time, EVENT, id=ids, risk=pd.Series([30, 10, 20], labels))
    assert table["risk"].to_list() == [10, 20, 30]


@pytest.mark.parametrize(
    ("time", "arguments", "cause"),
    [
        (
            pd.Series(TIME, list("abc")),
            {"risk": pd.Series(TIME, list("abd"))},
            "different patients",
        ),
        (pd.Series(TIME, [2, 0, 1]), {"risk": pd.Series(TIME)}, "by position or by label"),
        (TIME, {"survival": SURVIVAL}, "needs `times`"),
        (TIME, {"survival": np.transpose(SURVIVAL), "times": TIMES}, r"has shape \(2, 3\)"),
        (TIME, {"survival": pd.DataFrame(np.ones((3, 3)), TIME, TIME)}, "is square"),
        (TIME, {"risk": [1, 2]}, "risk has 2"),
        (TIME, {}, "Give one of"),
    ],
)
def test_what_does_not_line_up_is_refused(time, arguments, cause):
    with pytest.raises(InputError, match=cause):
        prediction_table(time, EVENT, **arguments)


@pytest.mark.parametrize("forest", [False, True])
def test_scikit_survival_s_steps_are_kept_exactly(cohort, forest):
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    model = RandomSurvivalForest(3, random_state=0) if forest else CoxPHSurvivalAnalysis()
    x, y = cohort[["a", "b"]], structured(cohort)
    functions = model.fit(x[:60], y[:60]).predict_survival_function(x[60:])
    curves = only_sample(prediction_table(y[60:], survival=functions)).predictions.curves
    for time in (0.1, 0.5, float(functions[0].x[7]), float(functions[0].x[-1])):
        np.testing.assert_allclose(
            1 - curves.risk_at(time), [f(time) for f in functions], atol=1e-12
        )
    chosen = prediction_table(y[60:], survival=functions, times=[0.5])
    assert chosen["S(0.5)"].to_list() == [f(0.5) for f in functions]


@pytest.mark.parametrize("rows", [slice(None), slice(60, None)], ids=["square", "held out"])
def test_lifelines_s_frame_is_matched_by_label(cohort, rows):
    from lifelines import CoxPHFitter

    model, test = CoxPHFitter().fit(cohort, "time", "event"), cohort[rows]
    shuffled = test.sample(frac=1, random_state=0)
    table = prediction_table(
        test["time"],
        test["event"],
        survival=model.predict_survival_function(shuffled),
        log_hazard=model.predict_log_partial_hazard(shuffled),
    )
    given, expected = only_sample(table).predictions, model.predict_survival_function(test)
    np.testing.assert_allclose(1 - given.curves.risk, expected.T, atol=1e-12)
    np.testing.assert_allclose(given.log_hazard, model.predict_log_partial_hazard(test))


def test_pycox_s_frame_and_logits_give_the_same_curves(cohort):
    import torch
    from pycox.models import LogisticHazard

    torch.manual_seed(0)
    test, cuts = cohort[60:], np.array([0.0, 0.5, 1.0, 2.0])
    x = test[["a", "b"]].to_numpy(np.float32)
    model = LogisticHazard(torch.nn.Linear(2, 4), duration_index=cuts, device="cpu")
    for form in (
        {"survival": model.predict_surv_df(x)},
        {"logits": model.predict(x), "times": cuts},
    ):
        curves = only_sample(
            prediction_table(test["time"], test["event"], **form)
        ).predictions.curves
        assert curves.times.tolist() == cuts.tolist()
        np.testing.assert_allclose(1 - curves.risk, model.predict_surv(x), atol=1e-6)


def test_the_scorer_agrees_with_scikit_survival_and_drives_a_search(cohort):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.metrics import brier_score

    x, y = cohort[["a", "b"]], structured(cohort)
    scorer = pickle.loads(pickle.dumps(make_scorer(horizon=0.5)))
    pipeline = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis())
    grid = {"coxphsurvivalanalysis__alpha": [1e4, 0.1]}
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=2, error_score="raise").fit(x, y)
    assert search.best_index_ == 1
    survival = [f(0.5) for f in search.best_estimator_.predict_survival_function(x)]
    assert scorer(search, x, y) == pytest.approx(-brier_score(y, y, survival, 0.5)[1][0])

    flat = CoxPHSurvivalAnalysis(alpha=1e4).fit(x, y)
    for measure in ("neg_ibs", "ipa"):
        better, worse = (make_scorer(measure, horizon=0.5)(m, x, y) for m in (search, flat))
        assert better > worse
    assert make_scorer("auc", horizon=0.5)(search, x, y) > 0.7
    assert -0.1 < make_scorer("neg_ici", horizon=0.5)(search, x, y) < 0
    with pytest.raises(NotEstimable, match="curves end"):
        make_scorer(horizon=99)(search, x, y)
    with pytest.raises(InputError, match="not a measure"):
        make_scorer("brier", horizon=1)
