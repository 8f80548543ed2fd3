"""Tiger as a program that tracegap runs. docs/simulators.md has the protocol.

tracegap compare examples/tiger-85.pomdp "exec:python3 examples/tiger_simulator.py 0.75"
"""

import json
import random
import sys

ACTIONS = ["listen", "open-left", "open-right"]
SIDES = ["left", "right"]
ACCURACY = float(sys.argv[1])


def step(tiger: str, action: int | None) -> tuple[str, str, int]:
    """The tiger's next place, the sound and the reward. An idle episode's answer is ignored."""
    if action is None or ACTIONS[action] == "listen":
        heard = tiger if random.random() < ACCURACY else SIDES[tiger == "left"]
        return tiger, f"hear-{heard}", -1
    reward = -100 if ACTIONS[action] == f"open-{tiger}" else 10
    return random.choice(SIDES), f"hear-{random.choice(SIDES)}", reward


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


say(protocol=1, actions=ACTIONS, batch=1000, observed_at_reset=False, copies_state=True)
tigers: list[str] = []
for request in map(json.loads, sys.stdin):
    if "seed" in request:
        random.seed(request["seed"])
    if "reset" in request:
        tigers = random.choices(SIDES, k=request["reset"])
        say()
    elif "step_copies" in request:
        _, sounds, rewards = map(list, zip(*map(step, tigers, request["step_copies"]), strict=True))
        say(observations=sounds, rewards=rewards)
    else:
        tigers, sounds, rewards = map(list, zip(*map(step, tigers, request["step"]), strict=True))
        say(observations=sounds, rewards=rewards)
