"""Which RNA file stands for a patient."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from survcal.errors import InputError
from survcal.tcga.client import Hit, RemoteFile

RNA_FILTER = {
    "data_type": "Gene Expression Quantification",
    "analysis.workflow_type": "STAR - Counts",
    "access": "open",
}
FILE_FIELDS = (
    "file_size",
    "md5sum",
    "cases.submitter_id",
    "cases.samples.submitter_id",
    "cases.samples.tissue_type",
    "cases.samples.portions.analytes.aliquots.submitter_id",
)
# Characters 14 and 15 of a barcode: primary solid tumour; primary blood cancer, in blood or marrow.
_PRIMARY = {"01", "03", "09"}


@dataclass(frozen=True, slots=True)
class Sample:
    """An RNA file, and the barcode of the aliquot that was sequenced for it."""

    barcode: str
    primary: bool
    file: RemoteFile


def samples_by_patient(hits: Iterable[Hit]) -> dict[str, list[Sample]]:
    """Each patient's RNA files, sorted by barcode: vial A comes before vial B, and so on.

    Barcodes outlive data releases; file identifiers, which only break ties, do not.
    """
    found = defaultdict(list)
    for hit in hits:
        try:
            file = RemoteFile(hit["file_id"], int(hit["file_size"]), hit["md5sum"])
            for case in hit["cases"]:
                tissues = case.get("samples") or []
                barcode = min(map(_barcode, tissues), default="")
                primary = bool(tissues) and all(map(_is_primary, tissues))
                found[case["submitter_id"]].append(Sample(barcode, primary, file))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The GDC's record of file {hit['file_id']!r} cannot be used: {error!r}."
            ) from None
    return {
        patient: sorted(samples, key=lambda sample: (sample.barcode, sample.file.id))
        for patient, samples in found.items()
    }


def _is_primary(tissue: Hit) -> bool:
    normal = str(tissue.get("tissue_type")).lower() == "normal"
    return tissue["submitter_id"][13:15] in _PRIMARY and not normal


def _barcode(tissue: Hit) -> str:
    aliquots = [
        aliquot["submitter_id"]
        for portion in tissue.get("portions") or ()
        for analyte in portion.get("analytes") or ()
        for aliquot in analyte.get("aliquots") or ()
    ]
    return str(min(aliquots, default=tissue["submitter_id"]))
