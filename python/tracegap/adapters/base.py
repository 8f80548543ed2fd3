"""What all adapters share. The engine reads numbered time steps, or else blocks of numbers."""

import copy
import enum
import itertools
import math
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.compiling import CompileClock
from tracegap.adapters.continuous import ContinuousActions, actions_for
from tracegap.adapters.layout import Layout, Misfit
from tracegap.adapters.spaces import is_space
from tracegap.adapters.values import (
    IMMUTABLE,
    NEEDS_SYMBOLS,
    copied,
    has_fractions,
    is_immutable,
    name_of,
    protected,
)
from tracegap.errors import Error

# Bounds the memory of the shortcut from what a simulator returned to its number.
_MOST_REMEMBERED = 1_000_000
# As the file readers name what an action shows where it is not on offer.
UNAVAILABLE = "(unavailable)"
# A trial looks for fractions in what claims to be whole. Nearly any that come do so at once.
_TRIAL_STEPS = 32
_TRIAL_EPISODES = 4
# Sightings of numbers count from here, so that an old number for a symbol is never taken for one.
_FIRST_RECEIPT = 2**48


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


class Block(NamedTuple):
    """What the episodes of a numeric simulator show. The engine reads these in this order."""

    #: Doubles, with a row for each episode.
    numbers: Any
    rewards: Sequence[float]
    #: An `Ending`, or `BARRED`.
    endings: Sequence[int]
    #: An episode that has none has an empty one. Where none has, they may be left out.
    masks: Sequence[bytes]


#: Ends an episode of a `Block` that took a masked action.
BARRED = 3
#: As the engine sends them: indices, or the doubles of continuous actions end to end.
Actions = list[int] | bytes


def ending_of(terminated: Any, truncated: Any) -> Ending:
    return Ending.TERMINATED if terminated else Ending.TRUNCATED if truncated else Ending.NONE


class Adapter:
    """A simulator as the engine sees it.

    A subclass gives `seed(seed)`, and either `reset_one()` and `step_one(action)`, or
    `reset(count)` and `step(actions)` for up to `batch` episodes. An action is an index into
    `action_values`, or -1 for an idle episode. Each answer is a number from `sighting`.

    With `shows_numbers = True`, observations are floats, arrays, or dicts and tuples of those.
    `sighting` copies them, and its number serves for that one answer.

    For continuous actions, give a space such as a `Box` as `action_values`. An action is then a
    value of that space, or None for an idle episode.

    For `moments`, give `step_copies(actions)`. It answers as `step` does, with a list, but steps
    copies of the episodes' hidden states, with chance of their own, and then drops them.
    """

    batch = 1
    observed_at_reset = True
    #: With None, it shows symbols unless the other side shows real numbers.
    shows_numbers: bool | None = None
    #: False for one that has no notion of a reward, as opposed to one that pays 0.
    states_rewards = True
    #: Only to say which numbers are meant to be whole.
    _observation_space: Any = None
    _compile_clock: CompileClock | None = None
    #: If so, it needs a seed before any step, and it may give masks without saying so.
    _is_the_users = True
    #: Whether its interface has a place for a mask. If not, a correct port to it has none.
    _can_give_masks = False

    def __init__(self, name: str, action_values: Any, discretize: Discretize | None = None) -> None:
        self.name = name
        chosen: Any = actions_for(action_values) if is_space(action_values) else action_values
        self.continuous_actions = chosen if isinstance(chosen, ContinuousActions) else None
        self.action_values = [] if self.continuous_actions else protected(chosen)
        if not self.action_values and not self.continuous_actions:
            raise Error(f"{name} has no action. List at least one in actions=.")
        self._name_actions()
        self.discretize = discretize
        self.uses_masks = False
        self._time_steps: list[TimeStep] = []
        self._numbers: dict[TimeStep, int] = {}
        self._known: dict[Hashable, int] = {}
        self._reward_digits = 6
        #: Present while it is read as numbers.
        self.observation_layout: Layout | None = None
        #: If present, it gains an observation for each symbol's name.
        self.values_by_name: dict[str, Any] | None = None
        self.trial_rewards: set[float] = set()
        self._is_on_trial = False
        self._is_unobserved = False
        self._receipts = itertools.count(_FIRST_RECEIPT)
        self._unread: dict[int, tuple[Any, float, int, bytes]] = {}

    def _name_actions(self) -> None:
        self.actions = [self._action_name(action) for action in self.action_values]
        if len(set(self.actions)) < len(self.actions):
            raise Error(f"two actions of {self.name} are the same. List each once.")

    def _action_name(self, action: Any) -> str:
        return name_of(action)

    def seed(self, seed: int) -> None:
        raise NotImplementedError

    def has_mask(self) -> bool:
        """It may reset the simulator to find out."""
        return False

    def run_notes(self) -> list[str]:
        """What a person should know about how it was run."""
        return []

    def keep_rewards(self, wanted: bool) -> None:
        """For one that puts rewards into its observations."""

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
            observation = self.discretize(copied(observation))
        if mask is None or terminated or truncated:
            mask = b""
        elif not isinstance(mask, bytes):
            mask = np.asarray(mask, bool).tobytes()
        if type(reward) is not float:
            reward = float(reward.item() if hasattr(reward, "item") else reward)
        if self.observation_layout is not None or self._is_on_trial:
            return self._receipt(observation, reward, ending_of(terminated, truncated), mask)
        rest = (reward, bool(terminated), bool(truncated), mask)
        if isinstance(observation, IMMUTABLE) or is_immutable(observation):
            key: Hashable = (observation, *rest) if mask else (observation, *rest[:-1])
        elif isinstance(observation, np.ndarray) and observation.dtype != object:
            key = (observation.dtype, observation.shape, observation.tobytes(), rest)
        else:
            return self._number_of(observation, *rest)
        number = self._known.get(key)
        if number is None:
            if len(self._known) == _MOST_REMEMBERED:
                self._known.clear()
            number = self._known[key] = self._number_of(observation, *rest)
        return number

    def unavailable(self) -> int:
        """A masked action is never sent. It ends the episode, as nothing more would follow."""
        if self.observation_layout is not None or self._is_on_trial:
            return self._receipt(None, 0.0, BARRED, b"")
        return self._number(TimeStep(UNAVAILABLE, ending=Ending.TERMINATED))

    def _symbol(self, observation: Any) -> str:
        if self.discretize is None and has_fractions(observation):
            raise Error(
                f"{self.name} showed {observation!r}, which is continuous, where symbols were "
                f"expected. {NEEDS_SYMBOLS} To compare numbers instead, declare a space of floats, "
                "or set shows_numbers in an adapter of your own."
            )
        return name_of(observation)

    def _number_of(
        self, observation: Any, reward: float, terminated: bool, truncated: bool, mask: bytes
    ) -> int:
        # No NaN equals another, but a key finds the very same one.
        rounded = math.nan if math.isnan(reward) else float(f"{reward:.{self._reward_digits}g}")
        symbol = self._symbol(observation)
        if self.values_by_name is not None and symbol not in self.values_by_name:
            self.values_by_name[symbol] = copy.deepcopy(observation)
        return self._number(TimeStep(symbol, rounded, ending_of(terminated, truncated), mask))

    def _number(self, step: TimeStep) -> int:
        if step not in self._numbers:
            self._numbers[step] = len(self._time_steps)
            self._time_steps.append(step)
        return self._numbers[step]

    # The rest is for the package, which finds out how to read it, and for the engine.

    def _another_instance(self) -> "Adapter | None":
        """One more, made and read as this one was. Only one that came from a factory has any."""
        return None

    def _reference(self) -> "Adapter | None":
        """A copy that can be restored. It is sought only during a call."""
        return None

    def prepare_copies(self) -> None:
        """Refuses if its `step_copies` would not work."""

    @contextmanager
    def _undone(self, *lasting: str) -> Iterator[None]:
        """Afterwards its attributes are bound as they were, but for the `lasting` ones."""
        before = {name: value for name, value in vars(self).items() if name not in lasting}
        try:
            yield
        finally:
            vars(self).update(before)

    def read_as(self, layout: Layout | None) -> None:
        """With no layout, it is read as symbols."""
        self.observation_layout = layout
        self._known.clear()

    def _read_like(self, other: Any) -> None:
        """Takes over what was agreed for another instance of the same simulator."""
        self.uses_masks, self.values_by_name = other.uses_masks, other.values_by_name
        self.read_as(other.observation_layout)

    def trial_observations(self, usable_actions: Sequence[int]) -> Generator[Any, None, None]:
        """Those of a few random steps. It must be closed."""
        draw = np.random.default_rng(0)
        count = 1 if hasattr(self, "step_one") else min(self.batch, _TRIAL_EPISODES)
        if self._is_the_users:
            self.seed(0)
        self._is_on_trial = True
        try:
            is_over = True
            for _ in range(_TRIAL_STEPS):
                if is_over:
                    shown = self._collected(self._reset_numbers(count))
                    yield from (each[0] for each in shown if self.observed_at_reset)
                actions = self._random_actions(draw, count, usable_actions)
                shown = self._collected(self._step_numbers(actions))
                yield from (each[0] for each in shown if each[2] != BARRED)
                self.trial_rewards.update(each[1] for each in shown)
                is_over = any(each[2] for each in shown)
        finally:
            self._is_on_trial = False

    def _random_actions(
        self, draw: np.random.Generator, count: int, among: Sequence[int]
    ) -> Actions:
        if self.continuous_actions is not None:
            return bytes(self.continuous_actions.drawn(draw, count))
        return list(draw.choice(among, count).tolist())

    def _reset_numbers(self: Any, count: int) -> Any:
        return [self.reset_one()] if hasattr(self, "step_one") else self.reset(count)

    def _step_numbers(self: Any, actions: Any) -> Any:
        """A number from `sighting` for each episode."""
        if isinstance(actions, bytes):
            decode = self.continuous_actions.action
            rows = self.continuous_actions.rows(actions)
            actions = [None if math.isnan(row[0]) else decode(row) for row in rows]
        return [self.step_one(actions[0])] if hasattr(self, "step_one") else self.step(actions)

    def _refusal(self, misfit: Misfit) -> Error:
        return Error(
            f"{self.name}'s observation{misfit}. To be compared as numbers it must keep its shape, "
            f"and a real one needs a space of floats. Or make symbols of it. {NEEDS_SYMBOLS}"
        )

    def _receipt(self, observation: Any, reward: float, ending: int, mask: bytes) -> int:
        layout = self.observation_layout
        if layout is None:
            kept = copy.deepcopy(observation)
        elif ending == BARRED or self._is_unobserved:
            kept = None
        else:
            try:
                kept = layout.numbers(observation)
            except Misfit as misfit:
                raise self._refusal(misfit) from None
        receipt = next(self._receipts)
        self._unread[receipt] = (kept, reward, ending, mask)
        return receipt

    def _collected(self, receipts: Any, idle: Sequence[bool] = ()) -> list[Any]:
        unread, self._unread = self._unread, {}
        shown = []
        for receipt, is_idle in itertools.zip_longest(receipts, idle):
            if not is_idle and receipt not in unread:
                raise Error(
                    f"{self.name} answered {receipt!r}, which is no new number from its "
                    "`sighting` method."
                )
            shown.append((None, 0.0, Ending.NONE, b"") if is_idle else unread[receipt])
        return shown

    def _block(self, receipts: Any, idle: Sequence[bool] = ()) -> Block:
        assert self.observation_layout is not None
        rows, rewards, endings, masks = zip(*self._collected(receipts, idle), strict=True)
        numbers = np.zeros((len(rows), self.observation_layout.size))
        for i, row in enumerate(rows):
            if row is not None:
                numbers[i] = row
        return Block(numbers, rewards, endings, masks)

    def _reset_block(self, count: int) -> Block:
        self._is_unobserved = not self.observed_at_reset
        try:
            return self._block(self._reset_numbers(count))
        finally:
            self._is_unobserved = False

    def _idle_among(self, actions: Actions) -> list[bool]:
        if self.continuous_actions is not None and isinstance(actions, bytes):
            return list(np.isnan(self.continuous_actions.rows(actions)[:, 0]).tolist())
        return [action < 0 for action in actions]

    def _step_block(self, actions: Actions) -> Block:
        return self._block(self._step_numbers(actions), self._idle_among(actions))

    def _name_of_numbers(self, numbers: bytes) -> str:
        layout = self.observation_layout
        assert layout is not None
        return name_of(layout.built(layout.arrays(np.frombuffer(numbers).astype(np.int64))))

    def _direct_step(self) -> Callable[[Any], Any] | None:
        """A Gymnasium `step` that the engine may call itself. It needs `_block_of_answer` too."""
        return None

    def _keeps(self, base: type, *methods: str) -> bool:
        """Whether a subclass has left these as they were, so that a shortcut may pass them by."""
        return all(
            getattr(getattr(self, name), "__func__", None) is getattr(base, name)
            for name in methods
        )
