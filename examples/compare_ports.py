"""Compares public ports with their originals: [WORD...].

Given words, it runs only the rows whose names hold one.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import envpool
import gymnasium as gym
import gymnax
import jax
import jaxmarl
import navix
import numpy as np
import pgx
from minatar.gym import BaseEnv as MinAtar
from minigrid.wrappers import ImgObsWrapper
from mujoco import mjx

import tracegap
from tracegap import results

ALPHA = 0.001
STEPS = 300_000
# These steps are slower to take and to read.
STEPS_IN_A_GAME = 100_000
STEPS_OF_A_ROBOT = 20_000
ROBOTS = ["Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Swimmer-v5", "Ant-v5", "Humanoid-v5"]
TOY_TEXT = {
    "FrozenLake-v1": "FrozenLake-v1",
    "FrozenLake8x8-v1": "FrozenLake8x8-v1",
    "CliffWalking-v1": "CliffWalking-v1",
    "CliffWalkingSlippery-v1": "CliffWalkingSlippery-v1",
    "Taxi-v4": "Taxi-v3",
    "Blackjack-v1": "Blackjack-v1",
}
CLASSIC_CONTROL = [
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
]
GAMES = {
    "asterix": "Asterix",
    "breakout": "Breakout",
    "freeway": "Freeway",
    "seaquest": "Seaquest",
    "space_invaders": "SpaceInvaders",
}


class Row(NamedTuple):
    original_name: str
    port_name: str
    original: Callable[[], Any]
    port: Callable[[], Any]
    steps: int = STEPS


def pool_row(name: str, own: str) -> Row:
    pool = partial(envpool.make, own, env_type="gymnasium", num_envs=64, num_threads=1)
    return Row(name, f"EnvPool {own}", partial(gym.make, name), pool)


def aligned_game(game: str, own: str) -> Any:
    """Without sticky actions, and with the port's time limit."""
    env = MinAtar(game, use_minimal_action_set=True, sticky_action_prob=0)
    return gym.wrappers.TimeLimit(env, gymnax.make(own)[1].max_steps_in_episode)


def under_mjx(name: str) -> Any:
    """Gymnasium's own model and rules, with MJX to move its joints."""
    env: Any = gym.make(name)
    data, model = env.unwrapped.data, mjx.put_model(env.unwrapped.model)
    at_rest = mjx.make_data(env.unwrapped.model)

    @partial(jax.jit, static_argnums=3)
    def moved(qpos: Any, qvel: Any, ctrl: Any, frames: int) -> Any:
        start = at_rest.replace(qpos=qpos, qvel=qvel, ctrl=ctrl)
        end = jax.lax.fori_loop(0, frames, lambda _, each: mjx.step(model, each), start)
        return end.qpos, end.qvel

    def simulate(ctrl: Any, frames: int) -> None:
        data.qpos[:], data.qvel[:] = moved(data.qpos, data.qvel, np.array(ctrl, float), frames)

    env.unwrapped.do_simulation = simulate
    return env


def minigrid(name: str) -> Any:
    """With rows before columns, as navix has them."""
    env = ImgObsWrapper(gym.make(f"MiniGrid-{name}-v0"))
    return gym.wrappers.TransformObservation(
        env, lambda seen: seen.swapaxes(0, 1), env.observation_space
    )


def rows() -> Iterator[Row]:
    for name in ROBOTS:
        yield pool_row(name, name)._replace(steps=STEPS_OF_A_ROBOT)
    for name in ROBOTS[:4]:
        yield Row(name, "MJX", partial(gym.make, name), partial(under_mjx, name), STEPS_OF_A_ROBOT)
    for name in ("Empty-5x5", "DoorKey-5x5"):
        seen = navix.observations.symbolic_first_person
        grid = partial(navix.make, f"Navix-{name}-v0", observation_fn=seen)
        yield Row(f"MiniGrid {name}", "navix", partial(minigrid, name), grid, STEPS_IN_A_GAME)
    for name, own in (("simple_v3", "simple_v3"), ("simple_spread_v4", "simple_spread_v3")):
        particles = importlib.import_module(f"mpe2.{name}").parallel_env
        yield Row(
            f"MPE2 {name}",
            "JaxMARL",
            particles,
            partial(jaxmarl.make, f"MPE_{own}"),
            STEPS_IN_A_GAME,
        )
    for name in CLASSIC_CONTROL:
        yield pool_row(name, name)
        yield Row(name, f"gymnax {name}", partial(gym.make, name), partial(gymnax.make, name))
    for game, title in GAMES.items():
        own = f"{title}-MinAtar"
        original = partial(MinAtar, game, use_minimal_action_set=True)
        port = partial(gymnax.make, own)
        name, aligned = f"MinAtar {title}", partial(aligned_game, game, own)
        yield Row(name, "itself", original, original, STEPS_IN_A_GAME)
        yield Row(name, "gymnax", original, port, STEPS_IN_A_GAME)
        yield Row(f"{name}, aligned", "gymnax", aligned, port, STEPS_IN_A_GAME)
        yield Row(name, "pgx", original, partial(pgx.make, f"minatar-{game}"), STEPS_IN_A_GAME)
    for name, own in TOY_TEXT.items():
        yield pool_row(name, own)
    for name, size in (("FrozenLake-v1", "4x4"), ("FrozenLake8x8-v1", "8x8")):
        lake = partial(gymnax.make, "FrozenLake-misc", map_name=size)
        yield Row(name, f"gymnax FrozenLake {size}", partial(gym.make, name), lake)


def what_differs(result: results.Comparison) -> str:
    if result.causes:
        return result.causes[0].text
    witness, finding = result.witness, result.finding
    # A grid's symbol would not fit a table.
    if witness and all(seen is not None and len(seen) < 40 for _, seen in witness.trace):
        return ", ".join(f"{action or 'reset'} → `{seen}`" for action, seen in witness.trace)
    return f"`{finding.field}`, where: {finding.where_text}" if finding else ""


def main(words: list[str]) -> None:
    print("| Original | Port | Verdict | Steps | What differs | Replayed |")
    print("|---|---|---|---:|---|---|")
    for original_name, port_name, original, port, budget in rows():
        names = f"{original_name} | {port_name}"
        if words and not any(word in names for word in words):
            continue
        result = tracegap.compare(original, port, steps=budget, alpha=ALPHA, early_stop=True)
        replayed = ""
        if result.witness or result.finding:
            again = tracegap.replay(original, port, result, alpha=ALPHA, seed=1)
            sides = zip(again.matched, again.reached, strict=True)
            replayed = f"{again.verdict}: " + " against ".join(f"{a:,} of {b:,}" for a, b in sides)
        steps = result.found_after or result.steps
        print(
            f"| {names} | {result.verdict} | {steps:,} | {what_differs(result)} | {replayed} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
