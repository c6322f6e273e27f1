"""Random streams that belong to a name, so that no result depends on what ran before it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU = torch.device("cpu")


@contextmanager
def stream(*name: object, device: torch.device = CPU) -> Iterator[None]:
    """Inside the block, torch draws on `device` from the start of the stream called `name`.

    The caller's own stream is put back afterwards.
    """
    generator = _default_generator(device)
    before = generator.get_state()
    generator.manual_seed(int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:7]))
    try:
        yield
    finally:
        generator.set_state(before)


def _default_generator(device: torch.device) -> torch.Generator:
    match device.type:
        case "cuda":
            return torch.cuda.default_generators[device.index]
        case "mps":
            return torch.mps._get_default_mps_generator()
    return torch.default_generator
