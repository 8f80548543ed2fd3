"""Environments under `jit`. Their testers must act just as the engine's own do."""

import gymnasium as gym
import numpy as np
import pytest
from environments import Walker, assert_equal, field_that_differs, verdict_after

import tracegap
from tracegap.adapters import Box, Gymnax, Jax

jax = pytest.importorskip("jax")
jnp = jax.numpy
pytestmark = pytest.mark.full


def walker(gain):
    """As `Walker`. Its state is whole at reset, and not after."""

    def reset(key):
        place = jax.random.uniform(key, (3,), minval=-1)
        return place, (place, 0, 0)

    def step(key, state, action):
        start, time, pushed = state
        pushed += (2 * action - 1) / 10
        place = start + jnp.array([1, 2, 3 * gain]) * pushed
        return place, (start, time + 1, pushed), 0.5, False, time == 7

    return Jax(reset, step, 2)


def test_pure_functions():
    assert_equal(Walker(), walker(1))
    assert field_that_differs(Walker(), walker(1.5)) == "observation[2]"


def test_functions_that_do_not_fit_are_refused():
    short = Jax(lambda key: (0.0, 0), lambda key, state, action: (0.0, 0, 0.0, False), 2)
    with pytest.raises(tracegap.Error, match=r"step must return \(observation, state, reward"):
        tracegap.compare(short, short)


class Recording(Jax):
    """Keeps each episode's actions. It is deterministic, so they depend on the tester alone."""

    def __init__(self, space, width, rolls_out):
        def shown(state):
            time, place = state
            return (place + jnp.arange(width)) % 7 / 4 + jnp.where(time == 5, jnp.nan, 0)

        def step(key, state, action):
            state = state[0] + 1, state[1] + jnp.sum(jnp.floor(3 * action)).astype(int)
            return shown(state), state, 0.0, (state[0] > 9) & (state[1] % 11 == 0), state[0] == 70

        super().__init__(lambda key: (shown((0, 0)), (0, 0)), step, space)
        self.rolls_out, self.episodes, self.running = rolls_out, [], []

    def _roll_out(self, words, weights):
        if not self.rolls_out:
            return None
        self.weights = getattr(self, "weights", b"") + weights
        steps, _, _, actions, _ = arrays = super()._roll_out(words, weights)
        self.episodes += [each.tolist() for each in np.split(actions, np.cumsum(steps)[:-1])]
        return arrays

    def _reset_block(self, count):
        self.running = [[] for _ in range(count)]
        self.episodes += self.running
        return super()._reset_block(count)

    def _step_block(self, actions):
        rows = np.frombuffer(actions) if isinstance(actions, bytes) else np.array(actions, float)
        rows = rows.reshape(len(self.running), -1).tolist()
        for episode, row, is_idle in zip(
            self.running, rows, self._idle_among(actions), strict=True
        ):
            episode += [] if is_idle else [row]
        return super()._step_block(actions)


@pytest.mark.parametrize(
    ("space", "width"),
    [
        (3, 2),
        (5, 21),
        (Box(np.array([-0.3, 1]), np.array([0.7, 9]), (2,)), 3),
        (Box(0, 1e5, (1,), int), 2),
    ],
)
def test_rolled_out_testers_take_the_actions_of_stepped_ones(space, width):
    rolled, stepped = Recording(space, width, True), Recording(space, width, False)
    assert verdict_after(60_000, rolled, stepped) == "undetected"
    assert len(rolled.episodes) > 300
    assert rolled.weights
    assert sorted(rolled.episodes) == sorted(stepped.episodes)


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_gymnax_rolled_out_equals_itself_stepped(name):
    gymnax = pytest.importorskip("gymnax")
    env, params = gymnax.make(name)
    rolled, stepped = Gymnax(env, params), Gymnax(env, params)
    stepped._roll_out = lambda words, weights: None
    assert verdict_after(50_000, rolled, stepped) == "undetected"
    heavy = params.replace(**{"gravity" if name == "CartPole-v1" else "g": 10.5})
    assert field_that_differs(rolled, (env, heavy)).startswith("observation")


def test_gymnax_wrappers_apply_to_whole_episodes():
    gymnax = pytest.importorskip("gymnax")
    from gymnax.wrappers import purerl

    class Doubled(purerl.GymnaxWrapper):
        def reset(self, key, params=None):
            observation, state = self._env.reset(key, params)
            return 2 * observation, state

        def step(self, key, state, action, params=None):
            observation, *rest = self._env.step(key, state, action, params)
            return 2 * observation, *rest

    env, params = gymnax.make("CartPole-v1")
    doubled = Gymnax(purerl.LogWrapper(Doubled(env)), params)
    original = gym.make("CartPole-v1")
    same = gym.wrappers.TransformObservation(original, lambda x: 2 * x, original.observation_space)
    assert verdict_after(20_000, doubled, same) == "undetected"
    assert verdict_after(20_000, doubled, (env, params)) == "different"
