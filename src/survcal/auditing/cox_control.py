"""The paper's positive and reconstruction controls: a ridge Cox model on the user's covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from survcal.arrays import Floats, Texts
from survcal.auditing import plotted
from survcal.auditing.controls import control_row, shuffled
from survcal.auditing.evaluation import evaluate
from survcal.auditing.scored import Folds, Scored
from survcal.auditing.settings import Settings
from survcal.auditing.tables import Row
from survcal.errors import InputError, NotEstimable, attempt
from survcal.estimators import fit_cox
from survcal.estimators.reconstruction import cox_curves, km_shift
from survcal.outcomes import Outcomes
from survcal.readers import Covariates
from survcal.study import Fold, Run, Sample

_COLUMNS = 20
# On standardised columns, and for each patient.
_PAPER_RIDGE = 0.1
_RIDGE_UPDATES = 5


def cox_controls(
    runs: Sequence[Run], covariates: Covariates, horizon: float, settings: Settings
) -> Iterator[tuple[str, Row]]:
    """Rows of `controls` and `control_bins`, on the folds of the cohort's largest run."""
    run = max(runs, key=lambda each: len(each.outcomes))
    key = {"cohort": run.cohort, "horizon": horizon}
    everyone = [fold.sample for fold in run.folds]
    known = sum(int(np.isin(_ids(sample), covariates.ids).sum()) for sample in everyone)
    fitted = [attempt(_fit, run, fold, covariates, settings.paper) for fold in run.folds]
    pairs = [each for each in fitted if not isinstance(each, NotEstimable)]
    if not pairs:
        for control in ("cox", "cox_km_shift"):
            yield "controls", key | {"control": control, "expected": "pass", "note": str(fitted[0])}
        return
    own, shifted = zip(*pairs, strict=True)
    for control, parts in (("cox", own), ("cox_km_shift", shifted)):
        row = control_row(parts, horizon, settings)
        if parts is shifted:
            risks = [part.risk_at(horizon) for part in (*own, *shifted)]
            row.put("mean_gap", attempt(_mean_gap, *risks))
        if known < len(run.outcomes):
            row.remark(f"the covariates cover {known:,} of {len(run.outcomes):,} patients")
        yield "controls", key | {"control": control, "expected": "pass"} | row.row()
    drawn = {"cox": own, "cox_km_shift": shifted, "shuffled": shuffled(own, settings.seed)}
    for control, group in drawn.items():
        found = evaluate(Folds(group), horizon, settings, each_fold=False)
        for line in plotted.bins(found, each_fold=True):
            yield "control_bins", key | {"control": control} | line


def _fit(run: Run, fold: Fold, covariates: Covariates, paper: bool) -> tuple[Scored, Scored]:
    """The fold under the Cox model's own curves, and under `km_shift` of its linear predictor."""
    training = [_join(sample, covariates) for sample in run.training(fold)]
    if not training:
        raise NotEstimable("a single validation set without `train` rows leaves nothing to fit on")
    sample, new = _join(fold.sample, covariates)
    x = np.concatenate([matrix for _, matrix in training])
    if not len(sample) or not len(x):
        raise NotEstimable("no patient's `id` is in the covariate table")
    outcomes = Outcomes.concat([part.outcomes for part, _ in training])
    if outcomes.competing:
        raise NotEstimable("a Cox model of one cause gives no probability when others compete")
    x, new = _most_variable(x, new)
    coefficients = _ridge_coefficients(outcomes, x, paper)
    score = new @ coefficients
    curves = cox_curves(outcomes, x @ coefficients, score)
    own = Scored(fold.name, sample.outcomes, curves, score, sample.ids)
    return own, replace(own, curves=attempt(km_shift, outcomes, score))


def _ridge_coefficients(outcomes: Outcomes, x: Floats, paper: bool) -> Floats:
    """Fit with the paper's penalty, or with the one that the marginal likelihood favours.

    The paper's shrinks as much in a large cohort as in a small one, which the default test sees.
    """
    ridge = _PAPER_RIDGE * len(x)
    fit = fit_cox(outcomes, x, ridge=ridge)
    for _ in range(0 if paper else _RIDGE_UPDATES):
        # MacKay's update: the effective number of coefficients over their sum of squares.
        effective = x.shape[1] - ridge * np.trace(fit.covariance)
        size = max(fit.coefficients @ fit.coefficients, 1e-12)
        ridge = float(np.clip(effective / size, 1, 100 * len(x)))
        fit = fit_cox(outcomes, x, ridge=ridge)
    return fit.coefficients


def _most_variable(x: Floats, new: Floats) -> tuple[Floats, Floats]:
    """Choose and standardise columns on `x` alone. An empty cell gets the column's mean."""
    seen = ~np.isnan(x)
    mean = np.where(seen, x, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    spread = np.where(seen, x - mean, 0).std(axis=0)
    chosen = np.argsort(-spread, kind="stable")[:_COLUMNS]
    chosen = chosen[spread[chosen] > 0]
    if not len(chosen):
        raise NotEstimable("no covariate varies among the training patients")
    x, new = (np.nan_to_num((m[:, chosen] - mean[chosen]) / spread[chosen]) for m in (x, new))
    return x, new


def _join(sample: Sample, covariates: Covariates) -> tuple[Sample, Floats]:
    _, rows, found = np.intersect1d(_ids(sample), covariates.ids, return_indices=True)
    return sample.take(rows), covariates.matrix[found]


def _ids(sample: Sample) -> Texts:
    if sample.ids is None:
        raise InputError("Covariates are joined by patient. Add an `id` column to the predictions.")
    return sample.ids


def _mean_gap(*risks: Floats) -> float:
    own, shifted = np.split(np.concatenate(risks), 2)
    return float(np.abs(own - shifted).mean())
