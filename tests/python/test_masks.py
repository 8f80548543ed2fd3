"""Action masks, wherever they are kept and however they are laid out."""

import gymnasium as gym
import numpy as np
import pytest
from environments import vector
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList

import tracegap
from tracegap.adapters import name_of


def compare(first, second, **options):
    return tracegap.compare(first, second, episodes=300, horizon=3, alpha=1e-5, **options)


class Recorder(gym.Env):
    """Lasts two steps, shows nothing, and records its actions."""

    observation_space = Discrete(1)

    def __init__(self, space, mask=None, taken=None, at_reset=True):
        self.action_space, self.at_reset = space, at_reset
        self.taken = set() if taken is None else taken
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, dict(self.info) if self.at_reset else {}

    def step(self, action):
        self.taken.add(name_of(action))
        self.time += 1
        return 0, 0.0, self.time == 2, False, dict(self.info)


class Offering(gym.Wrapper):
    def __init__(self, env, mask):
        super().__init__(env)
        self.mask = mask

    def action_masks(self):
        return self.mask


def flags(*values):
    return np.array(values, np.int8)


PAIR = Tuple([Discrete(2), Discrete(2, start=5)])
KEYED = Dict(a=Discrete(2), b=MultiDiscrete([2]))


@pytest.mark.parametrize(
    "place", ["info", "wrapper", "vector", "listed infos", "vector's wrappers"]
)
@pytest.mark.parametrize(
    ("space", "mask", "offered"),
    [
        (Discrete(3, start=-1), [False, True, True], ["0", "1"]),
        (MultiDiscrete([2, 3]), (flags(0, 1), flags(1, 0, 1)), ["(1, 0)", "(1, 2)"]),
        (MultiDiscrete([2, 2]), flags(0, 1, 1, 1), ["(1, 0)", "(1, 1)"]),
        (MultiDiscrete([2, 3]), flags([1, 0, 0], [0, 0, 1]).ravel(), ["(0, 0)", "(1, 2)"]),
        (MultiBinary(3), flags(0, 2, 1), ["(0, 0, 1)", "(0, 1, 1)"]),
        (MultiBinary(2), flags(1, 1, 0, 1), ["(0, 1)", "(1, 1)"]),
        (PAIR, (None, flags(0, 1)), ["(0, 6)", "(1, 6)"]),
        (KEYED, {"b": (flags(1, 0),), "a": flags(1, 1)}, ["{a: 0, b: 0}", "{a: 1, b: 0}"]),
    ],
)
def test_just_the_offered_actions_are_sent(space, mask, offered, place):
    taken = set()

    def make():
        if "wrapper" in place:
            return gym.Wrapper(Offering(Recorder(space, None, taken), mask))
        return Recorder(space, mask, taken)

    env = make() if place in ("info", "wrapper") else vector(make, AutoresetMode.SAME_STEP, 4)
    env = DictInfoToList(env) if place == "listed infos" else env
    assert compare(env, Recorder(space, mask)).verdict == "undetected"
    assert sorted(taken) == offered


def test_a_mask_covers_listed_actions():
    env = Recorder(Discrete(4), flags(1, 1, 0, 1))
    compare(env, env, actions=[3, 2])
    assert env.taken == {"3"}


def test_a_wrapper_narrows_the_mask_under_it():
    env = Recorder(Discrete(3), flags(1, 1, 0))
    assert compare(Offering(env, [0, 1, 1]), Recorder(Discrete(3), flags(0, 1, 0))).verdict == (
        "undetected"
    )
    assert env.taken == {"1"}


def test_masks_that_begin_after_the_reset_are_compared():
    first, second = (Recorder(Discrete(2), m, at_reset=False) for m in ([1, 0], [0, 1]))
    assert compare(first, second).verdict == "different"


def test_a_mask_on_one_side_is_ignored_or_refused():
    masked = Recorder(Discrete(2), flags(1, 0))
    model = tracegap.model_from_arrays([[[1]], [[1]]])
    assert "action mask, so that is ignored" in compare(masked, model).notes[0]
    assert compare(masked, Recorder(Discrete(2)), action_mask=False).verdict == "undetected"
    for other, wanted in (
        (Recorder(Discrete(2)), None),
        (Recorder(Discrete(2)), True),
        (model, True),
    ):
        with pytest.raises(tracegap.Error, match="only Recorder gives an action mask"):
            compare(masked, other, action_mask=wanted)


@pytest.mark.parametrize("mask", [[1], [1, 1, 1], [0.0, -np.inf], "both", [], 1])
def test_a_mask_that_does_not_fit_is_refused(mask):
    env = Recorder(Discrete(2), mask)
    with pytest.raises(tracegap.Error, match="does not fit its action space"):
        compare(env, env)
    assert compare(env, env, action_mask=False).verdict == "undetected"
