"""lamp.drn in protocol 1: lamp_simulator.py CHANCE_OF_BREAKING [STEPS terminated|truncated]."""

import json
import random
import sys

BREAKS = float(sys.argv[1])
STEPS, ENDING = (int(sys.argv[2]), sys.argv[3]) if sys.argv[2:] else (0, "")


def after(lamp, action):
    if action != 0 or lamp == "broken":
        return lamp
    if lamp == "lit":
        return "dark"
    return "broken" if random.random() < BREAKS else "lit"


def say(**message):
    print(json.dumps(message), flush=True)


say(protocol=1, actions=["press", "wait"], batch=500)
for request in map(json.loads, sys.stdin):
    if "seed" in request:
        random.seed(request["seed"])
    if "reset" in request:
        lamps, steps = ["dark"] * request["reset"], 0
        say(observations=[0] * len(lamps))
        continue
    rewards = [int(lamp == "lit") for lamp in lamps]
    lamps = [after(*each) for each in zip(lamps, request["step"], strict=True)]
    steps += 1
    ending = {ENDING: [steps == STEPS] * len(lamps)} if ENDING else {}
    say(observations=[int(lamp == "lit") for lamp in lamps], rewards=rewards, **ending)
