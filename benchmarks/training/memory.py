"""Peak memory of `survcal train` as the cohort grows, and on a table as wide as the GDC's.

    python -m benchmarks.training.memory

It needs 2 GB of temporary disk.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np


def write_table(folder, patients, genes):
    """A row at a time, since a child's peak memory starts from its parent's."""
    rng = np.random.default_rng(0)
    values = np.array([f"{value:.6f}" for value in rng.exponential(size=10_000)], dtype=object)
    with (folder / "cohort.csv").open("w") as file:
        print("id,time,event", *(f"G{j}" for j in range(genes)), sep=",", file=file)
        for i in range(patients):
            print(
                f"P{i},{rng.exponential()},{i % 2},{','.join(rng.choice(values, genes))}", file=file
            )


def peak_megabytes(folder, options):
    command = f"-m survcal train cohort.csv --out run --epochs 1 --workers 1 {options}"
    child = subprocess.Popen([sys.executable, *command.split()], cwd=folder, stdout=sys.stderr)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    return usage.ru_maxrss / 1024


def with_slides(folder, patients):
    write_table(folder, patients, 6)
    (folder / "sets.gmt").write_text("".join(f"G{j}\t-\tG{j}\n" for j in range(6)))
    (folder / "slides").mkdir()
    with h5py.File(folder / "bag.h5", "w") as file:
        file["features"] = np.random.default_rng(0).standard_normal((4096, 1536), dtype=np.float32)
    for i in range(patients):
        (folder / "slides" / f"P{i}.h5").hardlink_to(folder / "bag.h5")
    options = "--slides slides --gene-sets sets.gmt --model MCAT --recipe paper --folds 2"
    return "MCAT, 4,096 patches of 1,536 features", patients * 24, peak_megabytes(folder, options)


def with_all_genes(folder, patients):
    write_table(folder, patients, 60_000)
    size = (folder / "cohort.csv").stat().st_size / 2**20
    return "SNN, 60,000 genes", size, peak_megabytes(folder, "--model SNN")


CASES = [(with_slides, 40), (with_slides, 80), (with_slides, 160), (with_all_genes, 1100)]


def main():
    print(
        "| Model and input | Patients | Input, MB | Peak resident memory, MB |\n|---|---|---|---|"
    )
    for case, patients in CASES:
        with tempfile.TemporaryDirectory() as folder:
            name, size, peak = case(Path(folder), patients)
        print(f"| {name} | {patients:,} | {size:,.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
