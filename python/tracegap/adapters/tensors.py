"""PyTorch's tensors, which NumPy cannot read while they are on a GPU."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracegap.adapters.layers import FINAL_KEYS, layers_of

_READ_KEYS = (*FINAL_KEYS, "action_mask")


def _changed(change: Callable[[Any], Any], value: Any) -> Any:
    """Its dicts and tuples, with each of their leaves changed."""
    if isinstance(value, Mapping):
        return {key: _changed(change, part) for key, part in value.items()}
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_changed(change, part) for part in value)
    return change(value)


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach") and hasattr(value, "cpu")


def on_host(value: Any) -> Any:
    return _changed(lambda leaf: leaf.detach().cpu().numpy() if _is_tensor(leaf) else leaf, value)


def device_for_actions(env: Any, observation: Any, is_batched: bool) -> Any:
    """None unless it works in tensors. Many a single environment only shows them, on the CPU."""
    leaves: list[Any] = []
    _changed(leaves.append, observation)
    has_device = is_batched or any(hasattr(each, "device") for each in layers_of(env))
    devices = (leaf.device for leaf in leaves if _is_tensor(leaf))
    return next((each for each in devices if has_device or str(each) != "cpu"), None)


@dataclass
class OnHost:
    """An environment whose tensors are on `device`, as one that takes and gives NumPy's arrays."""

    env: Any
    device: Any

    def _sent(self, value: Any) -> Any:
        import torch

        return _changed(lambda leaf: torch.as_tensor(np.asarray(leaf), device=self.device), value)

    @staticmethod
    def received(answer: Any) -> Any:
        """Most of an info is left where it is, as each copy waits for the device."""
        *shown, info = answer
        if isinstance(info, Mapping):
            info = {**info, **{key: on_host(info[key]) for key in _READ_KEYS if key in info}}
        return *map(on_host, shown), info

    def reset(self, **settings: Any) -> Any:
        return self.received(self.env.reset(**settings))

    def step(self, action: Any) -> Any:
        return self.received(self.env.step(self._sent(action)))
