"""Prints a log of lamp.drn: record_lamp.py CHANCE_OF_BREAKING SEED."""

import random
import sys

random.seed(sys.argv[2])
print("visit,action,observation")
for visit in range(600):
    lamp = "dark"
    print(f"{visit},,0")
    for action in random.choices(["press", "wait"], k=4):
        if action == "press" and lamp != "broken":
            lit = "broken" if random.random() < float(sys.argv[1]) else "lit"
            lamp = "dark" if lamp == "lit" else lit
        print(f"{visit},{action},{int(lamp == 'lit')}")
