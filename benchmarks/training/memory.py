"""Peak memory of `survcal train` as the cohort grows: MCAT, 4,096 patches of 1,536 features.

    python -m benchmarks.training.memory

The largest cohort needs 2 GB of temporary disk.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import polars as pl


def peak_megabytes(folder, patients):
    rng, ids = np.random.default_rng(0), [f"P{i}" for i in range(patients)]
    (folder / "slides").mkdir()
    with h5py.File(folder / "bag.h5", "w") as file:
        file["features"] = rng.standard_normal((4096, 1536), dtype=np.float32)
    for patient in ids:
        (folder / "slides" / f"{patient}.h5").hardlink_to(folder / "bag.h5")
    outcomes = {"time": rng.exponential(size=patients), "event": np.arange(patients) % 2}
    genes = {f"G{j}": rng.normal(size=patients) for j in range(6)}
    pl.DataFrame({"id": ids, **outcomes, **genes}).write_csv(folder / "cohort.csv")
    (folder / "sets.gmt").write_text("".join(f"{gene}\t-\t{gene}\n" for gene in genes))
    command = (
        "-m survcal train cohort.csv --slides slides --gene-sets sets.gmt --out run --model MCAT "
        "--recipe paper --epochs 1 --folds 2 --workers 1"
    )
    child = subprocess.Popen([sys.executable, *command.split()], cwd=folder, stdout=sys.stderr)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    return usage.ru_maxrss / 1024


def main():
    print("| Patients | Feature files, MB | Peak resident memory, MB |\n|---|---|---|")
    for patients in (40, 80, 160):
        with tempfile.TemporaryDirectory() as folder:
            peak = peak_megabytes(Path(folder), patients)
        print(f"| {patients} | {patients * 24:,} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
