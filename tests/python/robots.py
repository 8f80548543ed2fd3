"""Faults planted in ports of Gymnasium's robots, each with the cause that must be named."""

from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import mujoco
import numpy as np


class Sealed(gym.Env):
    """Gives nothing away but what it shows."""

    def __init__(self, env):
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self._calls = iter([env.reset, env.step].copy, None)

    def reset(self, *, seed=None, options=None):
        return next(self._calls)[0](seed=seed)

    def step(self, action):
        return next(self._calls)[1](action)


def scaled(array, factor, place=...):
    def change(env):
        model = env.unwrapped.model
        getattr(model.opt if array == "gravity" else model, array)[place] *= factor
        mujoco.mj_setConst(model, env.unwrapped.data)
        return env

    return change


def acting(change):
    return lambda env: gym.wrappers.TransformAction(env, change, env.action_space)


def showing(change):
    return lambda env: gym.wrappers.TransformObservation(env, change, env.observation_space)


def setting(**attributes):
    def change(env):
        vars(env.unwrapped).update(attributes)
        return env

    return change


class Late(gym.Wrapper):
    def __init__(self, env, steps):
        super().__init__(env)
        self._steps = steps

    def reset(self, **options):
        self._queue = [np.zeros_like(self.action_space.low)] * self._steps
        return self.env.reset(**options)

    def step(self, action):
        self._queue.append(np.array(action))
        return self.env.step(self._queue.pop(0))


class Fault(NamedTuple):
    robot: str
    change: Callable
    #: The first cause's text holds all of these.
    words: tuple[str, ...]
    effect: float | None = None

    def pair(self):
        return gym.make(self.robot), Sealed(self.change(gym.make(self.robot)))

    def is_named_by(self, cause):
        is_near = self.effect is None or abs(cause.effect / self.effect - 1) <= 0.02
        return cause.confirmed and is_near and all(word in cause.text for word in self.words)


def degrees(seen):
    return np.concatenate([seen[:1], np.degrees(seen[1:5]), seen[5:]])


FAULTS = {
    "Hopper, gravity x 0.999": Fault("Hopper-v5", scaled("gravity", 0.999), ("gravity",), 0.999),
    "Hopper, the thigh 1% heavier": Fault(
        "Hopper-v5", scaled("body_mass", 1.01, 2), ("mass of body thigh",), 1.01
    ),
    "Hopper, angles in degrees": Fault(
        "Hopper-v5", showing(degrees), ("observation[1] to observation[4]",), 57.296
    ),
    "Hopper, a frame skip of 5": Fault("Hopper-v5", setting(frame_skip=5), ("frame_skip",), 5),
    "Walker2d, friction x 0.7": Fault(
        "Walker2d-v5", scaled("geom_friction", 0.7, (..., 0)), ("sliding friction of every",), 0.7
    ),
    "Walker2d, three actions in another order": Fault(
        "Walker2d-v5",
        acting(lambda a: a[[1, 2, 0, 3, 4, 5]]),
        ("read from action[1], action[2], action[0]",),
    ),
    "HalfCheetah, a joint's damping x 1.1": Fault(
        "HalfCheetah-v5", scaled("dof_damping", 1.1, 4), ("damping of joint bshin",), 1.1
    ),
    "HalfCheetah, actions two steps late": Fault(
        "HalfCheetah-v5", lambda env: Late(env, 2), ("action", "2 steps late"), 2
    ),
    "Swimmer, armature x 1.5": Fault(
        "Swimmer-v5", scaled("dof_armature", 1.5), ("armature of every",), 1.5
    ),
    "Pusher, a motor's sign": Fault(
        "Pusher-v5", acting(lambda a: a * [1, 1, -1, 1, 1, 1, 1]), ("2", "times -1"), -1
    ),
    "InvertedDoublePendulum, a pole 3% heavier": Fault(
        "InvertedDoublePendulum-v5", scaled("body_mass", 1.03, 3), ("mass of body pole2",), 1.03
    ),
    "Ant, a gear x 0.95": Fault("Ant-v5", scaled("actuator_gear", 0.95, 5), ("actuator 5",), 0.95),
    "Ant, friction x 1.25": Fault(
        "Ant-v5", scaled("geom_friction", 1.25, (..., 0)), ("sliding friction of every",), 1.25
    ),
    "Humanoid, a joint's stiffness x 2": Fault(
        "Humanoid-v5", scaled("jnt_stiffness", 2, 1), ("stiffness of joint abdomen_z",), 2
    ),
    "CartPole, gravity 9.81": Fault("CartPole-v1", setting(gravity=9.81), ("gravity",), 1.00102),
    "Acrobot, a link 2% heavier": Fault(
        "Acrobot-v1", setting(LINK_MASS_2=1.02), ("LINK_MASS_2",), 1.02
    ),
}
