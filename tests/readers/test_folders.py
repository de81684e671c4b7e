"""Result folders of MCAT, PORPOISE, SurvPath and MMP."""

import pickle

import numpy as np
import polars as pl
import pytest

from survcal.readers import read_study
from tests.readers import layouts
from tests.readers.tables import numbers, refusal, write


def outcome_table():
    rows = [patient for fold in range(5) for patient in layouts.fold_patients(fold)]
    frame = pl.DataFrame(rows, ["case_id", "survival_months", "censorship"], orient="row")
    return frame.with_columns(slide_id=pl.col("case_id") + "-01Z", arm=pl.col("censorship"))


def test_the_published_folds_have_the_paper_s_names_and_counts(shared):
    study = read_study(shared / "data/mcat/results/ICCV")
    found = {
        (run.model, run.cohort, int(fold.name), len(fold.sample), fold.sample.outcomes.events)
        for run in study.runs
        for fold in run.folds
    }
    paper = pl.read_csv(shared / "data/paper/experiment_b.csv")
    assert found == set(paper.select("model", "cohort", "fold", "n", "events").rows())
    assert (len(found), study.notes) == (275, ())


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_porpoise_reads_as_mcat_does(protocol, tmp_path):
    name = "tcga_blca_PorpoiseMMF_nll_surv_a0.0_5foldcv_gc32_bilinear_mutsig_s1"
    run = layouts.mcat(
        tmp_path, name, file="split_val", risk=lambda r: np.float32([r]), protocol=protocol
    )
    study = read_study(run)
    assert study.runs[0].model == "PORPOISE"
    assert numbers(study) == numbers(read_study(layouts.mcat(tmp_path)))
    assert numbers(study)[0][3][1:4] == [[1, 6, 11, 16], [1, 0, 1, 0], [-0.125, -0.75, -1.375, -2]]


def test_runs_of_one_model_are_named_by_what_differs(tmp_path):
    for cohort in ("blca", "brca"):
        for seed in ("s1", "s2"):
            layouts.mcat(tmp_path, layouts.MCAT_RUN.replace("blca", cohort).replace("s1", seed))
    names = [f"{run.model} {run.cohort}" for run in read_study(tmp_path).runs]
    assert names == ["MCAT (s1) BLCA", "MCAT (s1) BRCA", "MCAT (s2) BLCA", "MCAT (s2) BRCA"]


def test_a_missing_fold_is_noted(tmp_path):
    study = read_study(layouts.mcat(tmp_path, folds=[0, 2, 3]))
    assert [fold.name for fold in study.runs[0].folds] == ["0", "2", "3"]
    assert study.notes == ("MCAT on BLCA: there are no results for fold 1, 4.",)


def test_faults_in_a_folder_are_named(tmp_path):
    assert "holds no results" in refusal(tmp_path)
    message = refusal(layouts.mcat(tmp_path, risk=lambda r: float("nan")))
    assert "val_0_results.pkl, patient 'TCGA-AA-0001', risk: nan is not a finite" in message
    write(layouts.mcat(tmp_path), pickle.dumps({"a": {}}), "split_latest_val_1_results.pkl")
    assert "there is no 'survival'" in refusal(tmp_path)


def test_groups_for_a_folder_come_from_a_table(tmp_path):
    run = layouts.mcat(tmp_path)
    assert "--outcomes" in refusal(run, by=["arm"])
    study = read_study(run, by=["arm"], outcomes=outcome_table()[::-1])
    assert numbers(study) == numbers(read_study(run))
    assert study.runs[0].folds[0].sample.groups["arm"].tolist() == ["0", "1", "0", "1"]


# The quartiles of the event times 1, 3, ..., 19, then the longest follow-up.
EDGES = [5.5, 10, 14.5, 20]


def test_survpath_has_its_own_hazards_on_the_edges_that_it_trained_on(tmp_path):
    (run,) = read_study(layouts.survpath(tmp_path)).runs
    given = run.folds[3].sample.predictions
    assert (run.model, run.cohort, given.curves.times.tolist()) == ("SurvPath", "BRCA", EDGES)
    assert (given.curves.risk[0].tolist(), given.risk[0]) == ([0.5, 0.75, 0.875, 0.9375], -0.5)


def test_survpath_s_edges_are_not_guessed_from_part_of_the_cohort(tmp_path):
    run = layouts.survpath(tmp_path, folds=[0, 1])
    study = read_study(run)
    assert study.runs[0].folds[0].sample.predictions.form == "risk"
    assert "edges cannot be recovered" in study.notes[1]
    labelled = read_study(run, outcomes=pl.concat([outcome_table(), outcome_table()[:3]]))
    assert labelled.runs[0].folds[0].sample.predictions.curves.times.tolist() == EDGES

    write(layouts.survpath(tmp_path), ",train,val\n0,TCGA-ZZ-0001-01Z,\n", "splits_0.csv")
    assert read_study(run).runs[0].folds[0].sample.predictions.form == "risk"


def test_mmp_s_cox_scores_are_logged_and_its_training_rows_give_the_baseline(tmp_path):
    (run,) = read_study(layouts.mmp(tmp_path, dumps=True)).runs
    fold = run.folds[0]
    assert (run.model, run.cohort, len(run.folds)) == ("MMP", "BLCA", 5)
    np.testing.assert_allclose(
        fold.sample.predictions.log_hazard, [-0.125, -0.75, -1.375, -2], 1e-6
    )
    assert (fold.sample.outcomes.time[0], fold.train.outcomes.time[0]) == (30.44, 60.88)
    assert fold.train.ids is None


def test_of_mmp_s_reruns_the_latest_is_read_and_other_settings_are_other_models(tmp_path):
    layouts.mmp(tmp_path)
    layouts.mmp(tmp_path, "24-06-01-09-00-00", folds=[0], scale=2)
    study = read_study(tmp_path)
    assert study.runs[0].folds[0].sample.predictions.log_hazard[0] == pytest.approx(-0.25)
    assert study.notes[0].endswith("read the latest: 24-06-01-09-00-00 for fold 0.")

    layouts.mmp(tmp_path, "24-07-01-09-00-00", loss_fn="nll")
    forms = {r.model: r.folds[0].sample.predictions.form for r in read_study(tmp_path).runs}
    assert forms == {"MMP (loss_fn=cox)": "log_hazard", "MMP (loss_fn=nll)": "risk"}


def test_mmp_s_scores_are_not_read_without_their_loss(tmp_path):
    assert "`loss_fn`" in refusal(layouts.mmp(tmp_path, loss_fn=None))


def test_days_and_months_do_not_share_a_cohort(tmp_path):
    folders = [layouts.mmp(tmp_path), layouts.mcat(tmp_path)]
    assert "different units" in refusal(folders)
    assert len(read_study(folders, outcomes=outcome_table()).runs) == 2
