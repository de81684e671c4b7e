"""The calibrators, by name."""

from collections.abc import Callable
from dataclasses import replace

from survcal.recalibration.conformal import fit_conformal
from survcal.recalibration.maps import RiskMap
from survcal.recalibration.paper import fit_paper_isotonic, fit_paper_platt
from survcal.recalibration.pointwise import fit_isotonic, fit_platt
from survcal.recalibration.pool import Pool
from survcal.recalibration.whole_curve import best_scaled, fit_cox_map, fit_recalibrated

DEFAULT = "recalibrated"
FITS: dict[str, Callable[[Pool], RiskMap]] = {
    DEFAULT: fit_recalibrated,
    "platt": fit_platt,
    "isotonic": fit_isotonic,
    "cox": fit_cox_map,
    "conformal": fit_conformal,
}
"""The methods that can be saved."""
PAPER_FITS = {"paper_platt": fit_paper_platt, "paper_isotonic": fit_paper_isotonic}
METHODS = (*FITS, *PAPER_FITS)


def fit(method: str, pool: Pool) -> tuple[Pool, RiskMap]:
    """The pool with the knots and scales that the map is for, and the map."""
    if method == DEFAULT:
        pool = best_scaled(pool)
    elif method in ("platt", "isotonic"):
        pool = replace(pool, sparse=True)
    return pool, FITS[method](pool)
