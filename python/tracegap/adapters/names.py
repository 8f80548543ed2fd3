"""The text by which an observation or an action is matched."""

import enum
from collections.abc import Mapping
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
