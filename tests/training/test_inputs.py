import os

import h5py
import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_array_equal

from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import read_table
from survcal.training.inputs.cohort import training_cohort
from survcal.training.inputs.gene_sets import gene_set_columns
from survcal.training.inputs.slides import find_slides, match_slides, read_features
from survcal.training.inputs.splits import make_splits, read_splits
from survcal.training.inputs.store import open_store

VALUES = np.arange(6, dtype=np.float32).reshape(3, 2)


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(values if isinstance(values, dict) else {"features": values})
    else:
        torch.save(values, path)
    return path


def cohort_of(frame):
    notes = []
    return training_cohort(read_table(frame), None, notes), notes


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("clam.h5", {"features": VALUES, "coords": np.zeros((3, 2), int)}, VALUES),
        ("clam.pt", torch.tensor(VALUES), VALUES),
        ("trident.pt", VALUES, VALUES),
        ("trident.h5", VALUES.astype(np.float16), VALUES),
        ("slide_level.h5", VALUES[1], VALUES[1:2]),
        ("uni2.h5", VALUES[None], VALUES),
        ("mmp.pt", torch.tensor(VALUES)[None].bfloat16(), VALUES),
        ("columns_first.pt", np.asfortranarray(VALUES, dtype=float), VALUES),
    ],
)
def test_each_tools_files_give_the_same_bag(name, values, expected, tmp_path):
    store = open_store(tmp_path / "store", {"a": [save(tmp_path / name, values)]})
    assert_array_equal(store.bags[0], expected)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.h5", {"coords": VALUES}, "no dataset `features`, only coords"),
        ("a.h5", VALUES * np.nan, "NaN, infinite or beyond"),
        ("a.pt", VALUES * 1e5, "NaN, infinite or beyond"),
        ("a.pt", torch.zeros(2, 3, 4), r"shape \(2, 3, 4\)"),
        ("a.pt", torch.nn.Linear(1, 1), "objects other than arrays"),
    ],
)
def test_a_bad_slide_file_is_named(name, values, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_features(save(tmp_path / name, values))


@pytest.mark.parametrize("name", ["a.h5", "a.pt"])
def test_a_cut_off_download_is_named(name, tmp_path):
    os.truncate(save(tmp_path / name, VALUES), 100)
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_features(tmp_path / name)


def test_slides_are_matched_by_list_or_else_by_name(tmp_path):
    for name in [
        "P1",
        "P1_b",
        "P10-a",
        "P1-2.x",
        "TCGA-AA-0001-01Z-00-DX1.ABC",
        "TCGA-AA-0001-11A-01-TS1.DEF",
        "S.7f",
        "Q",
        "R-unlisted",
        "._P1",
    ]:
        save(tmp_path / "pt_files" / f"{name}.pt", VALUES)
    save(tmp_path / "h5_files" / "P1.h5", VALUES)
    save(tmp_path / "patches" / "P1.h5", {"coords": VALUES})
    found = find_slides(tmp_path)
    by_name = {"P1": [], "P10": [], "P1-2": [], "TCGA-AA-0001": [], "P2": []}
    by_list = {"X": ["s.7F.svs"], "Q": ["Q-1.svs", "Q-2.svs"], "R": ["R-listed.svs"]}
    stems = {p: [f.stem for f in fs] for p, fs in match_slides(found, by_name | by_list).items()}
    assert stems == {
        "P1": ["P1", "P1_b"],
        "P10": ["P10-a"],
        "P1-2": ["P1-2.x"],
        "TCGA-AA-0001": ["TCGA-AA-0001-01Z-00-DX1.ABC"],
        "P2": [],
        "X": ["S.7f"],
        "Q": ["Q"],
        "R": [],
    }
    with pytest.raises(InputError, match="belongs to both 'A' and 'B'"):
        match_slides(found, {"A": ["S.7f"], "B": ["S.7f"]})


def test_two_encoders_are_never_mixed(tmp_path):
    first = save(tmp_path / "features_uni" / "a.h5", VALUES)
    second = save(tmp_path / "features_conch" / "a.h5", VALUES.T)
    with pytest.raises(InputError, match="features of the same slide"):
        find_slides(tmp_path)
    with pytest.raises(InputError, match=r"has 2 but .* has 3 features"):
        open_store(tmp_path / "store", {"a": [first], "b": [second]})


def test_the_store_stacks_slides_and_is_remade_only_when_they_change(tmp_path):
    a, b = save(tmp_path / "a.pt", VALUES), save(tmp_path / "b.pt", np.ones((5000, 2)))
    slides = {"two": [a, b], "none": [save(tmp_path / "c.pt", VALUES[:0])], "one": [a]}
    store = open_store(tmp_path / "store", slides)
    assert store.ids == ["two", "one"]
    assert_array_equal(store.bags[0][:4], [*VALUES, [1, 1]])
    assert_array_equal(store.bags[1], VALUES)
    made = store.bags.path.stat().st_mtime_ns
    assert open_store(tmp_path / "store", slides).bags.path.stat().st_mtime_ns == made
    os.utime(save(a, -VALUES), ns=(0, 0))
    changed = open_store(tmp_path / "store", slides)
    assert changed.sha256 != store.sha256
    assert_array_equal(changed.bags[1], -VALUES)


def test_no_outcome_becomes_a_gene_whatever_its_name_or_place(tiny):
    time, event, noise = pl.col("time"), pl.col("event"), pl.col("G1") * pl.col("G2")
    named = ["censorship_dss", "OS.time.2", "days_to_death", "PFI", "disc_label", "age", "train"]
    genes = ["TIMELESS", "OS9", "EFS_rnaseq", "T", "DSS1", "AGER", "MAG", "Y_RNA"]
    frame = tiny.frame.with_columns(
        **dict.fromkeys([*named, *genes], noise),
        A=1 - event,
        B=(time * 30.44).round(),
        C=time.log1p(),
        D=pl.when(event == 1).then(noise),
    )
    cohort, notes = cohort_of(frame.select(reversed(frame.columns)))
    assert cohort.gene_names == sorted([*genes, *(f"G{j}" for j in range(8))])
    assert "repeat the outcome: 'A', 'B', 'C', 'D'" in notes[1]


def test_a_patients_rows_are_merged_and_must_agree():
    frame = pl.DataFrame(
        {
            "case_id": ["b", "a", "b", "c", "d"],
            "slide_id": ["b2.svs", "a1.svs", "b1.svs", "c1.svs", "d1.svs"],
            "survival_months": [3.0, 5.0, 3.0, None, 4.0],
            "censorship": [0, 1, 0, 0, None],
            "TP53_mut": [1.0, 1.0, 1.0, 0.0, 0.0],
        }
    )
    cohort, _ = cohort_of(frame)
    assert cohort.slides == {"a": ["a1.svs"], "b": ["b1.svs", "b2.svs"]}
    assert (cohort.outcomes.time.tolist(), cohort.outcomes.event.tolist()) == ([5, 3], [0, 1])
    assert cohort.left_out == dict.fromkeys("cd", "no time or no event status")
    frame[2, "censorship"] = 1
    with pytest.raises(InputError, match=r"row 3, column 'censorship'.*differs from row 1"):
        cohort_of(frame)


@pytest.mark.parametrize("column", [{"event": [0, 1, 2]}, {"entry": [0, 0, 1]}])
def test_competing_events_and_delayed_entry_are_refused(column):
    with pytest.raises(InputError, match="competing events or delayed entry"):
        cohort_of(pl.DataFrame({"id": [*"abc"], "time": [1, 2, 3], "event": [0, 1, 1]} | column))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.gmt", "\ufeffb\thttp://x\tMYC\t\r\na\tMYC\ttp53\tEGFR\tNONE\r\nc\t\tNONE\r\n\r\n"),
        ("sets.csv", "b,a,c\nMYC,tp53,NONE\n,EGFR,\n,NONE,\n"),
        ("matrix.csv", "gene,b,a,c\nMYC,1,0,0\nTP53,0,1,0\nEGFR,0,1,0\nNONE,0,1,1\n"),
    ],
)
def test_gene_sets_in_each_layout_pick_every_assay_of_a_gene(name, text, tmp_path):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    notes = []
    assert gene_set_columns(path, ["EGFR", "MYC_cnv", "MYC_rnaseq", "TP53_mut"], notes) == [
        [0, 3],
        [1, 2],
    ]
    assert notes == [f"{name}: left out sets with no gene in the table: 'c'."]
    with pytest.raises(InputError, match="No gene in"):
        gene_set_columns(path, ["ENSG00000141510"], [])


def test_made_folds_share_out_patients_and_events():
    outcomes = Outcomes.of(np.arange(103) % 17, np.arange(103) % 8 == 0)
    splits = make_splits(outcomes, 5, seed=0)
    assert sorted(np.concatenate([split.held_out for split in splits])) == list(range(103))
    assert {len(split.held_out) for split in splits} == {20, 21}
    assert {outcomes.take(split.held_out).events for split in splits} == {2, 3}
    assert all(len(np.union1d(split.train, split.held_out)) == 103 for split in splits)


@pytest.mark.parametrize(
    "files",
    [
        {"splits_0.csv": ",train,val\n0,c,b\n1,a,\n2,gone,\n", "splits_0_bool.csv": "x\n1\n"},
        {"splits_0.csv": "train,val,test\nc,d,b\na,,\n"},
        {"X_k=0/train.csv": "case_id,n\na,1\na,2\nc,1\n", "X_k=0/test.csv": "case_id,n\nb,1\n"},
    ],
)
def test_each_layout_of_splits(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (split,) = read_splits(tmp_path, np.array([*"abcd"]))
    assert (split.name, split.train.tolist(), split.held_out.tolist()) == ("0", [0, 2], [1])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["train,val\na,b\nb,\n"], "both trains on and holds out 'b'"),
        (["train,val\na,b\n", "train,val\nc,b\n"], "both hold out 'b'"),
        (["train,val\nx,y\n"], "no usable patient"),
        ([], "holds no folds"),
    ],
)
def test_unsound_splits_are_refused(texts, message, tmp_path):
    for k, text in enumerate(texts):
        (tmp_path / f"splits_{k}.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_splits(tmp_path, np.array([*"abc"]))


def test_the_published_table_and_folds(shared):
    folder = shared / "data/tcga/gbmlgg"
    cohort, _ = cohort_of(folder / "tcga_gbmlgg_all_clean.csv.zip")
    assert (len(cohort.ids), cohort.outcomes.events, len(cohort.gene_names)) == (569, 187, 1590)
    assert sum(map(bool, match_slides(find_slides(folder), cohort.slides).values())) == 492
    assert sum(len(split.held_out) for split in read_splits(folder / "splits", cohort.ids)) == 569
