"""JAX as fast as we could make it. It walks no tree and counts nothing.

One alias draw gives the random action, the next state and the observation together. A column is
one 64-bit gather, and each 64 bits of Threefry serve two steps.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from baselines.model import HORIZON, Model

Carry = tuple[jax.Array, jax.Array]


def alias_columns(weights: NDArray[np.float64], outcomes: list[int], width: int) -> list[int]:
    """Each column is a 32-bit threshold, then two 16-bit outcomes."""
    shares = [*(weights * width / weights.sum()), *[0.0] * (width - len(weights))]
    outcomes = outcomes + outcomes[:1] * (width - len(outcomes))
    columns = [outcome << 16 | outcome for outcome in outcomes]
    short = [i for i in range(width) if shares[i] < 1]
    long = [i for i in range(width) if shares[i] >= 1]
    while short and long:
        taker, giver = short.pop(), long.pop()
        columns[taker] = int(shares[taker] * 2**32) << 32 | outcomes[taker] << 16 | outcomes[giver]
        shares[giver] -= 1 - shares[taker]
        (short if shares[giver] < 1 else long).append(giver)
    return columns


def make_sampler(model: Model, *, padded: bool) -> Callable[[jax.Array, int], jax.Array]:
    """Padding the rows to one width saves a gather, and costs cache."""
    state_bits = model.states.bit_length()
    outcomes = model.observation << state_bits | model.next_state
    if outcomes.max() >= 2**16:
        raise ValueError("this baseline packs a state and an observation into 16 bits")
    weights = model.probability_under_random_actions()
    rows = []
    for state in range(model.states + 1):
        distinct, places = np.unique(outcomes[model.state == state], return_inverse=True)
        merged = np.bincount(places, weights[model.state == state]).astype(np.float64)
        rows.append((merged, distinct.tolist()))
    widest = max(len(row) for row, _ in rows[:-1])
    widths = np.array([max(len(row), widest if padded else 0) for row, _ in rows])
    offsets = np.cumsum(widths) - widths
    columns = [alias_columns(*row, int(width)) for row, width in zip(rows, widths, strict=True)]
    table = jnp.array(np.array([column for row in columns for column in row], dtype=np.uint64))
    spans = jnp.array(offsets << 32 | widths, dtype=jnp.uint64)

    def draw(offset: jax.Array | int, width: jax.Array | int, word: jax.Array) -> jax.Array:
        scaled = word.astype(jnp.uint64) * width
        column = table.at[offset + (scaled >> 32).astype(jnp.uint32)].get(mode="promise_in_bounds")
        both = column.astype(jnp.uint32)
        own = scaled.astype(jnp.uint32) < (column >> 32).astype(jnp.uint32)
        return jnp.where(own, both >> 16, both & 0xFFFF)

    def step(carry: Carry, word: jax.Array) -> Carry:
        state, total = carry
        if padded:
            outcome = draw(state * widest, widest, word)
        else:
            span = spans.at[state].get(mode="promise_in_bounds")
            outcome = draw((span >> 32).astype(jnp.uint32), span.astype(jnp.uint32), word)
        return outcome & (2**state_bits - 1), total + (outcome >> state_bits)

    def two_steps(carry: Carry, words: jax.Array) -> tuple[Carry, None]:
        return step(step(carry, words.astype(jnp.uint32)), (words >> 32).astype(jnp.uint32)), None

    def sample(key: jax.Array, batch: int) -> jax.Array:
        words = jax.random.bits(key, (HORIZON // 2 + 1, batch), jnp.uint64)
        start = draw(int(offsets[-1]), int(widths[-1]), words[-1].astype(jnp.uint32))
        (_, total), _ = jax.lax.scan(two_steps, (start, jnp.zeros_like(start)), words[:-1])
        return total

    return sample
