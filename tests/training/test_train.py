import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from filelock import FileLock
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from survcal.errors import InputError, NotEstimable
from survcal.readers import read_study
from survcal.training import MODELS, folds, predict
from tests.training.cohorts import PAIR, PAPER, QUICK, write_cohort

HAZARDS = pl.col("^hazard_.*$")


def written(result):
    return pl.read_csv(result.predictions)


def hold_out_six(tiny):
    """A folder with one fold, which holds out the first six patients."""
    (folder := tiny.table.parent / "splits").mkdir()
    ids = tiny.frame["id"].to_list()
    pl.DataFrame({"train": ids[6:], "val": ids[:6] + [None] * 12}).write_csv(
        folder / "splits_0.csv"
    )
    return folder


@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        *((name, QUICK) for name in MODELS),
        *((name, PAPER) for name in MODELS if "-" not in name.removeprefix("MI-")),
        ("AMIL-concat", PAIR),
        ("MMP", replace(PAIR, loss="cox")),
        ("SNN", replace(QUICK, loss="cox")),
    ],
)
def test_every_model_trains_and_its_saved_weights_repeat_its_curves(name, recipe, tiny, tmp_path):
    result = tiny.train(tmp_path / "run", name, recipe=recipe, splits=hold_out_six(tiny))
    (run,) = read_study(result.predictions).runs
    held_out = run.folds[0].sample
    assert (run.model, run.cohort, len(held_out)) == (name, "tiny", 6)

    assert held_out.predictions.curves.risk[:, 1].std() > 1e-6
    times = held_out.predictions.curves.times[[0, 2, -1]]
    again = predict(
        tmp_path / "run", tiny.table, slides=tiny.slides, out=tmp_path / "new.csv", horizons=times
    )
    assert set(again.left_out.values()) == {"an id that every fold trained on"}
    survival = written(again).select(pl.col(r"^S\(.*$"))
    assert_allclose(1 - survival.to_numpy(), held_out.predictions.curves.risk_on(times), atol=1e-6)
    shutil.rmtree(tmp_path / "run")


@pytest.mark.parametrize("change", [{"loss": "cox"}, {"xcal": 2.0}, {"alpha": 0.5}])
def test_each_loss_gives_its_own_curves(change, tiny, tmp_path):
    plain = written(tiny.train(tmp_path))
    other = written(tiny.train(tmp_path, recipe=replace(QUICK, **change)))
    assert other["id"].equals(plain["id"])
    assert not other["hazard_1"].equals(plain["hazard_1"])


@pytest.mark.parametrize("recipe", [PAIR, PAPER], ids=["calibrated", "paper"])
def test_held_out_outcomes_change_nothing(recipe, tiny, tmp_path):
    options = {"recipe": recipe, "splits": hold_out_six(tiny), "models": ["AMIL-gated", "Cox"]}
    held = pl.int_range(24) < 6
    altered = tiny.frame.with_columns(
        time=pl.when(held).then(pl.col("time") * 50).otherwise("time"),
        event=pl.when(held).then(1 - pl.col("event")).otherwise("event"),
    )
    before = written(tiny.train(tmp_path / "a", **options))
    after = written(tiny.train(tmp_path / "b", table=altered, **options))
    assert before.select(pl.col("hazard_1").std().over("model").min()).item() > 0
    assert_frame_equal(before.drop("time", "event"), after.drop("time", "event"), check_exact=True)


def test_results_depend_on_the_seed_but_not_on_order_unit_company_or_workers(tiny, tmp_path):
    def hazards(name, models=("DeepSets-concat",), **options):
        table = written(tiny.train(tmp_path / name, models, recipe=PAIR, **options))
        return table.filter(model="DeepSets-concat").select("id", HAZARDS)

    state, expected = torch.get_rng_state(), hazards("first")
    assert torch.equal(state, torch.get_rng_state())
    assert expected["hazard_1"].n_unique() > 12
    turned = tiny.frame.reverse().select(reversed(tiny.frame.columns))
    assert_frame_equal(hazards("turned", table=turned), expected, check_exact=True)
    assert_frame_equal(hazards("days", table=turned.with_columns(pl.col("time") * 30.44)), expected)
    together = hazards("together", ["SNN", "DeepSets-concat"], workers=2)
    assert_frame_equal(together, expected, check_exact=True)
    assert not hazards("seeded", seed=1).equals(expected)


def test_an_interrupted_run_resumes_where_it_stopped(tiny, tmp_path, monkeypatch):
    fit, calls = folds.fit_ensemble, []

    def stop_at_the_third(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(folds, "fit_ensemble", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        tiny.train(tmp_path / "run", folds=3)
    assert not (tmp_path / "run/predictions.csv").exists()
    (tmp_path / "run/.training-killed").mkdir()
    resumed = tiny.train(tmp_path / "run", folds=3)
    assert (resumed.reused, len(calls)) == (2, 4)
    assert not (tmp_path / "run/.training-killed").exists()
    assert written(resumed).equals(written(tiny.train(tmp_path / "whole", folds=3)))


def test_folds_of_other_settings_or_data_are_not_reused(tiny, tmp_path):
    def reused(**options):
        return tiny.train(tmp_path / "run", "SurvPath", **options).reused

    assert [reused(), reused()] == [0, 2]
    assert reused(recipe=replace(QUICK, bins=3)) == reused(seed=1) == 0
    assert reused(table=tiny.frame.with_columns(-pl.col("G0"))) == 0
    assert reused(table=tiny.frame.with_columns(pl.col("time") + 1)) == 0
    (other := tmp_path / "other.gmt").write_text("one\t-\tG5\n")
    assert reused(gene_sets=other) == 0
    torch.save(torch.ones(9, 6), tiny.slides / "P000-A.pt")
    assert reused() == 0


def test_a_failing_fold_is_reported_and_the_rest_finish(tiny, tmp_path, cli, monkeypatch):
    fit = folds.fit_ensemble
    monkeypatch.setattr(
        folds,
        "fit_ensemble",
        lambda model, *rest: fit(model, *rest) if model.name == "Cox" else 1 / 0,
    )
    options = ["--folds", 2, "--workers", 1, "--out", tmp_path]
    status, _, errors = cli("train", tiny.table, "--model", "SNN", "Cox", *options)
    assert status == 2
    assert "SNN, fold 1 failed" in errors
    assert pl.read_csv(tmp_path / "predictions.csv")["model"].to_list() == ["Cox"] * 24


def test_those_left_out_are_listed_with_the_reason(tiny, tmp_path):
    (tiny.slides / "P001-A.pt").unlink()
    torch.save(torch.ones(0, 6), tiny.slides / "P002-A.pt")
    frame = tiny.frame
    frame[0, "time"] = None
    frame[4, "G0"] = None
    for j in range(8):
        frame[3, f"G{j}"] = None
    result = tiny.train(tmp_path, table=frame)
    assert pl.read_csv(tmp_path / "left_out.csv").rows() == [
        ("P000", "no time or no event status"),
        ("P001", "no slide features"),
        ("P002", "no patches in any slide"),
        ("P003", "no gene values"),
    ]
    assert sorted(written(result)["id"]) == frame["id"][4:].to_list()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "AMIL", "slides": None}, "AMIL needs slide features"),
        ({"models": "MMP", "gene_sets": {"MCAT": "x.gmt"}}, "MMP needs gene sets"),
        ({"models": "ResNet"}, "no model 'ResNet'"),
        ({"recipe": "best"}, "no recipe 'best'"),
        ({"folds": 25}, "from 2 to the 24 patients"),
        ({"table": pl.DataFrame({"id": [1], "time": [1], "event": [1]})}, "SNN needs genes"),
    ],
)
def test_what_is_missing_is_named(options, message, tiny, tmp_path):
    with pytest.raises(InputError, match=message):
        tiny.train(tmp_path, **options)


@pytest.mark.parametrize(
    ("path", "name"),
    [("brca/cohort.csv", "brca"), ("brca/x/../cohort.csv", "brca"), ("tcga.luad.csv", "tcga.luad")],
)
def test_cohorts_get_names_that_tell_them_apart(path, name, tiny, tmp_path):
    (tmp_path / "brca/x").mkdir(parents=True)
    table = shutil.copy(tiny.table, tmp_path / path)
    result = tiny.train(tmp_path / "run", table=table, slides=None, cohort=None)
    assert set(written(result)["cohort"]) == {name}


def test_a_cohort_without_events_is_not_trained(tiny, tmp_path):
    with pytest.raises(NotEstimable, match="events at fewer than two different times"):
        tiny.train(tmp_path, table=tiny.frame.with_columns(event=0))


def test_nothing_of_anyone_elses_is_overwritten(tiny, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        tiny.train(tmp_path, table=shutil.copy(tiny.table, tmp_path / "predictions.csv"))
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another run"):
        tiny.train(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"mine": 1}))
    with pytest.raises(InputError, match="not a survcal trained run"):
        tiny.train(tmp_path)


def test_train_predict_and_audit_from_the_command_line(tmp_path, cli):
    old = write_cohort(tmp_path / "old", n=150, genes=30)
    new = tmp_path / "new.csv"
    old.frame[100:].reverse().select(reversed(old.frame.columns)).write_csv(new)
    old.frame[:100].write_csv(old.table)
    run, curves, slides = tmp_path / "run", tmp_path / "curves.csv", ["--slides", old.slides]
    options = ["--model", "cox", "--folds", 2, "--workers", 1, "--out", run]
    assert cli("train", old.table, *slides, *options)[0] == 0
    assert cli("predict", run, new, *slides, "--out", curves)[0] == 0
    for table in (run / "predictions.csv", curves):
        assert cli("audit", table, "--out", tmp_path / "audit", "--no-report")[0] == 0
        summary = pl.read_csv(tmp_path / "audit/summary.csv").filter(method="original")
        assert summary["c_index"].min() > 0.7
        assert np.isfinite(summary["ipa"].to_numpy()).all()

    pl.read_csv(new).drop("time", "event").write_csv(new)
    assert cli("predict", run, new, *slides, "--out", tmp_path / "blind.csv")[0] == 0
    assert pl.read_csv(tmp_path / "blind.csv").equals(pl.read_csv(curves).drop("time", "event"))


def test_predict_refuses_inputs_unlike_those_trained_on(tiny, tmp_path):
    tiny.train(run := tmp_path / "run", "Cox")
    options = {"slides": tiny.slides, "out": tmp_path / "new.csv"}
    for table, change, message in [
        (tiny.frame.drop("G3"), {}, "lacks columns that the models were trained on: 'G3'"),
        (tiny.table, {"slides": None}, "need slide features"),
        (tiny.table, {"horizons": [1e9]}, "where curves end"),
        (tiny.table, {"models": "SNN"}, "has no SNN"),
        (tiny.table, {"out": tiny.table}, "is an input"),
        (tiny.table, {"out": run}, "must name a .csv file"),
    ]:
        with pytest.raises(InputError, match=message):
            predict(run, table, **options | change)
    for path in tiny.slides.iterdir():
        torch.save(torch.ones(2, 7), path)
    with pytest.raises(InputError, match=r"have 7 features a patch, and .* trained on 6"):
        predict(run, tiny.table, **options)
