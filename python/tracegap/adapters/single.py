"""A Gymnasium environment, which runs one episode at a time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tracegap._types import Discretize
from tracegap.adapters.base import MOST_REMEMBERED, Adapter, Block
from tracegap.adapters.continuous import actions_for
from tracegap.adapters.copies import Copier
from tracegap.adapters.layers import LastObservation, env_name, reset_answer, step_answer
from tracegap.adapters.masks import Masks, mask_in, mask_method_of
from tracegap.adapters.names import is_immutable


class Environment(Adapter):
    """A Gymnasium environment, with all its wrappers."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        name = env_name(env)
        chosen = actions_for(env.action_space) if actions is None else actions
        super().__init__(name, chosen, discretize)
        self._env = env
        self.masks = Masks(name, env.action_space, self.action_values)
        self._mask_method = mask_method_of(env)
        self._last = LastObservation(name)
        self._seed: int | None = None
        self._offered: bytes | None = None
        self._plain = False
        self._copier: Copier | None = None
        # Looked up before `sighting` is called, which would cost a good part of a quick step.
        self._quick: dict[tuple[Any, ...], int] = {}

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._plain = not (self.discretize or self.uses_masks or self.observation_layout)
        self._offered = None
        self._quick.clear()
        if self._copier is not None:
            self._copier.seed(seed)

    def declared_space(self) -> Any:
        return getattr(self._env, "observation_space", None)

    def may_be_tried(self) -> bool:
        return True

    def _read_like(self, other: Any) -> None:
        super()._read_like(other)
        self.masks = other.masks

    def _begin_trial(self) -> None:
        self._plain, self._offered = False, None

    def has_mask(self) -> bool:
        answer = reset_answer(self.name, self._env.reset())
        if self.masks.are_among(self._mask_candidates(*answer)):
            return True
        # Some give their first mask after a step. If that fails, the run will too, and say so.
        with suppress(Exception):
            continuous = self.continuous_actions
            action = continuous.lowest() if continuous else self.action_values[0]
            observation, *_, info = self._env.step(action)
            return self.masks.are_among(self._mask_candidates(observation, info))
        return False

    def _mask_candidates(self, observation: Any, info: Any) -> list[Any]:
        return [self._mask_method and self._mask_method(), mask_in(info), mask_in(observation)]

    def _see(
        self,
        observation: Any,
        info: Any,
        reward: Any = 0.0,
        terminated: Any = False,
        truncated: Any = False,
    ) -> int:
        ended = bool(terminated or truncated)
        if self.uses_masks and not ended:
            self._offered = self.masks.offered(self._mask_candidates(observation, info))
        if isinstance(info, Mapping) and info.get("final_observation") is not None:
            self._plain = False
            observation = self._last.of(observation, info["final_observation"], ended)
        shown = (observation, reward, terminated, truncated)
        number = self.sighting(*shown, mask=self._offered)
        self._plain = self._plain and is_immutable(shown)
        if self._plain and len(self._quick) < MOST_REMEMBERED:
            self._quick[shown] = number
        return number

    def reset_one(self) -> int:
        seed, self._seed = self._seed, None
        answer = self._env.reset() if seed is None else self._env.reset(seed=seed)
        return self._see(*reset_answer(self.name, answer))

    def step_one(self, action: Any) -> int:
        if self._offered is not None and not self._offered[action]:
            return self.unavailable()
        answer = self._env.step(action if self.continuous_actions else self.action_values[action])
        if self._plain:
            try:
                return self._quick[answer[:-1]]
            except (KeyError, TypeError):
                pass
        return self._see_step(answer)

    def prepare_copies(self) -> None:
        self._copier = Copier(self.name, self._env)

    def step_copies(self, actions: list[int]) -> list[int]:
        assert self._copier is not None
        with self._copier.twin() as twin, self._undone("_plain"):
            self._env, self._mask_method = twin, self._mask_method and mask_method_of(twin)
            return [self.step_one(actions[0])]

    def _see_step(self, answer: Any) -> int:
        observation, reward, terminated, truncated, info = step_answer(self.name, answer)
        return self._see(observation, info, reward, terminated, truncated)

    def _direct_step(self) -> Callable[[Any], Any] | None:
        is_simple = self.observation_layout and self.observation_layout.is_one_array
        is_direct = is_simple and self._keeps(Environment, "step_one", "sighting")
        return self._env.step if is_direct and not self.uses_masks else None

    def _block_of_answer(self, answer: Any) -> Block:
        """For an answer of the direct step that the engine cannot read itself."""
        return self._block([self._see_step(answer)])
