"""Small environments, reduced from public reports of simulators that drifted apart."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

import tracegap

REALS = Box(-np.inf, np.inf, (3,), float)


class Table(gym.Env):
    """`outcomes(state, action)` lists (chance, next, reward, terminated). The state is shown."""

    def __init__(self, outcomes, states, actions, start=0):
        self.observation_space, self.action_space = Discrete(states), Discrete(actions)
        self.outcomes, self.start = outcomes, start

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.start
        return self.state, {}

    def step(self, action):
        draw = self.np_random.random()
        for outcome in self.outcomes(self.state, action):
            draw -= outcome[0]
            if draw < 0:
                break
        _, self.state, reward, terminated = outcome
        return self.state, reward, terminated, False, {}


def lake(order=(0, 1, 2)):
    table = gym.make("FrozenLake-v1").unwrapped.P

    def outcomes(state, action):
        listed = table[state][action]
        return [listed[i] for i in order if i < len(listed)]

    return Table(outcomes, 16, 4)


def cliff(from_the_cliff):
    table = gym.make("CliffWalking-v1").unwrapped.P
    return Table(
        lambda s, a: [(1, from_the_cliff, -100, False)] if 36 < s < 47 else table[s][a], 48, 4, 36
    )


def corner(ahead, stay, sideways):
    return Table(
        lambda s, a: [(ahead, 1 + a, 0, True), (stay, 0, 0, False), (sideways, 2 - a, 0, True)],
        3,
        2,
    )


def counter(actions=2):
    return Table(lambda s, a: [(0.5, s + 1, 1, s >= 2), (0.5, s, 0, False)], 5, actions)


class LatePayout(gym.Env):
    observation_space, action_space = Discrete(1), Discrete(5)

    def __init__(self, last):
        self.payouts = [(1, 1), (3, 1), (10, 1), (30, 1), (100, last)]

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        if self.time == 0:
            self.due, self.amount = self.payouts[action]
        self.time += 1
        return 0, self.amount * (self.time == self.due), self.time == 100, False, {}


class FreeLook(gym.Env):
    observation_space, action_space = Discrete(2), Discrete(1)

    def __init__(self, at_reset):
        self.at_reset = at_reset

    def heard(self, accuracy):
        return self.tiger ^ (self.np_random.random() >= accuracy)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tiger = int(self.np_random.integers(2))
        return self.heard(self.at_reset), {}

    def step(self, action):
        return self.heard(0.85), -1, False, False, {}


class Masked(gym.Wrapper):
    """Action 1 is not on offer in one state, and is a fault there."""

    def __init__(self, barred):
        super().__init__(counter())
        self.barred = barred

    def info(self):
        return {"action_mask": np.array([1, self.env.state != self.barred], dtype=np.int8)}

    def reset(self, **settings):
        return self.env.reset(**settings)[0], self.info()

    def step(self, action):
        assert self.info()["action_mask"][action]
        return *self.env.step(action)[:4], self.info()


def vector(make, mode, size=8):
    return gym.vector.SyncVectorEnv([make] * size, autoreset_mode=mode)


class Walker(gym.Env):
    """Three numbers, pushed up or down for eight steps. `pack` makes the observation of them."""

    def __init__(self, gain=1.0, pack=np.array, space=REALS, actions=None, push=None):
        self.gain, self.pack, self.observation_space = gain, pack, space
        self.action_space = Discrete(2) if actions is None else actions
        self.push = push or (lambda action: 2 * action - 1)
        self.taken = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(-1, 1, 3), 0
        return self.pack(self.place), {}

    def step(self, action):
        self.taken.append(action)
        self.place = self.place + np.array([0.1, 0.2, 0.3 * self.gain]) * self.push(action)
        self.time += 1
        return self.pack(self.place), 0.5, False, self.time == 8, {}


def verdict_after(steps, first, second, **options):
    options = {"steps": steps, "alpha": 1e-5, "early_stop": True} | options
    return tracegap.compare(first, second, **options).verdict


def assert_equal(first, second, **options):
    assert verdict_after(2000, first, second, **options) == "undetected"


def field_that_differs(first, second, **options):
    options = {"steps": 20_000, "alpha": 1e-3, "early_stop": True} | options
    result = tracegap.compare(first, second, **options)
    assert result.verdict == "different"
    return result.finding.field
