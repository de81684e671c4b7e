"""Every architecture written directly with torch's stock layers, for one patient at a time.

The tests hold survcal's networks to these in float64, and the speed benchmark times against them.
A network takes a patient's patches and genes: one vector, or a vector for each gene set.
"""

import re

import torch
from torch import nn


def dense(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.25))


class GeneEncoder(nn.Module):
    def __init__(self, genes, depth=2):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(n, 256) for n in [genes] + [256] * (depth - 1))

    def forward(self, patches, genes):
        for layer in self.layers:
            genes = nn.functional.elu(layer(genes))
            genes = nn.functional.alpha_dropout(genes, 0.25, self.training)
        return genes


class GeneSets(nn.ModuleList):
    def __init__(self, sets):
        super().__init__(GeneEncoder(len(members)) for members in sets)

    def forward(self, genes):
        return torch.stack([encoder(None, x) for encoder, x in zip(self, genes, strict=True)])


class Pool(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.tanh, self.sigmoid = nn.Linear(width, 256), nn.Linear(width, 256)
        self.score, self.drop = nn.Linear(256, 1), nn.Dropout(0.25)

    def forward(self, x):
        scores = self.score(self.drop(self.tanh(x).tanh()) * self.drop(self.sigmoid(x).sigmoid()))
        return (scores.softmax(0).T @ x)[0]


class PatchBlock(nn.Linear):
    def forward(self, x):
        return nn.functional.dropout(super().forward(x).relu(), 0.25, self.training)


class DeepSets(nn.Module):
    def __init__(self, shape, published):
        super().__init__()
        self.patches, self.out = PatchBlock(shape.features, 512), dense(512, 256)
        self.summed = published

    def forward(self, patches, genes):
        x = self.patches(patches)
        return self.out(x.sum(0) if self.summed else x.mean(0))


class AMIL(nn.Module):
    def __init__(self, shape, published):
        super().__init__()
        self.patches = PatchBlock(shape.features, 512)
        self.pool, self.out = Pool(512), dense(512, 256)

    def forward(self, patches, genes):
        return self.out(self.pool(self.patches(patches)))


class MIFCN(nn.Module):
    def __init__(self, shape, published):
        super().__init__()
        self.centres = shape.centres
        self.first = nn.ModuleList(PatchBlock(shape.features, 512) for _ in range(10))
        self.second = nn.ModuleList(dense(512, 512) for _ in range(10))
        self.shared, self.pool, self.out = dense(512, 512), Pool(512), dense(512, 256)

    def forward(self, patches, genes):
        labels = torch.cdist(patches, self.centres).argmin(1)
        rows = []
        for cluster in range(10):
            x = self.second[cluster](self.first[cluster](patches[labels == cluster]))
            rows.append(x.mean(0) if len(x) else x.new_zeros(512))
        return self.out(self.pool(self.shared(torch.stack(rows))))


class Concat(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU())

    def forward(self, u, v):
        return self.layers(torch.cat([u, v]))


class Bilinear(nn.Module):
    def __init__(self):
        super().__init__()
        self.slide, self.genes = (
            nn.ModuleDict(
                {"value": nn.Linear(256, 32), "gate": nn.Linear(512, 32), "out": dense(32, 32)}
            )
            for _ in range(2)
        )
        self.layers = nn.Sequential(nn.Dropout(0.25), dense(1089, 256), dense(256, 256))

    def forward(self, u, v):
        sides = []
        for side, x in ((self.slide, u), (self.genes, v)):
            gated = side["gate"](torch.cat([u, v])).sigmoid() * side["value"](x).relu()
            sides.append(torch.cat([side["out"](gated), x.new_ones(1)]))
        return self.layers(torch.outer(*sides).flatten())


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.slide, self.genes = nn.Linear(256, 256), nn.Linear(256, 256)
        self.gate = nn.Linear(512, 256)

    def forward(self, u, v):
        z = self.gate(torch.cat([u, v])).sigmoid()
        return torch.lerp(self.genes(v).tanh(), self.slide(u).tanh(), z)


class Fused(nn.Module):
    def __init__(self, slide, genes, fusion):
        super().__init__()
        self.slide, self.genes, self.fusion = slide, genes, fusion

    def forward(self, patches, genes):
        return self.fusion(self.slide(patches, genes), self.genes(patches, genes))


class Branch(nn.Module):
    def __init__(self):
        super().__init__()
        layers = (nn.TransformerEncoderLayer(256, 8, 512, 0.25) for _ in range(2))
        self.layers, self.pool, self.out = nn.Sequential(*layers), Pool(256), dense(256, 256)

    def forward(self, tokens):
        return self.out(self.pool(self.layers(tokens)))


class MCAT(nn.Module):
    def __init__(self, shape, fusion):
        super().__init__()
        self.patches, self.genes = PatchBlock(shape.features, 256), GeneSets(shape.sets)
        self.coattention = nn.MultiheadAttention(256, 1)
        self.slide_branch, self.gene_branch, self.fusion = Branch(), Branch(), fusion

    def forward(self, patches, genes):
        x, tokens = self.patches(patches), self.genes(genes)
        slide, _ = self.coattention(tokens, x, x)
        return self.fusion(self.slide_branch(slide), self.gene_branch(tokens))


class SurvPath(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.patches, self.genes = nn.Linear(shape.features, 256), GeneSets(shape.sets)
        self.norm, self.qkv = nn.LayerNorm(256), nn.Linear(256, 384, bias=False)
        self.feed = nn.Sequential(*feed_forward(128), nn.LayerNorm(128))
        self.out = nn.Sequential(nn.Linear(256, 64), nn.ReLU())

    def forward(self, patches, genes):
        p = len(genes)
        tokens = self.norm(torch.cat([self.genes(genes), self.patches(patches)]))
        q, k, v = self.qkv(tokens).chunk(3, dim=1)
        pathways = (q[:p] @ k.T / 128**0.5).softmax(1) @ v
        slide = (q[p:] @ k[:p].T / 128**0.5).softmax(1) @ v[:p]
        x = self.feed(torch.cat([pathways, slide]))
        return self.out(torch.cat([x[:p].mean(0), x[p:].mean(0)]))


def feed_forward(n):
    return nn.Sequential(
        nn.LayerNorm(n), nn.Linear(n, n), nn.GELU(), nn.Dropout(0.1), nn.Linear(n, n)
    )


def mixture(patches, centres, tau=0.001, eps=0.1):
    r = (-torch.cdist(patches, centres).square() / (2 * eps)).softmax(1)
    n = r.sum(0)[:, None]
    mu = (r.T @ patches + tau * centres) / (n + tau)
    sigma = (r.T @ patches**2 + tau * (eps + centres**2)) / (n + tau) - mu**2
    return torch.cat([(n + tau) / (len(patches) + 16 * tau), mu, sigma], dim=1)


class MMP(nn.Module):
    """Takes a batch: what `mixture` gives, as (patients, 16, width), with genes to match."""

    def __init__(self, shape, published):
        super().__init__()
        self.double_softmax, count = published, len(shape.sets) + 16
        self.genes, self.slide = GeneSets(shape.sets), nn.Linear(2 * shape.features + 1, 256)
        self.tags = nn.Parameter(torch.randn(count, 32))
        self.norm, self.qkv = nn.LayerNorm(288), nn.Linear(288, 432, bias=False)
        self.each = nn.ModuleList(feed_forward(144) for _ in range(count))
        self.last = nn.LayerNorm(144)

    def forward(self, summaries, genes):
        p = len(genes)
        tokens = torch.cat([self.genes(genes).transpose(0, 1), self.slide(summaries)], dim=1)
        tokens = torch.cat([tokens, self.tags.repeat(len(tokens), 1, 1)], dim=2)
        q, k, v = self.qkv(self.norm(tokens)).chunk(3, dim=2)
        scores = q @ k.mT / 12
        if self.double_softmax:
            lower = torch.cat([scores[:, p:, :p].softmax(2), scores[:, p:, p:]], dim=2)
            scores = torch.cat([scores[:, :p], lower], dim=1)
        rows = (scores.softmax(2) @ v).unbind(1)
        x = self.last(torch.stack([f(row) for f, row in zip(self.each, rows, strict=True)], dim=1))
        return torch.cat([x[:, :p].mean(1), x[:, p:].mean(1)], dim=1)


class Network(nn.Module):
    def __init__(self, model, shape, published):
        super().__init__()
        fusion = {"": None, "concat": Concat, "bilinear": Bilinear, "gated": Gated}[model.fusion]
        self.head = nn.Linear(256, shape.outputs)
        if model.family == "SNN":
            self.body = GeneEncoder(shape.genes, depth=4)
        elif model.family == "MCAT":
            self.body = MCAT(shape, fusion())
        elif model.family == "SurvPath":
            self.body, self.head = SurvPath(shape), nn.Linear(64, shape.outputs)
        elif model.family == "MMP":
            self.body, self.head = MMP(shape, published), nn.Linear(288, shape.outputs, bias=False)
        else:
            slide = {"DeepSets": DeepSets, "AMIL": AMIL, "MI-FCN": MIFCN}[model.family]
            self.body = slide(shape, published)
            if fusion:
                self.body = Fused(self.body, GeneEncoder(shape.genes), fusion())

    def forward(self, patches, genes):
        return self.head(self.body(patches, genes))


def translate(fast, inert):
    """survcal's named weights or gradients under these networks' names.

    The biases that survcal drops, since a softmax cancels them, are set to `inert`.
    """
    plain = {}
    for name, value in fast.items():
        stem, leaf = name.rsplit(".", 1)
        if stem.endswith("pool.gates"):
            halves = (stem.replace("gates", half) for half in ("tanh", "sigmoid"))
            plain |= {f"{h}.{leaf}": part for h, part in zip(halves, value.chunk(2), strict=True)}
        elif stem.endswith("pool.score"):
            plain |= {name: value, f"{stem}.bias": value.new_full((1,), inert)}
        elif stem == "body.genes.weights":
            plain[f"body.genes.{leaf}.layers.0.weight"] = value.T
        elif stem in ("body.genes", "body.genes.second"):
            layer = int(stem.endswith("second"))
            plain |= _unstack(f"body.genes.{{}}.layers.{layer}.{leaf}", value)
        elif stem.endswith("attention"):
            stem = stem.replace(".attention", ".self_attn")
            if leaf == "weight":
                plain[f"{stem}.in_proj_weight"] = value
            elif leaf == "query_bias":
                parts = [value, torch.full_like(value, inert), fast[name.replace("query", "value")]]
                plain[f"{stem}.in_proj_bias"] = torch.cat(parts)
        elif "body.tags" in fast and (each := _EACH_TOKEN.get(name.removeprefix("body."))):
            plain |= _unstack(f"body.each.{{}}.{each}", value)
        else:
            for pattern, replacement in _RENAMED:
                name = re.sub(pattern, replacement, name)
            plain[name.replace("feed.4", "last") if "body.tags" in fast else name] = value
    return plain


def _unstack(name, value):
    return {name.format(i): part.T.squeeze(1) for i, part in enumerate(value)}


_EACH_TOKEN = {
    "token_gain": "0.weight",
    "token_bias": "0.bias",
    "feed.0.weight": "1.weight",
    "feed.0.bias": "1.bias",
    "feed.3.weight": "4.weight",
    "feed.3.bias": "4.bias",
}
_RENAMED = (
    (r"coattention\.out", "coattention.out_proj"),
    (r"\.attention\.out", ".self_attn.out_proj"),
    (r"(layers\.\d)\.feed\.0\.0", r"\1.linear1"),
    (r"(layers\.\d)\.feed\.1", r"\1.linear2"),
)
