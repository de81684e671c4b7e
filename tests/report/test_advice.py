from dataclasses import replace

import polars as pl
import pytest

from survcal.report.advice import steps
from survcal.report.view import View


def actions(audit):
    return [step.action for step in steps(View(audit))]


@pytest.mark.parametrize(
    ("before", "after", "action"),
    [
        ("miscalibrated", "calibrated", "Recalibrate Mine"),
        ("miscalibrated", "inconclusive", "Recalibrate Mine"),
        ("miscalibrated", "uninformative", "Improve or drop Mine"),
        ("miscalibrated", "miscalibrated", "Look beyond recalibration for Mine"),
        ("miscalibrated", "not testable", "Look beyond recalibration for Mine"),
        ("miscalibrated", None, "Try recalibrating Mine"),
        ("uninformative", "inconclusive", "Fit a calibrator for Mine"),
        ("not testable", "calibrated", "Fit a calibrator for Mine"),
        ("uninformative", "uninformative", "Improve or drop Mine"),
        ("not testable", "not testable", "Supply what is missing to test Mine"),
        ("inconclusive", "calibrated", "Gather more events for Mine"),
        ("calibrated", "miscalibrated", "Report the calibration of Mine"),
    ],
)
def test_the_step_follows_the_verdicts_before_and_after_repair(single, before, after, action):
    verdict = pl.when(method="original").then(pl.lit(before)).otherwise(pl.lit(after))
    summary = single.summary.with_columns(verdict=verdict).drop_nulls("verdict")
    assert actions(replace(single, summary=summary)) == [action]


def test_a_warning_comes_before_any_repair(single):
    warned = replace(single, findings=pl.DataFrame({"level": ["warning"]}))
    assert actions(warned) == ["Look into the warnings first", *actions(single)]


def test_a_model_that_fails_only_in_subgroups_is_not_called_ready(unfair):
    assert actions(unfair) == ["Look at the subgroups of Unfair"]


def test_the_runs_that_a_step_counts_are_named(hostile):
    verdict = pl.when(model="=1+1").then(pl.lit("calibrated")).otherwise(pl.lit("inconclusive"))
    same = replace(
        hostile,
        summary=hostile.summary.with_columns(verdict=verdict),
        subgroups=hostile.subgroups.clear(),
    )
    step, _ = steps(View(same))
    assert step.action == "Gather more events for 6 model-cohort pairs"
    for model, cohort in hostile.runs["model", "cohort"].rows():
        assert (f"{model} on {cohort}" in step.whom) == (model != "=1+1")


def test_a_score_is_asked_for_its_probabilities(demo):
    assert actions(demo)[-1] == "Save the probabilities of SVM"
