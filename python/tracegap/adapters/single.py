"""A Gymnasium environment, which runs one episode at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from tracegap.adapters.base import MOST_REMEMBERED, Block
from tracegap.adapters.layers import reset_answer, step_answer
from tracegap.adapters.layout import Layout
from tracegap.adapters.library import LibraryAdapter
from tracegap.adapters.masks import mask_in
from tracegap.adapters.names import is_immutable


class Environment(LibraryAdapter):
    """A Gymnasium environment, with all its wrappers."""

    _offered: bytes | None = None
    #: Whether `_quick` is in use.
    _plain = False

    @cached_property
    def _quick(self) -> dict[tuple[Any, ...], int]:
        """Looked up before `sighting` is called, which would cost a good part of a quick step."""
        return {}

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self._plain = not (self.discretize or self.uses_masks or self.observation_layout)
        self._offered = None
        self._quick.clear()

    def read_as(self, layout: Layout | None) -> None:
        super().read_as(layout)
        self._plain, self._offered = False, None

    def _probe_masks(self) -> Iterator[Sequence[Sequence[Any]]]:
        yield [self._mask_candidates(*reset_answer(self.name, self._env.reset()))]
        continuous = self.continuous_actions
        action = continuous.lowest() if continuous else self.action_values[0]
        observation, *_, info = self._env.step(action)
        yield [self._mask_candidates(observation, info)]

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
        return self._see(*reset_answer(self.name, self._reset_env()))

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
