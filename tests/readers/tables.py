"""A small clean table, and ways to compare what is read from other forms of it."""

import numpy as np
import pytest

from survcal.errors import InputError
from survcal.readers import read_study

CLEAN = """\
id,fold,time,event,risk,S(12),S(36.5)
007,0,1250.5,1,-0.25,0.91,0.72
012,0,30,0,1.125,0.85,0.5
013,1,2400,1,0.5,0.75,0.25
114,1,8.25,0,-1.5,0.99,0.875
"""


def write(folder, content, name="m.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def numbers(study):
    """Everything that an audit would use, as plain values."""
    found = []
    for run in study.runs:
        for fold in run.folds:
            sample = fold.sample.in_fixed_order()
            given, seen = sample.predictions, sample.outcomes
            parts = [sample.ids, seen.time, seen.event, given.risk, given.log_hazard]
            if given.curves is not None:
                parts += [given.curves.times, np.round(given.curves.risk, 12)]
            values = [None if part is None else part.tolist() for part in parts]
            found.append((run.cohort, fold.name, given.form, values))
    return found


def only_sample(given, **options):
    (run,) = read_study(given, **options).runs
    (fold,) = run.folds
    return fold.sample


def refusal(given, **options):
    with pytest.raises(InputError) as caught:
        read_study(given, **options)
    return str(caught.value)
