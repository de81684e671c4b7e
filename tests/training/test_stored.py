"""What was stored in format 1 must keep its meaning. Never make the files in `stored/` again."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

from survcal.errors import InputError
from survcal.training import MODELS, predict
from survcal.training.inputs.store import open_store, read_store
from survcal.training.networks.batch import Batch, Pack
from survcal.training.networks.build import Shape, build

STORED = Path(__file__).parent / "stored"


def wave(name, *shape):
    """Values that depend on nothing but a name and a shape."""
    steps = torch.arange(int(np.prod(shape)), dtype=torch.float64)
    return torch.sin(zlib.crc32(name.encode()) % 1000 + steps * steps % 997).view(shape)


def outputs_with_weights_set_by_name(name):
    """Stands in for a file of weights, which would be megabytes for each model."""
    model, width = MODELS[name], 7 if name == "MMP" else 3
    shape = Shape(4, 3, [[0], [1, 2, 3]], wave("centres", model.centres, 3), 2)
    network = build(model, shape, as_published=False).double().eval()
    weights = {key: 0.2 * wave(key, *value.shape) for key, value in network.state_dict().items()}
    network.load_state_dict(weights)
    return network(Batch(wave("genes", 1, 4), [Pack(wave("bag", 16, width), [16])]))[0].tolist()


@pytest.mark.parametrize("name", json.loads((STORED / "outputs.json").read_text()))
def test_stored_weights_mean_what_they_did(name):
    expected = json.loads((STORED / "outputs.json").read_text())[name]
    assert_allclose(outputs_with_weights_set_by_name(name), expected, rtol=1e-7)


def test_a_stored_run_gives_the_curves_that_it_did(tmp_path):
    for patient in "ab":
        torch.save(5 + 2 * wave(patient, 3, 6), tmp_path / f"{patient}.pt")
    table = pl.DataFrame({"id": ["a", "b"]} | {f"G{j}": [j - 2.0, -j] for j in range(4)})
    predict(STORED / "run", table, slides=tmp_path, out=tmp_path / "new.csv", horizons=[5, 10])
    assert_frame_equal(pl.read_csv(tmp_path / "new.csv"), pl.read_csv(STORED / "curves.csv"))


def test_a_stored_feature_store_opens():
    store = read_store(STORED / "features")
    assert store.ids == ["a", "b"]
    assert_array_equal(store.bags[1], [[0.5, -1], [2, 3]])


def test_later_formats_are_refused_and_left_alone(tiny, tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "stored")
    for path in (copy / "run/run.json", copy / "features/index.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    for attempt in (
        lambda: predict(copy / "run", tiny.table, out=tmp_path / "new.csv"),
        lambda: tiny.train(copy / "run"),
        lambda: open_store(copy / "features", {}),
    ):
        with pytest.raises(InputError, match=r"has format 2.*Upgrade survcal"):
            attempt()


def test_a_damaged_fold_is_named(tiny, tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    next(run.glob("models/Cox/fold-1-*")).write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"fold-1-.*cannot be read"):
        predict(run, tiny.table, out=tmp_path / "new.csv")
