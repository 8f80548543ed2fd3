"""Gymnasium's and gymnax's spaces, which are told apart by what they can do."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracegap.adapters.mutable import copied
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
class Dict:
    spaces: Mapping[Any, Any]


@dataclass(frozen=True)
class Tuple:
    spaces: Sequence[Any]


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


def _is_bounded(space: Any) -> bool:
    return all(np.isfinite(np.asarray(end, float)).all() for end in (space.low, space.high))


def ranges_of(space: Any) -> list[range] | None:
    """The values of each number in a space that is one whole number, or an array of them."""
    if hasattr(space, "nvec"):
        starts, sizes = getattr(space, "start", 0), space.nvec
    elif is_a(space, "MultiBinary"):
        starts, sizes = 0, np.full(space.shape, 2)
    elif hasattr(space, "n"):
        starts, sizes = getattr(space, "start", 0), space.n
    elif hasattr(space, "low") and not is_continuous(space) and _is_bounded(space):
        starts = np.broadcast_to(space.low, space.shape).astype(object)
        sizes = np.asarray(space.high).astype(object) - starts + 1
    else:
        return None
    return [
        range(int(start), int(start) + int(size)) for start, size in np.broadcast(starts, sizes)
    ]


def _combined(choices: Sequence[Sequence[Any]]) -> list[Any]:
    if math.prod(len(each[: _MOST_ACTIONS + 1]) for each in choices) > _MOST_ACTIONS:
        raise Unlisted(f"the action space has more than {_MOST_ACTIONS} actions.")
    return list(itertools.product(*choices))


def actions_of(space: Any) -> list[Any]:
    if (ranges := ranges_of(space)) is not None:
        if hasattr(space, "n") and not is_a(space, "MultiBinary"):
            return [action for (action,) in _combined(ranges)]
        return [np.array(each, space.dtype).reshape(space.shape) for each in _combined(ranges)]
    parts = [actions_of(part) for part in parts_of(space)]
    if not parts:
        raise Unlisted(f"the action space {space} cannot be listed.")
    if is_a(space, "OneOf"):
        return [(index, action) for index, part in enumerate(parts) for action in part]
    if isinstance(space.spaces, Mapping):
        return [dict(zip(space.spaces, each, strict=True)) for each in _combined(parts)]
    return _combined(parts)


def stacked(values: Sequence[Any], space: Any) -> Any:
    """One action for each episode, as a batch."""
    if is_a(space, "OneOf"):
        return tuple(values)
    if not (parts := parts_of(space)):
        return np.array(values)
    if isinstance(space.spaces, Mapping):
        return {
            key: stacked([value[key] for value in values], part)
            for key, part in space.spaces.items()
        }
    return tuple(stacked([value[i] for value in values], part) for i, part in enumerate(parts))


def picked(batch: Any, indices: Any, space: Any) -> Any:
    """A new batch, of these members of another."""
    if is_a(space, "OneOf"):
        return tuple(copied(batch[i]) for i in indices)
    if not (parts := parts_of(space)):
        return copied(batch[indices]) if batch.dtype == object else batch[indices]
    if isinstance(space.spaces, Mapping):
        return {key: picked(batch[key], indices, part) for key, part in space.spaces.items()}
    return tuple(picked(batch[i], indices, part) for i, part in enumerate(parts))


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
