"""Compares Gymnasium's toy-text environments with EnvPool's and gymnax's ports."""

from collections.abc import Iterator
from typing import Any

import envpool
import gymnasium as gym
import gymnax

import tracegap

EPISODES = 50_000
HORIZON = 20
ENVPOOL_NAMES = {
    "FrozenLake-v1": "FrozenLake-v1",
    "FrozenLake8x8-v1": "FrozenLake8x8-v1",
    "CliffWalking-v1": "CliffWalking-v1",
    "CliffWalkingSlippery-v1": "CliffWalkingSlippery-v1",
    "Taxi-v4": "Taxi-v3",
    "Blackjack-v1": "Blackjack-v1",
}


def ports() -> Iterator[tuple[str, str, Any]]:
    for name, own in ENVPOOL_NAMES.items():
        yield (
            name,
            f"EnvPool {own}",
            envpool.make(own, env_type="gymnasium", num_envs=256, num_threads=1),
        )
    for name, size in (("FrozenLake-v1", "4x4"), ("FrozenLake8x8-v1", "8x8")):
        yield name, f"gymnax {size}", gymnax.make("FrozenLake-misc", map_name=size)


def main() -> None:
    print("| Gymnasium | Port | Verdict | Witness | Replayed |\n|---|---|---|---|---|")
    for name, port_name, port in ports():
        original = gym.make(name)
        result = tracegap.compare(
            original, port, episodes=EPISODES, horizon=HORIZON, early_stop=True
        )
        steps = replayed = ""
        if result.witness is not None:
            steps = ", ".join(
                f"{action or 'reset'} → `{seen}`" for action, seen in result.witness.trace
            )
            again = tracegap.replay(original, port, result, episodes=4 * EPISODES)
            sides = zip(again.matched, again.reached, strict=True)
            replayed = f"{again.verdict}: " + " against ".join(
                f"{hit} of {of}" for hit, of in sides
            )
        print(f"| {name} | {port_name} | {result.verdict} | {steps} | {replayed} |", flush=True)


if __name__ == "__main__":
    main()
