"""Each patient's outcome, from the GDC's clinical records or from TCGA-CDR."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from survcal.tcga.client import Hit, RemoteFile

CdrEndpoint = Literal["OS", "DSS", "PFI", "DFI"]

CASE_FIELDS = (
    "demographic.vital_status",
    "demographic.days_to_death",
    "diagnoses.days_to_last_follow_up",
    "follow_ups.days_to_follow_up",
)
# Table S1 of Liu et al. (2018), Cell 173:400-416, as the GDC's Pan-Cancer Atlas page serves it.
CDR_FILE = RemoteFile(
    "1b5f413e-a8d1-4d10-92eb-7c4ae739ed81", 2_945_129, "a4591b2dcee39591f59e5e25a6ce75fa"
)


@dataclass(frozen=True, slots=True)
class Survival:
    """Days from diagnosis to the event or to censoring; None if unknown. `remark` is any oddity."""

    days: float | None
    event: bool = False
    remark: str = ""


def overall_survival(case: Hit) -> Survival:
    """A dated death is an event; anyone else is censored on the last day they were seen.

    That day is under `diagnoses` in most data releases and under `follow_ups` in some, and either
    list may have several entries, so it is the latest of them all.
    """
    demographic = case.get("demographic") or {}
    status = str(demographic.get("vital_status")).lower()
    death = demographic.get("days_to_death")
    if status == "dead" and death is not None:
        return Survival(float(death), event=True)
    seen = [entry.get("days_to_last_follow_up") for entry in case.get("diagnoses") or ()]
    seen += [entry.get("days_to_follow_up") for entry in case.get("follow_ups") or ()]
    last_seen = max((float(day) for day in seen if day is not None), default=None)
    if status == "dead":
        return Survival(last_seen, remark="death with no date")
    if death is not None:
        return Survival(last_seen, remark="date of death, but not recorded as dead")
    return Survival(last_seen, remark="" if status == "alive" else "unknown vital status")


def cdr_survival(path: Path, endpoint: CdrEndpoint) -> dict[str, Survival]:
    """One endpoint of the TCGA-CDR workbook, by patient."""
    columns = ["bcr_patient_barcode", f"{endpoint}.time", endpoint, "Redaction"]
    table = pl.read_excel(path, sheet_name="TCGA-CDR", columns=columns, infer_schema_length=0)
    # Missing values are spelled #N/A or [Not Available].
    table = table.select(columns).with_columns(pl.col(columns[1:3]).cast(float, strict=False))
    outcomes = {}
    for patient, days, event, redaction in table.iter_rows():
        if redaction == "Redacted":
            outcomes[patient] = Survival(None, remark="redacted by TCGA")
        elif event is not None:
            remark = "event with no date" if event and days is None else ""
            outcomes[patient] = Survival(days, event == 1, remark)
    return outcomes
