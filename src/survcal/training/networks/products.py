"""Large matrix products. On AMD CPUs, oneDNN takes half the time of the BLAS that torch uses."""

from typing import Any

import torch
from torch import Tensor, nn

ROUND = 64
_HAS_ONEDNN: bool = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def product(left: Tensor, right: Tensor, rows: int) -> Tensor:
    """``left @ right``, where `rows` is the one size that changes from batch to batch.

    oneDNN compiles a kernel for each shape, so it is used only if that is a multiple of `ROUND`.
    """
    exact = left.dtype == right.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (_HAS_ONEDNN and left.is_cpu and exact and rows and rows % ROUND == 0):
        return left @ right
    result: Tensor = _Product.apply(left, right)  # type: ignore[no-untyped-call]
    return result


class Linear(nn.Linear):
    """An affine layer that multiplies with `product`."""

    def forward(self, x: Tensor) -> Tensor:
        flat = x.flatten(0, -2)
        out = product(flat, self.weight.T, len(flat))
        out = out if self.bias is None else out.add_(self.bias)
        return out.view(*x.shape[:-1], self.out_features)


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    # Given a slice with gaps, oneDNN falls back on a kernel that is a thousand times slower.
    weight = right.T if right.is_contiguous() else right.T.contiguous()
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left, weight, None, "none", [], "")
    return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _onednn(left, right)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), (left, right) = grads, ctx.saved_tensors
        d_left = _onednn(grad, right.T) if ctx.needs_input_grad[0] else None
        # Laid out as `right` is, so that adding it to other gradients needs no transposition.
        d_right = _onednn(left.T, grad) if right.is_contiguous() else _onednn(grad.T, left).T
        return d_left, d_right
