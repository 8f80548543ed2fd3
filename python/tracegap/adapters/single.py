"""A Gymnasium environment, which runs one episode at a time."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tracegap._types import Discretize
from tracegap.adapters.base import MOST_REMEMBERED, Adapter, is_immutable
from tracegap.adapters.layers import LastObservation, env_name, reset_answer, step_answer
from tracegap.adapters.masks import Masks, mask_in, mask_method_of


class Environment(Adapter):
    """A Gymnasium environment, with all its wrappers."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        name = env_name(env)
        super().__init__(
            name,
            self.checked_actions(
                name, getattr(env, "observation_space", None), env.action_space, discretize, actions
            ),
            discretize,
        )
        self._env = env
        self.masks = Masks(name, env.action_space, self.action_values)
        self._mask_method = mask_method_of(env)
        self._last = LastObservation(name)
        self._seed: int | None = None
        self._offered: bytes | None = None
        self._plain = False
        # Looked up before `sighting` is called, which would cost a good part of a quick step.
        self._quick: dict[tuple[Any, ...], int] = {}

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._plain = self.discretize is None and not self.uses_masks
        self._offered = None
        self._quick.clear()

    def has_mask(self) -> bool:
        answer = reset_answer(self.name, self._env.reset())
        if self.masks.are_among(self._mask_candidates(*answer)):
            return True
        # Some give their first mask after a step. If that fails, the run will too, and say so.
        with suppress(Exception):
            observation, *_, info = self._env.step(self.action_values[0])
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

    def step_one(self, action: int) -> int:
        if self._offered is not None and not self._offered[action]:
            return self.unavailable()
        answer = self._env.step(self.action_values[action])
        if self._plain:
            try:
                return self._quick[answer[:-1]]
            except (KeyError, TypeError):
                pass
        observation, reward, terminated, truncated, info = step_answer(self.name, answer)
        return self._see(observation, info, reward, terminated, truncated)
