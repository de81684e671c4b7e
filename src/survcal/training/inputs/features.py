"""Which columns of a cohort table are genes. An outcome must never be taken for one."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from survcal.arrays import Bools, Floats
from survcal.outcomes import Outcomes
from survcal.readers import Columns, Table, names
from survcal.readers.tables.table import listed
from survcal.training.inputs.gene_sets import ASSAY_SUFFIX

# Words of outcomes that the readers do not look for, and of the fields in published cohort tables.
_NOT_A_GENE = re.compile(
    f"(?:^|_)(?:{names.ENDPOINT}|times?|days?|weeks?|months?|years?|date|status|outcome|label"
    "|target|dead|died|deceased|alive|events|relapsed?|recurrence|progression|response|folds?"
    "|split|val|test|index|id|slide|age|sex|gender|female|male|site|stage|grade|oncotree|mpp"
    "|level0)(?:_|$)|^(?:y|op)$"
)
_COPY = 0.99
_BLOCK = 1024
_LARGEST = float(np.finfo(np.float32).max)


def gene_values(table: Table, genes: Sequence[str]) -> NDArray[np.float32]:
    """These columns, with NaN for empty cells. They are never all held in double precision."""
    values = np.empty((len(table), len(genes)), dtype=np.float32)
    for start in range(0, len(genes), _BLOCK):
        block = table.matrix(genes[start : start + _BLOCK], missing=True)
        values[:, start : start + _BLOCK] = block.clip(-_LARGEST, _LARGEST)
    return values


def choose_genes(
    found: Columns, outcomes: Outcomes, notes: list[str]
) -> tuple[list[str], NDArray[np.float32]]:
    """The names, in sorted order, and values of the columns that may be inputs to a model."""
    table, has_role = found.table, found.not_covariates
    others = [h for h in table.columns if h in has_role or _is_not_a_gene(h)]
    genes = sorted(table.numeric_columns(list(set(table.columns) - set(others))))
    values = gene_values(table, genes)

    settled = {*found.settled.values(), found.need("id")}
    if unused := [h for h in others if h not in settled and not names.is_unnamed(h)]:
        notes.append(f"Not used as genes: {listed(unused)}.")
    starts = range(0, max(len(genes), 1), _BLOCK)
    copies = np.concatenate([_gives_away(values[:, i : i + _BLOCK], outcomes) for i in starts])
    if copies.any():
        dropped = [genes[i] for i in np.flatnonzero(copies)]
        notes.append(f"Not used as genes, because they repeat the outcome: {listed(dropped)}.")
        genes, values = [genes[i] for i in np.flatnonzero(~copies)], values[:, ~copies]
    if missing := np.count_nonzero(np.isnan(values)):
        notes.append(f"{missing:,} gene values are missing, and count as the training mean.")
    return genes, values


def _is_not_a_gene(header: str) -> bool:
    return not ASSAY_SUFFIX.search(header) and bool(_NOT_A_GENE.search(names.key(header)))


def _gives_away(values: NDArray[np.float32], outcomes: Outcomes) -> Bools:
    """Columns that are the time or the event on another scale, or are filled for one status."""
    missing = np.isnan(values)
    time = outcomes.time
    rank = np.searchsorted(np.sort(time), time)
    logged = np.log(time + 1e-3 * time.max()) if time.any() else time
    truths = _unit_columns(np.column_stack([outcomes.event, time, logged, rank]))
    filled = np.where(missing, 0, values).astype(np.float64)
    likeness = np.abs(truths.T @ _unit_columns(filled)).max(axis=0)
    gaps = np.abs(truths[:, 0] @ _unit_columns(missing.astype(np.float64)))
    copies: Bools = np.maximum(likeness, gaps) > _COPY
    return copies


def _unit_columns(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    unit: Floats = centred / np.where(length > 0, length, 1)
    return unit
