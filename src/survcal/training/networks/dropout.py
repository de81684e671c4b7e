"""Dropout from raw random bits. On a CPU, torch's own costs as much as the layer before it."""

import math

import torch
from torch import Tensor, nn

RATE = 0.25
# The value at which SELU saturates, to which alpha dropout sets the units that it drops.
_SATURATION = -1.7580993408473766


def keep_mask(like: Tensor, rate: float) -> Tensor:
    """Integers shaped as `like`: 0 with probability `rate` (to within 2**-17), otherwise 1."""
    size, whole_bytes = like.numel(), (rate * 256).is_integer()
    words = torch.empty(
        size // (8 if whole_bytes else 4) + 1, dtype=torch.int64, device=like.device
    )
    words.random_(-(2**63), None)
    if whole_bytes:
        return words.view(torch.uint8)[:size].ge_(int(rate * 256)).view(like.shape)
    return words.view(torch.int16)[:size].ge_(round(rate * 2**16) - 2**15).view(like.shape)


class Dropout(nn.Module):
    """Inverted dropout."""

    def __init__(self, rate: float = RATE) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * keep_mask(x, self.rate).to(x.dtype).div_(1 - self.rate)


class AlphaDropout(nn.Module):
    """Dropout that keeps a mean of 0 and a variance of 1 (Klambauer et al. 2017)."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        gain = 1 / math.sqrt((1 - RATE) * (1 + RATE * _SATURATION**2))
        kept = keep_mask(x, RATE).to(x.dtype).mul_(gain)
        return (x - _SATURATION) * kept + gain * _SATURATION * (1 - RATE)


def dense(inputs: int, outputs: int) -> nn.Sequential:
    """An affine layer, ReLU and dropout."""
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), Dropout())
