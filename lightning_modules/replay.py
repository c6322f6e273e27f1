"""CUDA graphs. A small network's pass is a hundred short kernels, which take longer to launch than to run."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

PLAIN_CALLS = 2  # in which the libraries choose their kernels
KNOWN_LAYERS = ("torch.nn.modules.", "lightning_modules.networks.layers")


class Recorder:
    """Wraps passes that take turns. They share memory, so a result holds only until an earlier pass runs again."""

    def __init__(self, device: torch.device) -> None:
        self.on_gpu = device.type == "cuda"
        if self.on_gpu:
            self.stream, self.pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def __call__[Result](self, work: Callable[..., Result], network: nn.Module) -> Callable[..., Result]:
        """`work` takes tensors through `network`, and may fill its gradients."""
        return _Replayed(work, network, self) if self.on_gpu and is_replayable(network) else work


def is_replayable(network: nn.Module) -> bool:
    """A replay skips the Python, so other people's layers and hooks, which may branch or draw there, rule it out."""
    return all(
        type(layer).__module__.startswith(KNOWN_LAYERS)
        and not (layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks)
        and getattr(layer, "momentum", 0) is not None  # such a norm reads its count on the host
        for layer in network.modules()
    )


class _Replayed[Result]:
    def __init__(self, work: Callable[..., Result], network: nn.Module, recorder: Recorder) -> None:
        self.work, self.network, self.recorder = work, network, recorder
        self.calls = 0

    def __call__(self, *inputs: Tensor) -> Result:
        self.calls += 1
        if self.calls == PLAIN_CALLS + 1:
            self._record(inputs)
        if self.calls <= PLAIN_CALLS or [x.shape for x in inputs] != [x.shape for x in self.inputs]:
            return self.work(*inputs)
        for recorded, given in zip(self.inputs, inputs, strict=True):
            recorded.copy_(given)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
        return self.result

    def _record(self, inputs: tuple[Tensor, ...]) -> None:
        self.inputs, self.graph = [x.clone() for x in inputs], torch.cuda.CUDAGraph()
        others_may_copy = "thread_local"  # a loader's thread pins memory meanwhile
        with torch.cuda.graph(self.graph, self.recorder.pool, self.recorder.stream, others_may_copy):
            self.result = self.work(*self.inputs)
        self.gradients = [(each, each.grad) for each in self.network.parameters() if each.grad is not None]
        self.network.zero_grad()
