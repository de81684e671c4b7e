"""TCGA project names, as people type them."""

import re
from collections.abc import Sequence

from survcal.errors import InputError

# The names that papers use for two projects taken together.
_PAIRS = {"GBMLGG": ("GBM", "LGG"), "COADREAD": ("COAD", "READ")}


def project_ids(names: str | Sequence[str]) -> list[str]:
    """The GDC's identifiers, sorted and without repeats: ``brca`` gives ``TCGA-BRCA``."""
    codes: set[str] = set()
    typed = names if isinstance(names, str) else " ".join(names)
    for name in typed.replace(",", " ").split():
        match = re.fullmatch(r"(?:TCGA[-_])?([A-Z]+)", name.upper())
        if not match:
            raise InputError(f"{name!r} is not a TCGA project. Give a name such as TCGA-BRCA.")
        codes.update(_PAIRS.get(match[1], [match[1]]))
    if not codes:
        raise InputError("Name a TCGA project, such as TCGA-BRCA.")
    return [f"TCGA-{code}" for code in sorted(codes)]
