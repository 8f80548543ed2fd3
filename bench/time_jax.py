"""Prints a JAX baseline's steps per second at its best setting, leaving out compilation."""

import argparse
import json
import math
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
from baselines import jax_tuned, jax_usual
from baselines.model import HORIZON, Model

Sampler = Callable[[jax.Array, int], jax.Array]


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

    clock = time.process_time if jax.default_backend() == "cpu" else time.perf_counter
    seconds = []
    for seed in range(1, 4):
        began = clock()
        run(jax.random.key(seed)).block_until_ready()
        seconds.append(clock() - began)
    return episodes * HORIZON / min(seconds)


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
    parser.add_argument("baseline", choices=["tuned", "usual"])
    parser.add_argument("exporter", type=Path, help="the export_model program")
    parser.add_argument(
        "models", type=Path, nargs="+", help="each gets an equal share of the steps"
    )
    arguments = parser.parse_args()
    tuned = arguments.baseline == "tuned"
    jax.config.update("jax_enable_x64", tuned)  # type: ignore[no-untyped-call]
    rates = [
        best_rate(Model.read(arguments.exporter, path), tuned=tuned) for path in arguments.models
    ]
    overall = len(rates) / sum(1 / each for each in rates)
    print(json.dumps({"steps_per_second": overall, "device": jax.default_backend()}))


if __name__ == "__main__":
    main()
