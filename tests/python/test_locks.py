"""Combination locks as live simulators, where only the observations can show the way."""

import random

import gymnasium as gym
import pytest

import tracegap


class Lock(gym.Env):
    """A wrong action resets it, or ends the episode. Once open, it may ring."""

    def __init__(self, length, actions, shows, rings, ends):
        self.code = random.Random(length).choices(range(actions), k=length)
        self.shows, self.rings, self.ends = shows, rings, ends
        self.action_space = gym.spaces.Discrete(actions)
        self.observation_space = gym.spaces.Discrete(length + 2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return 0, {}

    def step(self, action):
        self.position = self.position + 1 if action == self.code[self.position] else 0
        if self.position == len(self.code):
            return self.position + self.rings, 0.0, True, False, {}
        shown = self.position if self.shows == "position" else min(self.position, 1)
        return shown, 0.0, self.ends and self.position == 0, False, {}


@pytest.mark.parametrize(
    ("length", "actions", "shows", "ends", "method"),
    [
        (20, 2, "position", False, "conditioned"),
        (20, 2, "ok", False, "auto"),
        (10, 4, "ok", True, "conditioned"),
    ],
)
def test_a_lock_that_shows_its_resets_is_opened(length, actions, shows, ends, method):
    first, second = (Lock(length, actions, shows, rings, ends) for rings in (0, 1))
    result = tracegap.compare(
        first, second, horizon=length, episodes=100_000, early_stop=True, method=method
    )
    assert result.verdict == "different"
    assert [step.action for step in result.witness.trace[-length:]] == list(map(str, first.code))


def test_episodes_that_end_leave_nothing_to_cover():
    first, second = (Lock(3, 2, "ok", 0, True) for _ in range(2))
    result = tracegap.compare(first, second, horizon=50, episodes=3000, method="conditioned")
    assert result.verdict == "undetected"
    assert (result.covered, result.covered_depth) == (pytest.approx(1), 50)
