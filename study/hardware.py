"""What this machine has, and how a process that trains on it is set up."""

import ctypes
import logging
import platform
import warnings
from dataclasses import dataclass

import torch

from lightning_modules.processor import cpu_has_bfloat16

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    kind: str  # cuda, mps or cpu
    gpus: int
    precision: str  # the fastest that it has in silicon


def hardware() -> Hardware:
    if torch.cuda.is_available():
        gpus = range(torch.cuda.device_count())
        native = all(torch.cuda.get_device_capability(gpu)[0] >= 8 for gpu in gpus)
        return Hardware("cuda", len(gpus), "bf16" if native else "32")
    if torch.backends.mps.is_available():
        return Hardware("mps", 1, "32")
    return Hardware("cpu", 0, "bf16" if cpu_has_bfloat16() else "32")


def claim_device() -> torch.device:
    """Set this process up to train on one core or one GPU, quietly, and return the device."""
    torch.set_num_threads(1)  # threads that wait for each other collapse as soon as a core is busy
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":  # keep freed activations, rather than have the kernel zero them each step
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 512 << 20)
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=library)
    kind = hardware().kind
    return torch.device(kind) if kind == "cpu" else torch.device(kind, 0)
