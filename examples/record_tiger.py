"""Writes a log of Tiger, as a system in production might: record_tiger.py ACCURACY SEED > FILE."""

import csv
import random
import sys

SIDES = ["left", "right"]


def main(accuracy: str, seed: str) -> None:
    rng = random.Random(seed)
    log = csv.writer(sys.stdout)
    log.writerow(["episode", "action", "observation"])
    for episode in range(20_000):
        tiger = rng.choice(SIDES)
        for _ in range(5):
            action = rng.choice(["listen", "listen", "open-left", "open-right"])
            heard = tiger if rng.random() < float(accuracy) else SIDES[tiger == "left"]
            if action != "listen":
                tiger, heard = rng.choices(SIDES, k=2)
            log.writerow([episode, action, f"hear-{heard}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
