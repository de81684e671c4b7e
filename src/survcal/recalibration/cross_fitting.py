"""Recalibrated curves for every fold, from calibrators that never saw its outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from survcal.arrays import Floats, Ints
from survcal.curves import Curves, PooledCurves
from survcal.errors import InputError, NotEstimable, attempt
from survcal.estimators.reconstruction import base_curves
from survcal.recalibration.methods import METHODS, PAPER_FITS, fit
from survcal.recalibration.paper import known_at, rescale
from survcal.recalibration.pool import Pool
from survcal.study import Fold, Run

_INNER_PARTS = 5


class SplitCurves(PooledCurves):
    """The curves of a single validation set, each part recalibrated on the others.

    Parts have different maps, as folds do. So rank patients within a part or by the model's own
    predictions, and test the parts as folds.
    """

    def __init__(self, curves: Sequence[Curves], part: Ints) -> None:
        super().__init__(curves, np.argsort(np.argsort(part, kind="stable")))
        self.part = part
        """The part that each patient is in."""


def cross_fit(
    run: Run,
    method: str,
    *,
    horizons: Sequence[float],
    seed: int,
    paper_horizon: float | None = None,
) -> list[Curves | NotEstimable]:
    """Each fold's recalibrated curves, or the reason why it has none.

    A fold's calibrator is fitted on its `train` rows if it has any, else on the other folds. A
    single validation set is split at random by `seed`, starting from the order of its rows. The
    paper's methods are fitted at `paper_horizon`, or else at each fold's median event time.
    """
    if method not in METHODS:
        raise InputError(f"Unknown calibrator {method!r}. Choose from {', '.join(METHODS)}.")
    if not run.training(run.folds[0]):
        return [attempt(_split, run, method, horizons, seed, paper_horizon)]
    if method in PAPER_FITS:
        held_out = _as_the_paper(run, method, paper_horizon)
    else:
        held_out = partial(_held_out, run, method, horizons)
    return [attempt(held_out, fold) for fold in run.folds]


def _held_out(run: Run, method: str, horizons: Sequence[float], fold: Fold) -> Curves:
    samples = run.training(fold)
    references = [sample.predictions for sample in samples]
    if fold.train is None:
        references.append(fold.sample.predictions)
    pool, fitted = fit(method, Pool(samples, references, horizons))
    return fitted.curves(fold.sample.predictions, pool.scales[-1])


def _as_the_paper(run: Run, method: str, horizon: float | None) -> Callable[[Fold], Curves]:
    @cache
    def curves(fold: Fold) -> Curves:
        return base_curves(run, fold, paper=True)

    @cache
    def known(fold: Fold) -> tuple[Floats, Floats]:
        return known_at(fold.sample.outcomes, curves(fold), horizon)

    def held_out(fold: Fold) -> Curves:
        training = [other for other in run.folds if other is not fold]
        if fold.train is not None:
            training = [Fold(fold.name, fold.train, fold.train)]
        return rescale(curves(fold), [known(other) for other in training], PAPER_FITS[method])

    return held_out


def _split(
    run: Run, method: str, horizons: Sequence[float], seed: int, paper_horizon: float | None
) -> Curves:
    whole = run.folds[0].sample
    if len(whole) < 2:
        raise NotEstimable("a single patient leaves nobody to fit a calibrator to")
    part = np.random.default_rng(seed).permutation(len(whole)) % _INNER_PARTS
    members = [part == each for each in range(part.max() + 1)]
    if method in PAPER_FITS:
        folds = tuple(Fold("", whole.take(rows)) for rows in members)
        held_out = _as_the_paper(Run(run.model, run.cohort, folds), method, paper_horizon)
        return SplitCurves([held_out(fold) for fold in folds], part)
    curves = []
    for rows in members:
        # One model made every prediction, so all parts share the scale of the whole set.
        pool, fitted = fit(method, Pool([whole.take(~rows)], [whole.predictions], horizons))
        curves.append(fitted.curves(whole.predictions.take(rows), pool.scales[0]))
    return SplitCurves(curves, part)
