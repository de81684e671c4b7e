"""`survcal tcga` from end to end: who is in the cohort, and with which numbers."""

import hashlib
import io
import json
import shutil
from math import log
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from survcal.errors import InputError
from survcal.tcga import survival
from survcal.tcga.client import RemoteFile
from survcal.tcga.projects import project_ids
from tests.tcga.servers import RELEASE, star_counts

STORED = Path(__file__).parent / "stored" / "cohort-1"


def genes(tpm):
    return [
        ("ENSG03.1", "TP53", tpm),
        ("ENSG04.2", "CD99", 3),
        ("ENSG04.2_PAR_Y", "CD99", 0),
        ("ENSG01.1", "HLA-A", 0),
    ]


def add_patient(gdc, number, *samples, project="BRCA", **outcome):
    """The patient's k-th sample gets a TP53 TPM of 10 * number + k."""
    patient = f"TCGA-AA-{number:04}"
    gdc.add_case(patient, project=project, **outcome)
    for k, sample in enumerate(samples):
        gdc.add_file(f"{patient}-{sample}", star_counts(genes(10 * number + k)), project)


@pytest.fixture
def awkward(gdc):
    add_patient(gdc, 1, "01A", status="Dead", death=400, seen=[100])
    add_patient(gdc, 2, "01A", seen=[None, 900, 200], visits=[300])
    add_patient(gdc, 3, "01A", seen=[None], visits=[50, None, 700, 20])  # As in Data Release 42.
    add_patient(gdc, 4, "11A", "01B-04R", "01A-21R", "01A-11R", "06A", seen=[30])
    add_patient(gdc, 5, "01A", status="Dead", seen=[250])
    add_patient(gdc, 6, "01A", status="Dead")
    add_patient(gdc, 7, "11A", "06A", "02A", seen=[500])
    add_patient(gdc, 8, seen=[500])
    add_patient(gdc, 9, "01A", status="Dead", death=29, seen=[5])
    add_patient(gdc, 10, "01A", seen=[-7])
    add_patient(gdc, 11, "01A", status="Dead", death=0, seen=[60])
    add_patient(gdc, 12, "03A", status="Not Reported", seen=[45.5])
    add_patient(gdc, 13, "01A", project="LUAD", seen=[500])
    gdc.add_file("TCGA-AA-0008-01A", b"reads", access="controlled")
    gdc.add_file("TCGA-AA-0008-01B", b"counts", analysis={"workflow_type": "HTSeq - Counts"})


def test_an_awkward_project_worked_by_hand(awkward, gdc, tcga, tmp_path):
    status, out, err = tcga("TCGA-BRCA")
    assert (status, err) == (0, "")
    table = pl.read_csv(tmp_path / "out/cohort.csv")
    assert table.columns == ["id", "time", "event", "TP53", "CD99", "HLA-A"]
    assert table["id"].str.tail(2).to_list() == ["01", "02", "03", "04", "05", "12"]
    assert table["time"].to_list() == [400, 900, 700, 30, 250, 45.5]
    assert table["event"].to_list() == [1, 0, 0, 0, 0, 0]
    expected = [log(1 + tpm) for tpm in (10, 20, 30, 43, 50, 120)]
    assert table["TP53"].to_list() == pytest.approx(expected, abs=1e-6)
    assert table["CD99"].to_list() == pytest.approx([log(4)] * 6, abs=1e-6)
    assert len(gdc.downloads()) == 6
    assert gdc.requests.count("/cases") == 3
    assert out.splitlines() == [
        f"TCGA-BRCA: {RELEASE}; overall survival",
        "      12  patients in the GDC",
        "      11  after leaving out 1: no RNA",
        "      10  after leaving out 1: no RNA from the primary tumour",
        "       9  after leaving out 1: no usable outcome",
        "       7  after leaving out 2: follow-up of 0 days or less",
        "       6  after leaving out 1: follow-up under 30 days",
        "Note: death with no date, censored when last seen: 1 (TCGA-AA-0005).",
        "Note: death with no date, left out: 1 (TCGA-AA-0006).",
        "Note: several primary tumour files, the first barcode taken: 1 (TCGA-AA-0004).",
        "Note: unknown vital status, censored when last seen: 1 (TCGA-AA-0012).",
        f"Wrote {tmp_path}/out/cohort.csv: 6 patients, 1 events, 3 genes.",
    ]
    patients = pl.read_csv(tmp_path / "out/patients.csv")
    assert patients["barcode"][3] == "TCGA-AA-0004-01A-11R"
    assert patients["left_out"][8] == "follow-up under 30 days"
    assert json.loads((tmp_path / "out/cohort.json").read_text())["data_release"] == RELEASE


def test_format_1_is_still_written_and_built_upon(awkward, tcga, tmp_path):
    shutil.copytree(STORED, tmp_path / "out")
    assert tcga("brca")[0] == 0
    for name in ("cohort.csv", "patients.csv"):
        assert (tmp_path / "out" / name).read_text() == (STORED / name).read_text()


@pytest.mark.parametrize(
    ("record", "message"), [('{"format_version": 2}', "newer survcal"), ("mine", "not survcal's")]
)
def test_a_folder_of_another_format_is_left_alone(awkward, tcga, tmp_path, record, message):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/cohort.json").write_text(record)
    status, _, err = tcga("BRCA")
    assert status == 2 and message in err
    assert (tmp_path / "out/cohort.json").read_text() == record


def test_several_projects_and_the_options(awkward, tcga, tmp_path):
    status, out, _ = tcga("TCGA-LUAD", "TCGA-BRCA", "--min-days", 0, "--without", "tcga-aa-0002")
    assert status == 0 and "after leaving out 1: named by --without" in out
    ids = pl.read_csv(tmp_path / "out/cohort.csv")["id"].str.tail(2).to_list()
    assert ids == ["01", "03", "04", "05", "09", "12", "13"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["TCGA-BRCA", "TCGA-BRAC"], "no patients in TCGA-BRAC"),
        (["TCGA-OV"], "no open STAR-Counts RNA files in TCGA-OV"),
        (["BRCA", "--min-days", "nan"], "--min-days must be 0 or more"),
        (["TARGET-NBL"], "not a TCGA project"),
        (["BRCA", "--min-days", 5000], "after leaving out 7: follow-up under 5000 days"),
        (["BRCA", "--without", "TCGA-AA-9999"], "'TCGA-AA-9999', who is not in"),
    ],
)
def test_nothing_to_build_is_explained(awkward, gdc, tcga, tmp_path, arguments, message):
    add_patient(gdc, 14, project="OV", seen=[100])
    status, _, err = tcga(*arguments)
    assert status == 2 and message in err
    assert not (tmp_path / "out").exists()


def test_normal_tissue_is_never_taken_even_under_a_tumour_barcode(awkward, gdc, tcga):
    gdc.records["/files"][0]["cases"][0]["samples"][0]["tissue_type"] = "Normal"
    assert "after leaving out 2: no RNA from the primary tumour" in tcga("BRCA")[1]


def test_a_field_that_the_gdc_has_dropped_is_reported(awkward, gdc, tcga):
    gdc.warnings = {"fields": "unrecognized values: [follow_ups.days_to_follow_up]"}
    assert "unrecognized values: [follow_ups.days_to_follow_up]" in tcga("BRCA")[1]


def test_genes_are_matched_by_identifier_not_position(gdc, tcga, tmp_path):
    add_patient(gdc, 1, "01A", seen=[100])
    add_patient(gdc, 2, seen=[100])
    gdc.add_file("TCGA-AA-0002-01A", star_counts(genes(10)[::-1]))
    assert tcga("BRCA")[0] == 0
    assert pl.read_csv(tmp_path / "out/cohort.csv").drop("id").n_unique() == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (star_counts(genes(1)[:3]), "list different genes"),
        (star_counts(genes("")), "TPM of 'TP53' is missing"),
        (star_counts(genes(-1)), "TPM of 'TP53' is missing or impossible"),
        (star_counts(genes("NaN")), "TPM of 'TP53' is missing or impossible"),
        (star_counts(genes("high")), "not a STAR-Counts table"),
        (b"<html>Maintenance</html>", "not a STAR-Counts table"),
        (b"", "not a STAR-Counts table"),
    ],
    ids=range(7),
)
def test_an_odd_file_is_named_and_the_earlier_cohort_stays(gdc, tcga, tmp_path, content, message):
    add_patient(gdc, 1, "01A", seen=[100])
    tcga("BRCA")
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.*")}
    add_patient(gdc, 2, seen=[100])
    gdc.add_file("TCGA-AA-0002-01A", content)
    status, _, err = tcga("BRCA")
    assert status == 2 and message in err and "TCGA-AA-0002" in err
    assert {path: path.read_bytes() for path in (tmp_path / "out").glob("*.*")} == before


def test_cdr_endpoints(awkward, gdc, tcga, tmp_path, monkeypatch):
    rows = [
        ["", "bcr_patient_barcode", "type", "OS", "OS.time", "PFI", "PFI.time", "Redaction"],
        [1, "TCGA-AA-0001", "BRCA", 1, 400, 1, 150, None],
        [2, "TCGA-AA-0002", "BRCA", 0, 900, 0, 880, None],
        [3, "TCGA-AA-0003", "BRCA", 0, 700, 0, 700, "Redacted"],
        [4, "TCGA-AA-0004", "BRCA", 0, 30, "#N/A", 90, None],
        [5, "TCGA-AA-0005", "BRCA", 1, 250, 1, "[Not Available]", None],
        [6, "TCGA-AA-0006", "BRCA", 1, 77, 1, 66, None],
    ]
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        workbook.add_worksheet("TCGA-CDR_Notes")
        sheet = workbook.add_worksheet("TCGA-CDR")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        sheet.write_row(7, 0, [7, "TCGA-AA-0012", "BRCA", 0, 45, 0])
        sheet.write_formula(7, 6, "=NA()", value="#N/A")
    content = gdc.data[f"/data/{survival.CDR_FILE.id}"] = stream.getvalue()
    listed = RemoteFile(survival.CDR_FILE.id, len(content), hashlib.md5(content).hexdigest())
    monkeypatch.setattr(survival, "CDR_FILE", listed)
    status, out, _ = tcga("BRCA", "--cdr", "PFI")
    assert status == 0 and "PFI from TCGA-CDR" in out
    assert "redacted by TCGA, left out: 1" in out and "event with no date, left out: 1" in out
    assert pl.read_csv(tmp_path / "out/cohort.csv").select("id", "time", "event").rows() == [
        ("TCGA-AA-0001", 150, 1),
        ("TCGA-AA-0002", 880, 0),
        ("TCGA-AA-0006", 66, 1),
    ]


@given(st.lists(st.none() | st.integers(-50, 9000)), st.integers(0, 10))
def test_follow_up_is_the_same_wherever_a_release_keeps_it(days, split):
    case = {
        "demographic": {"vital_status": "Alive"},
        "diagnoses": [{"days_to_last_follow_up": day} for day in days[:split]] or None,
        "follow_ups": [{"days_to_follow_up": day} for day in days[split:]] + [{}],
    }
    latest = max(set(days) - {None}, default=None)
    assert survival.overall_survival(case) == survival.Survival(latest)


def test_project_names_as_people_type_them():
    for typed in ("gbmlgg", "TCGA-LGG, tcga_gbm", ["LGG", "TCGA-GBM", "lgg"]):
        assert project_ids(typed) == ["TCGA-GBM", "TCGA-LGG"]
    with pytest.raises(InputError, match="Name a TCGA project"):
        project_ids([])
