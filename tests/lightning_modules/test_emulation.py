import pytest
import torch
from torch import nn

from lightning_modules.emulation import EmulatedBfloat16
from lightning_modules.randomness import stream
from lightning_modules.trainer import bare_trainer


@pytest.mark.parametrize(
    ("build", "shape"),
    [(lambda: nn.Conv2d(4, 6, 3, stride=2, padding=1), (5, 4, 9, 9)), (lambda: nn.Linear(300, 7), (5, 300))],
)
def test_outputs_and_gradients_are_the_exact_ones_rounded_once(build, shape):
    with stream("emulation"):
        layer, inputs = build().bfloat16().float(), torch.randn(shape).bfloat16().float()
        above = torch.randn_like(layer(inputs)).bfloat16()

    def both_ways(x):
        outputs = layer(x.requires_grad_())
        return outputs, *torch.autograd.grad(outputs, [x, *layer.parameters()], above.to(outputs.dtype))

    with EmulatedBfloat16().train_step_context():
        emulated = both_ways(inputs)
    layer.double()
    assert emulated[0].dtype == torch.bfloat16
    for ours, exact in zip(emulated, both_ways(inputs.detach().double()), strict=True):
        assert (ours.double() == exact.bfloat16().double()).float().mean() > 0.99  # all but a rare near tie


def test_what_a_method_keeps_in_float32_stays_so():
    rows = torch.full((2, 2), 1 + 2**-12)
    with EmulatedBfloat16().train_step_context(), torch.autocast("cpu", enabled=False):
        assert torch.equal(rows @ torch.eye(2), rows)


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
@pytest.mark.parametrize(
    ("precision", "native", "emulated"), [("bf16", False, True), ("bf16", True, False), ("32", False, False)]
)
def test_only_a_processor_that_lacks_bfloat16_emulates_it(monkeypatch, precision, native, emulated):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    trainer = bare_trainer("cpu", precision)
    assert trainer.precision.startswith(precision)
    assert isinstance(trainer.precision_plugin, EmulatedBfloat16) == emulated
