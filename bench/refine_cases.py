"""Mends perturbed public models: refine_cases.py PROGRAM SHARED SCRATCH [SEEDS].

For each way of gathering, it finds the least budget at which the exact divergence from the true
model has fallen 100-fold, or below 1e-5. Budgets go up by a factor of the square root of 2.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

MODELS = ["tiger.95", "4x3.95", "cheese.95", "shuttle.95"]
BUDGETS = [round(1e5 / 2 ** (i / 2)) for i in range(24, -1, -1)]


def run(program: str, *arguments: object) -> dict[str, Any]:
    done = subprocess.run([program, *map(str, arguments), "--json"], capture_output=True)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def main(program: str, shared: str, scratch: str, seeds: str = "5") -> None:
    Path(scratch).mkdir(parents=True, exist_ok=True)
    mended = Path(scratch) / "mended.json"

    def divergence(first: Path, second: Path) -> float:
        found = run(program, "exact", first, second, "--tolerance=0.02", "--time-limit=0.5")
        return float(found["divergence"])

    def after(wrong: Path, true: Path, budget: int, *options: str) -> float:
        run(
            program,
            "refine",
            wrong,
            "--against",
            true,
            "-o",
            mended,
            "--episodes",
            budget,
            *options,
        )
        return divergence(true, mended)

    print("| Model | Before | Worst after 1e5 | Episodes, guided | At random | Ratio |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in MODELS:
        true = Path(shared) / f"corpus/pomdp/cassandra/{name}.pomdp"
        wrong = next((Path(shared) / "cases").rglob(f"{name}.swap-transition.pomdp"))
        before = divergence(true, wrong)
        goal = max(before / 100, 1e-5)
        runs = [f"--seed={seed}" for seed in range(int(seeds))]
        guided, random = (
            statistics.median(
                next((n for n in BUDGETS if after(wrong, true, n, way, seed) <= goal), float("inf"))
                for seed in runs
            )
            for way in ("--gather=guided", "--gather=random")
        )
        worst = max(after(wrong, true, BUDGETS[-1], seed) for seed in runs)
        print(
            f"| {name} | {before:.2g} | {worst:.2g} | {guided:,} | {random:,} "
            f"| {guided / random:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
