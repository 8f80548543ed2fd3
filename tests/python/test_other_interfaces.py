"""dm_env and PettingZoo."""

import numpy as np
import pytest
from environments import REALS, Walker, assert_equal, field_that_differs, verdict_after
from gymnasium.spaces import Box, Discrete

import tracegap
from tracegap.adapters import DmEnv


def dm_walker(gain=1, last_discount=1.0, discount=1.0, is_continuous=False):
    dm_env = pytest.importorskip("dm_env")
    from dm_env import specs

    class Env(dm_env.Environment):
        inner = Walker(gain, push=np.sum if is_continuous else None)
        inner.reset(seed=int(10 * gain + 100 * discount))

        def observation_spec(self):
            return specs.Array((3,), float)

        def action_spec(self):
            return (
                specs.BoundedArray((2,), "f4", -1, 1) if is_continuous else specs.DiscreteArray(2)
            )

        def reset(self):
            return dm_env.restart(self.inner.reset()[0])

        def step(self, action):
            self.action_spec().validate(action)
            observation, reward, _, is_last, _ = self.inner.step(action)
            if is_last:
                return dm_env.truncation(reward, observation, last_discount)
            return dm_env.transition(reward, observation, discount)

    return Env()


def test_dm_env():
    assert_equal(dm_walker(), Walker())
    assert field_that_differs(dm_walker(), dm_walker(1.5)) == "observation[2]"
    assert field_that_differs(Walker(), dm_walker(last_discount=0)) == "ending"


def test_dm_env_with_continuous_actions():
    assert_equal(dm_walker(is_continuous=True), Walker(actions=Box(-1, 1, (2,)), push=np.sum))


def test_discounts_that_differ_do_not_pass():
    envs = dm_walker(), dm_walker(discount=0.9)
    with pytest.raises(tracegap.Error, match=r"discounts of 0.9 and 1.*observe_discount=True"):
        verdict_after(2000, *envs)
    assert_equal(*(DmEnv(env, observe_discount=False) for env in envs))
    assert_equal(dm_walker(discount=0.9), dm_walker(discount=float(np.float32(0.9))))
    assert "observe_discount=True" in " ".join(tracegap.compare(Walker(), envs[1], steps=500).notes)
    observed = [DmEnv(env, observe_discount=True) for env in envs]
    assert field_that_differs(*observed) == "observation['discount']"


def race(shares=(1, 0), leaves_at=3, is_cut_off=False, joins_at=2, wall=None):
    """Two agents walk. The hare leaves early, and the snail joins late."""
    pettingzoo = pytest.importorskip("pettingzoo")

    class Race(pettingzoo.ParallelEnv):
        possible_agents = ("hare", "snail")

        def __init__(self):
            self.metadata = {"name": "race"}
            self.walkers = {agent: Walker() for agent in self.possible_agents}

        def observation_space(self, agent):
            return REALS

        def action_space(self, agent):
            return Discrete(2)

        def infos(self):
            return {
                agent: {} if wall is None else {"action_mask": [1, self.time != wall]}
                for agent in self.agents
            }

        def reset(self, seed=None, options=None):
            self.agents, self.time = ["hare"], 0
            self.places = {
                agent: walker.reset(seed=seed and seed + len(agent))[0]
                for agent, walker in self.walkers.items()
            }
            return {"hare": self.places["hare"]}, self.infos()

        def step(self, actions):
            assert list(actions) == self.agents
            assert self.time != wall or not any(actions.values())
            self.time += 1
            for agent, action in actions.items():
                self.places[agent] = self.walkers[agent].step(action)[0]
            shown = self.agents + ["snail"] * (self.time == joins_at)
            leaves = {agent: self.time == (leaves_at if agent == "hare" else 6) for agent in shown}
            self.agents = [agent for agent in shown if not leaves[agent]]
            cut_off = {agent: leaves[agent] and is_cut_off and agent == "hare" for agent in shown}
            return (
                {agent: self.places[agent] for agent in shown},
                {agent: shares[agent == "snail"] * (len(shown) - 1) for agent in shown},
                {agent: leaves[agent] and not cut_off[agent] for agent in shown},
                cut_off,
                self.infos(),
            )

    return Race()


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"shares": (0, 1)}, ["['reward']"]),
        ({"is_cut_off": True}, ["['hare']['ending']"]),
        ({"leaves_at": 4}, ["['hare']", "reward"]),
        ({"joins_at": 1}, ["['snail']", "reward"]),
    ],
)
def test_pettingzoo_compares_each_agent(change, parts):
    assert_equal(race(**change), race(**change))
    field = field_that_differs(race(), race(**change))
    assert any(part in field for part in parts)
    assert verdict_after(20_000, race(), race(**change), discretize=len) == "different"


def test_pettingzoo_rewards_can_be_left_out():
    assert_equal(race(), race(shares=(0, 1)), observe_rewards=False)


def test_pettingzoo_compares_keys_that_are_no_agents():
    def with_common(gain):
        env = race()
        reset, step = env.reset, env.step

        def extended(observations, *rest):
            return observations | {"common": np.array([gain * env.time])}, *rest

        env.reset = lambda seed: extended(*reset(seed))
        env.step = lambda actions: extended(*step(actions))
        return env

    assert_equal(with_common(0.5), with_common(0.5))
    assert field_that_differs(with_common(0.5), with_common(0.6)).startswith(
        "observation['common']"
    )


def test_pettingzoo_masks():
    assert_equal(race(wall=2), race(wall=2))
    assert verdict_after(20_000, race(wall=2), race(wall=4)) == "different"


def test_agents_that_take_turns_are_converted_first():
    conversions = pytest.importorskip("pettingzoo.utils.conversions")
    with pytest.raises(tracegap.Error, match="aec_to_parallel"):
        tracegap.compare(conversions.parallel_to_aec(race()), race())
