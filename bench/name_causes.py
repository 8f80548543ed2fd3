"""Names each of the tests' faults in robots on several seeds: name_causes.py [SEEDS [PATTERN]].

It needs the built package and the tests' own on the path: PYTHONPATH=build/python:tests/python.
"""

import importlib
import re
import statistics
import sys
import time

import tracegap


def main(seeds: int, pattern: str) -> None:
    print("| Fault | Named | Steps to the verdict | Steps in all | Seconds |")
    print("|---|---:|---:|---:|---:|")
    for name, fault in importlib.import_module("robots").FAULTS.items():
        if not re.search(pattern, name):
            continue
        named, figures = 0, []
        for seed in range(seeds):
            pair, start = fault.pair(), time.perf_counter()
            result = tracegap.compare(*pair, alpha=1e-3, early_stop=True, steps=20_000, seed=seed)
            seconds = time.perf_counter() - start
            figures.append((result.found_after or result.steps, result.steps, seconds))
            if result.causes and fault.is_named_by(result.causes[0]):
                named += 1
            else:
                print(f"{name}, seed {seed}:\n{result}", file=sys.stderr)
        found, steps, seconds = map(statistics.median, zip(*figures, strict=True))
        print(f"| {name} | {named} | {found:,.0f} | {steps:,.0f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10, sys.argv[2] if len(sys.argv) > 2 else "")
