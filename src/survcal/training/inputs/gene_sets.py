"""Gene sets from GMT or a table, as columns of a cohort."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from survcal.errors import InputError
from survcal.readers import read_table
from survcal.readers.tables.table import listed
from survcal.training.catalogue import Model, choose_models

ASSAY_SUFFIX = re.compile(r"_(rnaseq|cnv|mut)$", re.IGNORECASE)
GeneSetFiles = Path | str | Mapping[str, Path | str] | None


def assign_gene_sets(given: GeneSetFiles, models: Sequence[Model]) -> dict[Model, Path]:
    """The file of each model that needs one: its own, or its family's, or that of `all`."""
    by_name = given if isinstance(given, Mapping) else {"all": given} if given else {}
    choose_models([*by_name, "all"])
    files = {name.lower(): Path(path).expanduser() for name, path in by_name.items()}
    assigned = {}
    for model in (model for model in models if model.needs_gene_sets):
        path = files.get(model.name.lower()) or files.get(model.family.lower()) or files.get("all")
        if path is None:
            raise InputError(f"{model.name} needs gene sets. Give a GMT or CSV with --gene-sets.")
        assigned[model] = path
    return assigned


def read_gene_sets(path: Path) -> dict[str, set[str]]:
    """Each set's upper-case symbols, from GMT, a column a set, or a gene-by-set 0/1 table."""
    sets: dict[str, set[str]] = defaultdict(set)
    if path.suffix.lower() == ".gmt":
        for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            if line.strip():
                name, *cells = (cell.strip() for cell in line.split("\t"))
                sets[name].update(symbol.upper() for symbol in cells[1:] if symbol)
        return sets
    table = read_table(path)
    first, *others = table.columns
    if others and list(table.numeric_columns(others)) == others:
        symbols = table.ids(first)
        return {
            name: {symbol.upper() for symbol in symbols[table.numbers(name) != 0]}
            for name in others
        }
    return {name: {s.upper() for s in table.texts(name).drop_nulls()} for name in table.columns}


def gene_set_columns(path: Path, genes: Sequence[str], notes: list[str]) -> list[list[int]]:
    """For each set with a gene in `genes`, the positions of all its genes' columns."""
    columns = defaultdict(list)
    for position, name in enumerate(genes):
        columns[ASSAY_SUFFIX.sub("", name).upper()].append(position)
    sets = {
        name: sorted(column for symbol in symbols for column in columns.get(symbol, ()))
        for name, symbols in sorted(read_gene_sets(path).items())
    }
    empty = [name for name, members in sets.items() if not members]
    if len(empty) == len(sets):
        raise InputError(
            f"No gene in {path} is a column of the table, whose first is {genes[0]!r}. Name genes "
            "alike in both. A table of sets has a column a set; GMT is tab-separated."
        )
    if empty:
        notes.append(f"{path.name}: left out sets with no gene in the table: {listed(empty)}.")
    return [members for members in sets.values() if members]
