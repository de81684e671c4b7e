"""The two layers that touch every patch, with gradients written out by hand.

Both work block by block and keep as little as they can for the backward pass. Stored patches are
widened to working precision a block at a time, so a whole bag never exists in float32.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from survcal.training.networks.batch import Pack, blocks, working_dtype
from survcal.training.networks.dropout import RATE, keep_mask
from survcal.training.networks.products import product

_GATE_WIDTH = 256


class PatchLayer(nn.Linear):
    """An affine map of each patch, followed by ReLU and dropout if `rectify`."""

    def __init__(self, inputs: int, outputs: int, *, rectify: bool = True) -> None:
        super().__init__(inputs, outputs)
        self.rectify = rectify

    def embed(self, pack: Pack) -> Tensor:
        """A row for each patch of `pack`."""
        dtype = working_dtype(self.weight)
        rate = RATE if self.training and self.rectify else 0.0
        weight, bias = self.weight.to(dtype), self.bias.to(dtype)
        embedded: Tensor = _Embed.apply(weight, bias, pack, self.rectify, rate)  # type: ignore[no-untyped-call]
        return embedded


class _Embed(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, bias: Tensor, pack: Pack, rectify: bool, rate: float
    ) -> Tensor:
        # ReLU commutes with a positive factor, so dropout's rescaling can come before it.
        gain = 1 / (1 - rate)
        out, bias = weight.new_empty(len(pack.patches), len(weight)), bias * gain
        for rows in blocks(out):
            block, patches = out[rows], pack.read(rows, weight.dtype)
            torch.add(bias, product(patches, weight.T, len(block)), alpha=gain, out=block)
            if rectify:
                block.relu_()
            if rate:
                block.mul_(keep_mask(block, rate))
        ctx.pack, ctx.gain = pack, gain
        ctx.save_for_backward(out if rectify else None)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (out,) = grads, ctx.saved_tensors
        d_weight = grad.new_zeros(grad.shape[1], ctx.pack.patches.shape[1])
        d_bias = grad.new_zeros(grad.shape[1])
        for rows in blocks(grad):
            block = grad[rows]
            if out is not None:  # A unit is 0 exactly when ReLU or dropout has shut it.
                block = torch.ops.aten.threshold_backward(block, out[rows], 0)
            patches = ctx.pack.read(rows, grad.dtype)
            d_weight.add_(product(block.T, patches, len(block)), alpha=ctx.gain)
            d_bias.add_(block.sum(0), alpha=ctx.gain)
        return d_weight, d_bias, None, None, None


class GatedPool(nn.Module):
    """Gated attention pooling (Ilse et al. 2018), without the score bias that softmax cancels.

    `gates` stacks the tanh layer on the sigmoid layer.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(width, 2 * _GATE_WIDTH)
        self.score = nn.Linear(_GATE_WIDTH, 1, bias=False)

    def forward(self, rows: Tensor, sizes: Sequence[int]) -> Tensor:
        """A weighted mean of each run of `sizes` rows."""
        # Dropping units of both gates independently is one rarer mask on their product.
        keep = (1 - RATE) ** 2 if self.training else 1.0
        dtype = working_dtype(self.gates.weight)
        inputs = (rows, self.gates.weight, self.gates.bias, self.score.weight[0] / keep)
        pooled: Tensor = _Pool.apply(*(x.to(dtype) for x in inputs), list(sizes), 1 - keep)  # type: ignore[no-untyped-call]
        return pooled

    def tokens(self, tokens: Tensor) -> Tensor:
        """Pool a (patients, tokens, width) tensor over its tokens."""
        return self.forward(tokens.flatten(0, 1), [tokens.shape[1]] * len(tokens))


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, score: Tensor, sizes: Any, rate: float
    ) -> Tensor:
        scores, ctx.gates = x.new_empty(len(x)), []
        for rows in blocks(x):
            tanh, sigmoid = (
                product(x[rows], w.T, len(x[rows])).add_(b)
                for w, b in zip(weight.chunk(2), bias.chunk(2), strict=True)
            )
            tanh.tanh_()
            sigmoid.sigmoid_()
            if rate:  # A masked sigmoid is 0, which also zeroes every gradient through the unit.
                sigmoid.mul_(keep_mask(sigmoid, rate))
            torch.mv(tanh * sigmoid, score, out=scores[rows])
            ctx.gates.append((tanh, sigmoid))
        shares = [part.softmax(0).to(x.dtype) for part in torch.split(scores, sizes)]
        out = torch.stack([a @ bag for a, bag in zip(shares, torch.split(x, sizes), strict=True)])
        ctx.sizes, ctx.shares = sizes, shares
        ctx.save_for_backward(x, weight, score, out)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (x, weight, score, out) = grads, ctx.saved_tensors
        d_x, d_scores = torch.empty_like(x), x.new_empty(len(x))
        bags = zip(*(torch.split(t, ctx.sizes) for t in (x, d_x, d_scores)), strict=True)
        for i, (bag, d_bag, d_bag_scores) in enumerate(bags):
            torch.outer(ctx.shares[i], grad[i], out=d_bag)
            torch.mul(ctx.shares[i], bag @ grad[i] - out[i] @ grad[i], out=d_bag_scores)

        d_weight, d_score = torch.zeros_like(weight), torch.zeros_like(score)
        d_bias = weight.new_zeros(len(weight))
        for rows, (tanh, sigmoid) in zip(blocks(x), ctx.gates, strict=True):
            d_score.addmv_((tanh * sigmoid).T, d_scores[rows])
            d_product = torch.outer(d_scores[rows], score)
            d_gates = (
                torch.ops.aten.tanh_backward(d_product * sigmoid, tanh),
                torch.ops.aten.sigmoid_backward(d_product.mul_(tanh), sigmoid),
            )
            halves = zip(d_gates, weight.chunk(2), d_weight.chunk(2), d_bias.chunk(2), strict=True)
            for d_gate, w, d_w, d_b in halves:
                d_x[rows].add_(product(d_gate, w, len(d_gate)))
                d_w.add_(product(d_gate.T, x[rows], len(d_gate)))
                d_b.add_(d_gate.sum(0))
        return d_x, d_weight, d_bias, d_score, None, None
