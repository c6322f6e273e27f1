"""Buffers whose shapes are known only once there is data."""

from typing import Any

from torch import Tensor, nn


class Solution(nn.Module):
    """A module that gains its buffers when it is fitted, or else when its state is loaded."""

    def keep(self, **tensors: Tensor) -> None:
        for name, tensor in tensors.items():  # a copy, as saving a view would save all of its base
            self.register_buffer(name, tensor.clone())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        own = {key.removeprefix(prefix): value for key, value in state_dict.items() if key.startswith(prefix)}
        self.keep(**{name: value for name, value in own.items() if "." not in name and isinstance(value, Tensor)})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
