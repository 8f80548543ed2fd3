"""Simulators that run many episodes side by side.

All episodes begin at one reset, and one that has ended is ignored until the next. So it does not
matter when a simulator would begin its next episode.
"""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tracegap.adapters.base import Adapter, env_name, item_of, mask_in
from tracegap.options import Discretize


def _stacked(values: Sequence[Any]) -> Any:
    if isinstance(values[0], Mapping):
        return {key: _stacked([value[key] for value in values]) for key in values[0]}
    if isinstance(values[0], tuple):
        return tuple(map(_stacked, zip(*values, strict=True)))
    return np.array(values)


class VectorEnvironment(Adapter):
    """A Gymnasium vector environment, in any autoreset mode."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        name = env_name(env)
        spaces = [
            getattr(env, f"single_{kind}_space", None) or getattr(env, f"{kind}_space")
            for kind in ("observation", "action")
        ]
        super().__init__(
            name, self.checked_actions(name, spaces[0], spaces[1], discretize, actions), discretize
        )
        self.batch = int(getattr(env, "num_envs", None) or len(env))
        self._env = env
        self._lists_all_actions = actions is None
        # Environments of one class can share a `metadata`, so the attribute comes first.
        mode = getattr(getattr(env, "unwrapped", env), "autoreset_mode", None) or getattr(
            env, "metadata", {}
        ).get("autoreset_mode")
        self._resets_by_hand = getattr(mode, "value", mode) == "Disabled"
        self._seed: int | None = None
        self._masks: Any = None

    def seed(self, seed: int) -> None:
        self._seed = seed

    def has_mask(self) -> bool:
        return self._lists_all_actions and mask_in(*self._env.reset()) is not None

    def _reset_all(self) -> Any:
        seed, self._seed = self._seed, None
        return self._env.reset() if seed is None else self._env.reset(seed=seed)

    def _keep_masks(self, observations: Any, info: Any) -> None:
        masks = mask_in(observations, info) if self.uses_masks else None
        self._masks = None if masks is None else list(masks)

    def _mask(self, index: int) -> Any:
        return None if self._masks is None else self._masks[index]

    def _is_offered(self, index: int, action: int) -> bool:
        return action >= 0 and (self._mask(index) is None or bool(self._masks[index][action]))

    def reset(self, count: int) -> list[int]:
        observations, info = self._reset_all()
        self._keep_masks(observations, info)
        return [self.sighting(item_of(observations, i), mask=self._mask(i)) for i in range(count)]

    def step(self, actions: list[int]) -> list[int]:
        wanted = actions + [-1] * (self.batch - len(actions))
        offered = [self._is_offered(i, action) for i, action in enumerate(wanted)]
        taken = [
            action if offered[i] else 0 if self._mask(i) is None else int(np.argmax(self._masks[i]))
            for i, action in enumerate(wanted)
        ]
        observations, rewards, terminated, truncated, info = self._env.step(
            _stacked([self.action_values[action] for action in taken])
        )
        self._keep_masks(observations, info)
        ended = np.logical_or(terminated, truncated)
        finals = (
            info.get("final_obs", info.get("final_observation"))
            if isinstance(info, Mapping)
            else None
        )
        sightings = []
        for i, action in enumerate(actions):
            if offered[i]:
                observation = (
                    finals[i] if ended[i] and finals is not None else item_of(observations, i)
                )
                sightings.append(
                    self.sighting(
                        observation, rewards[i], terminated[i], truncated[i], self._mask(i)
                    )
                )
            else:
                sightings.append(self.unavailable() if action >= 0 else 0)
        if self._resets_by_hand and ended.any():
            fresh = mask_in(*self._env.reset(options={"reset_mask": ended}))
            for i in np.flatnonzero(ended).tolist() if self._masks is not None else ():
                self._masks[i] = fresh[i]
        return sightings


class EnvPool(VectorEnvironment):
    """A synchronous pool, made with env_type="gymnasium"."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        super().__init__(env, discretize, actions)
        self.name = type(env).__name__

    def _reset_all(self) -> Any:
        # A pool is seeded when it is made, and two with one seed would not be independent. Random
        # steps move each to its own place in its streams.
        if self._seed is not None:
            draw = random.Random(self._seed)
            self._seed = None
            self._env.reset()
            for _ in range(draw.randint(200, 1000)):
                self._env.step(_stacked(draw.choices(self.action_values, k=self.batch)))
        return self._env.reset()


class Gymnax(Adapter):
    """A gymnax environment with its parameters, compiled for a batch."""

    batch = 256

    def __init__(
        self,
        env: Any,
        params: Any = None,
        discretize: Discretize | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        import jax

        params = env.default_params if params is None else params
        name = f"gymnax {env.name}"
        super().__init__(
            name,
            self.checked_actions(
                name, env.observation_space(params), env.action_space(params), discretize, actions
            ),
            discretize,
        )

        def reset(key: Any) -> Any:
            key, own = jax.random.split(key)
            return key, *jax.vmap(lambda each: env.reset_env(each, params))(
                jax.random.split(own, self.batch)
            )

        # `step_env` is the step without its autoreset, which would hide the last observation.
        def step_one(key: Any, state: Any, action: Any) -> Any:
            observation, state, reward, done, _ = env.step_env(key, state, action, params)
            truncated = env.is_truncated(state, params) if hasattr(env, "is_truncated") else False
            return state, (observation, reward, done, truncated)

        def step(key: Any, states: Any, actions: Any) -> Any:
            key, own = jax.random.split(key)
            return key, *jax.vmap(step_one)(jax.random.split(own, self.batch), states, actions)

        self._jax = jax
        self._reset = jax.jit(reset)
        self._step = jax.jit(step)
        self._key = jax.random.key(0)
        self._states = None

    def seed(self, seed: int) -> None:
        self._key = self._jax.random.key(seed)

    def reset(self, count: int) -> list[int]:
        self._key, observations, self._states = self._reset(self._key)
        observations = self._jax.device_get(observations)
        return [self.sighting(item_of(observations, i)) for i in range(count)]

    def step(self, actions: list[int]) -> list[int]:
        taken = [
            self.action_values[max(action, 0)]
            for action in actions + [0] * (self.batch - len(actions))
        ]
        self._key, self._states, shown = self._step(self._key, self._states, _stacked(taken))
        shown = self._jax.device_get(shown)
        return [
            self.sighting(*item_of(shown, i)) if action >= 0 else 0
            for i, action in enumerate(actions)
        ]
