"""JAX as people usually write it: `random.choice` on dense tables, under scan and vmap."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from baselines.model import HORIZON, Model


def make_sampler(model: Model) -> Callable[[jax.Array, int], jax.Array]:
    states, actions, observations = model.states, model.actions, model.observations
    moves = np.zeros((states + 1, actions, states), dtype=np.float32)
    np.add.at(moves, (model.state, model.action, model.next_state), model.probability)
    shows = np.full((actions, states, observations), 1e-30, dtype=np.float32)
    real = model.state < states
    arrivals = (model.action[real], model.next_state[real], model.observation[real])
    np.add.at(shows, arrivals, model.probability[real])
    transitions = jnp.array(moves)
    emissions = jnp.array(shows / shows.sum(axis=-1, keepdims=True))

    def step(state: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        action_key, state_key, observation_key = jax.random.split(key, 3)
        action = jax.random.randint(action_key, (), 0, actions)
        state = jax.random.choice(state_key, states, p=transitions[state, action])
        return state, jax.random.choice(observation_key, observations, p=emissions[action, state])

    def episode(key: jax.Array) -> jax.Array:
        start_key, key = jax.random.split(key)
        start = jax.random.choice(start_key, states, p=transitions[states, 0])
        return jax.lax.scan(step, start, jax.random.split(key, HORIZON))[1].sum()

    return lambda key, batch: jax.vmap(episode)(jax.random.split(key, batch))
