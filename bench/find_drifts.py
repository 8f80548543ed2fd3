"""Finds each planted drift of the tests on several seeds: find_drifts.py [SEEDS [PATTERN]].

It needs the built package and the tests' own on the path: PYTHONPATH=build/python:tests/python.
"""

import importlib
import re
import statistics
import sys

import tracegap


def main(seeds: int, pattern: str) -> None:
    print("| Drift | Budget | Found | Placed | Median steps to the verdict | In all, at most |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, drift in importlib.import_module("drifts").DRIFTS.items():
        if not re.search(pattern, name):
            continue
        results = [
            tracegap.compare(
                *drift.pair(), alpha=1e-3, early_stop=True, steps=drift.steps, seed=seed
            )
            for seed in range(seeds)
        ]
        found = sum(result.verdict == "different" for result in results)
        placed = 0
        for seed, result in enumerate(results):
            finding = result.finding
            if finding is not None and finding.confirmed and drift.explains(finding.field):
                placed += 1
            else:
                print(f"{name}, seed {seed}:\n{result}", file=sys.stderr)
        median = statistics.median(result.found_after or drift.steps for result in results)
        most = max(result.steps for result in results)
        print(
            f"| {name} | {drift.steps:,} | {found} | {placed} | {round(median, -2):,.0f} | "
            f"{round(most, -2):,} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10, sys.argv[2] if len(sys.argv) > 2 else "")
