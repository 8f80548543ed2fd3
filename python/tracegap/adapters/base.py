"""What all adapters share: names for observations, and numbers for whole time steps."""

import enum
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.spaces import actions_of, is_continuous
from tracegap.errors import Error

# Bounds the memory of the shortcuts from what a simulator returned to its number.
MOST_REMEMBERED = 1_000_000
# As the file readers name what an action shows where it is not on offer.
UNAVAILABLE = "(unavailable)"
_IMMUTABLE = (np.number, int, str, float, np.bool_, enum.Enum, type(None))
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


def is_immutable(value: Any) -> bool:
    """Whether it can be a key. A tensor has a hash too, which stays when its contents change."""
    if isinstance(value, tuple):
        return all(map(is_immutable, value))
    return isinstance(value, _IMMUTABLE)


def _has_fractions(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_fractions, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_has_fractions, value))
    if isinstance(value, float) or hasattr(value, "dtype"):
        array = np.asarray(value)
        return array.dtype.kind == "f" and not np.array_equal(array, np.round(array))
    return False


class Ending(enum.IntEnum):
    """As the engine's."""

    NONE = 0
    TERMINATED = 1
    TRUNCATED = 2


class TimeStep(NamedTuple):
    """What one episode shows at one step. The engine reads these fields in this order."""

    symbol: str
    reward: float = 0.0
    ending: Ending = Ending.NONE
    mask: bytes = b""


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
        if not self.action_values:
            raise Error(f"{name} has no action. List at least one in actions=.")
        self._name_actions()
        self.discretize = discretize
        self.uses_masks = False
        self._time_steps: list[TimeStep] = []
        self._numbers: dict[TimeStep, int] = {}
        self._known: dict[Hashable, int] = {}
        self._reward_digits = 6

    def _name_actions(self) -> None:
        names = [self._action_name(action) for action in self.action_values]
        if len(set(names)) < len(names):
            raise Error(f"two actions of {self.name} are the same. List each once.")
        self.actions = len(names) if names == [str(i) for i in range(len(names))] else names

    def _action_name(self, action: Any) -> str:
        return name_of(action)

    @staticmethod
    def checked_actions(
        name: str,
        observation_space: Any,
        action_space: Any,
        discretize: Discretize | None,
        actions: Sequence[Any] | None,
    ) -> list[Any]:
        if discretize is None and is_continuous(observation_space):
            raise Error(f"the observation space of {name} is continuous. {_CONTINUOUS}")
        return actions_of(action_space) if actions is None else list(actions)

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
        if mask is None or terminated or truncated:
            mask = b""
        elif not isinstance(mask, bytes):
            mask = np.asarray(mask, bool).tobytes()
        if type(reward) is not float:
            reward = float(reward.item() if hasattr(reward, "item") else reward)
        rest = (reward, bool(terminated), bool(truncated), mask)
        if isinstance(observation, _IMMUTABLE) or is_immutable(observation):
            key: Hashable = (observation, rest)
        elif isinstance(observation, np.ndarray) and observation.dtype != object:
            key = (observation.dtype, observation.shape, observation.tobytes(), rest)
        else:
            return self._number_of(observation, *rest)
        number = self._known.get(key)
        if number is None:
            if len(self._known) == MOST_REMEMBERED:
                self._known.clear()
            number = self._known[key] = self._number_of(observation, *rest)
        return number

    def unavailable(self) -> int:
        """A masked action is never sent. It ends the episode, as nothing more would follow."""
        return self._number(TimeStep(UNAVAILABLE, ending=Ending.TERMINATED))

    def _symbol(self, observation: Any) -> str:
        if self.discretize is None and _has_fractions(observation):
            raise Error(f"{self.name} showed {observation!r}, which is continuous. {_CONTINUOUS}")
        return name_of(observation)

    def _number_of(
        self, observation: Any, reward: float, terminated: bool, truncated: bool, mask: bytes
    ) -> int:
        # No NaN equals another, but a key finds the very same one.
        rounded = math.nan if math.isnan(reward) else float(f"{reward:.{self._reward_digits}g}")
        ending = Ending.TERMINATED if terminated else Ending.TRUNCATED if truncated else Ending.NONE
        return self._number(TimeStep(self._symbol(observation), rounded, ending, mask))

    def _number(self, step: TimeStep) -> int:
        if step not in self._numbers:
            self._numbers[step] = len(self._time_steps)
            self._time_steps.append(step)
        return self._numbers[step]
