"""Simulators that run one episode at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap.adapters.base import Adapter, env_name, mask_in
from tracegap.errors import Error
from tracegap.options import Discretize


class Environment(Adapter):
    """A Gymnasium environment."""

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
        self._lists_all_actions = actions is None
        self._seed: int | None = None
        self._mask: Any = None
        self._plain = False
        # Looked up before `sighting` is called, which would cost a good part of a quick step.
        self._quick: dict[tuple[Any, ...], int] = {}

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._plain = self.discretize is None and not self.uses_masks
        self._quick.clear()

    def has_mask(self) -> bool:
        return self._lists_all_actions and self._mask_of(*self._env.reset()) is not None

    def _mask_of(self, observation: Any, info: Any) -> Any:
        mask = mask_in(observation, info)
        inner = getattr(self._env, "unwrapped", self._env)
        return inner.action_masks() if mask is None and hasattr(inner, "action_masks") else mask

    def _see(
        self,
        observation: Any,
        info: Any,
        reward: Any = 0.0,
        terminated: Any = False,
        truncated: Any = False,
    ) -> int:
        shown = (observation, reward, terminated, truncated)
        if self.uses_masks:
            mask = self._mask_of(observation, info)
            self._mask = None if mask is None else np.array(mask)
            return self.sighting(*shown, mask=self._mask)
        number = self.sighting(*shown)
        if self._plain and len(self._quick) < 1_000_000:
            try:
                self._quick[shown] = number
            except TypeError:
                self._plain = False
        return number

    def reset_one(self) -> int:
        if self._seed is None:
            observation, info = self._env.reset()
        else:
            observation, info = self._env.reset(seed=self._seed)
            self._seed = None
        return self._see(observation, info)

    def step_one(self, action: int) -> int:
        if self._mask is not None and self.uses_masks and not self._mask[action]:
            return self.unavailable()
        observation, reward, terminated, truncated, info = self._env.step(
            self.action_values[action]
        )
        if self._plain:
            try:
                return self._quick[observation, reward, terminated, truncated]
            except (KeyError, TypeError):
                pass
        return self._see(observation, info, reward, terminated, truncated)


class Sul(Adapter):
    """One of AALpy's systems under learning. It has its own random numbers, and takes no seed."""

    observed_at_reset = False

    def __init__(
        self, sul: Any, inputs: Sequence[Any] | None = None, discretize: Discretize | None = None
    ) -> None:
        automata = [part for part in vars(sul).values() if hasattr(part, "get_input_alphabet")]
        if inputs is None and not automata:
            raise Error(
                f"{type(sul).__name__} does not say what its inputs are. List them in actions=."
            )
        super().__init__(
            type(sul).__name__,
            automata[0].get_input_alphabet() if inputs is None else inputs,
            discretize,
        )
        self._sul = sul
        self._is_open = False

    def seed(self, seed: int) -> None:
        pass

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._sul.post()

    def reset_one(self) -> int:
        self.close()
        self._sul.pre()
        self._is_open = True
        # Nothing is shown at reset, so any sighting will do.
        return self.unavailable()

    def step_one(self, action: int) -> int:
        return self.sighting(self._sul.step(self.action_values[action]))
