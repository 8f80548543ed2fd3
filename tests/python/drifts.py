"""Gymnasium's environments with planted drifts, each with its budget and the fields that differ."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, MountainCarEnv, PendulumEnv
from gymnasium.envs.toy_text import TaxiEnv
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TimeLimit, TransformObservation


def changed(env, limit, **attributes):
    vars(env).update(attributes)
    return TimeLimit(env, limit)


def cartpole(limit=500, **attributes):
    return changed(CartPoleEnv(), limit, **attributes)


class SinglePrecisionCartPole(gym.Env):
    """A correct port, whose every number is a float32."""

    observation_space, action_space = Box(-np.inf, np.inf, (4,), np.float32), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.random(4, np.float32) * np.float32(0.1) - np.float32(0.05)
        self.time = 0
        return self.state, {}

    def step(self, action):
        f = np.float32
        _, speed, angle, turn = self.state
        cos, sin = np.cos(angle), np.sin(angle)
        push = (f(20 * action - 10) + f(0.05) * turn * turn * sin) / f(1.1)
        spin = (f(9.8) * sin - cos * push) / (f(0.5) * (f(4 / 3) - f(0.1) * cos * cos / f(1.1)))
        rates = np.array([speed, push - f(0.05) * spin * cos / f(1.1), turn, spin], f)
        self.state = self.state + f(0.02) * rates
        self.time += 1
        fallen = abs(self.state[0]) > f(2.4) or abs(self.state[2]) > f(math.radians(12))
        return self.state, f(1), bool(fallen), self.time == 500, {}


class Pendulum(PendulumEnv):
    noise, clips_first, torque_cost, drag = 0.0, True, 0.001, 0.0

    def step(self, action):
        (angle, speed), torque = self.state, min(max(float(action[0]), -2), 2)
        tilt = (angle + math.pi) % math.tau - math.pi
        cost = tilt**2 + 0.1 * speed**2 + self.torque_cost * torque**2
        free = speed + (1.5 * self.g * math.sin(angle) + 3 * torque - self.drag * speed) * self.dt
        if self.noise:
            free += self.noise * self.np_random.standard_normal()
        speed = min(max(free, -8), 8)
        self.state = (angle + (speed if self.clips_first else free) * self.dt, speed)
        return self._get_obs(), -cost, False, False, {}


def pendulum(**attributes):
    return changed(Pendulum(), 200, **attributes)


class MountainCar(MountainCarEnv):
    wall_stops, goal_pays = True, -1.0

    def step(self, action):
        place, speed = self.state
        speed += (action - 1) * self.force - math.cos(3 * place) * self.gravity
        speed = min(max(speed, -self.max_speed), self.max_speed)
        place = min(max(place + speed, -1.2), 0.6)
        if self.wall_stops and place == -1.2 and speed < 0:
            speed = 0
        arrived = bool(place >= 0.5 and speed >= 0)
        self.state = (place, speed)
        return (
            np.array(self.state, np.float32),
            self.goal_pays if arrived else -1.0,
            arrived,
            False,
            {},
        )


def mountain_car(**attributes):
    return changed(MountainCar(), 200, **attributes)


class SlipperyWalls(TaxiEnv):
    """In the rain it also slips sideways through the walls inside the map."""

    def _calc_new_position(self, row, col, movement, offset=0):
        return min(max(row + movement[0], 0), 4), min(max(col + movement[1], 0), 4)


class Coins(gym.Env):
    """A fair coin at each of 50 steps, but for a third symbol at one of them."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def __init__(self, odd_step=None):
        self.odd_step = odd_step

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return int(self.np_random.integers(2)), {}

    def step(self, action):
        self.time += 1
        shown = 2 if self.time == self.odd_step else int(self.np_random.integers(2))
        return shown, 0.0, self.time == 50, False, {}


class Rain(gym.Env):
    """Drops fall down a grid, and a cup catches them. A plane shows each."""

    observation_space, action_space = Box(0, 1, (10, 10, 2), np.float32), Discrete(3)

    def __init__(self, chance=0.3, wraps=False):
        self.chance, self.wraps = chance, wraps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.grid, self.cup = np.zeros((10, 10, 2), np.float32), 5
        self.grid[9, self.cup, 1] = 1
        return self.grid, {}

    def step(self, action):
        self.grid[9, self.cup, 1] = 0
        self.cup += action - 1
        self.cup = self.cup % 10 if self.wraps else min(max(self.cup, 0), 9)
        self.grid[9, self.cup, 1] = 1
        self.grid[:, :, 0] = np.roll(self.grid[:, :, 0], 1, axis=0)
        self.grid[0, :, 0] = 0
        self.grid[0, self.np_random.integers(10), 0] = self.np_random.random() < self.chance
        return self.grid, float(self.grid[9, self.cup, 0]), False, False, {}


def without_speeds(env):
    return TransformObservation(env, lambda seen: seen[::2], Box(-5, 5, (2,), np.float32))


class Drift(NamedTuple):
    make: object
    first: dict
    second: dict
    steps: int
    #: A finding's field must hold one of these.
    fields: str

    def pair(self):
        return self.make(**self.first), self.make(**self.second)

    def explains(self, field):
        return any(each in field for each in self.fields.split("|"))


NOISY = {"noise": 0.05}
DRIFTS = {
    "CartPole, gravity 9.81": Drift(cartpole, {}, {"gravity": 9.81}, 5000, "[1]|[3]"),
    "CartPole, force 10.1": Drift(cartpole, {}, {"force_mag": 10.1}, 5000, "[1]|[3]"),
    "CartPole, semi-implicit Euler": Drift(
        cartpole, {}, {"kinematics_integrator": "semi-implicit"}, 5000, "[0]|[2]"
    ),
    "CartPole, ends at 12.5 degrees": Drift(
        cartpole, {}, {"theta_threshold_radians": math.radians(12.5)}, 40_000, "ending"
    ),
    "CartPole, cut off at 201": Drift(cartpole, {"limit": 200}, {"limit": 201}, 200_000, "ending"),
    "Pendulum, turns before clipping": Drift(
        pendulum, {}, {"clips_first": False}, 60_000, "[0]|[1]"
    ),
    "Noisy Pendulum, gravity 9.8": Drift(
        pendulum, NOISY, {**NOISY, "g": 9.8}, 100_000, "observation"
    ),
    "Noisy Pendulum, noise 0.06": Drift(pendulum, NOISY, {"noise": 0.06}, 50_000, "observation"),
    "MountainCar, no stop at the wall": Drift(
        mountain_car, {}, {"wall_stops": False}, 200_000, "[1]"
    ),
    "MountainCar, the goal pays 0": Drift(
        mountain_car, {}, {"goal_pays": 0.0}, 1_000_000, "reward"
    ),
    "Coins, a third symbol at step 40": Drift(Coins, {}, {"odd_step": 40}, 5000, "observation"),
    "Taxi in rain, slips through walls": Drift(
        lambda kind: TimeLimit(kind(is_rainy=True), 200),
        {"kind": TaxiEnv},
        {"kind": SlipperyWalls},
        500_000,
        "observation|mask",
    ),
    "Blackjack, sab": Drift(
        lambda sab: gym.make("Blackjack-v1", sab=sab),
        {"sab": False},
        {"sab": True},
        500_000,
        "reward",
    ),
    "CartPole, track of 2.5": Drift(cartpole, {}, {"x_threshold": 2.5}, 500_000, "ending"),
    "CartPole, cut off at 501": Drift(cartpole, {}, {"limit": 501}, 500_000, "ending"),
    "CartPole without speeds, gravity 10": Drift(
        lambda **each: without_speeds(cartpole(**each)), {}, {"gravity": 10}, 500_000, "observation"
    ),
    "Pendulum, torque costs double": Drift(pendulum, {}, {"torque_cost": 0.002}, 500_000, "reward"),
    "Pendulum, slight drag": Drift(pendulum, {}, {"drag": 0.001}, 500_000, "observation"),
    "MountainCar, top speed 0.06": Drift(
        mountain_car, {}, {"max_speed": 0.06}, 500_000, "observation"
    ),
    "Acrobot, the other equations": Drift(
        lambda **each: changed(AcrobotEnv(), 500, **each),
        {},
        {"book_or_nips": "nips"},
        500_000,
        "observation",
    ),
    "Acrobot, a link 2% heavier": Drift(
        lambda **each: changed(AcrobotEnv(), 500, **each),
        {},
        {"LINK_MASS_2": 1.02},
        500_000,
        "observation",
    ),
    "Grid, drops at 0.33": Drift(Rain, {}, {"chance": 0.33}, 500_000, ":, 0]"),
    "Grid, the cup wraps round": Drift(Rain, {}, {"wraps": True}, 500_000, ":, 1]"),
}
