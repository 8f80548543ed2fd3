"""Runs testers through whole episodes of a JAX environment, under `jit`.

Lanes run side by side for a stretch of steps. Between stretches, each lane whose episode is over
takes the next tester, so no lane waits for a long episode, and a reset is seldom paid for.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tracegap.adapters import compiling
from tracegap.adapters.base import Ending
from tracegap.adapters.jax_testers import Memory, Queue, Testers, act
from tracegap.adapters.layout import Layout

# A lane idles for half a stretch after each episode, and a stretch costs a call into JAX.
# Where the steps themselves cost more, as the fewest lanes show, it is half as long.
_STRETCH = 32
# Lanes, within these bounds, are as many as show this many numbers, which is worth such a call.
_NUMBERS_PER_STEP = 1024
_LANES = (16, 128)
# An accelerator takes no longer over this many times as many.
_WIDER_OFF_THE_CPU = 16


class Lane(NamedTuple):
    state: Any
    #: In single precision, for the tester's feedback.
    observation: Any
    memory: Memory
    is_running: Any


class Steps(NamedTuple):
    """By step and then by lane."""

    was_taken: Any
    #: An array for each leaf of the layout.
    observation: Any
    action: Any
    reward: Any
    ending: Any


def _where(condition: Any, first: Any, second: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), first, second)


def _zeros(like: Any) -> Any:
    """NumPy's need no compiling, but it has no type for a key."""
    return (np if isinstance(like.dtype, np.dtype) else jnp).zeros(like.shape, like.dtype)


def _rows_taken(episodes: Any, steps: Steps) -> list[Any]:
    """For each step that was taken: its episode, action, reward, ending and observation."""
    was_taken = np.asarray(steps.was_taken)
    places = np.flatnonzero(was_taken)
    arrays = map(np.asarray, (steps.action, steps.reward, steps.ending, *steps.observation))
    rows = (each.reshape(was_taken.size, -1).take(places, axis=0) for each in arrays)
    return [episodes[places % len(episodes)], *rows]


class Rollouts:
    def __init__(
        self,
        reset: Callable[[Any], Any],
        step: Callable[[Any, Any, Any], Any],
        layout: Layout,
        action_of: Callable[[Any], Any],
        actions: int | list[tuple[float, float, bool]],
    ) -> None:
        """`action_of` makes the environment's action of an index or of numbers."""
        self._reset, self._step, self.layout, self._action_of = reset, step, layout, action_of
        self._ranges = None if isinstance(actions, int) else actions
        self._rows = actions if isinstance(actions, int) else len(actions)
        self._lanes = int(np.clip(_NUMBERS_PER_STEP // layout.size, *_LANES))
        self._steps = _STRETCH if self._lanes > _LANES[0] else _STRETCH // 2
        if jax.default_backend() != "cpu":
            self._lanes *= _WIDER_OFF_THE_CPU
        self._stretch = compiling.jit(self._run_stretch)
        blank = compiling.eval_shape(
            lambda: jax.vmap(self._begun)(self._keys(jax.random.key(0)))[0]
        )
        self._blank = jax.tree.map(_zeros, blank)

    def _keys(self, key: Any) -> Any:
        return jax.random.split(key, self._lanes)

    def _leaves(self, observation: Any) -> tuple[list[Any], Any]:
        leaves = [jnp.asarray(part) for part in self.layout.parts(observation)]
        return leaves, jnp.concatenate([leaf.ravel().astype(jnp.float32) for leaf in leaves])

    def _begun(self, key: Any) -> tuple[Lane, list[Any]]:
        observation, state = self._reset(key)
        leaves, numbers = self._leaves(observation)
        return Lane(state, numbers, Memory.fresh(), jnp.bool_(True)), leaves

    def _stepped(self, key: Any, lane: Lane, tester: Testers) -> tuple[Lane, Steps]:
        takes_step = lane.is_running & (lane.memory.step < tester.words[0])
        action, memory = act(tester, lane.memory, lane.observation, self._ranges)
        observation, state, reward, terminated, truncated = self._step(
            key, lane.state, self._action_of(action)
        )
        leaves, numbers = self._leaves(observation)
        ending = jnp.where(terminated, Ending.TERMINATED, jnp.where(truncated, Ending.TRUNCATED, 0))
        goes_on = takes_step & (ending == 0) & (memory.step < tester.words[0])
        taken = Steps(takes_step, leaves, action, reward, ending.astype(jnp.uint8))
        return Lane(state, numbers, memory, goes_on), taken

    def _run_stretch(self, key: Any, lanes: Lane, testers: Testers) -> Any:
        key, reset_key, step_key = jax.random.split(key, 3)
        begun, first = jax.vmap(self._begun)(self._keys(reset_key))
        lanes, steps = jax.lax.scan(
            lambda lanes, keys: jax.vmap(self._stepped)(keys, lanes, testers),
            jax.vmap(_where)(lanes.is_running, lanes, begun),
            jax.random.split(step_key, (self._steps, self._lanes)),
        )
        return key, lanes, first, steps

    def run(self, key: Any, words: bytes, weights: bytes) -> tuple[Any, tuple[Any, ...]]:
        """Gives the next key, and the arrays of the engine's `Trajectories`."""
        layout = self.layout
        queue = Queue(words, weights, self._rows, layout.size)
        testers = Testers.blank(self._lanes, self._rows, layout.size)
        lanes, is_running = self._blank, np.zeros(self._lanes, bool)
        # The narrowest type is the quickest to sort.
        waiting = np.arange(queue.count, dtype=np.min_scalar_type(queue.count))
        episodes = np.zeros(self._lanes, waiting.dtype)
        resets, taken = [], []
        while len(waiting) or is_running.any():
            free = np.flatnonzero(~is_running)[: len(waiting)]
            episodes[free], waiting = waiting[: len(free)], waiting[len(free) :]
            # A lane with no tester steps too, so it needs a true state. Its length is 0.
            testers.words[~is_running] = 0
            queue.load(testers, free, episodes[free])
            key, lanes, first, steps = self._stretch(key, lanes, testers)
            resets.append([np.asarray(leaf)[free] for leaf in first])
            taken.append(_rows_taken(episodes, steps))
            is_running = np.asarray(lanes.is_running)
        return key, self._by_episode(queue.count, resets, taken)

    def _by_episode(self, count: int, resets: list[Any], taken: list[Any]) -> tuple[Any, ...]:
        """Puts the steps, which came by stretch, in the order of their episodes."""
        episodes, actions, rewards, endings, *leaves = map(np.concatenate, zip(*taken, strict=True))
        order = np.argsort(episodes, kind="stable")
        lengths = np.bincount(episodes, minlength=count)
        # Episodes began in their order, and each reset goes before its episode's steps.
        with_resets = np.insert(order, np.cumsum(lengths) - lengths, len(order) + np.arange(count))
        firsts = map(np.concatenate, zip(*resets, strict=True))
        parts = [
            np.concatenate([later, first.reshape(count, -1)])
            .take(with_resets, axis=0)
            .reshape(len(with_resets), *leaf.shape)
            for later, first, leaf in zip(leaves, firsts, self.layout.leaves, strict=True)
        ]
        # Only an episode's last step can have an ending.
        last_endings = np.bincount(episodes, endings[:, 0], count).astype(np.uint8)
        observations = self.layout.joined(parts, (len(with_resets),))
        in_order = (each.take(order, axis=0).astype(float) for each in (actions, rewards))
        return lengths.astype(np.uint32), last_endings, observations, *in_order
