"""PettingZoo's parallel environments, as one system with joint actions and observations."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.base import Ending, ending_of
from tracegap.adapters.library import Environment, LibraryAdapter
from tracegap.adapters.masks import mask_in
from tracegap.adapters.spaces import Box, Product
from tracegap.errors import Error

_STATUS_SPACES = {
    "observed": Box(0, 1, (), int),
    "present": Box(0, 1, (), int),
    "ending": Box(0, 2, (), int),
    "reward": Box(-np.inf, np.inf, (), float),
}


def _blank(value: Any) -> Any:
    """Stands in for the observation of an agent that has none."""
    if isinstance(value, Mapping):
        return {key: _blank(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_blank, value))
    return "" if isinstance(value, str) else np.zeros_like(value)


class _Joint:
    def __init__(self, env: Any) -> None:
        self._env = env
        self.spec = SimpleNamespace(id=getattr(env, "metadata", {}).get("name", type(env).__name__))
        agents = getattr(env, "possible_agents", None)
        if not agents:
            raise Error(f"{self.spec.id} must list all its agents in `possible_agents`.")
        self.action_space = Product({agent: env.action_space(agent) for agent in agents})
        spaces = {agent: env.observation_space(agent) for agent in agents}
        self.observation_space = Product(
            {
                agent: Product({"observation": own, **_STATUS_SPACES})
                for agent, own in spaces.items()
            }
        )
        self._blanks: dict[Any, Any] = {}
        self._present: list[Any] = []
        self.observes_rewards = self.tells_endings_apart = True

    def _observation_of(self, agent: Any, observations: Mapping[Any, Any]) -> Any:
        if agent not in self._blanks:
            is_shown = agent in observations
            own = observations[agent] if is_shown else self._env.observation_space(agent).sample()
            self._blanks[agent] = _blank(own)
        return observations.get(agent, self._blanks[agent])

    def _shown(self, observations: Any, rewards: Any, endings: Any, infos: Any) -> Any:
        agents = self.action_space.spaces
        if strangers := {*rewards, *self._env.agents} - agents.keys():
            raise Error(
                f"{self.spec.id} showed the agent {min(strangers, key=str)!r}, which is not among "
                "its `possible_agents`. List it there, or leave it out with a wrapper."
            )
        self._present = [agent for agent in self._env.agents if not endings.get(agent)]
        joint = {
            agent: {
                "observation": self._observation_of(agent, observations),
                "observed": int(agent in observations),
                "present": int(agent in self._present),
                "ending": int(endings.get(agent, Ending.NONE)),
                "reward": rewards.get(agent, 0.0) if self.observes_rewards else 0.0,
            }
            for agent in agents
        }
        for key in {*observations, *self._blanks} - agents.keys():
            joint[key] = self._observation_of(key, observations)
        masks = dict.fromkeys(agents)
        for agent in self._present:
            own = mask_in(observations.get(agent))
            masks[agent] = mask_in(infos.get(agent)) if own is None else own
        has_masks = any(mask is not None for mask in masks.values())
        return joint, {"action_mask": masks} if has_masks else {}

    def reset(self, seed: int | None = None) -> Any:
        observations, infos = self._env.reset(seed=seed)
        return self._shown(observations, {}, {}, infos)

    def step(self, action: Mapping[Any, Any]) -> Any:
        answer = self._env.step({agent: action[agent] for agent in self._present})
        observations, paid, terminations, truncations, infos = answer
        if not self.tells_endings_apart:
            terminations = {**terminations, **{a: True for a, cut in truncations.items() if cut}}
        rewards = {agent: float(np.asarray(reward).item()) for agent, reward in paid.items()}
        endings = {
            agent: ending_of(terminations.get(agent), truncations.get(agent))
            for agent in self.action_space.spaces
        }
        was_cut_off = any(endings.get(agent) == Ending.TRUNCATED for agent in self._present)
        joint, info = self._shown(observations, rewards, endings, infos)
        is_over = not self._present
        # In one order for both sides, as a sum's last digits depend on it.
        total = sum(sorted(rewards.values()))
        return joint, total, is_over and not was_cut_off, is_over and was_cut_off, info


def discretized_by_agent(adapter: LibraryAdapter, discretize: Discretize) -> Discretize:
    """`discretize` gets what the environment itself showed, and the rest is kept beside that."""

    def symbol_of(joint: Mapping[Any, Any]) -> Any:
        own, rest = dict(joint), {}
        for agent in adapter._action_space.spaces:
            each = own.pop(agent)
            own |= {agent: each["observation"]} if each["observed"] else {}
            reward = f"{each['reward'] + 0.0:.{adapter._reward_digits}g}"
            rest[agent] = int(each["present"]), int(each["ending"]), reward
        return discretize(own), rest

    return symbol_of


class PettingZoo(Environment):
    """An action is a dict by agent, and those of absent agents are not sent.

    So is an observation. Each agent's holds its "observation" (zeros unless it is "observed"), its
    "reward", its "ending", and whether it is "present" for the next step. Keys that are no
    agents, such as "common", are kept as they are.
    """

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        super().__init__(
            _Joint(env), discretize and discretized_by_agent(self, discretize), actions
        )

    def keep_rewards(self, wanted: bool) -> None:
        self._env.observes_rewards = wanted

    def _read_like(self, other: Any) -> None:
        super()._read_like(other)
        self._env.tells_endings_apart = other._env.tells_endings_apart
