"""From the Genomic Data Commons (GDC) to a cohort on disk, and slide features to go with it."""

from importlib.util import find_spec

from survcal.errors import InputError

if not all(find_spec(name) for name in ("httpx", "stamina", "huggingface_hub", "filelock")):
    raise InputError('Fetching TCGA needs the tcga extra. In a clone: pip install ".[tcga]"')

from survcal.tcga.cohort import Cohort, build_cohort
from survcal.tcga.features import fetch_features

__all__ = ["Cohort", "build_cohort", "fetch_features"]
