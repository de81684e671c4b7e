"""A table of covariates, one row a patient."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from survcal.arrays import Floats, Texts
from survcal.errors import InputError
from survcal.readers.columns import match_columns
from survcal.readers.tables import TableInput, read_table
from survcal.readers.tables.table import shown
from survcal.study import Source


class Covariates(NamedTuple):
    """Patients in order of identifier, with a column of `matrix` for each name; NaN is missing."""

    ids: Texts
    names: tuple[str, ...]
    matrix: Floats
    source: Source


def read_covariates(given: TableInput, *, columns: Mapping[str, str] | None = None) -> Covariates:
    """The numeric columns that are not identifiers, outcomes, groupings or predictions.

    A patient may have several rows, one for each slide say, if their covariates agree. `columns`
    are the roles settled for the predictions, which hold here too where the names are present.
    """
    table = read_table(given, list((columns or {}).values()))
    found = match_columns(table, columns or {})
    ids, passed_over = table.ids(found.need("id")), found.not_covariates
    names = table.numeric_columns([name for name in table.columns if name not in passed_over])
    if not names:
        raise InputError(f"{table.name} has no covariates. Give them as columns of numbers.")
    matrix = table.matrix(names, missing=True)
    patients, first, patient = np.unique(ids, return_index=True, return_inverse=True)
    for row in np.setdiff1d(np.arange(len(ids)), first):
        earlier = first[patient[row]]
        agree = np.isclose(matrix[row], matrix[earlier], rtol=1e-9, atol=0, equal_nan=True)
        if not agree.all():
            raise table.error(
                row,
                names[agree.argmin()],
                f"patient {shown(ids[row])} has a different value in row {table.rows[earlier]}. "
                "Keep one row for each patient.",
            )
    return Covariates(patients, tuple(names), matrix[first], table.source)
