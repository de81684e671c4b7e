"""STAR-Counts files into one table of ln(1 + TPM), a row at a time, so memory stays flat."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from survcal.errors import InputError
from survcal.progress import track

# The GDC gives TPM to four decimals, and models read float32, so more would be noise.
_DECIMALS = 6
_TYPES = {"gene_id": pl.String, "gene_name": pl.String, "tpm_unstranded": pl.Float64}


def write_table(patients: Mapping[Path, tuple[str, str, int]], path: Path) -> int:
    """Write each file's ``id, time, event`` and then its genes; return the number of genes.

    Where genes share a symbol the first stands for it, as in the paper.
    """
    first = next(iter(patients))
    genes = _read(first, ["gene_id", "gene_name"])
    symbols = genes["gene_name"].fill_null(genes["gene_id"])
    kept = (symbols.is_first_distinct() & ~genes["gene_id"].str.starts_with("N_")).arg_true()
    with path.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table, lineterminator="\n").writerow(["id", "time", "event", *symbols[kept]])
        outcomes = csv.writer(table, lineterminator=",")
        for file, outcome in track(patients.items(), "Writing the cohort", total=len(patients)):
            tpm = _tpm(file, genes["gene_id"], first)[kept]
            if (bad := (~(tpm.is_finite() & (tpm >= 0))).fill_null(True)).any():
                gene = symbols[kept].filter(bad)[0]
                raise InputError(f"{file}: the TPM of {gene!r} is missing or impossible.")
            values = tpm.log1p().round(_DECIMALS).to_frame()
            outcomes.writerow(outcome)
            table.write(values.write_csv(include_header=False, line_terminator=",")[:-1] + "\n")
    return len(kept)


def _read(file: Path, columns: list[str]) -> pl.DataFrame:
    types = {column: _TYPES[column] for column in columns}
    try:
        return pl.read_csv(
            file,
            separator="\t",
            comment_prefix="#",
            quote_char=None,
            columns=columns,
            schema_overrides=types,
            infer_schema=False,
            glob=False,
        )
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file} is not a STAR-Counts table: {cause}") from None


def _tpm(file: Path, gene_ids: pl.Series, first: Path) -> pl.Series:
    """The file's TPM, in the order of `gene_ids`."""
    table = _read(file, ["gene_id", "tpm_unstranded"])
    if table["gene_id"].equals(gene_ids):
        return table["tpm_unstranded"]
    if not table["gene_id"].sort().equals(gene_ids.sort()):
        raise InputError(
            f"{file} and {first} list different genes, so their TPM cannot be compared. "
            "Leave out the patient with the odd file, using --without."
        )
    return table.sort("gene_id")["tpm_unstranded"][gene_ids.rank("ordinal") - 1]
