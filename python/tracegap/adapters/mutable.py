"""Copies for the user's code, which may change what it is given in place."""

import copy
from collections.abc import Iterable, MutableMapping, MutableSequence, MutableSet
from typing import Any

import numpy as np

from tracegap.adapters.names import IMMUTABLE


def copied(value: Any) -> Any:
    """Of arrays, tensors and containers. Any other object may be known by its identity."""
    if isinstance(value, np.ndarray):
        twin = value.copy()
        for index in np.ndindex(value.shape) if value.dtype.kind == "O" else ():
            twin[index] = copied(value[index])
        return twin
    if isinstance(value, IMMUTABLE):
        return value
    if isinstance(value, tuple):
        parts = list(map(copied, value))
        is_same = all(part is old for part, old in zip(parts, value, strict=True))
        return value if is_same else getattr(type(value), "_make", tuple)(parts)
    if isinstance(value, dict | list):
        container = copy.copy(value)
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            container[key] = copied(part)
        return container
    if isinstance(value, MutableMapping | MutableSequence | MutableSet):
        return copy.deepcopy(value)
    return value.clone() if hasattr(value, "__array__") and hasattr(value, "clone") else value


class _Copying(list[Any]):
    def __getitem__(self, index: Any) -> Any:
        return copied(super().__getitem__(index))


def protected(values: Iterable[Any]) -> list[Any]:
    """A list whose index gives a copy. Where none is needed it is a plain one, which is quicker."""
    listed = list(values)
    return listed if all(copied(each) is each for each in listed) else _Copying(listed)
