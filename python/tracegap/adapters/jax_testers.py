"""The engine's testers, in JAX. They must act as host/systems/live/tester.cpp does, bit for bit."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_PHASES = 4
_WORDS_PER_PHASE = 4
_OVERSHOOT = np.float32(1.25)
# A longer sum stays a loop, which compiles much sooner.
_MOST_UNROLLED = 16


class Testers(NamedTuple):
    """A row for each tester, as the engine sends them."""

    #: Its length, its number of weights, and each phase's until, seed, redraw and random.
    words: Any
    #: By tester, row of the feedback, and number of the observation. Zeros where it has none.
    weights: Any

    @staticmethod
    def blank(count: int, rows: int, width: int) -> "Testers":
        words = np.zeros((count, 2 + _PHASES * _WORDS_PER_PHASE), np.uint32)
        return Testers(words, np.zeros((count, rows, width + 1), np.float32))


class Queue:
    """The testers of one batch. Only those that have weights take memory for them."""

    def __init__(self, words: bytes, weights: bytes, rows: int, width: int) -> None:
        self._words = np.frombuffer(words, np.uint32).reshape(-1, 2 + _PHASES * _WORDS_PER_PHASE)
        self._weights = np.frombuffer(weights, np.float32).reshape(-1, rows, width + 1)
        self._has_weights = self._words[:, 1] > 0
        self._places = np.cumsum(self._has_weights) - 1
        self.count = len(self._words)

    def load(self, testers: Testers, lanes: Any, indices: Any) -> None:
        testers.words[lanes] = self._words[indices]
        has_weights = self._has_weights[indices]
        testers.weights[lanes[has_weights]] = self._weights[self._places[indices[has_weights]]]


class Memory(NamedTuple):
    """What a tester keeps between steps."""

    step: Any
    phase: Any
    drawn_at: Any

    @staticmethod
    def fresh() -> "Memory":
        return Memory(*jnp.zeros(3, jnp.uint32))


def _mixed(word: Any) -> Any:
    word = (word ^ word >> 16) * np.uint32(0x7FEB352D)
    word = (word ^ word >> 15) * np.uint32(0x846CA68B)
    return word ^ word >> 16


def _draw(seed: Any, step: Any, index: Any) -> Any:
    word = _mixed(_mixed(seed + step * np.uint32(0x9E3779B9)) + index)
    return (word >> 8).astype(jnp.float32) * np.float32(2**-24)


def _rounded(product: Any) -> Any:
    """Keeps the compiler from fusing a product with the next sum, which would round once less."""
    return jnp.where(jnp.isnan(product), np.float32("nan"), product)


def _feedback(weights: Any, observation: Any) -> Any:
    def add(sums: Any, term: Any) -> Any:
        column, number = term
        return sums + jnp.where(jnp.isfinite(number), _rounded(column * number), 0), None

    terms = (weights[:, :-1].T, observation)
    sums, _ = jax.lax.scan(add, weights[:, -1], terms, unroll=min(len(observation), _MOST_UNROLLED))
    return jnp.where(jnp.isnan(sums), 0, sums)


def act(tester: Testers, memory: Memory, observation: Any, ranges: Any) -> tuple[Any, Memory]:
    """One tester's next action: its numbers, or with no `ranges` its index."""
    phases = tester.words[2:].reshape(_PHASES, _WORDS_PER_PHASE)
    phase, chosen, has_passed = jnp.uint32(0), phases[0], jnp.bool_(True)
    for later in range(1, _PHASES):
        has_passed &= memory.step >= phases[later - 1, 0]
        phase, chosen = phase + has_passed, jnp.where(has_passed, phases[later], chosen)
    seed = chosen[1]
    redraw, random = (jax.lax.bitcast_convert_type(word, jnp.float32) for word in chosen[2:])
    draws_afresh = (phase != memory.phase) | (_draw(seed, memory.step, np.uint32(0)) < redraw)
    drawn_at = jnp.where(draws_afresh, memory.step, memory.drawn_at)
    at_random = (tester.words[1] == 0) | (_draw(seed, drawn_at, np.uint32(1)) < random)
    feedback = _feedback(tester.weights, observation)
    memory = Memory(memory.step + 1, phase, drawn_at)

    count = len(feedback)
    if ranges is None:
        drawn = (_draw(seed, drawn_at, np.uint32(2)) * np.float32(count)).astype(jnp.int32)
        best = jnp.argmax(feedback).astype(jnp.int32)
        return jnp.where(at_random, jnp.minimum(drawn, count - 1), best), memory
    low, high, is_whole = np.array(ranges, np.float32).T
    drawn = _OVERSHOOT * (2 * _draw(seed, drawn_at, np.arange(2, 2 + count, dtype=np.uint32)) - 1)
    wanted = jnp.where(at_random, drawn, feedback)
    numbers = jnp.clip((low + high) / 2 + _rounded((high - low) / 2 * wanted), low, high)
    return jnp.where(is_whole != 0, jnp.round(numbers), numbers), memory
