"""Times `compare` on live simulators against stepping them bare: [SCALE [CASE...]].

Each case runs in a process of its own, so that compilation and peak memory are its own. SCALE
multiplies the steps.
"""

import copy
import importlib.util
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import tracegap

# A bare JAX loop is at its quickest from about this many episodes at once.
BARE_LANES = 1024

Env = gym.Env[Any, Any]


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.calls: list[Callable[[], Any]] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.calls.append(partial(self.env.reset, seed=seed))
        return self.calls[-1]()

    def step(self, action: Any) -> Any:
        self.calls.append(partial(self.env.step, copy.copy(action)))
        return self.calls[-1]()


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = run()
    return time.perf_counter() - start, answer


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def bare_loop(recorder: Recorder) -> None:
    for call in recorder.calls:
        call()


def time_gymnasium(name: str, steps: float) -> tuple[int, float, float, float]:
    """The bare loop makes the calls that `compare` does without a reference."""
    envs = [gym.make(name) for _ in range(2)]
    seconds, result = timed(lambda: tracegap.compare(*envs, steps=steps))
    peak = peak_megabytes()
    recorders = [Recorder(env) for env in envs]
    tracegap.compare(*recorders, steps=steps, restore=False)
    return result.steps, seconds, timed(lambda: list(map(bare_loop, recorders)))[0], peak


def time_gymnax(name: str, steps: float) -> tuple[int, float, float, float]:
    """The bare loop takes as many random steps under `jit`. Both times include compilation."""
    import gymnax
    import jax

    seconds, result = timed(
        lambda: tracegap.compare(gymnax.make(name), gymnax.make(name), steps=steps)
    )
    peak = peak_megabytes()
    env, params = gymnax.make(name)

    def advance(state: Any, key: Any) -> Any:
        step_key, action_key = jax.random.split(key)
        action = env.action_space(params).sample(action_key)
        observation, state, *_ = env.step(step_key, state, action, params)
        return state, observation

    def lane(key: Any) -> Any:
        keys = jax.random.split(key, result.steps // BARE_LANES)
        return jax.lax.scan(advance, env.reset(key, params)[1], keys)[1]

    keys = jax.random.split(jax.random.key(0), BARE_LANES)
    return result.steps, seconds, timed(lambda: np.asarray(jax.jit(jax.vmap(lane))(keys)))[0], peak


CASES = {
    "cartpole": ("Gymnasium", "CartPole-v1", 1e6, time_gymnasium),
    "lake": ("Gymnasium", "FrozenLake-v1", 5e5, time_gymnasium),
    "humanoid": ("Gymnasium", "Humanoid-v5", 2e5, time_gymnasium),
    "gymnax": ("gymnax", "CartPole-v1", 1e7, time_gymnax),
}


def print_row(case: str, scale: float) -> None:
    library, name, budget, measure = CASES[case]
    if importlib.util.find_spec(library.lower()) is None:
        print(f"| {library} {name} | skipped: it is not installed | | | | |")
        return
    steps, seconds, bare, peak = measure(name, budget * scale)
    print(
        f"| {library} {name} | {steps:,} | {seconds:.1f} s | {bare:.1f} s | {seconds / bare:.2f} "
        f"| {peak:,.0f} MB |"
    )


def main(scale: str = "1", *cases: str) -> None:
    if len(cases) == 1:
        print_row(cases[0], float(scale))
        return
    print("| Against itself | Steps | `compare` | Bare | Ratio | Peak memory |")
    print("|---|---:|---:|---:|---:|---:|", flush=True)
    for case in cases or CASES:
        subprocess.run([sys.executable, __file__, scale, case], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
