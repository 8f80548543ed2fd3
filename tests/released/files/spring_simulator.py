"""A spring in protocol 2: spring_simulator.py STIFFNESS [buffers|lists]."""

import json
import random
import struct
import sys

STIFFNESS = float(sys.argv[1])
ARRAYS = sys.argv[2] if sys.argv[2:] else "buffers"
STEPS = 20


def say(buffer=b"", /, **message):
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n" + buffer)
    sys.stdout.buffer.flush()


def show(springs, **message):
    sides = [int(place > 0) for place, _ in springs]
    if ARRAYS == "lists":
        say(observations=list(zip(springs, sides, strict=True)), **message)
        return
    buffer = b"".join(struct.pack("<2d", *spring) for spring in springs) + bytes(sides)
    say(buffer, bytes=len(buffer), **message)


def forces_in(request):
    if ARRAYS == "lists":
        return [0 if action is None else action[0] for action in request["step"]]
    return struct.unpack(f"<{request['step']}d", sys.stdin.buffer.read(request["bytes"]))


def after(place, speed, force):
    speed += 0.1 * (force - STIFFNESS * place)
    return place + 0.1 * speed, speed


say(
    protocol=2,
    fields=[
        {"path": "['motion']", "shape": [2], "dtype": "float64"},
        {"path": "['side']", "dtype": "uint8"},
    ],
    action_ranges=[{"low": -1, "high": 1, "whole": False}],
    arrays=ARRAYS,
    batch=200,
)
for request in map(json.loads, sys.stdin.buffer):
    if "seed" in request:
        random.seed(request["seed"])
    if "reset" in request:
        springs, steps = [(random.uniform(-1, 1), 0) for _ in range(request["reset"])], 0
        show(springs)
        continue
    springs = [after(*each, force) for each, force in zip(springs, forces_in(request), strict=True)]
    steps += 1
    show(springs, rewards=[1] * len(springs), truncated=[steps == STEPS] * len(springs))
