"""The commands that fetch TCGA: `tcga` for RNA and outcomes, `features` for the slides."""

from pathlib import Path
from typing import Literal


def tcga(
    projects: list[str],
    /,
    *,
    out: Path,
    cdr: Literal["OS", "DSS", "PFI", "DFI"] | None = None,
    min_days: float = 30,
    without: list[str] | None = None,
    api: str = "https://api.gdc.cancer.gov",
) -> None:
    """Build a cohort of RNA and survival from the Genomic Data Commons (GDC).

    Writes OUT/cohort.csv for `survcal train`: id, time (days), event, and ln(1 + TPM) for each
    gene. After an interruption, the same command resumes.

    Example: `survcal tcga TCGA-GBM TCGA-LGG --out gbmlgg`

    Parameters
    ----------
    projects
        One or more TCGA projects, which make one cohort.
    out
        The folder to write. It also keeps the downloads, about 4 MB a patient.
    cdr
        Take this endpoint from TCGA-CDR, in place of overall survival from the GDC's records.
    min_days
        Leave out patients followed for less than this.
    without
        Leave out the patient with this barcode. May be repeated.
    api
        The address of the GDC's API.
    """
    from survcal.tcga import build_cohort
    from survcal.tcga.client import announce_retries

    announce_retries()
    print(build_cohort(projects, out, cdr=cdr, min_days=min_days, without=without or (), api=api))


def features(projects: list[str], /, *, out: Path) -> None:
    """Fetch the UNI2-h features of TCGA's slides from Hugging Face.

    Writes OUT/SLIDE.h5 for `survcal train --slides OUT`. The data set, MahmoodLab/UNI2-h-features,
    is gated: ask for access on its page, then run `hf auth login` or set HF_TOKEN.

    Example: `survcal features TCGA-BRCA --out brca/slides`

    Parameters
    ----------
    projects
        One or more TCGA projects.
    out
        The folder to write. TCGA-BRCA is a download of about 65 GB.
    """
    from survcal.tcga import fetch_features

    counts = fetch_features(projects, out)
    for archive, count in counts.items():
        print(f"{count:8,}  slides from {archive}")
    print(f"{sum(counts.values()):8,}  slides in {out}")
