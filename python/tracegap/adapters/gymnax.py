"""gymnax's environments, which reset themselves in the step that ends an episode."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.functional import Jax
from tracegap.adapters.values import are_equal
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


def _is_bare(env: Any) -> bool:
    """Whether its `step` is gymnax's own, which adds only the time limit and the next reset."""
    owner = next((kind for kind in type(env).__mro__ if "step" in vars(kind)), object)
    is_own = owner.__module__ == "gymnax.environments.environment"
    return is_own and hasattr(owner, "is_truncated") and "step" not in vars(env)


def _bare_step(env: Any, params: Any) -> Callable[..., Any]:
    def step(key: Any, state: Any, action: Any) -> Any:
        observation, state, reward, terminated, _ = env.step_env(key, state, action, params)
        return observation, state, reward, terminated, env.is_truncated(state, params)

    return step


def _wrapped_step(env: Any, params: Any, shown: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """`shown` picks from the observation that is returned and the last one in the info."""

    def step(key: Any, state: Any, action: Any) -> Any:
        observation, state, reward, *flags, info = env.step(key, state, action, params)
        info = info or {}
        final = info.get("final_observation")
        return shown(observation, final), state, reward, *_endings(flags, info)

    return step


class Gymnax(Jax):
    """A gymnax environment with all its wrappers and its parameters."""

    def __init__(
        self,
        env: Any,
        params: Any = None,
        discretize: Discretize | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        params = env.default_params if params is None else params
        super().__init__(
            lambda key: env.reset(key, params),
            _wrapped_step(env, params, lambda *both: both),
            env.action_space(params),
            name=f"gymnax {env.name}",
            observation_space=env.observation_space(params),
            discretize=discretize,
            actions=actions,
        )
        if _is_bare(env):
            self._compile(_bare_step(env, params))
        elif self._info_has_last_observation():
            self._compile(_wrapped_step(env, params, lambda _, final: final))
        else:
            twin = _showing_last_observations(env)
            self._compile(_wrapped_step(twin, params, lambda observation, _: observation))

    def _info_has_last_observation(self) -> bool:
        """Many wrappers change the observation, and leave its copy in the info as it was."""
        import jax

        draw = np.random.default_rng(0)
        self._reset_lanes()
        has_gone_on = False
        for _ in range(_TRIAL_STEPS):
            both, _, *endings = self._step_lanes(self._random_batch(draw))
            goes_on = ~np.logical_or(*endings)
            has_gone_on = has_gone_on or bool(goes_on.any())
            leaves = [tuple(leaf[goes_on] for leaf in jax.tree.leaves(each)) for each in both.batch]
            if not are_equal(*leaves):
                return False
        return has_gone_on
