"""A tiny generated project, fetched with `survcal tcga` and `survcal features`."""

import io

import h5py
import numpy as np

from survcal.tcga import build_cohort
from tests.tcga.servers import GdcServer, HubServer, archive_of, star_counts

PATIENTS = 90
GENES = [f"GENE{number}" for number in range(8)]


def _slide(features):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file["features"] = features[None].astype("float32")
        file["coords"] = np.zeros((1, len(features), 2), int)
    return stream.getvalue()


def fetch_project(folder):
    """Write cohort.csv and slides/ in `folder`. The first patient has no slide, the second two.

    Every gene and every slide feature carries the patient's log hazard.
    """
    rng = np.random.default_rng(0)
    slides = {}
    with GdcServer(largest_page=50) as gdc:
        for number in range(PATIENTS):
            patient, risk = f"TCGA-AA-{number:04}", rng.normal()
            death, last = (
                30 + int(rng.exponential(900 * np.exp(-2 * risk))),
                rng.integers(900, 4000),
            )
            if death <= last:
                gdc.add_case(patient, "Dead", death)
            else:
                gdc.add_case(patient, seen=[int(last)])
            tpm = np.exp(3 + risk + rng.normal(0, 0.3, len(GENES))).round(4)
            genes = zip([f"ENSG{gene}" for gene in GENES], GENES, tpm, strict=True)
            gdc.add_file(f"{patient}-01A", star_counts(genes))
            for part in range({0: 0, 1: 2}.get(number, 1)):
                name = f"{patient}-01Z-00-DX{part + 1}.0A1B.h5"
                slides[name] = _slide(risk + rng.normal(size=(5, 16)))
        build_cohort("BRCA", folder, api=gdc.url)
    with HubServer() as hub:
        hub.archives["TCGA-BRCA_IDC.tar.gz"] = archive_of(slides)
        hub.run_features("BRCA", folder / "slides").check_returncode()
