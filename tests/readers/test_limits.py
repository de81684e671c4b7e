"""Hostile pickles, and small files that would fill the memory."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from survcal.readers import limits
from tests.readers.tables import CLEAN, refusal, write

PICKLE = "split_latest_val_0_results.pkl"


class Calls:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def results(risk, protocol=4):
    return pickle.dumps({"a": {"survival": 1.0, "censorship": 0.0, "risk": risk}}, protocol)


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("function", [os.mkdir, np.load], ids=["os", "numpy"])
def test_a_pickle_that_names_anything_else_is_refused_without_running(function, protocol, tmp_path):
    marker = tmp_path / "ran"
    write(tmp_path, results(Calls(function, (str(marker),)), protocol), PICKLE)
    assert f".{function.__name__}', and only NumPy arrays are allowed" in refusal(tmp_path)
    assert not marker.exists()


def test_an_array_of_objects_cannot_be_made_from_bytes(tmp_path):
    write(tmp_path, results(Calls(np.ndarray, ((1,), np.dtype(object), b"A" * 8))), PICKLE)
    assert "'risk' cannot be read" in refusal(tmp_path)


def sheet(cells):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        page = book.add_worksheet()
        for row, column, value in cells:
            page.write(row, column, value)
    return buffer.getvalue()


def zip_declaring(size, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
            archive.getinfo(name).file_size = size
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def bombs():
    """By file name: the content, and what the refusal should say."""
    rebuild, arguments, (_, _, *state) = np.zeros(1).__reduce__()
    wide_row = b"0," * 999 + b"0\n"
    return {
        "rows.csv.gz": (gzip.compress(b"1,1,1\n" * 10**6) * 1000, "20,000,000 rows"),
        "line.csv.gz": (gzip.compress(bytes(10**7)) * 1000, "bytes in a line"),
        "cells.csv.gz": (gzip.compress(wide_row * 5000) * 1000, "300,000,000 cells"),
        "columns.csv": (b"time,event," + b"x," * 200_000 + b"\n1,1\n", "200,000 columns"),
        "label.csv": (CLEAN.replace("007", "7" * 300), "256 characters"),
        "size.zip": (zip_declaring(2**33, "m.csv"), "bytes in a table"),
        "size.xlsx": (zip_declaring(2**30, "[Content_Types].xml"), "bytes in a workbook"),
        "sparse.xlsx": (sheet([(0, 0, 1), (1_048_575, 16_383, 1)]), "cells in a sheet"),
        "shared.xlsx": (sheet((row, 0, "x" * 32_000) for row in range(9000)), "in a workbook"),
        "rows.parquet": (parquet(pl.select(a=pl.repeat(True, 20_000_001))), "20,000,000 rows"),
        f"shape/{PICKLE}": (results(Calls(rebuild, arguments, (1, (10**12,), *state))), "shape"),
        f"call/{PICKLE}": (results(Calls(np.ndarray, ((10**12,),))), "cannot be read"),
        f"memo/{PICKLE}": (b"\x80\x04}r\xff\xff\xff\x7f.", "damaged"),
        f"length/{PICKLE}": (b"\x80\x05\x96" + (2**40).to_bytes(8, "little") + b".", "cut short"),
        f"steps/{PICKLE}": (b"\x80\x04" + b"}" * 5_000_000 + b".", "instructions"),
    }


UNDER_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
from survcal.errors import InputError
from survcal.readers import read_study
for path in sys.argv[1:]:
    try:
        read_study(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_input_past_a_limit_is_refused_within_two_gigabytes(tmp_path):
    cases = bombs()
    paths = [write(tmp_path, content, name) for name, (content, _) in cases.items()]
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    command = [sys.executable, "-c", UNDER_CAP, *paths]
    said = subprocess.check_output(command, text=True, env=os.environ | threads).splitlines()
    for message, (name, (_, cause)) in zip(said, cases.items(), strict=True):
        assert name in message and cause in message.partition(name)[2]


@pytest.mark.parametrize("distinct", [True, False], ids=["in pages", "in a dictionary"])
def test_a_parquet_file_is_measured_after_decompression(distinct, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", limits.BYTES._replace(most=10**5))
    notes = [f"{row * distinct}{'x' * 2000}" for row in range(100)]
    path = write(tmp_path, parquet(pl.DataFrame({"note": notes})))
    assert path.stat().st_size < 10**5 and "after decompression" in refusal(path)
