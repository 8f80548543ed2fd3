"""Whatever goes wrong in the user's code comes back as one of the package's errors."""

import gymnasium as gym
import numpy as np
import pytest
from environments import counter, vector
from gymnasium import wrappers
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode

import tracegap
from tracegap.adapters import Adapter


def compare(first, second=counter, **options):
    return tracegap.compare(first, second, episodes=500, **options)


def fail(*arguments, **settings):
    raise OSError("out of order")


def with_method(name, method):
    env = counter()
    setattr(env, name, method)
    return env


@pytest.mark.parametrize(
    ("system", "options"),
    [
        (fail, {}),
        (lambda: with_method("reset", fail), {}),
        (lambda: with_method("reset", fail), {"action_mask": False}),
        (lambda: with_method("step", fail), {}),
        (lambda: with_method("close", fail), {}),
        (lambda: with_method("action_masks", fail), {}),
        (lambda: vector(lambda: with_method("step", fail), AutoresetMode.NEXT_STEP), {}),
        (
            type(
                "Spaceless",
                (),
                {
                    "step": fail,
                    "single_action_space": None,
                    "__len__": fail,
                    "observation_space": Discrete(1),
                    "action_space": Discrete(2),
                },
            ),
            {},
        ),
        (counter, {"discretize": fail}),
    ],
)
def test_an_exception_becomes_a_simulator_error(system, options):
    with pytest.raises(tracegap.SimulatorError, match="raised OSError: out of order") as caught:
        compare(system, **options)
    assert isinstance(caught.value.__cause__, OSError)


def test_a_failure_to_close_does_not_hide_the_first_one():
    env = with_method("close", fail)
    env.step = lambda action: 1 / 0
    with pytest.raises(tracegap.SimulatorError, match="ZeroDivisionError"):
        compare(lambda: env)


class Mute(Adapter):
    def __init__(self, answer):
        super().__init__("mute", [0, 1])
        self.reset_one = self.step_one = lambda *action: answer

    def seed(self, seed):
        pass


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        (with_method("step", lambda action: (0, 0.0, False, {})), {}, "4 values.*old Gym"),
        (with_method("reset", lambda **settings: 0), {}, "reset returned int.*old Gym"),
        (with_method("reset", lambda **settings: (3, 4)), {}, "reset returned 2 values"),
        (with_method("step", lambda action: (0, None, False, False, {})), {}, "TypeError"),
        (counter, {"discretize": 3}, "discretize= needs a function"),
        (counter, {"discretize": (int,)}, "discretize= needs a function"),
        (counter, {"discretize": lambda seen: object()}, "no name"),
        (counter, {"actions": []}, "no action"),
        (counter, {"actions": 2}, "needs a list"),
        (lambda: None, {}, "NoneType is not a system"),
        (Adapter("bare", [0, 1]), {}, "needs reset_one and step_one"),
        (Mute(None), {}, "answered None"),
        (Mute(7), {}, "answered 7"),
    ],
)
def test_a_misfit_is_named(system, options, message):
    with pytest.raises(tracegap.Error, match=message):
        compare(system, **options)


def test_a_stale_final_observation_is_refused():
    class ResetsItself(gym.Wrapper):
        def step(self, action):
            last, reward, ended, _, _ = self.env.step(action)
            shown = self.env.reset()[0] if ended else last
            return shown, reward, ended, False, {"final_observation": last}

    assert compare(ResetsItself(counter())).verdict == "undetected"
    shifted = wrappers.TransformObservation(ResetsItself(counter()), lambda s: s + 1, Discrete(6))
    with pytest.raises(tracegap.Error, match="final_observation"):
        compare(shifted, shifted)


def lake(**settings):
    return gym.make("FrozenLake-v1", **settings)


def with_table_of(other, env):
    """Its steps follow its own table, while it shows the other's."""

    class Impostor(gym.Env):
        action_space, reset, step = env.action_space, env.reset, env.step
        P, initial_state_distrib = other.unwrapped.P, other.unwrapped.initial_state_distrib

    return Impostor()


class CutsOff(gym.Wrapper):
    def step(self, action):
        state, reward, terminated, _, info = self.env.step(action)
        return state, reward, terminated, state == 4, info


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: wrappers.StickyAction(lake(), 0.05),
        lambda: wrappers.TransformReward(lake(map_name="8x8"), lambda reward: 2 * reward),
        lambda: wrappers.TransformAction(lake(), lambda action: 3 - action, Discrete(4)),
        lambda: wrappers.TransformAction(lake(), lambda action: action % 4, Discrete(5)),
        lambda: wrappers.FlattenObservation(lake()),
        lambda: with_table_of(lake(), lake(success_rate=0.4)),
        lambda: with_table_of(lake(desc=["SS", "FG"]), lake(desc=["SF", "FG"])),
        lambda: CutsOff(lake()),
    ],
)
def test_a_table_that_is_not_the_whole_story_is_refused(make):
    with pytest.raises(tracegap.Error, match="does not follow its table P"):
        tracegap.model_from_gymnasium(make())


def test_checking_a_table_leaves_the_environment_as_it_was():
    def walk(is_checked):
        env = wrappers.TransformReward(lake(map_name="8x8"), np.float32)
        env.reset(seed=1)
        if is_checked:
            tracegap.model_from_gymnasium(env)
        return [env.step(2)[:4] for _ in range(10)]

    assert walk(True) == walk(False)


@pytest.mark.parametrize("table", [{0: {0: [(1, 1, 0, False)]}}, {0: {0: [(1, 0)]}}, {0: 3}, {}])
def test_a_malformed_table_is_refused(table):
    with pytest.raises(tracegap.Error):
        tracegap.model_from_gymnasium(table, start=[1])
