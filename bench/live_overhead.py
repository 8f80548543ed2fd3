"""Times `compare` on two FrozenLakes against a bare loop that makes the same calls."""

import time
from typing import Any

import gymnasium as gym

import tracegap

EPISODES = 20_000
ROUNDS = 5
RESET = -1

Env = gym.Env[Any, Any]


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.calls: list[int] = []
        self.seed: int | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self.seed, self.calls = seed, []
        self.calls.append(RESET)
        return self.env.reset(seed=seed)

    def step(self, action: int) -> Any:
        self.calls.append(action)
        return self.env.step(action)


def bare_loop(env: Env, recorder: Recorder) -> None:
    env.reset(seed=recorder.seed)
    for call in recorder.calls[1:]:
        if call == RESET:
            env.reset()
        else:
            env.step(call)


def main() -> None:
    lakes = [gym.make("FrozenLake-v1") for _ in range(2)]
    recorders = [Recorder(lake) for lake in lakes]
    steps = tracegap.compare(*recorders, episodes=EPISODES).process_steps
    compared, bare = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        tracegap.compare(*lakes, episodes=EPISODES)
        middle = time.perf_counter()
        for lake, recorder in zip(lakes, recorders, strict=True):
            bare_loop(lake, recorder)
        compared.append(middle - start)
        bare.append(time.perf_counter() - middle)
    print(f"compare: {steps / min(compared):,.0f} steps a second")
    print(f"bare loop: {steps / min(bare):,.0f} steps a second")
    print(f"ratio: {min(bare) / min(compared):.2f}")


if __name__ == "__main__":
    main()
