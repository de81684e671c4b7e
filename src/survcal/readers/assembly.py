"""Putting the samples from all inputs together as runs, with the checks that span them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from survcal.errors import InputError
from survcal.readers.patients import Key, natural
from survcal.readers.tables.table import shown
from survcal.study import Fold, Run, Sample

ALL = "all"


@dataclass(frozen=True, eq=False)
class Block:
    """A sample from one input. `where` gives a patient's place in it, and a role's column."""

    key: Key
    sample: Sample
    where: Callable[[int, str], str]


def assemble(blocks: Iterable[Block]) -> tuple[tuple[Run, ...], list[str]]:
    """The runs in natural order, and notes on which training rows serve which cohort."""
    models: dict[str, list[Block]] = defaultdict(list)
    for block in blocks:
        models[block.key.model or ALL].append(block)
    runs, notes = [], []
    for model in sorted(models, key=natural):
        evaluated = _by_cohort(block for block in models[model] if not block.key.train)
        training = _by_cohort(block for block in models[model] if block.key.train)
        if not evaluated:
            raise InputError(
                f"{models[model][0].where(0, 'split')}: the model {shown(model)} has only `train` "
                "rows. Add the rows to evaluate, under the same name in a `model` column."
            )
        _require_labels([b for found in evaluated.values() for b in found], "cohort")
        spare = [cohort for cohort in training if cohort not in evaluated]
        for cohort in sorted(evaluated, key=natural):
            train = training.get(cohort, [])
            if not train and spare:
                train = _only_spare(training, spare)
                if spare[0] is not None:
                    notes.append(f"{model}: the `train` rows of {spare[0]} serve {cohort or ALL}.")
            runs.append(Run(model, cohort or ALL, _folds(evaluated[cohort], train)))
    return tuple(runs), notes


def _by_cohort(blocks: Iterable[Block]) -> dict[str | None, list[Block]]:
    cohorts = defaultdict(list)
    for block in blocks:
        cohorts[block.key.cohort].append(block)
    return cohorts


def _only_spare(training: dict[str | None, list[Block]], spare: list[str | None]) -> list[Block]:
    """The rows of the one cohort that is only trained on, as in an external validation."""
    if len(spare) > 1:
        raise InputError(
            f"{training[spare[1]][0].where(0, 'cohort')}: several cohorts have only `train` rows. "
            "Leave their cohort empty, or give them the cohort that they should serve."
        )
    return training[spare[0]]


def _require_labels(blocks: Sequence[Block], role: str) -> None:
    """Refuse a label that only some of the evaluated rows have."""
    unlabelled = [block for block in blocks if getattr(block.key, role) is None]
    if 0 < len(unlabelled) < len(blocks):
        raise InputError(
            f"{unlabelled[0].where(0, role)}: the {role} is missing, but other rows of this model "
            "have one. Fill it in or drop the row."
        )


def _folds(evaluated: list[Block], training: list[Block]) -> tuple[Fold, ...]:
    _require_labels(evaluated, "fold")
    _require_one_form([*evaluated, *training])
    folds, trains = _by_fold(evaluated), _by_fold(training)
    _refuse_repeats(evaluated)
    if None in trains and len(trains) > 1:
        _require_labels(training, "fold")
    if trains and None not in trains and not trains.keys() & folds.keys():
        raise InputError(
            f"{training[0].where(0, 'fold')}: no evaluated row has the fold of these `train` rows. "
            "Give them the fold that they serve, or none to serve every fold."
        )
    found = []
    for name in sorted(folds, key=natural):
        train = trains.get(name, trains.get(None))
        if train is not None:
            _refuse_leak(train, folds[name])
        found.append(Fold(name or ALL, folds[name].sample, train.sample if train else None))
    return tuple(found)


def _by_fold(blocks: list[Block]) -> dict[str | None, Block]:
    folds: dict[str | None, Block] = {}
    for block in blocks:
        first = folds.setdefault(block.key.fold, block)
        if first is not block:
            raise InputError(
                f"{block.where(0, 'model')}: the model {shown(block.key.model)} is also in "
                f"{first.where(0, 'model')}, with the same cohort and fold. Rename one model, or "
                "add a `cohort` or `fold` column."
            )
    return folds


def _require_one_form(blocks: list[Block]) -> None:
    def form(block: Block) -> str:
        given = block.sample.predictions
        scores = [name for name in ("log_hazard", "risk") if getattr(given, name) is not None]
        return " and ".join(dict.fromkeys([given.form, *scores]))

    for block in blocks[1:]:
        if form(block) != form(blocks[0]):
            raise InputError(
                f"{block.where(0, 'model')}: the predictions here are {form(block)}, but this "
                f"model gives {form(blocks[0])} in {blocks[0].where(0, 'model')}. Fill in the "
                "same columns in all of a model's rows."
            )


def _ids(block: Block) -> list[str]:
    return [] if block.sample.ids is None else block.sample.ids.tolist()


def _refuse_repeats(blocks: list[Block]) -> None:
    everyone = [block.sample.ids for block in blocks if block.sample.ids is not None]
    if not everyone or (ids := pl.Series(np.concatenate(everyone))).n_unique() == len(ids):
        return
    seen: dict[str, tuple[Block, int]] = {}
    for block in blocks:
        for row, patient in enumerate(_ids(block)):
            first, first_row = seen.setdefault(patient, (block, row))
            if first is block and first_row == row:
                continue
            problem = (
                "is repeated. Keep one row for each patient and model: add a `model` column for "
                "several models, and `horizon` and `survival` columns for curves in long form."
                if first is block
                else f"is in two folds, {shown(first.key.fold)} and {shown(block.key.fold)}. "
                "Evaluate each patient in one fold; give repeated cross-validations different "
                "model names, and mark training rows with `train` in a `split` column."
            )
            raise InputError(
                f"{block.where(row, 'id')}: patient {shown(patient)} {problem} The first is at "
                f"{first.where(first_row, 'id')}."
            )


def _refuse_leak(train: Block, evaluated: Block) -> None:
    _refuse_repeats([train])
    # Two named cohorts are different people, even if both number their patients from 1.
    if None not in (cohorts := {train.key.cohort, evaluated.key.cohort}) and len(cohorts) > 1:
        return
    trained = {patient: row for row, patient in enumerate(_ids(train))}
    for row, patient in enumerate(_ids(evaluated)):
        if patient in trained:
            raise InputError(
                f"{evaluated.where(row, 'id')}: patient {shown(patient)} is evaluated in a fold "
                f"whose `train` rows also hold them, at {train.where(trained[patient], 'id')}. "
                "That leaks their outcome. Drop one of the rows, or give each `train` row its fold."
            )
