"""A cohort: who is in it, who is not and why, and the files that record it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import polars as pl

from survcal.errors import InputError
from survcal.files import whole_files, write_csv
from survcal.tcga import survival
from survcal.tcga.client import GDC_API, Gdc
from survcal.tcga.expression import write_table
from survcal.tcga.projects import project_ids
from survcal.tcga.records import read_record, write_record
from survcal.tcga.samples import FILE_FIELDS, RNA_FILTER, Sample, samples_by_patient
from survcal.tcga.survival import CdrEndpoint, Survival

_NAMES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Step:
    """One step of the patient flow: how many it left out, why, and how many remain."""

    reason: str
    left_out: int
    remaining: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Cohort:
    """What `build_cohort` wrote. Printing it gives the patient flow."""

    table: Path
    projects: tuple[str, ...]
    data_release: str
    endpoint: str
    cases: int
    flow: tuple[Step, ...]
    patients: int
    events: int
    genes: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(
            [
                f"{', '.join(self.projects)}: {self.data_release}; {self.endpoint}",
                _flow_text(self.cases, self.flow),
                *(f"Note: {note}" for note in self.notes),
                f"Wrote {self.table}: {self.patients:,} patients, {self.events:,} events, "
                f"{self.genes:,} genes.",
            ]
        )


@dataclass(frozen=True, slots=True)
class _Patient:
    id: str
    project: str
    outcome: Survival
    samples: Sequence[Sample]

    @property
    def primaries(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.primary]

    def rna_path(self, out: Path) -> Path:
        # With the barcode in it, any message about the file says whose it is.
        name = f"{quote(self.id, safe='')}.{self.primaries[0].file.id}.tsv"
        return out / "downloads" / name


def build_cohort(
    projects: str | Sequence[str],
    out: str | Path,
    *,
    cdr: CdrEndpoint | None = None,
    min_days: float = 30,
    without: Collection[str] = (),
    api: str = GDC_API,
) -> Cohort:
    """Write ``cohort.csv``, ``patients.csv`` and ``cohort.json`` in `out`, from the GDC.

    Parameters
    ----------
    projects
        One or more TCGA projects, which make one cohort.
    out
        The folder to write. Whole downloads already there are not fetched again.
    cdr
        An endpoint of TCGA-CDR, in place of overall survival from the GDC's own records.
    min_days
        Patients followed for less than this are left out.
    without
        Barcodes of patients to leave out.
    api
        The address of the GDC's API.
    """
    projects, out = project_ids(projects), Path(out).expanduser()
    if cdr not in (None, *get_args(CdrEndpoint)):
        raise InputError(f"TCGA-CDR has {', '.join(get_args(CdrEndpoint))}, but not {cdr!r}.")
    if not min_days >= 0:
        raise InputError(f"--min-days must be 0 or more, not {min_days}.")
    read_record(out / "cohort.json")
    with closing(Gdc(api)) as gdc:
        release = gdc.release()
        everyone = _list_patients(gdc, projects, cdr, out)
        kept, flow, reasons = _select(everyone, min_days, {name.upper() for name in without})
        gdc.download({patient.rna_path(out): patient.primaries[0].file for patient in kept})
    rows = {p.rna_path(out): (p.id, f"{p.outcome.days:.10g}", int(p.outcome.event)) for p in kept}
    with whole_files(out) as folder:
        cohort = Cohort(
            table=out / "cohort.csv",
            projects=tuple(projects),
            data_release=release,
            endpoint=f"{cdr} from TCGA-CDR" if cdr else "overall survival",
            cases=len(everyone),
            flow=flow,
            patients=len(kept),
            events=sum(patient.outcome.event for patient in kept),
            genes=write_table(rows, folder / "cohort.csv"),
            notes=(*_notes(everyone, reasons), *sorted(gdc.warnings)),
        )
        write_csv(_patient_table(everyone, reasons), folder / "patients.csv")
        record = asdict(cohort) | {"table": cohort.table.name, "min_days": min_days}
        write_record(record, folder / "cohort.json")
    return cohort


def _list_patients(
    gdc: Gdc, projects: Sequence[str], cdr: CdrEndpoint | None, out: Path
) -> list[_Patient]:
    curated: dict[str, Survival] = {}
    if cdr:
        workbook = out / "downloads" / "TCGA-CDR.xlsx"
        gdc.download({workbook: survival.CDR_FILE})
        curated = survival.cdr_survival(workbook, cdr)
    patients = []
    for project in projects:
        where = {"project.project_id": project}
        cases = gdc.search("cases", where, survival.CASE_FIELDS, key="submitter_id")
        if not cases:
            raise InputError(f"The GDC lists no patients in {project}. Check the project's name.")
        where = {"cases.project.project_id": project, **RNA_FILTER}
        samples = samples_by_patient(gdc.search("files", where, FILE_FIELDS, key="file_id"))
        if not samples:
            raise InputError(f"The GDC lists no open STAR-Counts RNA files in {project}.")
        for case in cases:
            name = case["submitter_id"]
            outcome = curated.get(name, Survival(None)) if cdr else survival.overall_survival(case)
            patients.append(_Patient(name, project, outcome, samples.get(name, ())))
    return sorted(patients, key=lambda patient: patient.id)


def _select(
    everyone: list[_Patient], min_days: float, without: set[str]
) -> tuple[list[_Patient], tuple[Step, ...], dict[str, str]]:
    """The patients who stay, the flow, and the first reason for which each other one left."""
    if unknown := without - {patient.id for patient in everyone}:
        raise InputError(f"--without names {min(unknown)!r}, who is not in these projects.")
    rules: dict[str, Callable[[_Patient], bool]] = {
        "no RNA": lambda p: not p.samples,
        "no RNA from the primary tumour": lambda p: not p.primaries,
        "no usable outcome": lambda p: p.outcome.days is None,
        "follow-up of 0 days or less": lambda p: (p.outcome.days or 0) <= 0,
        f"follow-up under {min_days:g} days": lambda p: (p.outcome.days or 0) < min_days,
    }
    if without:
        rules["named by --without"] = lambda p: p.id in without
    kept, flow = everyone, []
    reasons: dict[str, str] = {}
    for reason, applies in rules.items():
        leaving = {patient.id: reason for patient in kept if applies(patient)}
        kept = [patient for patient in kept if patient.id not in leaving]
        flow.append(Step(reason, len(leaving), len(kept)))
        reasons |= leaving
    if not kept:
        raise InputError(f"No patient is left.\n{_flow_text(len(everyone), flow)}")
    return kept, tuple(flow), reasons


def _flow_text(cases: int, flow: Sequence[Step]) -> str:
    lines = [f"{cases:8,}  patients in the GDC"]
    for step in flow:
        lines.append(f"{step.remaining:8,}  after leaving out {step.left_out:,}: {step.reason}")
    return "\n".join(lines)


def _notes(everyone: list[_Patient], reasons: dict[str, str]) -> list[str]:
    groups = defaultdict(list)
    for patient in everyone:
        left = patient.id in reasons
        if remark := patient.outcome.remark:
            fate = "left out" if left else "censored when last seen"
            groups[f"{remark}, {fate}"].append(patient.id)
        if not left and len(patient.primaries) > 1:
            groups["several primary tumour files, the first barcode taken"].append(patient.id)
    notes = []
    for label, names in sorted(groups.items()):
        rest = ", and others in patients.csv" if len(names) > _NAMES_SHOWN else ""
        notes.append(f"{label}: {len(names):,} ({', '.join(names[:_NAMES_SHOWN])}{rest}).")
    return notes


def _patient_table(everyone: list[_Patient], reasons: dict[str, str]) -> pl.DataFrame:
    rows = []
    for patient in everyone:
        sample = next(iter(patient.primaries), None)
        days = patient.outcome.days
        rows.append(
            {
                "id": patient.id,
                "project": patient.project,
                "time": days,
                "event": None if days is None else int(patient.outcome.event),
                "left_out": reasons.get(patient.id),
                "remark": patient.outcome.remark or None,
                "primary_files": len(patient.primaries),
                "barcode": sample and sample.barcode,
                "file_id": sample and sample.file.id,
                "md5": sample and sample.file.md5,
            }
        )
    return pl.DataFrame(rows, infer_schema_length=None)
