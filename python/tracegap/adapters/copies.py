"""Copies of an environment's hidden state, for `moments`.

A copy shares its original's random generators. Each draw then moves the one stream on, so that no
two copies draw alike.
"""

import copy
import random
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from tracegap.adapters.spaces import is_a
from tracegap.errors import Error, blamed_on

HOOK = "tracegap_copy"
REMEDY = f"Give it a method {HOOK}(seed) that returns a copy whose chance comes from that seed."
_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
# A faulty way of copying shows in the first few episodes.
_CHECKED_COPIES = 200
# Some environments make new generators for each episode, and only the latest matter.
_MOST_GENERATORS = 1024


def _has_hook(layer: Any) -> bool:
    return hasattr(type(layer), HOOK)


def steppables(env: Any) -> list[Any]:
    """It and all in it that can be stepped, down to those that copy themselves."""
    found = [env]
    for layer in found:
        for value in () if _has_hook(layer) else getattr(layer, "__dict__", {}).values():
            for item in value if isinstance(value, list) else [value]:
                is_layer = hasattr(type(item), "step") and hasattr(type(item), "reset")
                if is_layer and all(item is not each for each in found):
                    found.append(item)
    return found


def _is_generator(value: Any) -> bool:
    # PyTorch's has that name too.
    return isinstance(value, _GENERATORS) or type(value).__name__ == "Generator"


def _is_constant(layer: Any, name: str, value: Any) -> bool:
    is_table = name == "P" and type(layer).__module__.startswith("gymnasium.envs.toy_text")
    return (
        is_table or is_a(value, "Space") or is_a(value, "EnvSpec") or isinstance(value, ModuleType)
    )


def _plain_state(layer: Any) -> dict[str, Any]:
    """The attributes that can be compared without knowing the environment."""
    state: dict[str, Any] = {}
    for name, value in getattr(layer, "__dict__", {}).items():
        if isinstance(value, np.ndarray) and value.dtype != object:
            state[name] = value.tobytes()
        elif value is None or isinstance(value, int | float | str | np.generic):
            state[name] = repr(value)
    return state


class Copier:
    def __init__(self, name: str, env: Any) -> None:
        """Refuses an environment that cannot be copied."""
        self._name = name
        self._env = env
        self._layers = steppables(env)
        self._copied = [each for each in self._layers if not _has_hook(each)]
        for layer in self._copied:
            if not hasattr(type(layer), "__deepcopy__") and (
                is_a(layer, "EzPickle") or is_a(layer, "AsyncVectorEnv") or hasattr(layer, "recv")
            ):
                raise self._refusal(f"{type(layer).__name__} keeps it where no copy reaches")
        self._constants = [
            value
            for layer in self._copied
            for name, value in getattr(layer, "__dict__", {}).items()
            if _is_constant(layer, name, value)
        ]
        self._generators: deque[Any] = deque(maxlen=_MOST_GENERATORS)
        self._checks_left = _CHECKED_COPIES
        self.seed(0)
        if len(self._copied) == len(self._layers):
            try:
                self._copy()
            except Exception as error:
                raise self._refusal(f"deepcopy raised {type(error).__name__}: {error}") from error

    def seed(self, seed: int) -> None:
        # Apart from the stream that the environment makes of the same seed.
        self._seeds = random.Random(f"copies {seed}")

    def _refusal(self, reason: str) -> Error:
        return Error(f"moments= needs copies of {self._name}'s state, and {reason}. {REMEDY}")

    def _copy(self) -> Any:
        at_hand = [
            (layer, name, value)
            for layer in self._copied
            for name, value in getattr(layer, "__dict__", {}).items()
            if _is_generator(value)
        ]
        shared = [*self._constants, *self._generators, *(value for *_, value in at_hand)]
        given = {id(value): value for value in shared}
        for layer in filter(_has_hook, self._layers):
            given[id(layer)] = getattr(layer, HOOK)(self._seeds.getrandbits(31))
        memo = dict(given)
        twin = copy.deepcopy(self._env, memo)
        if deeper := [each for each in memo.get(id(memo), ()) if _is_generator(each)]:
            self._generators.extend(deeper)
            memo = given | {id(each): each for each in deeper}
            twin = copy.deepcopy(self._env, memo)
        # A __deepcopy__ of the user's own may not heed the memo.
        for layer, name, value in at_hand:
            if id(layer) in memo:
                vars(memo[id(layer)])[name] = value
        return twin

    def _compare(self, before: list[dict[str, Any]], layers: list[Any], fault: str) -> None:
        for state, original, layer in zip(before, self._layers, layers, strict=False):
            if _has_hook(original) and layer is not original:
                continue
            now = _plain_state(layer)
            for name in state:
                if now.get(name) != state[name]:
                    raise self._refusal(fault.format(f"{type(original).__name__}.{name}"))

    @contextmanager
    def twin(self) -> Iterator[Any]:
        with blamed_on(f"copying {self._name}", Error):
            twin = self._copy()
        if self._checks_left == 0:
            yield twin
            return
        self._checks_left -= 1
        before = list(map(_plain_state, self._layers))
        self._compare(before, steppables(twin), "a copy loses {}")
        yield twin
        self._compare(before, self._layers, "a copy's step changes the original's {}")
