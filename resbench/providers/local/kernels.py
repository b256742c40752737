"""Quicker float32 matrix products on x86 processors."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_FEWEST_ROWS = 64  # for fewer, converting them takes longer than it saves


def use_onednn(model: nn.Module) -> None:
    """PyTorch's default library, MKL, leaves AVX-512 unused on AMD's processors. oneDNN uses it on all."""
    if not torch.backends.mkldnn.is_available() or torch.backends.cpu.get_cpu_capability() != "AVX512":  # type: ignore[no-untyped-call]
        return
    for module in model.modules():
        if type(module) is nn.Linear and module.weight.is_cpu and module.weight.dtype == torch.float32:
            module.__class__ = _OneDnnLinear


class _OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if input.numel() < _FEWEST_ROWS * self.in_features:
            return super().forward(input)
        return super().forward(input.to_mkldnn()).to_dense()
