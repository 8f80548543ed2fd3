"""Libraries of JAX environments, each put as the two functions that `Jax` takes."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters import compiling
from tracegap.adapters.functional import Jax
from tracegap.adapters.parallel import discretized_by_agent
from tracegap.adapters.spaces import Box, Product, is_a
from tracegap.adapters.values import are_equal
from tracegap.errors import Error


def _without_autoreset(env: Any) -> Any:
    """A copy for one step, in which a reset gives back what `step_env` has just returned.

    So the episode's last observation passes through its own `step` and all its wrappers.
    """
    stepped = []

    def step_env(*given: Any, **named: Any) -> Any:
        stepped.append(env.step_env(*given, **named))
        return stepped[-1]

    def undoing(name: str) -> Any:
        own: Any = getattr(env, name, None)
        return lambda *given, **named: stepped.pop()[:2] if stepped else own(*given, **named)

    # A class of its own keeps `jit` from taking it for the original.
    twin: Any = object.__new__(type(type(env).__name__, (type(env),), {}))
    for name, part in vars(env).items():
        # `env.step = jax.jit(env.step)` is bound to the original.
        is_jit = name == "step" and is_a(part, "PjitFunction")
        if not is_jit or part.__wrapped__ != type(env).step.__get__(env):
            vars(twin)[name] = _without_autoreset(part) if hasattr(part, "step_env") else part
    if hasattr(type(env), "step_env"):
        vars(twin).update(step_env=step_env, reset=undoing("reset"), reset_env=undoing("reset_env"))
    return twin


class JaxLibrary(Jax):
    """A library's row: how to `_begin` and `_advance` an episode, and its `_spaces`."""

    _library = ""
    #: If present, it gives the action mask of a state.
    _legal: Any = None
    #: For those that put each player's reward into the observation.
    _observes_rewards = True

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        self.env = env
        own = getattr(env, "name", None) or type(getattr(env, "unwrapped", env)).__name__
        super().__init__(
            self._begin,
            self._advance,
            name=f"{self._library} {own}",
            action_mask=self._legal,
            discretize=discretize,
            actions=actions,
            **self._spaces(),
        )

    def _spaces(self) -> dict[str, Any]:
        raise NotImplementedError

    def _begin(self, key: Any) -> Any:
        raise NotImplementedError

    def _advance(self, key: Any, state: Any, action: Any) -> Any:
        raise NotImplementedError

    def keep_rewards(self, wanted: bool) -> None:
        if wanted != self._observes_rewards:
            self._observes_rewards = wanted
            self._compile(self._own_step)


class Gymnax(JaxLibrary):
    """A gymnax environment with all its wrappers and its parameters."""

    _library = "gymnax"

    def __init__(
        self,
        env: Any,
        params: Any = None,
        discretize: Discretize | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        self._params = env.default_params if params is None else params
        super().__init__(env, discretize, actions)
        is_bare = getattr(env.step, "__module__", "") == "gymnax.environments.environment"
        self._reads_info = (
            not is_bare or "step" in vars(env)
        ) and self._info_has_last_observation()
        self._compile(self._step_for(self._params))

    def _spaces(self) -> dict[str, Any]:
        names = ("action_space", "observation_space")
        return {name: getattr(self.env, name)(self._params) for name in names}

    def _begin(self, key: Any) -> Any:
        return self.env.reset(key, self._params)

    def _with_final(self, params: Any, key: Any, state: Any, action: Any) -> Any:
        """Shows both the observation and the last one in the info."""
        jnp, env = self._jax.numpy, _without_autoreset(self.env)
        observation, state, reward, *flags, info = env.step(key, state, action, params)
        info = info or {}
        if len(flags) == 1:
            # The older step returns only `done`.
            is_cut = jnp.greater(info.get("truncated", False), info.get("terminated", False))
            flags = [jnp.logical_and(flags[0], ~is_cut), flags[0]]
        if len(flags) != 2:
            raise Error(
                "a gymnax step returns (observation, state, reward, terminated, truncated, info), "
                f"and this one returned {len(flags) + 4} values."
            )
        return (observation, info.get("final_observation")), state, reward, *flags

    def _step_for(self, params: Any) -> Callable[..., Any]:
        def step(*arguments: Any) -> Any:
            both, *rest = self._with_final(params, *arguments)
            return both[self._reads_info], *rest

        return step

    def _info_has_last_observation(self) -> bool:
        """A wrapper that resets by itself keeps it there. Many others leave that copy stale."""
        self._compile(partial(self._with_final, self._params))
        has_gone_on = False
        for both, _, *endings in self._random_steps():
            goes_on = ~np.logical_or(*endings)
            has_gone_on = has_gone_on or bool(goes_on.any())
            leaves = map(self._jax.tree.leaves, both.batch)
            if not are_equal(*(tuple(leaf[goes_on] for leaf in each) for each in leaves)):
                return False
        return has_gone_on


class Pgx(JaxLibrary):
    """With several players, the reward is the mover's, and the observation is a dict.

    That holds the next player's "observation", the "current_player" and everyone's "rewards".
    """

    _library = "pgx"

    def _spaces(self) -> dict[str, Any]:
        import jax

        mask = compiling.eval_shape(self.env.init, jax.random.key(0)).legal_action_mask
        return {"action_space": mask.size}

    def _shown(self, state: Any) -> Any:
        rewards = state.rewards if self._observes_rewards else self._jax.numpy.zeros(1)
        joint = {"current_player": state.current_player, "rewards": rewards}
        is_alone = self.env.num_players == 1
        return state.observation if is_alone else joint | {"observation": state.observation}, state

    def _begin(self, key: Any) -> Any:
        return self._shown(self.env.init(key))

    def _advance(self, key: Any, state: Any, action: Any) -> Any:
        now = self.env.step(state, action, key)
        return *self._shown(now), now.rewards[state.current_player], now.terminated, now.truncated

    def _legal(self, state: Any) -> Any:
        return state.legal_action_mask


class Navix(JaxLibrary):
    """A navix environment."""

    _library = "navix"

    def _spaces(self) -> dict[str, Any]:
        return {"action_space": int(self.env.action_space.n)}

    def _begin(self, key: Any) -> Any:
        now = self.env.reset(key)
        return now.observation, now

    def _advance(self, key: Any, state: Any, action: Any) -> Any:
        # No episode steps from its ending. Saying so lets the compiler drop the autoreset.
        now = self.env.step(state.replace(step_type=np.int32(0)), action)
        return now.observation, now, now.reward, now.is_termination(), now.is_truncation()


def _of_one_episode(env: Any) -> Any:
    """Without Brax's wrappers that reset it and that make a batch of it."""
    if is_a(env, "DomainRandomizationVmapWrapper"):
        raise Error("each lane of this Brax environment has its own system. Give one of them.")
    if not hasattr(vars(env).get("env"), "step"):
        return env
    if any(is_a(env, kind) for kind in ("AutoResetWrapper", "BraxAutoResetWrapper", "VmapWrapper")):
        return _of_one_episode(env.env)
    twin = copy.copy(env)
    twin.env = _of_one_episode(env.env)
    return twin


class Brax(JaxLibrary):
    """A Brax environment with its wrappers. Actions lie between -1 and 1, as its trainers' do."""

    _library = "Brax"

    def _spaces(self) -> dict[str, Any]:
        return {"action_space": Box(-1, 1, (_of_one_episode(self.env).action_size,))}

    def _begin(self, key: Any) -> Any:
        now = _of_one_episode(self.env).reset(key)
        return now.obs, now

    def _advance(self, key: Any, state: Any, action: Any) -> Any:
        # Its step writes into the dicts of the state that it is given.
        now = _of_one_episode(self.env).step(self._jax.tree.map(lambda leaf: leaf, state), action)
        is_done, is_cut = now.done != 0, now.info.get("truncation", np.int32(0)) != 0
        return now.obs, now, now.reward, is_done & ~is_cut, is_done


class JaxMarl(JaxLibrary):
    """A JaxMARL environment with its wrappers. It shows what `PettingZoo` does."""

    _library = "JaxMARL"

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        self._masks_by_agent = getattr(env, "get_legal_moves", env.get_avail_actions)
        if self._masks_by_agent.__qualname__ == "MultiAgentEnv.get_avail_actions":
            vars(self)["_legal"] = None
        super().__init__(env, discretize and discretized_by_agent(self, discretize), actions)

    def run_notes(self) -> list[str]:
        return [f"{self.name} does not tell truncation from termination, so that is not compared."]

    def _spaces(self) -> dict[str, Any]:
        spaces = {agent: self.env.action_space(agent) for agent in self.env.agents}
        return {"action_space": Product(spaces)}

    def _shown(self, observations: Any, rewards: Any, were_present: Any, are_present: Any) -> Any:
        jax, jnp = self._jax, self._jax.numpy
        agents = self.env.agents
        joint = dict(observations if isinstance(observations, dict) else enumerate(observations))
        for agent, reward, was, now in zip(agents, rewards, were_present, are_present, strict=True):
            kept = was | now
            joint[agent] = {
                "observation": jax.tree.map(lambda x, k=kept: jnp.where(k, x, False), joint[agent]),
                "observed": kept.astype(int),
                "present": now.astype(int),
                "ending": (was & ~now).astype(int),
                "reward": reward if self._observes_rewards else np.float32(0),
            }
        return joint

    def _begin(self, key: Any) -> Any:
        observations, state = self.env.reset(key)
        present = self._jax.numpy.ones(len(self.env.agents), bool)
        return self._shown(observations, present * 0.0, present, present), (state, present)

    def _advance(self, key: Any, state: Any, action: Any) -> Any:
        jnp, env = self._jax.numpy, _without_autoreset(self.env)
        observations, now, paid, dones, _ = env.step(key, state[0], action)
        rewards = jnp.array([jnp.reshape(paid[agent], ()) for agent in env.agents], float)
        is_over = dones["__all__"]
        present = ~jnp.logical_or(jnp.array([dones.get(a, False) for a in env.agents]), is_over)
        joint = self._shown(observations, rewards, state[1], present)
        return joint, (now, present), rewards.sum(), is_over, False

    def _legal(self, state: Any) -> Any:
        jnp, (own, present) = self._jax.numpy, state
        while hasattr(own, "env_state"):
            own = own.env_state
        masks, pairs = self._masks_by_agent(own), zip(self.env.agents, present, strict=True)
        return jnp.concatenate([jnp.logical_or(masks[agent], ~is_in) for agent, is_in in pairs])
