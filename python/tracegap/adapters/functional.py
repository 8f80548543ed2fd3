"""gymnax's environments, which are pure functions of a key and a state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.batched import Batched, Lanes, Rows
from tracegap.adapters.layers import are_equal
from tracegap.adapters.masks import mask_in
from tracegap.errors import Error

# A wrapper changes an observation at once, if at all, in some of a batch's episodes.
_TRIAL_STEPS = 16


def _showing_last_observations(env: Any) -> Any:
    """A copy whose wrappers are handed an episode's last observation, not the next one's first."""
    import jax

    twin = object.__new__(type(env))
    vars(twin).update(vars(env))
    if not hasattr(type(env), "step_env"):
        for key, part in vars(env).items():
            if hasattr(part, "step_env"):
                vars(twin)[key] = _showing_last_observations(part)
        return twin

    def step(key: Any, state: Any, action: Any, params: Any = None) -> Any:
        _, *rest, info = env.step(key, state, action, params)
        if "final_observation" in info:
            return info["final_observation"], *rest, info
        # Before its version 1, gymnax dropped it. This is the key that its `step` passes on.
        return env.step_env(jax.random.split(key)[0], state, action, params)[0], *rest, info

    vars(twin)["step"] = step
    return twin


def _endings(flags: Sequence[Any], info: Any) -> Sequence[Any]:
    """Terminated and truncated, also from the older step that returns only `done`."""
    if len(flags) == 2:
        return flags
    if len(flags) != 1:
        raise Error(
            "a gymnax step returns (observation, state, reward, terminated, truncated, info), "
            f"and this one returned {len(flags) + 4} values."
        )
    import jax.numpy as jnp

    only_truncated = jnp.logical_and(
        info.get("truncated", False), jnp.logical_not(info.get("terminated", False))
    )
    return jnp.logical_and(flags[0], ~only_truncated), jnp.logical_and(flags[0], only_truncated)


class Gymnax(Batched):
    """A gymnax environment with all its wrappers and its parameters, compiled for a batch."""

    # A call into JAX costs about as much as reading this many episodes does.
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
        super().__init__(
            f"gymnax {env.name}",
            env.observation_space(params),
            env.action_space(params),
            discretize,
            actions,
        )
        self._jax = jax
        self._key = jax.random.key(0)
        self._states = None
        self._observations = Rows([], None)

        def reset(key: Any) -> Any:
            key, own = jax.random.split(key)
            keys = jax.random.split(own, self.batch)
            return key, *jax.vmap(lambda each: env.reset(each, params))(keys)

        self._reset = jax.jit(reset)
        self._step = self._compiled_step(env, params)
        # A step that ends an episode returns the next one's first observation.
        self._reads_info = self._info_has_last_observation()
        if not self._reads_info:
            self._step = self._compiled_step(_showing_last_observations(env), params)

    def _compiled_step(self, env: Any, params: Any) -> Any:
        jax = self._jax

        def step_one(key: Any, state: Any, action: Any) -> Any:
            observation, state, reward, *flags, info = env.step(key, state, action, params)
            info = info or {}
            final = info.get("final_observation")
            return state, (observation, final, reward, *_endings(flags, info))

        def step(key: Any, states: Any, actions: Any) -> Any:
            key, own = jax.random.split(key)
            return key, *jax.vmap(step_one)(jax.random.split(own, self.batch), states, actions)

        return jax.jit(step)

    def _advance(self, actions: Any) -> Any:
        self._key, self._states, shown = self._step(self._key, self._states, actions)
        return self._jax.device_get(shown)

    def _info_has_last_observation(self) -> bool:
        """Many wrappers change the observation, and leave its copy in the info as it was."""
        draw = np.random.default_rng(0)
        self._reset_lanes()
        has_gone_on = False
        for _ in range(_TRIAL_STEPS):
            observations, finals, _, *endings = self._advance(self._random_batch(draw))
            goes_on = ~np.logical_or(*endings).ravel()
            has_gone_on = has_gone_on or bool(goes_on.any())
            leaves = [
                tuple(leaf[goes_on] for leaf in self._jax.tree.leaves(each))
                for each in (observations, finals)
            ]
            if not are_equal(*leaves):
                return False
        return has_gone_on

    def _unstacked(self, batch: Any) -> Sequence[Any]:
        if isinstance(batch, np.ndarray):
            return list(batch)
        leaves, structure = self._jax.tree.flatten(batch)
        return [self._jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]

    def seed(self, seed: int) -> None:
        self._key = self._jax.random.key(seed)

    def _mask_candidates(self) -> Sequence[Sequence[Any]]:
        # A reset has no info, so only a mask in the observation covers a whole episode.
        return [[mask_in(self._observations[i])] for i in range(self.batch)]

    def _reset_lanes(self) -> Rows:
        self._key, observations, self._states = self._reset(self._key)
        self._observations = Rows(self._jax.device_get(observations), self._unstacked)
        return self._observations

    def _step_lanes(self, actions: Any) -> Lanes:
        observations, finals, *rest = self._advance(actions)
        rewards, terminated, truncated = (np.reshape(part, self.batch) for part in rest)
        self._observations = Rows(observations, self._unstacked)
        shown = Rows(observations, self._unstacked)
        ended = np.flatnonzero(np.logical_or(terminated, truncated)).tolist()
        if self._reads_info and ended:
            last = self._unstacked(finals)
            for i in ended:
                shown.replaced[i] = last[i]
        return Lanes(shown, rewards, terminated, truncated)
