"""What all adapters share: names for observations, and numbers for whole sightings."""

import enum
import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tracegap.errors import Error
from tracegap.options import Discretize

_MOST_ACTIONS = 10_000
_MOST_REMEMBERED = 1_000_000
_CONTINUOUS = (
    "Give discretize=, a function from an observation to a whole number, a string, "
    "or a tuple of those."
)


def name_of(value: Any) -> str:
    """One text however a value is packed: (1, 2), [1, 2] and an array are all "(1, 2)"."""
    if isinstance(value, enum.Enum):
        return name_of(value.value)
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
        f"an observation of type {type(value).__name__} has no name to match by. {_CONTINUOUS}"
    )


def _has_fractions(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_fractions, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_has_fractions, value))
    if isinstance(value, float) or hasattr(value, "dtype"):
        array = np.asarray(value)
        return array.dtype.kind == "f" and not np.array_equal(array, np.round(array))
    return False


def _parts_of(space: Any) -> list[Any]:
    parts = getattr(space, "spaces", [])
    return list(parts.values() if isinstance(parts, Mapping) else parts)


def _is_continuous(space: Any) -> bool:
    is_box = hasattr(space, "low") and np.dtype(space.dtype).kind == "f"
    return is_box or any(map(_is_continuous, _parts_of(space)))


def _actions_of(space: Any) -> list[Any]:
    def combined(choices: list[Sequence[Any]]) -> list[Any]:
        if math.prod(map(len, choices)) > _MOST_ACTIONS:
            raise Error(
                f"the action space has more than {_MOST_ACTIONS} actions. "
                "List those to try in actions=."
            )
        return list(itertools.product(*choices))

    if hasattr(space, "nvec") or type(space).__name__ == "MultiBinary":
        sizes = np.ravel(getattr(space, "nvec", np.full(space.shape, 2)))
        starts = np.ravel(getattr(space, "start", np.zeros_like(sizes)))
        ranges: list[Sequence[Any]] = [
            range(start, start + size) for start, size in zip(starts, sizes, strict=True)
        ]
        return [np.array(each, dtype=space.dtype).reshape(space.shape) for each in combined(ranges)]
    if hasattr(space, "n"):
        start = int(getattr(space, "start", 0))
        return [action for (action,) in combined([range(start, start + int(space.n))])]
    if parts := _parts_of(space):
        tuples = combined([_actions_of(part) for part in parts])
        is_dict = isinstance(space.spaces, Mapping)
        return (
            [dict(zip(space.spaces, each, strict=True)) for each in tuples] if is_dict else tuples
        )
    raise Error(f"the action space {space} is continuous. List the actions to try in actions=.")


class Adapter:
    """A simulator as the engine sees it.

    A subclass gives `seed(seed)`, and either `reset_one()` and `step_one(action)`, or
    `reset(count)` and `step(actions)` for up to `batch` episodes. An action is an index into
    `action_values`, or -1 for an idle episode. Each answer is a number from `sighting`.
    """

    batch = 1
    observed_at_reset = True

    def __init__(
        self, name: str, action_values: Sequence[Any], discretize: Discretize | None = None
    ) -> None:
        self.name = name
        self.action_values = list(action_values)
        names = [name_of(action) for action in self.action_values]
        if len(set(names)) < len(names):
            raise Error(f"two actions of {name} are the same. List each once.")
        self.actions = len(names) if names == [str(i) for i in range(len(names))] else names
        self.discretize = discretize
        self.uses_masks = False
        self.sightings: list[tuple[str, float, int]] = []
        self._numbers: dict[tuple[str, float, int], int] = {}
        self._known: dict[Hashable, int] = {}
        self._reward_digits = 6

    @staticmethod
    def checked_actions(
        name: str,
        observation_space: Any,
        action_space: Any,
        discretize: Discretize | None,
        actions: Sequence[Any] | None,
    ) -> list[Any]:
        if discretize is None and _is_continuous(observation_space):
            raise Error(f"the observation space of {name} is continuous. {_CONTINUOUS}")
        return _actions_of(action_space) if actions is None else list(actions)

    def seed(self, seed: int) -> None:
        raise NotImplementedError

    def has_mask(self) -> bool:
        """It may reset the simulator to find out."""
        return False

    def round_rewards(self, digits: int) -> None:
        self._reward_digits = digits
        self._known.clear()

    def sighting(
        self,
        observation: Any,
        reward: Any = 0.0,
        terminated: Any = False,
        truncated: Any = False,
        mask: Any = None,
    ) -> int:
        """`mask` is that of the actions on offer next."""
        if self.discretize is not None:
            observation = self.discretize(observation)
        offered = (
            None if mask is None or terminated or truncated else np.asarray(mask, bool).tobytes()
        )
        is_array = isinstance(observation, np.ndarray)
        plain = (
            (observation.dtype, observation.shape, observation.tobytes())
            if is_array
            else observation
        )
        key = (plain, float(reward), bool(terminated), bool(truncated), offered)
        try:
            return self._known[key]
        except KeyError:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._number(observation, *key[1:])
            return self._known[key]
        except TypeError:
            return self._number(observation, *key[1:])

    def unavailable(self) -> int:
        """A masked action is never sent. It ends the episode, as nothing more would follow."""
        return self._number("(unavailable)", 0.0, True, False, None)

    def _number(
        self,
        observation: Any,
        reward: float,
        terminated: bool,
        truncated: bool,
        offered: bytes | None,
    ) -> int:
        if self.discretize is None and _has_fractions(observation):
            raise Error(f"{self.name} showed {observation!r}, which is continuous. {_CONTINUOUS}")
        name = name_of(observation) + (
            "" if offered is None else f" (mask {''.join(map(str, offered))})"
        )
        whole = (
            name,
            float(f"{reward:.{self._reward_digits}g}") if math.isfinite(reward) else reward,
            1 if terminated else 2 if truncated else 0,
        )
        if whole not in self._numbers:
            self._numbers[whole] = len(self.sightings)
            self.sightings.append(whole)
        return self._numbers[whole]


def item_of(batched: Any, index: int) -> Any:
    """One episode's part of a batch of observations."""
    if isinstance(batched, Mapping):
        return {key: item_of(part, index) for key, part in batched.items()}
    if isinstance(batched, tuple) and not isinstance(batched[0], str):
        return tuple(item_of(part, index) for part in batched)
    return batched[index]


def mask_in(observation: Any, info: Any) -> Any:
    for holder in (info, observation):
        if isinstance(holder, Mapping) and "action_mask" in holder:
            return holder["action_mask"]
    return None


def env_name(env: Any) -> str:
    return str(
        getattr(getattr(env, "spec", None), "id", None)
        or type(getattr(env, "unwrapped", env)).__name__
    )
