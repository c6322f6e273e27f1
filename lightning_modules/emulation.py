"""bfloat16 on a processor that lacks it, where torch's own kernels for it are over ten times slower than float32's.

The hardware multiplies bfloat16 operands exactly, sums in float32 and rounds the sum. So does a float32 kernel that is
given those operands, once its result is rounded.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning.plugins import MixedPrecision
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

_PRODUCTS = {
    getattr(torch.ops.aten, name).default for name in ("convolution", "convolution_backward", "mm", "addmm", "bmm")
}


class EmulatedBfloat16(MixedPrecision):
    """Lightning's `bf16-mixed` for a CPU. It covers a backward pass that runs within the step."""

    def __init__(self) -> None:
        super().__init__("bf16-mixed", "cpu")

    @contextmanager
    def forward_context(self) -> Iterator[None]:
        with super().forward_context(), _ProductsInFloat32():
            yield


class _ProductsInFloat32(TorchDispatchMode):
    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator not in _PRODUCTS or args[0].dtype != torch.bfloat16:
            return operator(*args, **kwargs or {})
        result = operator(*tree_map_only(Tensor, Tensor.float, args), **kwargs or {})
        return tree_map_only(Tensor, Tensor.bfloat16, result)
