import gymnasium as gym
import pytest

import tracegap
from tracegap.testing import assert_same_behavior


class Coin(gym.Env):
    """Shows a fair toss, which it makes either at the step or beforehand."""

    action_space = gym.spaces.Discrete(1)
    observation_space = gym.spaces.Discrete(2)

    def __init__(self, beforehand=False, heads=0.5):
        self.beforehand, self.heads = beforehand, heads

    def toss(self):
        return int(self.np_random.random() < self.heads)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.held = self.toss()
        return 0, {}

    def step(self, action):
        shown = self.held if self.beforehand else self.toss()
        self.held = self.toss()
        return shown, 0.0, False, False, {}


@pytest.mark.parametrize(
    ("moments", "beforehand", "verdict"),
    [(1, True, "undetected"), (2, True, "different"), (2, False, "undetected")],
)
def test_copies_show_when_chance_is_resolved(moments, beforehand, verdict):
    result = tracegap.compare(
        Coin(), Coin(beforehand), moments=moments, horizon=1, episodes=2000, alpha=1e-4
    )
    assert result.verdict == verdict
    if verdict == "different":
        assert result.interval[0] <= 0.25 <= result.interval[1]


def test_copies_draw_apart_from_each_other():
    # Copies that shared a generator's state would always agree, unlike the model's.
    model = tracegap.model_from_gymnasium(
        {0: {0: [(0.5, 0, 0.0, False), (0.5, 1, 0.0, False)]}}
        | {1: {0: [(0.5, 0, 0.0, False), (0.5, 1, 0.0, False)]}},
        start=[1, 0],
    )
    result = tracegap.compare(Coin(), model, moments=2, horizon=2, episodes=2000, alpha=1e-4)
    assert result.verdict == "undetected"


def test_an_assertion_with_within_passes_only_on_close():
    result = assert_same_behavior(Coin(), Coin(heads=0.51), within=0.05, horizon=1)
    assert result.verdict == "close"
    assert 2 * 0.01**2 <= result.upper_bound < 0.05
    with pytest.raises(AssertionError, match="UNDECIDED"):
        assert_same_behavior(Coin(), Coin(), within=1e-5, horizon=1, steps=2000)
    with pytest.raises(AssertionError, match="DIFFERENT"):
        assert_same_behavior(Coin(), Coin(heads=0.9), within=0.05, horizon=1)
