"""Logs of known systems."""

import csv
import random

ACTIONS = ["listen", "open-left", "open-right"]


def uniformly(rng, heard):
    return rng.choice(ACTIONS)


def reacting(rng, heard):
    """Opens the other door once it has heard the same twice."""
    if len(heard) < 2 or heard[-1] != heard[-2]:
        return "listen" if rng.random() < 0.9 else rng.choice(ACTIONS)
    return "open-right" if heard[-1] == "hear-left" else "open-left"


def tiger_episodes(accuracy, count, seed, policy=uniformly, length=10):
    rng = random.Random(seed)
    episodes = []
    for _ in range(count):
        tiger, heard, steps = rng.random() < 0.5, [], []
        for _ in range(length):
            action = policy(rng, heard)
            if action == "listen":
                sound = tiger == (rng.random() < accuracy)
            else:
                tiger, sound = rng.random() < 0.5, rng.random() < 0.5
            steps.append((action, "hear-left" if sound else "hear-right"))
            heard = [*heard, steps[-1][1]] if action == "listen" else []
        episodes.append(steps)
    return episodes


def rows_of(episodes):
    return [[f"e{i}", *step] for i, steps in enumerate(episodes) for step in steps]


def write_table(path, rows, header=("episode", "action", "observation"), **dialect):
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def tiger_log(path, *arguments, **options):
    return write_table(path, rows_of(tiger_episodes(*arguments, **options)))
