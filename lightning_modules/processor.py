"""What the CPU can do. This does not import Lightning, so a command may ask before it has anything to train."""

import torch


def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()
