"""Gymnasium's and gymnax's spaces, which are told apart by what they can do."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracegap.adapters.values import copied
from tracegap.errors import Error

# The engine's limit. It is checked here too, as listing a larger space could fill the memory.
_MOST_ACTIONS = 10_000


class Unlisted(Error):
    """A space has too many actions to list."""


@dataclass(frozen=True)
class Box:
    """Arrays between two bounds, as Gymnasium's `Box`, for those who do not have that."""

    low: Any
    high: Any
    shape: tuple[int, ...]
    dtype: Any = np.float32


@dataclass(frozen=True)
class Product:
    """As Gymnasium's `Dict` or `Tuple`."""

    spaces: Any


def is_a(value: Any, kind: str) -> bool:
    """`isinstance`, for a library that need not be installed."""
    kinds = type(value).__mro__
    # Gymnasium's Tuple is one of Python's own Sequences, and that is not its Sequence space.
    return any(each.__name__ == kind and each.__module__ != "collections.abc" for each in kinds)


def is_space(value: Any) -> bool:
    return any(hasattr(value, field) for field in ("low", "n", "nvec", "spaces"))


def parts_of(space: Any) -> list[Any]:
    parts = getattr(space, "spaces", [])
    return list(parts.values() if isinstance(parts, Mapping) else parts)


def has_part(space: Any, kind: str) -> bool:
    return is_a(space, kind) or any(has_part(part, kind) for part in parts_of(space))


def is_continuous(space: Any) -> bool:
    is_box = hasattr(space, "low") and np.dtype(space.dtype).kind == "f"
    return is_box or any(map(is_continuous, parts_of(space)))


def is_product(space: Any) -> bool:
    """Whether its values have a part for each of its own."""
    return bool(parts_of(space)) and not is_a(space, "OneOf")


def by_part(space: Any, *values: Any) -> list[tuple[Any, ...]]:
    """Each part of a product, with what the values hold for it."""
    keys = space.spaces if isinstance(space.spaces, Mapping) else range(len(space.spaces))
    return [(space.spaces[key], *(value[key] for value in values)) for key in keys]


def _packed(space: Any, parts: Iterable[Any]) -> Any:
    is_keyed = isinstance(space.spaces, Mapping)
    return dict(zip(space.spaces, parts, strict=True)) if is_keyed else tuple(parts)


def mapped(of_leaf: Callable[..., Any], space: Any, *values: Any) -> Any:
    """In the space's structure: `of_leaf` of each simple space, and of the values' parts there."""
    if not is_product(space):
        return of_leaf(space, *values)
    return _packed(space, (mapped(of_leaf, *part) for part in by_part(space, *values)))


def is_one_number(space: Any) -> bool:
    return hasattr(space, "n") and not is_a(space, "MultiBinary")


def whole_number(space: Any, number: int) -> Any:
    """In the space's type. Python's own is quicker, and NumPy reads it as 64 bits."""
    dtype = np.dtype(getattr(space, "dtype", None) or np.int64)
    return number if dtype == np.int64 else dtype.type(number)


def bounds_of(space: Any) -> Any:
    """The least and the greatest of each number, if it is one number or an array of them."""
    start = getattr(space, "start", 0)
    if is_a(space, "MultiBinary"):
        ends = 0, 1
    elif hasattr(space, "nvec") or hasattr(space, "n"):
        ends = start, start + (space.nvec if hasattr(space, "nvec") else space.n) - 1
    elif hasattr(space, "low"):
        ends = space.low, space.high
    else:
        return None
    return [np.broadcast_to(end, getattr(space, "shape", None) or np.shape(end)) for end in ends]


def ranges_of(space: Any) -> list[range] | None:
    """The values of each of those numbers, if they are whole and bounded."""
    bounds = bounds_of(space)
    if bounds is None or is_continuous(space) or not np.isfinite(np.array(bounds, float)).all():
        return None
    return [range(int(low), int(high) + 1) for low, high in np.broadcast(*bounds)]


def _combined(choices: Sequence[Sequence[Any]]) -> list[Any]:
    if math.prod(len(each[: _MOST_ACTIONS + 1]) for each in choices) > _MOST_ACTIONS:
        raise Unlisted(f"the action space has more than {_MOST_ACTIONS} actions.")
    return list(itertools.product(*choices))


def actions_of(space: Any) -> list[Any]:
    if (ranges := ranges_of(space)) is not None:
        if is_one_number(space):
            return [whole_number(space, action) for (action,) in _combined(ranges)]
        return [np.array(each, space.dtype).reshape(space.shape) for each in _combined(ranges)]
    parts = [actions_of(part) for part in parts_of(space)]
    if not parts:
        raise Unlisted(f"the action space {space} cannot be listed.")
    if is_a(space, "OneOf"):
        return [(index, action) for index, part in enumerate(parts) for action in part]
    return [_packed(space, each) for each in _combined(parts)]


def stacked(values: Sequence[Any], space: Any) -> Any:
    """One action for each episode, as a batch."""

    def of_leaf(leaf: Any, *own: Any) -> Any:
        if is_a(leaf, "OneOf"):
            return own
        batch = np.array(own)
        typed = (
            batch.astype(getattr(leaf, "dtype", None) or int) if batch.dtype.kind == "i" else batch
        )
        return typed if np.array_equal(typed, batch) else batch

    return mapped(of_leaf, space, *values)


def picked(batch: Any, indices: Any, space: Any) -> Any:
    """A new batch, of these members of another."""

    def of_leaf(_: Any, own: Any) -> Any:
        if isinstance(own, tuple):
            return tuple(copied(own[i]) for i in indices)
        return copied(own[indices]) if own.dtype == object else own[indices]

    return mapped(of_leaf, space, batch)


def unstacked(batch: Any, space: Any = None) -> Sequence[Any]:
    """Each episode's part of a batch. Without a space, a tuple is taken to hold parts."""
    if isinstance(batch, Mapping):
        spaces = getattr(space, "spaces", {})
        columns = [unstacked(part, spaces.get(key)) for key, part in batch.items()]
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(batch, tuple) and (space is None or is_a(space, "Tuple")):
        parts = parts_of(space) or [None] * len(batch)
        return list(zip(*map(unstacked, batch, parts), strict=True))
    # Indexing a JAX array goes to its device each time.
    return batch if isinstance(batch, tuple | list) else list(np.asarray(batch))
