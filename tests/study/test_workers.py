import os

import pytest
import torch

from study import workers
from study.hardware import Hardware, hardware


@pytest.mark.parametrize(("capabilities", "precision"), [([9, 8], "bf16"), ([9, 7], "32"), ([6], "32")])
def test_the_default_precision_is_one_that_every_gpu_has(monkeypatch, capabilities, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: (capabilities[gpu], 0))
    assert hardware() == Hardware("cuda", len(capabilities), precision)


def test_each_worker_sees_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setattr(workers, "hardware", lambda: Hardware("cuda", 2, "bf16"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with workers.open_workers() as local:
        futures = [local.submit(os.getenv, "CUDA_VISIBLE_DEVICES") for _ in range(local.count)]
        assert [future.result() for future in futures] == ["3", "5"]
