"""Compares public ports with their originals: [WORD...].

Given words, it runs only the rows whose names hold one.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import envpool
import gymnasium as gym
import gymnax
from minatar.gym import BaseEnv as MinAtar

import tracegap
from tracegap import results

ALPHA = 0.001
STEPS = 300_000
# A game's step is slower to take and to read.
STEPS_IN_A_GAME = 100_000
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


def pool_row(name: str, own: str) -> Row:
    pool = partial(envpool.make, own, env_type="gymnasium", num_envs=64, num_threads=1)
    return Row(name, f"EnvPool {own}", partial(gym.make, name), pool)


def aligned_game(game: str, own: str) -> Any:
    """Without sticky actions, and with the port's time limit."""
    env = MinAtar(game, use_minimal_action_set=True, sticky_action_prob=0)
    return gym.wrappers.TimeLimit(env, gymnax.make(own)[1].max_steps_in_episode)


def rows() -> Iterator[Row]:
    for name in CLASSIC_CONTROL:
        yield pool_row(name, name)
        yield Row(name, f"gymnax {name}", partial(gym.make, name), partial(gymnax.make, name))
    for game, title in GAMES.items():
        own = f"{title}-MinAtar"
        original = partial(MinAtar, game, use_minimal_action_set=True)
        port = partial(gymnax.make, own)
        yield Row(f"MinAtar {title}", "itself", original, original)
        yield Row(f"MinAtar {title}", f"gymnax {own}", original, port)
        yield Row(
            f"MinAtar {title}, aligned", f"gymnax {own}", partial(aligned_game, game, own), port
        )
    for name, own in TOY_TEXT.items():
        yield pool_row(name, own)
    for name, size in (("FrozenLake-v1", "4x4"), ("FrozenLake8x8-v1", "8x8")):
        lake = partial(gymnax.make, "FrozenLake-misc", map_name=size)
        yield Row(name, f"gymnax FrozenLake {size}", partial(gym.make, name), lake)


def what_differs(result: results.Comparison) -> str:
    witness, finding = result.witness, result.finding
    is_whole = witness is not None and all(seen is not None for _, seen in witness.trace)
    if witness is not None and is_whole:
        return ", ".join(f"{action or 'reset'} → `{seen}`" for action, seen in witness.trace)
    return f"`{finding.field}`, where: {finding.where_text}" if finding else ""


def main(words: list[str]) -> None:
    print("| Original | Port | Verdict | Steps | What differs | Replayed |")
    print("|---|---|---|---:|---|---|")
    for original_name, port_name, original, port in rows():
        names = f"{original_name} | {port_name}"
        if words and not any(word in names for word in words):
            continue
        budget = STEPS_IN_A_GAME if "MinAtar" in names else STEPS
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
