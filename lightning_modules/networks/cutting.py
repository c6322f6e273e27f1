"""Any classifier as named stages, by tracing it with `torch.fx`.

Only the containers that hold a cut are traced into. Every other submodule is called as it is, so what it does inside
need not be traceable.
"""

import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor, fx, nn

FEWEST_STAGES, MOST_STAGES = 4, 8  # before the head, when the cuts are chosen here
ROOT = "model"


class CannotCutError(ValueError):
    """The message says why, in one line."""


@dataclass(frozen=True)
class Cut:
    """`stages` share their tensors with the model. `names` are the model's own; the last is its head."""

    stages: nn.Sequential
    names: tuple[str, ...]


def cut(model: nn.Module, after: Sequence[str] | None = None) -> Cut:
    """Cut `model` after the named submodules, or else before each of its main blocks. The head is a stage alone.

    A stage is named for its last block, and takes in the activation, pooling and normalisation that follow it.
    """
    trace = _Trace(model)
    for name in after or ():
        trace.open_around(name)
    while (head := trace.blocks[-1]) and trace.can_open(head):
        trace.open(head)
    ends = _named_ends(trace, after) if after else _chosen_ends(trace)
    if not ends:
        raise CannotCutError("there is no point before its last layer that all of its data passes through")
    names = [*ends.values(), trace.name(trace.blocks[-1])]
    stages = [trace.stage(start, stop) for start, stop in pairwise([1, *ends, len(trace.nodes) - 1])]
    owned = [id(tensor) for stage in stages for tensor in stage.parameters()]
    if len(owned) != len(set(owned)):
        raise CannotCutError("two of its stages share a parameter")
    keys = (name.replace(".", "_") for name in names)
    return Cut(nn.Sequential(OrderedDict(zip(keys, stages, strict=True))), tuple(names))


def with_new_head(model: nn.Module, classes: int) -> nn.Module:
    """`model`, with its last layer replaced by a fresh one that has `classes` outputs."""
    name = cut(model).names[-1]
    head = model.get_submodule(name)
    if isinstance(head, nn.Linear):
        model.set_submodule(name, nn.Linear(head.in_features, classes, bias=head.bias is not None))
    elif isinstance(head, nn.Conv2d) and head.kernel_size == (1, 1):
        model.set_submodule(name, nn.Conv2d(head.in_channels, classes, 1, bias=head.bias is not None))
    else:
        raise CannotCutError(f"its last layer, {name}, is not a linear classifier")
    return model


def under_original_names(stage_weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The stages' state dict, keyed as the uncut model's is."""
    return {key.partition(f".{ROOT}.")[2]: tensor for key, tensor in stage_weights.items() if f".{ROOT}." in key}


def _chosen_ends(trace: _Trace) -> dict[int, str]:
    """For each stage but the head, the position of the first node after it, and its name."""
    while len(ends := trace.ends()) < FEWEST_STAGES and (closed := list(filter(trace.can_open, trace.blocks))):
        trace.open(max(closed, key=trace.weight_layers))
    positions = list(ends)
    stride = max(math.ceil((len(positions) - 1) / (MOST_STAGES - 1)), 1)
    return {position: ends[position] for position in sorted({*positions[:1], *positions[::-stride]})}


def _named_ends(trace: _Trace, after: Sequence[str]) -> dict[int, str]:
    head, ends = trace.blocks[-1], {}
    for name in after:
        calls = [position for position, node in enumerate(trace.nodes) if trace.is_within(node, name)]
        if not calls or calls[-1] >= trace.nodes.index(head):
            raise CannotCutError(f"{name} does not run before its last layer")
        if len(trace.crossing(calls[-1] + 1)) != 1:
            raise CannotCutError(f"a skip connection passes around {name}")
        ends[calls[-1] + 1] = name
    ends = dict(sorted(ends.items()))
    for before_head, name in list(trace.ends().items())[-1:]:
        if not any(max(ends) <= trace.nodes.index(block) < before_head for block in trace.blocks):
            name = ends.pop(max(ends))  # only pooling and the like are left, and they belong to the last stage
        ends[before_head] = name
    return ends


class _Trace(fx.Tracer):
    """The model's graph, in which every submodule that has not been opened is one node."""

    def __init__(self, model: nn.Module) -> None:
        from timm.models import get_notrace_functions

        super().__init__(autowrap_functions=tuple(get_notrace_functions()))  # those that timm knows to be untraceable
        self.wrapped = nn.Sequential(OrderedDict({ROOT: model}))  # so that optional arguments keep their defaults
        self.opened = {ROOT}
        self._retrace()

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return module_qualified_name not in self.opened

    def name(self, node: fx.Node) -> str:
        return str(node.target).removeprefix(f"{ROOT}.")

    def is_within(self, node: fx.Node, name: str) -> bool:
        return node.op == "call_module" and f"{self.name(node)}.".startswith(f"{name}.")

    def weight_layers(self, node: fx.Node) -> int:
        if node.op != "call_module":
            return 0
        return sum(weight.dim() > 1 for weight in self.wrapped.get_submodule(str(node.target)).parameters())

    def can_open(self, node: fx.Node) -> bool:
        parts = self.wrapped.get_submodule(str(node.target)).children()
        return any(weight.dim() > 1 for part in parts for weight in part.parameters())

    def open(self, node: fx.Node) -> None:
        self.opened.add(str(node.target))
        self._retrace()

    def open_around(self, name: str) -> None:
        if f"{ROOT}.{name}" not in dict(self.wrapped.named_modules()):
            raise CannotCutError(f"it has no submodule called {name}")
        parts = [ROOT, *name.split(".")]
        self.opened |= {".".join(parts[:length]) for length in range(1, len(parts))}
        self._retrace()

    def crossing(self, position: int) -> list[fx.Node]:
        """The values from before `position` that are used from there on."""
        later = set(self.nodes[position:])
        return [node for node in self.nodes[:position] if node.op != "get_attr" and not later.isdisjoint(node.users)]

    def ends(self) -> dict[int, str]:
        """The positions of the blocks that one value alone leads into, each with the name of the block before it."""
        starts = ((self.nodes.index(block), self.name(before)) for before, block in pairwise(self.blocks))
        return {position: name for position, name in starts if len(self.crossing(position)) == 1}

    def stage(self, start: int, stop: int) -> fx.GraphModule:
        graph = fx.Graph()
        given = graph.call_method("clone", (graph.placeholder("x"),))  # several runs may share this input
        copies = dict.fromkeys(self.crossing(start), given)

        def copy(node: fx.Node) -> fx.Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy)
            return copies[node]

        for node in self.nodes[start:stop]:
            if node.op != "get_attr":  # a tensor belongs to the stage that uses it
                copy(node)
        if len(results := self.crossing(stop)) != 1:
            raise CannotCutError("it returns more than one tensor of class scores")
        graph.output(copies[results[0]])
        return fx.GraphModule(self.wrapped, graph)

    def _retrace(self) -> None:
        modes = {module: module.training for module in self.wrapped.modules()}
        try:
            self.wrapped.train()
            training = list(self.trace(self.wrapped).nodes)
            self.wrapped.eval()
            graph = self.trace(self.wrapped)
        except Exception as error:  # tracing runs the model's own code
            raise CannotCutError(f"torch.fx cannot trace it: {str(error).partition(chr(10))[0]}") from error
        finally:
            for module, mode in modes.items():
                module.training = mode
        if [node.op for node in training] != [node.op for node in graph.nodes]:
            raise CannotCutError("it takes one path in training and another in evaluation")
        for node, twin in zip(list(graph.nodes), training, strict=True):
            if node.kwargs.get("training") is False and twin.kwargs["training"] is True:  # F.dropout(x, self.training)
                with graph.inserting_before(node):
                    node.update_kwarg("training", graph.create_node("get_attr", "training"))
            if (node.op, node.target) == ("call_method", "view"):  # which fails on channels-last tensors
                node.target = "reshape"
        self.nodes = list(graph.nodes)
        self.blocks = [node for node in self.nodes if self.weight_layers(node)]
        if not self.blocks:
            raise CannotCutError("it has no layers with weights")
