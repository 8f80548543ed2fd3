"""A pendulum as a program that tracegap runs: real numbers both ways, as buffers.

docs/simulators.md has the protocol. The argument is the gravity.

pendulum="exec:python3 examples/pendulum_simulator.py"
tracegap compare "$pendulum 10" "$pendulum 9.8" --observe-rewards --early-stop
"""

import json
import math
import random
import struct
import sys

GRAVITY = float(sys.argv[1])
SECONDS_A_STEP = 0.05
TOP_SPEED = 8
STEPS = 200


def step(angle: float, speed: float, torque: float) -> tuple[float, float, float]:
    """The next angle and speed, and the reward. An idle episode's torque is NaN."""
    cost = math.remainder(angle, math.tau) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
    speed += (1.5 * gravity * math.sin(angle) + 3 * torque) * SECONDS_A_STEP
    speed = max(-TOP_SPEED, min(speed, TOP_SPEED))
    return angle + speed * SECONDS_A_STEP, speed, -cost


def say(buffer: bytes = b"", /, **message: object) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n" + buffer)
    sys.stdout.buffer.flush()


def show(states: list[tuple[float, float]], **message: object) -> None:
    buffer = b"".join(struct.pack("<3f", math.cos(a), math.sin(a), speed) for a, speed in states)
    say(buffer, bytes=len(buffer), **message)


say(
    protocol=2,
    fields=[{"shape": [3], "dtype": "float32"}],
    action_ranges=[{"low": -2, "high": 2}],
    batch=1000,
    restores=True,
    parameters={"gravity": GRAVITY},
)
states: list[tuple[float, float]] = []
gravity, taken = GRAVITY, 0
for request in map(json.loads, sys.stdin.buffer):
    if "seed" in request:
        random.seed(request["seed"])
    if "reset" in request:
        states = [
            (random.uniform(-math.pi, math.pi), random.uniform(-1, 1))
            for _ in range(request["reset"])
        ]
        taken = 0
        show(states)
    elif "restore" in request:
        gravity = request.get("parameters", {}).get("gravity", GRAVITY)
        shown = [each or (1, 0, 0) for each in request["restore"]]
        states, taken = [(math.atan2(sine, cosine), speed) for cosine, sine, speed in shown], 0
        show(states)
    else:
        torques = struct.unpack(f"<{len(states)}d", sys.stdin.buffer.read(request["bytes"]))
        moved = [step(*state, torque) for state, torque in zip(states, torques, strict=True)]
        states = [(angle, speed) for angle, speed, _ in moved]
        taken += 1
        show(states, rewards=[each[2] for each in moved], truncated=[taken == STEPS] * len(states))
