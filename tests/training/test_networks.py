from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from benchmarks.training import plain
from survcal.training.catalogue import MODELS
from survcal.training.networks import batch as batch_module
from survcal.training.networks import products, slides
from survcal.training.networks.batch import Batch, Pack
from survcal.training.networks.build import Shape, build
from survcal.training.networks.dropout import AlphaDropout, Dropout, keep_mask
from survcal.training.networks.mmp import summarise
from survcal.training.networks.patches import GatedPool, PatchLayer

NETWORKS = [name for name in MODELS if name != "Cox"]
SETS = [[0], [1, 2, 5], [2, 3, 4, 6]]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Blocks that cut through the tiny bags below, clusters that get padded, and a fixed seed."""
    monkeypatch.setattr(slides, "ROUND", 4)
    monkeypatch.setattr(batch_module, "_CPU_BLOCK", 7)
    torch.manual_seed(0)


# Published counts at 1,024 and 1,536 features, and the inert biases that survcal leaves out.
PUBLISHED = {
    "SNN": (454_660, 454_660, 0),
    "DeepSets": (657_156, 919_300, 0),
    "DeepSets-concat": (1_176_324, 1_438_468, 0),
    "DeepSets-bilinear": (1_375_428, 1_637_572, 0),
    "AMIL": (920_069, 1_182_213, 1),
    "AMIL-concat": (1_439_237, 1_701_381, 1),
    "AMIL-bilinear": (1_638_341, 1_900_485, 1),
    "MI-FCN": (8_532_485, 11_153_925, 1),
    "MI-FCN-concat": (9_051_653, 11_673_093, 1),
    "MI-FCN-bilinear": (9_250_757, 11_872_197, 1),
    "MCAT": (4_482_310, 4_613_382, 2 + 5 * 256),
    "MCAT-bilinear": (4_681_414, 4_812_486, 2 + 5 * 256),
    "SurvPath": (5_534_020, 5_665_092, 0),
    "MMP": (8_551_360, 8_813_504, 288),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_parameter_counts_are_the_published_ones(name):
    model, (*counts, inert) = MODELS[name], PUBLISHED[name]
    sizes = [82, 328, 513, 443, 1536, 452] if model.family == "MCAT" else [142] * 49 + [152]
    for features, count in zip((1024, 1536), counts, strict=True):
        sets, centres = [range(size) for size in sizes], torch.empty(model.centres, features)
        network = build(model, Shape(1000, features, sets, centres, 4), as_published=True)
        assert sum(p.numel() for p in network.parameters()) == count - inert


def example(name, published, dtype=torch.float64):
    """A network, a batch of four patients in two packs, and each patient's plain inputs."""
    model = MODELS[name]
    shape = Shape(7, 5, SETS, torch.randn(model.centres, 5, dtype=dtype), 4)
    genes = torch.randn(4, 7, dtype=dtype)
    stored = [torch.randn(size, 5).half() for size in (1, 12, 3, 23)]
    mean, factor = torch.randn(5, dtype=dtype), torch.rand(5, dtype=dtype) + 0.5
    scaling = None if published else (mean, factor)
    bags = [bag.to(dtype) if published else (bag.to(dtype) - mean) * factor for bag in stored]
    if name == "MMP":
        stored = [summarise(Pack(bag, [len(bag)], scaling), shape.centres) for bag in stored]
        bags, scaling = [plain.mixture(bag, shape.centres)[None] for bag in bags], None
    packs = [
        Pack(torch.cat(part), [len(bag) for bag in part], scaling)
        for part in (stored[:3], stored[3:])
    ]
    rows = genes[:, None] if name == "MMP" else genes
    inputs = [[row[..., s] for s in SETS] if model.needs_gene_sets else row for row in rows]
    network = build(model, shape, as_published=published).to(dtype)
    return network, Batch(genes, packs), shape, list(zip(bags, inputs, strict=True))


@pytest.mark.parametrize("published", [True, False])
@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_and_gradients_equal_the_plain_implementation(name, published):
    fast, batch, shape, patients = example(name, published)
    with torch.no_grad():
        for weight in fast.parameters():  # Zero biases and unit gains would hide mistakes.
            weight += 0.03 * torch.randn_like(weight, dtype=torch.float32)
    slow = plain.Network(MODELS[name], shape, published).double()
    slow.load_state_dict(plain.translate(dict(fast.named_parameters()), inert=0.7))

    got = fast.eval()(batch)
    expected = torch.stack([slow.eval()(*patient).flatten() for patient in patients])
    assert_close(got, expected, rtol=1e-10, atol=1e-11)
    assert got.std(0).min() > 1e-5

    slopes = torch.randn_like(got)
    got.backward(slopes)
    expected.backward(slopes)
    gradients = plain.translate({n: p.grad for n, p in fast.named_parameters()}, inert=0.0)
    for key, weight in slow.named_parameters():
        slope = 0 if weight.grad is None else weight.grad  # None for a cluster that no one has
        assert (gradients[key] - slope).abs().max() < 1e-10, key


def test_survpath_with_more_pathways_than_its_width(monkeypatch):
    monkeypatch.setitem(globals(), "SETS", SETS * 43)
    test_outputs_and_gradients_equal_the_plain_implementation("SurvPath", published=True)


@pytest.mark.parametrize("name", ["AMIL", "MI-FCN", "SurvPath", "MMP"])
def test_onednn_products_equal_torchs(name, monkeypatch):
    """oneDNN has no float64, so it is held to the path that the test above checks."""
    network, batch, _, _ = example(name, published=False, dtype=torch.float32)
    results = []
    for multiple in (1, 1000):
        monkeypatch.setattr(products, "ROUND", multiple)
        network.eval().zero_grad()
        outputs = network(batch)
        outputs.square().sum().backward()
        results.append([outputs, *(weight.grad for weight in network.parameters())])
    for got, expected in zip(*results, strict=True):
        assert (got - expected).norm() <= 1e-4 * expected.norm() + 1e-7


def test_hand_written_gradients_hold_with_dropout_on():
    layer, pool = PatchLayer(5, 8).double(), GatedPool(8).double()
    pack = Pack(torch.randn(20, 5).half(), [1, 16, 3])

    def pooled(*weights):  # gradcheck nudges the modules' own weights in place
        torch.manual_seed(1)
        return pool(layer.embed(pack), pack.sizes)

    weights = (*layer.parameters(), *pool.parameters())
    assert torch.autograd.gradcheck(pooled, weights, fast_mode=True, atol=1e-8, rtol=1e-5)


def test_fused_dropout_has_the_distribution_of_torchs():
    fast, _, shape, _ = example("AMIL", published=True)
    with torch.no_grad():
        fast.body.pool.score.weight *= 30  # so that the gates' dropout moves the attention
    slow = plain.Network(MODELS["AMIL"], shape, True).double()
    slow.load_state_dict(plain.translate(dict(fast.named_parameters()), inert=0.0))
    bag, draws = 3 * torch.randn(2, 5, dtype=torch.float64), 1000
    with torch.no_grad():
        pack = Pack(bag.repeat(draws, 1), [2] * draws)
        got = fast.body.pool(fast.body.patches.embed(pack), pack.sizes)
        expected = torch.stack([slow.body.pool(slow.body.patches(bag)) for _ in range(draws)])
    assert_close(got.mean(), expected.mean(), rtol=0.01, atol=0)
    assert_close(got.var(0).mean(), expected.var(0).mean(), rtol=0.03, atol=0)


@pytest.mark.parametrize("rate", [0.1, 0.25, 7 / 16])
def test_masks_drop_the_stated_share(rate):
    mask = keep_mask(torch.empty(1001, 999), rate).double()
    assert mask.mean() == pytest.approx(1 - rate, abs=4 * 0.5 / 1000)
    assert Dropout(rate)(torch.ones(1000, 1000)).mean() == pytest.approx(1, abs=0.004)


def test_alpha_dropout_gives_the_values_of_torchs():
    x = torch.full((1000,), 0.3, dtype=torch.float64)
    expected = torch.nn.functional.alpha_dropout(x, 0.25, training=True)
    assert_close(AlphaDropout()(x).unique(), expected.unique())


@pytest.mark.parametrize("name", NETWORKS)
def test_bfloat16_stays_close_to_float32(name):
    network, batch, _, _ = example(name, published=False, dtype=torch.float32)
    results = []
    for lower in (False, True):
        network.eval().zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=lower):
            outputs = network(batch)
        outputs.sum().backward()
        results.append((outputs, torch.cat([p.grad.flatten() for p in network.parameters()])))
    (exact, exact_gradient), (rounded, rounded_gradient) = results
    assert rounded.dtype == torch.float32
    assert 0 < (rounded - exact).abs().max() < 0.03
    assert torch.cosine_similarity(exact_gradient, rounded_gradient, dim=0) > 0.97

    with torch.autocast("cpu", torch.bfloat16):
        dropped = network.train()(batch)
    dropped.sum().backward()
    assert all(np.isfinite(p.grad.numpy()).all() for p in network.parameters())


@pytest.mark.parametrize("name", [name for name in NETWORKS if not name.startswith("MI-FCN")])
def test_no_tensor_is_left_on_the_cpu(name, monkeypatch):
    """The meta device stands in for a GPU. It has no values, which MI-FCN's clusters need."""
    network, batch, _, _ = example(name, published=True, dtype=torch.float32)
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda device: False)
    monkeypatch.setattr(torch, "autocast", lambda device, enabled: nullcontext())
    packs = [Pack(pack.patches.to("meta"), pack.sizes) for pack in batch.packs]
    network.to("meta")(Batch(batch.genes.to("meta"), packs)).sum().backward()
    assert all(weight.grad.is_meta for weight in network.parameters())
