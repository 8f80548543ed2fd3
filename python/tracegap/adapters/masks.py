"""Action masks, in the layouts of Gymnasium and of sb3-contrib."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tracegap.adapters.layers import layers_of
from tracegap.adapters.spaces import by_part, is_a, is_product, parts_of, ranges_of
from tracegap.adapters.tensors import on_host
from tracegap.errors import Error

# Bounds the memory of a shortcut, for simulators whose masks seldom repeat.
_MOST_REMEMBERED = 10_000


def mask_in(holder: Any) -> Any:
    """That of an observation or an info, if it has one."""
    return holder.get("action_mask") if isinstance(holder, Mapping) else None


def mask_method_of(env: Any) -> Callable[[], Any] | None:
    """The outermost `action_masks`. Gymnasium's wrappers do not pass it on."""
    layer = next((each for each in layers_of(env) if hasattr(each, "action_masks")), None)
    if layer is not None:
        return layer.action_masks if callable(layer.action_masks) else lambda: layer.action_masks
    # A vector environment asks its workers. Asking one for what it lacks would end its process.
    inner = getattr(env, "unwrapped", env)
    has_workers = hasattr(inner, "env_fns") and hasattr(inner, "autoreset_mode")
    if has_workers and all(inner.call("has_wrapper_attr", "action_masks")):
        return lambda: inner.call("action_masks")
    return None


def _ranges(space: Any) -> list[range]:
    """Those of all the numbers in an action, end to end."""
    if (ranges := ranges_of(space)) is not None:
        return ranges
    if not is_product(space):
        raise ValueError("the space is not made of whole numbers")
    return [each for part in parts_of(space) for each in _ranges(part)]


def _numbers(space: Any, action: Any) -> list[int]:
    if not parts_of(space):
        return [int(number) for number in np.ravel(action)]
    return [number for part in by_part(space, action) for number in _numbers(*part)]


def _flags(mask: Any) -> Any:
    """Its entries end to end, however it is nested."""
    if isinstance(mask, tuple | list) and not np.isscalar(mask[0]):
        return np.concatenate([_flags(part) for part in mask])
    flags = np.asarray(on_host(mask), float).ravel()
    if not (flags >= 0).all():
        raise ValueError("these are no flags")
    return flags


def _end_to_end(space: Any, mask: Any) -> Any:
    """A flag for each value of each number in an action."""
    ranges = _ranges(space)
    size = sum(map(len, ranges))
    if mask is None:
        return np.ones(size, bool)
    if parts_of(space) and (isinstance(mask, Mapping) or len(mask) == len(space.spaces)):
        return np.concatenate([_end_to_end(*part) for part in by_part(space, mask)])
    flags = _flags(mask)
    if is_a(space, "MultiBinary") and len(flags) == len(ranges):
        # Gymnasium gives each bit the value that it must have, or 2 for either.
        return np.stack([flags != 1, flags != 0], axis=1).ravel()
    if len(flags) != size:
        raise ValueError("the sizes differ")
    return flags != 0


class Masks:
    """Reads a simulator's masks as a byte for each of the actions that are tried."""

    def __init__(self, name: str, space: Any, actions: Sequence[Any]) -> None:
        self._name = name
        self._space = space
        self._actions = actions
        self._first_found: list[Any] = []
        self._known: dict[tuple[Any, ...], bytes | None] = {}

    def are_among(self, candidates: Sequence[Any]) -> bool:
        """Whether the simulator gives masks. From then on, a step without one bars nothing."""
        self._first_found = copy.deepcopy([each for each in candidates if each is not None])
        return bool(self._first_found)

    def check(self) -> None:
        """Refuses a mask that does not fit before a run begins."""
        self.offered(self._first_found)

    def offered(self, candidates: Sequence[Any]) -> bytes:
        """The candidates are from each place where a mask may be. An action must pass them all."""
        given = [each for each in candidates if each is not None]
        if not given:
            return b"\1" * len(self._actions) if self._first_found else b""
        # A wrapper with other actions has its own mask, and the inner one then does not fit.
        fitting = [flags for flags in map(self._remembered, given) if flags is not None]
        if not fitting:
            raise Error(
                f"{self._name} gave the action mask {given[0]!r}, which does not fit its action "
                f"space {self._space}. Give a 0 or 1 for each action, or set action_mask=False."
            )
        return fitting[0] if len(fitting) == 1 else bytes(map(min, *fitting))

    def _remembered(self, mask: Any) -> bytes | None:
        if not isinstance(mask, np.ndarray) or mask.dtype == object:
            return self._read(mask)
        key = (mask.dtype, mask.shape, mask.tobytes())
        if key not in self._known:
            if len(self._known) == _MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._read(mask)
        return self._known[key]

    def _read(self, mask: Any) -> bytes | None:
        for layout in (self._by_number, self._by_combination, self._by_listed_action):
            try:
                return bytes(layout(mask))
            except (ValueError, TypeError, LookupError):
                continue
        return None

    @cached_property
    def _places(self) -> tuple[Any, list[int]]:
        """Each action's numbers, counted from 0, and how many values each number has."""
        ranges = _ranges(self._space)
        places = [
            [each.index(n) for each, n in zip(ranges, _numbers(self._space, action), strict=True)]
            for action in self._actions
        ]
        return np.array(places), [len(each) for each in ranges]

    def _by_number(self, mask: Any) -> Any:
        places, sizes = self._places
        return _end_to_end(self._space, mask)[places + np.cumsum([0, *sizes[:-1]])].all(axis=1)

    def _by_combination(self, mask: Any) -> Any:
        places, sizes = self._places
        return _flags(mask).reshape(math.prod(sizes))[np.ravel_multi_index(places.T, sizes)] != 0

    def _by_listed_action(self, mask: Any) -> Any:
        return _flags(mask).reshape(len(self._actions)) != 0
