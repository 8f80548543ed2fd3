"""Observations and actions, however they are nested: their names, copies and equality."""

import copy
import enum
from collections.abc import Iterable, Mapping, MutableMapping, MutableSequence, MutableSet
from typing import Any

import numpy as np

from tracegap.errors import Error

IMMUTABLE = (np.number, int, str, float, np.bool_, enum.Enum, type(None))
NEEDS_SYMBOLS = (
    "Give discretize=, a function from an observation to a whole number, a string, "
    "or a tuple of those."
)
_ROUND_BRACKETS = str.maketrans("[]", "()")


def name_of(value: Any) -> str:
    """One text however a value is packed: (1, 2), [1, 2] and an array are all "(1, 2)"."""
    if isinstance(value, enum.Enum):
        return name_of(value.value)
    is_grid = isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.ndim > 0
    if is_grid and min(value.shape) > 1:
        return repr(value.tolist()).translate(_ROUND_BRACKETS)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(sorted(f"{key}: {name_of(item)}" for key, item in value.items())) + "}"
        )
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(name_of, value))) + "}"
    if isinstance(value, list | tuple):
        return name_of(value[0]) if len(value) == 1 else "(" + ", ".join(map(name_of, value)) + ")"
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    if value is None or isinstance(value, str | bytes | float):
        return str(value) or "(empty)"
    raise Error(
        f"an observation of type {type(value).__name__} has no name to match by. {NEEDS_SYMBOLS}"
    )


def is_immutable(value: Any) -> bool:
    """Whether it can be a key. A tensor has a hash too, which stays when its contents change."""
    if isinstance(value, tuple):
        return all(map(is_immutable, value))
    return isinstance(value, IMMUTABLE)


def has_fractions(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(has_fractions, value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_fractions, value))
    if isinstance(value, float) or hasattr(value, "dtype"):
        array = np.asarray(value)
        return array.dtype.kind == "f" and not np.array_equal(array, np.round(array))
    return False


def are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(are_equal(first[k], second[k]) for k in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(are_equal, first, second))
    first, second = np.asarray(first), np.asarray(second)
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return bool(np.array_equal(first, second, equal_nan=are_floats))


def copied(value: Any) -> Any:
    """For code that may change arrays and containers. Other objects may go by their identity."""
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
