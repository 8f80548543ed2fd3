import _thread
import itertools
import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from environments import Masked, corner, counter, vector
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TimeLimit, TransformObservation, TransformReward

import tracegap
from tracegap.testing import assert_same_behavior


def same(first, second, **options):
    return assert_same_behavior(first, second, **{"episodes": 2000, **options})


def differs(first, second, **options):
    result = tracegap.compare(first, second, early_stop=True, episodes=2e4, **options)
    assert result.verdict == "different"
    return result


def test_a_failed_assertion_prints_the_witness():
    with pytest.raises(AssertionError, match=r"(?s)DIFFERENT.*Witness.*do [01], see"):
        same(corner(0.5, 0.25, 0.25), corner(0.25, 0.25, 0.5))


def test_one_environment_or_its_maker_serves_both_sides():
    env = counter()
    same(env, env)
    same(counter, counter)


def test_truncated_is_not_terminated():
    result = differs(TimeLimit(counter(), 2), counter())
    assert len(result.witness.trace) == 3
    same(TimeLimit(counter(), 2), counter(), horizon=1)


def test_rewards_are_observed_to_a_precision():
    def paying(extra):
        return TransformReward(counter(), lambda reward: reward * (0.1 + extra))

    same(paying(0), TransformReward(paying(0), np.float32))
    differs(paying(0), paying(1e-4))
    same(paying(0), paying(1e-4), reward_digits=2)
    same(paying(0), paying(1), observe_rewards=False)


def test_a_tuple_matches_an_array():
    as_tuple = TransformObservation(counter(), lambda s: (s, s > 1), Tuple([Discrete(5)] * 2))
    as_array = TransformObservation(
        counter(), lambda s: np.array([s, s > 1]), MultiDiscrete([5, 5])
    )
    same(as_tuple, as_array)


def test_a_function_makes_symbols_of_a_continuous_space():
    blurred = TransformObservation(counter(), lambda s: np.array([s + random.random()]), Box(0, 6))
    differs(blurred, counter())
    same(blurred, counter(), discretize=np.floor)
    same(blurred, counter(), discretize=(np.floor, None))


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_masked_actions_are_never_taken(mode):
    def masked(state):
        return Masked(state) if mode is None else vector(lambda: Masked(state), mode)

    same(Masked(1), masked(1))
    assert "mask" in differs(Masked(1), masked(2)).witness.trace[-1].observation


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4", "CliffWalking-v1"])
def test_an_environment_matches_its_table(name):
    same(gym.make(name), tracegap.model_from_gymnasium(gym.make(name)))


def test_a_table_has_no_time_limit():
    lake = gym.make("FrozenLake-v1", max_episode_steps=15)
    table = tracegap.model_from_gymnasium(lake)
    same(lake, table)
    assert differs(lake, table, horizon=15).finding.field == "ending"


def test_a_table_differs_from_another_environment():
    table = tracegap.model_from_gymnasium(gym.make("FrozenLake-v1"))
    differs(table, gym.make("FrozenLake-v1", is_slippery=False))


def test_an_exception_keeps_the_result_so_far():
    calls = itertools.count()
    broken = TransformReward(counter(), lambda reward: reward * (1 // (next(calls) < 5000)))
    with pytest.raises(tracegap.SimulatorError, match="ZeroDivisionError") as caught:
        tracegap.compare(counter(), broken)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert caught.value.result.episodes > 0


@pytest.mark.parametrize("live", [False, True])
def test_ctrl_c(live):
    """With models, the timer can only fire if the GIL is released."""
    system = counter() if live else tracegap.model_from_arrays([[0.5, 0.5], [0.1, 0.9]])
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        tracegap.compare(system, system, episodes=1e13)


@pytest.mark.full
def test_envpool():
    envpool = pytest.importorskip("envpool")

    def pool(name):
        return envpool.make(name, env_type="gymnasium", num_envs=16, num_threads=1)

    same(pool("FrozenLake-v1"), gym.make("FrozenLake-v1"))
    same(pool("FrozenLake-v1"), pool("FrozenLake-v1"))
    differs(pool("FrozenLake8x8-v1"), gym.make("FrozenLake-v1"))


@pytest.mark.full
def test_gymnax():
    gymnax = pytest.importorskip("gymnax")
    env, params = gymnax.make("FrozenLake-misc")
    same(env, gym.make("FrozenLake-v1"))
    same(
        (env, params.replace(max_steps_in_episode=3)),
        gym.make("FrozenLake-v1", max_episode_steps=3),
    )
    differs(gymnax.make("FrozenLake-misc", success_rate=0.5), gym.make("FrozenLake-v1"))


def test_aalpy(examples):
    aalpy = pytest.importorskip("aalpy")
    random.seed(0)
    lamp = aalpy.SULs.AutomatonSUL(aalpy.load_automaton_from_file(examples / "lamp.dot", "mdp"))
    same(lamp, examples / "lamp.drn", observe_rewards=False)
    other = (examples / "lamp.dot").read_text().replace("0.9", "0.6").replace("0.1", "0.4")
    differs(lamp, tracegap.parse_model(other))


def showing(*names):
    return TransformObservation(counter(), lambda s: names[min(s, len(names) - 1)], None)


def test_an_observation_is_not_searched_for_marks():
    first, second = showing("a (terminated)", "b (reward 1)"), showing("a (terminated)", "b")
    found = differs(first, second, observe_rewards=False)
    assert found.witness.trace[0].observation == '"a (terminated)"'
    assert tracegap.replay(first, second, found, episodes=500).verdict == "different"
    assert tracegap.evaluate(first, second, found.policy, episodes=500).verdict == "different"


def test_a_subclass_numbers_its_own_steps():
    class Door(tracegap.adapters.Adapter):
        def __init__(self, mask):
            super().__init__("door", ["push", "pull"])
            self.mask = mask

        def seed(self, seed):
            pass

        def reset_one(self):
            return self.sighting("shut", mask=self.mask)

        def step_one(self, action):
            return self.sighting("open", 2, True) if self.mask[action] else self.unavailable()

    same(Door([1, 0]), Door([1, 0]))
    seen = differs(Door([1, 0]), Door([1, 1])).witness.trace[0].observation
    assert seen in ("shut (mask 10)", "shut (mask 11)")


def test_an_automaton_shows_its_first_output():
    aalpy = pytest.importorskip("aalpy")

    def acceptor(takes_the_empty_word):
        setup = {"s0": (takes_the_empty_word, {"a": "s1"}), "s1": (True, {"a": "s1"})}
        return aalpy.SULs.AutomatonSUL(aalpy.Dfa.from_state_setup(setup))

    differs(acceptor(True), acceptor(False))


def test_a_black_box_matches_a_learned_acceptor():
    aalpy = pytest.importorskip("aalpy")
    learned = tracegap.parse_model(
        """digraph { __start0 -> even; even [shape=doublecircle];
        even -> odd [label=a]; odd -> even [label=a]; }"""
    )
    same(aalpy.SULs.RegexSUL("(aa)*"), learned, actions=["a"])
    differs(aalpy.SULs.RegexSUL("a(aa)*"), learned, actions=["a"])
