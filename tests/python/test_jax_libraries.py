"""Each library of JAX environments, against a plain version of the same system."""

import gymnasium as gym
import numpy as np
import pytest
from environments import Walker, assert_equal, field_that_differs, verdict_after
from gymnasium.spaces import Box, Dict, Discrete

import tracegap

jax = pytest.importorskip("jax")
jnp = jax.numpy
pytestmark = pytest.mark.full


class Noughts(gym.Env):
    """Noughts and crosses, as the player to move sees it."""

    action_space = Discrete(9)
    observation_space = Dict(
        observation=Box(0, 1, (3, 3, 2), bool), current_player=Discrete(2), rewards=Box(-1, 1, (2,))
    )

    def __init__(self, loser_gets=-1):
        self.loser_gets = loser_gets

    def shown(self, rewards):
        board = np.stack([self.board == self.player, self.board == 1 - self.player], axis=-1)
        return {"observation": board, "current_player": self.player, "rewards": rewards}

    def action_masks(self):
        return self.board.ravel() < 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board, self.player = np.full((3, 3), -1), int(self.np_random.integers(2))
        return self.shown(np.zeros(2)), {}

    def step(self, action):
        self.board.flat[action] = self.player
        own = self.board == self.player
        has_won = any(map(all, [*own, *own.T, own.diagonal(), own[::-1].diagonal()]))
        rewards = has_won * np.where(np.arange(2) == self.player, 1.0, self.loser_gets)
        self.player = 1 - self.player
        return self.shown(rewards), float(has_won), has_won or self.board.min() >= 0, False, {}


def test_pgx_with_two_players():
    game = tracegap.adapters.Pgx(pytest.importorskip("pgx").make("tic_tac_toe"))
    assert verdict_after(20_000, Noughts(), game) == "undetected"
    assert field_that_differs(Noughts(0), game).startswith("observation['rewards']")


def test_a_mask_that_bars_nothing_is_none():
    pgx, minatar = pytest.importorskip("pgx"), pytest.importorskip("minatar.gym")
    original = minatar.BaseEnv("breakout", use_minimal_action_set=True)
    assert verdict_after(10_000, original, pgx.make("minatar-breakout")) == "undetected"


def test_navix():
    navix, wrappers = pytest.importorskip("navix"), pytest.importorskip("minigrid.wrappers")

    def place(state):
        return jnp.append(state.get_player().position, state.get_player().direction)

    def original(limit):
        env = gym.make("MiniGrid-Empty-5x5-v0", max_steps=limit)
        inner, space = env.unwrapped, Box(0, 4, (3,), int)
        return gym.wrappers.TransformObservation(
            gym.wrappers.TransformReward(wrappers.ImgObsWrapper(env), np.sign),
            lambda _: np.array([*inner.agent_pos[::-1], inner.agent_dir]),
            space,
        )

    port = navix.make("Navix-Empty-5x5-v0", max_steps=12).replace(observation_fn=place)
    assert verdict_after(10_000, original(12), port, actions=[0, 1, 2]) == "undetected"
    assert field_that_differs(original(13), port, actions=[0, 1, 2]) == "ending"


def test_brax_shows_last_observations_and_truncates():
    base = pytest.importorskip("brax.envs.base")
    from brax.envs.wrappers import training

    class Walking(base.Env):
        observation_size, action_size, backend = 3, 2, "none"

        def reset(self, rng):
            return base.State(None, jax.random.uniform(rng, (3,), minval=-1), *jnp.zeros(2))

        def step(self, state, action):
            place = state.obs + jnp.array([0.1, 0.2, 0.3]) * action.sum()
            return state.replace(obs=place, reward=jnp.float32(0.5), done=1.0 * (place[0] > 1))

    class Falling(Walker):
        def step(self, action):
            place, reward, _, is_cut, info = super().step(action)
            return place, reward, place[0] > 1, is_cut, info

    port = training.wrap(Walking(), episode_length=8)
    pushes = {"actions": Box(-1, 1, (2,)), "push": np.sum}
    assert verdict_after(20_000, Falling(**pushes), port) == "undetected"
    assert field_that_differs(Falling(1.5, **pushes), port) == "observation[2]"
    assert field_that_differs(Walker(**pushes), port) == "ending"


def test_jaxmarl_is_read_as_pettingzoo_is():
    jaxmarl, simple = pytest.importorskip("jaxmarl"), pytest.importorskip("mpe2.simple_v3")
    from jaxmarl.wrappers.baselines import LogWrapper

    # JaxMARL's episodes take one step more than their `max_steps`.
    port = LogWrapper(jaxmarl.make("MPE_simple_v3", max_steps=5))
    assert verdict_after(10_000, simple.parallel_env(max_cycles=6), port) == "undetected"
    assert verdict_after(10_000, simple.parallel_env(max_cycles=5), port) == "different"


def test_jaxmarl_with_masks_and_agents_that_leave():
    library = pytest.importorskip("jaxmarl.environments")
    pettingzoo = pytest.importorskip("pettingzoo")
    from jaxmarl.wrappers.baselines import LogWrapper

    def climbed(heights, actions):
        """Each climbs until it is at 3, and "b" must rest once it is ahead."""
        return {agent: heights[agent] + actions.get(agent, 0) for agent in heights}

    class Port(library.MultiAgentEnv):
        def __init__(self):
            super().__init__(2)
            self.agents = ["a", "b"]
            self.action_spaces = dict.fromkeys("ab", library.spaces.Discrete(2))

        def reset(self, key):
            heights = dict.fromkeys("ab", jnp.int32(0))
            return heights | {"common": jnp.int32(0)}, heights

        def step_env(self, key, state, actions):
            moves = {agent: actions[agent] * (state[agent] < 3) for agent in "ab"}
            now = climbed(state, moves)
            dones = {agent: now[agent] == 3 for agent in "ab"}
            paid = {agent: 1.0 * moves[agent] for agent in "ab"}
            dones["__all__"] = dones["a"] & dones["b"]
            return now | {"common": now["a"] + now["b"]}, now, paid, dones, {}

        def get_avail_actions(self, state):
            return {"a": jnp.ones(2), "b": jnp.array([True, state["b"] <= state["a"]])}

    class Original(pettingzoo.ParallelEnv):
        possible_agents = ("a", "b")

        def __init__(self, lead=0, pay=(1, 1)):
            self.metadata, self.lead, self.pay = {}, lead, dict(zip("ab", pay, strict=True))

        def observation_space(self, agent):
            return Discrete(4)

        def action_space(self, agent):
            return Discrete(2)

        def shown(self, agents):
            may_climb = self.heights["b"] <= self.heights["a"] + self.lead
            seen = {agent: self.heights[agent] for agent in agents}
            masks = {"a": {"action_mask": [1, 1]}, "b": {"action_mask": [1, may_climb]}}
            return seen | {"common": sum(self.heights.values())}, masks

        def reset(self, seed=None, options=None):
            self.agents, self.heights = ["a", "b"], {"a": 0, "b": 0}
            return self.shown(self.agents)

        def step(self, actions):
            self.heights = climbed(self.heights, actions)
            self.agents = [agent for agent in actions if self.heights[agent] < 3]
            seen, infos = self.shown(actions)
            paid = {agent: self.pay[agent] * action for agent, action in actions.items()}
            return seen, paid, {agent: agent not in self.agents for agent in actions}, {}, infos

    port = tracegap.adapters.JaxMarl(LogWrapper(Port()))
    assert_equal(Original(), port)
    assert_equal(Original(), Port(), discretize=lambda own: int(own["common"]))
    assert verdict_after(20_000, Original(lead=1), port) == "different"
    assert verdict_after(20_000, Original(pay=(1, 2)), port) == "different"
    assert_equal(Original(pay=(1, 2)), port, ignore_rewards=True)
