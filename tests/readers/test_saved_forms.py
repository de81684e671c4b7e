"""A table as people save it gives the same numbers as the clean file, or names the cause."""

import gzip
import hashlib
import io
import subprocess
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from survcal.files import write_csv
from survcal.readers import read_study, read_table
from survcal.readers.tables import delimited
from tests.readers.tables import CLEAN, numbers, only_sample, refusal, write

LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def clean_frame():
    return pl.read_csv(CLEAN.encode(), schema_overrides={"id": pl.String})


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in members:
            archive.writestr(name, CLEAN)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return buffer.getvalue()


def parquet():
    buffer = io.BytesIO()
    clean_frame().with_columns(embedding=pl.lit([1, 2])).write_parquet(buffer)
    return buffer.getvalue()


def with_events(event, censored, header="event"):
    words = pl.when(pl.col("event") == 1).then(pl.lit(event)).otherwise(pl.lit(censored))
    return clean_frame().with_columns(event=words).rename({"event": header}).write_csv()


def under(header):
    return "\n".join([header, *LINES[1:]])


SHEET = [clean_frame().columns, *clean_frame().rows()]
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250,5", "1.250,5").replace("2400", "2.400"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("2400", '"2,400"'),
    "percent signs": CLEAN.replace("0.91", "91%").replace("0.875", "87.5 %"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "case and spaces": under(" ID ,Fold, TIME,Event ,Risk,s( 12 ),S (36.5)"),
    "spaces and quotes": "\n".join(", ".join(f'"{c}"' for c in row.split(",")) for row in LINES),
    "names from R": under("id,fold,time,event,risk,S.12.,S.36.5."),
    "common names": under("case_id,cv_fold,OS.time,OS,risk_score,S(12),S(36.5)"),
    "lifelines's names": under("id,fold,T,E,risk,S(12),S(36.5)"),
    "a unit in the name": under("Patient ID,fold,Follow-up (months),Status,risk,S(12),S(36.5)"),
    "title": "Predictions, by model, for the paper\nModel:,Cox\n\n" + CLEAN,
    "a comment": "# columns:, id, fold, time, event, risk, S(12), S(36.5)\n" + CLEAN,
    "empty rows": "\n\n,,,,,,\n  \n".join(LINES),
    "trailing separators": "\n".join([LINES[0], *(line + ",," for line in LINES[1:])]),
    "files joined with cat": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "unnamed index": "\n".join(f"{i - 1 if i else ''},{line}" for i, line in enumerate(LINES)),
    "a line break in a cell": "\n".join(f'{line},"a\nb"' for line in LINES),
    "a stray quote in a cell": "\n".join(f'{line},5" tall' for line in LINES),
    "folds as floats": CLEAN.replace("007,0,", "007,0.0,"),
    "TRUE": with_events("TRUE", "FALSE"),
    "yes": with_events("Yes", " no"),
    "Dead": with_events("Dead", "Alive", "vital_status"),
    "cBioPortal": with_events("1:Recurred/Progressed", "0:DiseaseFree", "DFS_STATUS"),
    "a quote in the title": 'Tumours of 2" or more\n\n' + CLEAN,
    "Dead under censorship": with_events("Dead", "Alive", "censorship"),
    "censored": with_events("FALSE", "TRUE", "censored"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip from a Mac": zipped("results/m.csv", "__MACOSX/results/._m.csv"),
    "parquet": parquet(),
    "xlsx": workbook(Notes=[["See the next sheet"]], Data=[["A title"], [], *SHEET]),
}


@pytest.fixture
def clean(tmp_path):
    return numbers(read_study(write(tmp_path, CLEAN, "clean.csv")))


def test_the_clean_file(tmp_path):
    study = read_study(write(tmp_path, CLEAN))
    values = [["007", "012"], [1250.5, 30], [1, 0], [-0.25, 1.125], None, [12, 36.5]]
    assert numbers(study)[0] == ("all", "0", "survival", [*values, [[0.09, 0.28], [0.15, 0.5]]])
    assert (study.runs[0].model, study.notes) == ("m", ())
    (source,) = study.sources
    assert (source.name, source.sha256) == ("m.csv", hashlib.sha256(CLEAN.encode()).hexdigest())


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_reads_as_the_clean_file(form, clean, tmp_path):
    assert numbers(read_study(write(tmp_path, SAVED[form]))) == clean


def test_cells_that_span_lines_are_read_in_batches(clean, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_CELLS", 20)
    assert numbers(read_study(write(tmp_path, SAVED["a line break in a cell"]))) == clean


def test_frames_read_as_the_clean_file(clean):
    plain = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str})
    frames = [
        clean_frame(),
        clean_frame().lazy(),
        clean_frame().to_dict(as_series=False),
        plain,
        plain.convert_dtypes(),
        plain.astype({"id": "category", "event": bool, "fold": float}).iloc[::-1],
        plain.set_index(["id", "fold"]),
        plain.set_index("id").rename_axis(None),
    ]
    for frame in frames:
        assert numbers(read_study(frame)) == clean
    assert read_study(plain).runs[0].model == "model"


WITHOUT_PYARROW = """
import sys

class Absent:
    def find_spec(name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
import pandas as pd
from survcal.readers import read_study
frame = pd.DataFrame({"id": ["a", "b"], "time": [1, 2], "event": [1, 0], "risk": [2, 1]})
for run in read_study([frame.convert_dtypes(), sys.argv[1]]).runs:
    print(run.folds[0].sample.ids[0])
"""


def test_pandas_frames_and_workbooks_need_no_pyarrow(tmp_path):
    command = [sys.executable, "-c", WITHOUT_PYARROW, write(tmp_path, SAVED["xlsx"], "m.xlsx")]
    assert subprocess.check_output(command, text=True).split() == ["007", "a"]


def test_a_named_column_chooses_the_sheet(clean, tmp_path):
    other = [["id", "time", "event"], ["007", 1, 1]]
    path = write(tmp_path, workbook(Extra=other, Data=SHEET), "m.xlsx")
    assert numbers(read_study(path, columns={"risk": "risk"})) == clean


def test_identifiers_in_the_index_of_a_parquet_file(clean, tmp_path):
    clean_frame().to_pandas().set_index("id").rename_axis(None).to_parquet(tmp_path / "m.parquet")
    assert numbers(read_study(tmp_path / "m.parquet")) == clean


def test_a_workbook_keeps_every_digit(tmp_path):
    rows = [["id", "time", "event", "F(1)"], [123456789012345, 0.1234567890123456, True, 1.5e-12]]
    sample = only_sample(write(tmp_path, workbook(Data=rows), "m.xlsx"))
    assert (sample.ids[0], sample.outcomes.time[0]) == ("123456789012345", 0.1234567890123456)
    assert sample.predictions.curves.risk[0, 0] == 1.5e-12


def test_labels_that_survcal_guarded_from_spreadsheets_come_back(tmp_path):
    ids = ["=1+1", "-a", "@b", "+1"]
    write_csv(clean_frame().with_columns(id=pl.Series(ids)), tmp_path / "m.csv")
    assert read_table(tmp_path / "m.csv").ids("id").tolist() == ids


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Title\n\n" + CLEAN.replace("\n013,1,2400", "\n\n013,1,-4"), "row 7, column 'time': -4"),
        (workbook(Data=[[], ["Title"], *SHEET, ["9", 1, "soon", 1]]), "row 8, column 'time'"),
        ('time,event,risk,note\n1,1,2,"a\nb"\n2,x,1,c\n', "row 4, column 'event'"),
        ("time,event,risk\n1,1,0,5\n2,0,0,25\n", "row 2: has 4 cells, but the header has 3"),
        ("time,event,risk,age\n1,1,0.3,50\n2,0,0.", "row 3: has 3 cells, but the header has 4"),
        ("id,age,size\na,50,2\nb,3\n", "row 3: has 2 cells, but the header has 3"),
        ("time,event,risk,note\n1,1,2,\n2,0,0,5,\n", "row 3: has 5 cells"),
        ("time;event;risk\n1.250;1;2\n30;0;1\n", "could be a decimal or a number in"),
        ('time,event,risk,note\n1,1,2,"open\n2,0,1,b\n', "row 2: cannot be split"),
        ('time,event,risk\n"1,250",1,2\n30,0,1\n', "could be a decimal or a number in thousands"),
        ("time;event;risk\n1,5;1;1.234\n2,5;0;2.345\n", "could be a decimal or a number in"),
        ("time\tevent\trisk\n959\t1\t2\n1.222\t0\t1\n", "row 3, column 'time': '1.222' could be"),
        (CLEAN.replace("114", "é").encode("cp1252"), "row 5: the encoding is not UTF-8"),
        (CLEAN.encode("utf-16"), "the encoding is not UTF-8"),
        (CLEAN.replace(",", " "), "separated by commas"),
        (workbook(A=SHEET, B=SHEET), "several sheets that could be the table: 'A', 'B'"),
        (zipped("a.csv", "b.csv"), "holds 'a.csv', 'b.csv', not one table"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be read"),
        (parquet()[:-30], "cut short"),
        (LINES[0], "has no rows"),
        ("", "has no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_names_its_cause(content, cause, tmp_path):
    assert cause in refusal(write(tmp_path, content))


def test_time_spans_are_not_taken_for_numbers():
    frame = pd.DataFrame({"time": pd.to_timedelta([1, 2], "D"), "event": 1, "risk": [2, 1]})
    assert "dates or time spans" in refusal(frame)
