"""Dense JAX for beliefs, in doubles. It keeps no tree and shares out no effort.

For each history it updates both models' beliefs, forecasts every action's observations, and works
out every action's reward. A batch takes one action at a time, so each update is one matrix product.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from baselines.model import HORIZON, Model

Beliefs = list[jax.Array]
# By step and history: the observation that it went on with, and its best action's reward.
Walked = tuple[jax.Array, jax.Array]


class DenseModel:
    """An observation must depend only on the action and the next state."""

    def __init__(self, model: Model, observations: int) -> None:
        size = model.states + 1
        moves = np.zeros((model.actions, size, size))
        np.add.at(moves, (model.action, model.state, model.next_state), model.probability)
        shown = np.zeros((model.actions, observations, size))
        weight = model.probability * (model.state < model.states)
        np.add.at(shown, (model.action, model.observation, model.next_state), weight)
        shown /= np.maximum(shown.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        self.start = jnp.array(moves[0, -1, :-1])
        self.moves = jnp.array(moves[:, :-1, :-1])
        self.shown = jnp.array(shown[:, :, :-1])
        self.forecasts = jnp.einsum("ast,aot->sao", self.moves, self.shown).reshape(size - 1, -1)

    def update(self, beliefs: jax.Array, action: jax.Array, seen: jax.Array) -> jax.Array:
        weights = beliefs @ self.moves[action] * self.shown[action][seen]
        return weights / weights.sum(axis=1, keepdims=True)


def make_walk(models: Sequence[Model]) -> Callable[[jax.Array, jax.Array], Walked]:
    """The walk takes an action for each step, and by history a liking for each observation."""
    observations = max(model.observations for model in models)
    dense = [DenseModel(model, observations) for model in models]

    def walk(actions: jax.Array, likings: jax.Array) -> Walked:
        batch = len(likings)

        def step(beliefs: Beliefs, action: jax.Array) -> tuple[Beliefs, Walked]:
            sides = list(zip(dense, beliefs, strict=True))
            first, second = (
                (belief @ model.forecasts).reshape(batch, -1, observations)
                for model, belief in sides
            )
            rewards = ((first - second) ** 2).sum(axis=2)
            seen = (first[:, action] * second[:, action] * likings).argmax(axis=1)
            updated = [model.update(belief, action, seen) for model, belief in sides]
            return updated, (seen, rewards.max(axis=1))

        starts = [jnp.tile(model.start, (batch, 1)) for model in dense]
        return jax.lax.scan(step, starts, actions, length=HORIZON)[1]

    return walk


def best_rewards(models: Sequence[Model], actions: list[int], seen: list[int]) -> list[float]:
    """The same for one history, from the models' own entries."""
    shape = (models[0].actions, max(model.observations for model in models))

    def forecasts(model: Model) -> list[NDArray[np.float64]]:
        belief = np.zeros(model.states + 1)
        np.add.at(belief, model.next_state, model.probability * (model.state == model.states))
        found = []
        for action, observation in zip(actions, seen, strict=True):
            flow = belief[model.state] * model.probability
            found.append(np.zeros(shape))
            np.add.at(found[-1], (model.action, model.observation), flow)
            kept = flow * (model.action == action) * (model.observation == observation)
            belief = np.zeros_like(belief)
            np.add.at(belief, model.next_state, kept / kept.sum())
        return found

    first, second = (np.array(forecasts(model)) for model in models)
    return list(((first - second) ** 2).sum(axis=2).max(axis=1))
