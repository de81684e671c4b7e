"""Time `survcal tcga` against a plain pandas loop, on generated files of the GDC's size and layout.

    python -m benchmarks.cohort [--files 1100] [--genes 60000]

The full size needs 11 GB of scratch space in TMPDIR, and 7 GB of memory for pandas.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.tcga.servers import HEADER, GdcServer

# What a careful user would write. It is spared the download and the checksums.
PANDAS_LOOP = """
import sys, time
from pathlib import Path
import numpy as np, pandas as pd

columns = {}
for path in sorted(Path(sys.argv[1]).glob("*.tsv")):
    table = pd.read_csv(path, sep="\\t", comment="#", usecols=["gene_name", "tpm_unstranded"])
    table = table.dropna().drop_duplicates("gene_name").set_index("gene_name")
    columns[path.stem] = np.log1p(table["tpm_unstranded"])
cohort = pd.DataFrame(columns).T
print(f"  (pandas had used {time.process_time():.1f} CPU s before it began to write)")
cohort.round(6).to_csv(sys.argv[2], index_label="id")
"""


def generate(gdc: GdcServer, folder: Path, files: int, genes: int) -> None:
    """Write and list the files. As in real ones, four values in ten are zero, and names repeat."""
    rng = np.random.default_rng(0)
    names = pl.DataFrame(
        {
            "gene_id": [f"ENSG{gene:011}.{gene % 17}" for gene in range(genes)],
            "gene_name": [f"GENE{gene}" if gene % 50 else "Y_RNA" for gene in range(genes)],
            "gene_type": "protein_coding",
        }
    )
    for number in range(files):
        tpm = rng.lognormal(0, 2.5, genes) * (rng.random(genes) < 0.6)
        counts = (30 * tpm).astype(int)
        table = names.with_columns(
            a=counts, b=counts // 2, c=counts // 2, d=tpm, e=tpm / 3, f=tpm / 4
        )
        path = folder / f"TCGA-AA-{number:04}.tsv"
        rows = table.write_csv(separator="\t", include_header=False, float_precision=4)
        path.write_text(HEADER + rows)
        gdc.add_case(path.stem, seen=[100 + number])
        gdc.add_file(f"{path.stem}-01A", path)


def measure(label: str, *arguments: object) -> float:
    """Run Python with `arguments`, print what it cost, and return its CPU seconds."""
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - began
    print(f"{label:32} {cpu:7.1f} CPU s {wall:7.1f} s {usage.ru_maxrss / 1024:7.0f} MB at peak")
    print(f"    {output.splitlines()[-1].strip()}", flush=True)
    return cpu


def largest_difference(ours: Path, theirs: Path) -> float:
    largest = 0.0
    with ours.open() as left, theirs.open() as right:
        assert next(left).split(",")[3:] == next(right).split(",")[1:]
        for row, other in zip(left, right, strict=True):
            a, b = row.split(","), other.split(",")
            assert a[0] == b[0]
            largest = max(largest, np.abs(np.array(a[3:], float) - np.array(b[1:], float)).max())
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1100)
    parser.add_argument("--genes", type=int, default=60_000)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, GdcServer(largest_page=500) as gdc:
        folder = Path(name)
        generate(gdc, folder, size.files, size.genes)
        tcga = ("-m", "survcal", "tcga", "BRCA", "--out", folder / "out", "--api", gdc.url)
        cold = measure("survcal, downloading", *tcga)
        warm = measure("survcal, already downloaded", *tcga)
        loop = measure("pandas, already downloaded", "-c", PANDAS_LOOP, folder, folder / "loop.csv")
        difference = largest_difference(folder / "out/cohort.csv", folder / "loop.csv")
    print(f"{loop / warm:.1f}x as fast; {loop / cold:.1f}x with the download.")
    print(f"The tables differ by at most {difference:.1g}.")


if __name__ == "__main__":
    main()
