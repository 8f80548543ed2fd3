"""Prints a JAX baseline's steps or histories per second at its best setting, once compiled."""

import argparse
import json
import math
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from baselines import jax_beliefs, jax_tuned, jax_usual
from baselines.model import HORIZON, Model

Sampler = Callable[[jax.Array, int], jax.Array]


def least_seconds(run: Callable[[jax.Array], jax.Array]) -> float:
    clock = time.process_time if jax.default_backend() == "cpu" else time.perf_counter
    seconds = []
    for seed in range(1, 4):
        began = clock()
        run(jax.random.key(seed)).block_until_ready()
        seconds.append(clock() - began)
    return min(seconds)


def rate(model: Model, sample: Sampler, batch: int, batches: int) -> float:
    @jax.jit
    def run(key: jax.Array) -> jax.Array:
        def add_batch(totals: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
            return totals + sample(key, batch).astype(jnp.uint32), None

        keys = jax.random.split(key, batches)
        return jax.lax.scan(add_batch, jnp.zeros(batch, jnp.uint32), keys)[0]

    # An episode's sum lies within a known range, which bounds the standard error.
    episodes = batch * batches
    mean = float(run(jax.random.key(0)).mean()) / batches
    tolerance = 6 * HORIZON * (model.observations - 1) / 2 / math.sqrt(episodes)
    if abs(mean - model.expected_observation_sum()) > tolerance:
        raise RuntimeError("the baseline does not sample the model")

    return episodes * HORIZON / least_seconds(run)


def belief_rate(models: list[Model], batch: int, batches: int) -> float:
    walk = jax_beliefs.make_walk(models)
    observations = max(model.observations for model in models)
    likings = jax.random.uniform(jax.random.key(0), (batch, observations)) ** 4

    def actions_for(key: jax.Array) -> jax.Array:
        return jax.random.randint(key, (batches, HORIZON), 0, models[0].actions)

    actions = actions_for(jax.random.key(0))[0]
    seen, rewards = jax.jit(walk)(actions, likings[:2])
    expected = jax_beliefs.best_rewards(models, actions.tolist(), seen[:, 0].tolist())
    if not np.allclose(rewards[:, 0], expected, rtol=1e-9, atol=1e-15):
        raise RuntimeError("the baseline does not follow the models' beliefs")

    @jax.jit
    def run(key: jax.Array, likings: jax.Array) -> jax.Array:
        return jnp.asarray(jax.lax.map(lambda plan: walk(plan, likings)[1].sum(), actions_for(key)))

    run(jax.random.key(0), likings).block_until_ready()
    return batch * batches * HORIZON / least_seconds(lambda key: run(key, likings))


def best_belief_rate(models: list[Model]) -> float:
    sizes, walks = ([6, 8, 10], 2**11) if jax.default_backend() == "cpu" else ([14, 17], 2**19)
    return max(belief_rate(models, 2**size, walks >> size) for size in sizes)


def best_rate(model: Model, *, tuned: bool) -> float:
    on_cpu = jax.default_backend() == "cpu"
    if tuned:
        samplers = [jax_tuned.make_sampler(model, padded=padded) for padded in (True, False)]
        sizes, episodes = ([10, 12, 14, 16], 2**21) if on_cpu else ([20, 22, 24], 2**28)
    else:
        samplers = [jax_usual.make_sampler(model)]
        sizes, episodes = [8, 11], 2**14
    return max(
        rate(model, sample, 2**size, episodes >> size) for sample in samplers for size in sizes
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", choices=["tuned", "usual", "beliefs"])
    parser.add_argument("exporter", type=Path, help="the export_model program")
    parser.add_argument(
        "models",
        type=Path,
        nargs="+",
        help="each gets an equal share of the steps; two for beliefs",
    )
    arguments = parser.parse_args()
    wide = arguments.baseline != "usual"
    jax.config.update("jax_enable_x64", wide)  # type: ignore[no-untyped-call]
    models = [Model.read(arguments.exporter, path) for path in arguments.models]
    if arguments.baseline == "beliefs":
        report = {"histories_per_second": best_belief_rate(models)}
    else:
        rates = [best_rate(model, tuned=arguments.baseline == "tuned") for model in models]
        report = {"steps_per_second": len(rates) / sum(1 / each for each in rates)}
    print(json.dumps({**report, "device": jax.default_backend()}))


if __name__ == "__main__":
    main()
