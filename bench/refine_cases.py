"""Mends perturbed public models: refine_cases.py SHARED [SEEDS].

The goal is an exact divergence from the true model that has fallen 100-fold, or below 1e-5. Budgets
go up by a factor of the square root of 2, until most seeds have met it twice running. A lucky
estimate can meet it early, so it gives both the median budget at which a seed first did, and the
first of those two.
"""

import math
import statistics
import sys
from pathlib import Path
from typing import Literal

import tracegap

MODELS = ["tiger.95", "4x3.95", "cheese.95", "shuttle.95"]
BUDGETS = [round(1e5 / 2 ** (i / 2)) for i in range(27, -1, -1)]
SEEDS_AT_FULL_BUDGET = 3


class Case:
    def __init__(self, shared: Path, name: str) -> None:
        self.true = shared / f"corpus/pomdp/cassandra/{name}.pomdp"
        self.wrong = next((shared / "cases").rglob(f"{name}.swap-transition.pomdp"))
        self.before = tracegap.exact(self.true, self.wrong).divergence

    def after(self, budget: int, gather: Literal["guided", "random"], seed: int) -> float:
        mended = tracegap.refine(
            self.wrong, against=self.true, episodes=budget, gather=gather, seed=seed, progress=False
        )
        return tracegap.exact(self.true, mended.model, tolerance=0.02, time_limit=0.5).divergence

    def budgets(self, gather: Literal["guided", "random"], seeds: int) -> tuple[float, float]:
        goal = max(self.before / 100, 1e-5)
        firsts, held_since = [math.inf] * seeds, math.inf
        for budget in BUDGETS:
            met = [seed for seed in range(seeds) if self.after(budget, gather, seed) <= goal]
            for seed in met:
                firsts[seed] = min(firsts[seed], budget)
            if 2 * len(met) > seeds and held_since < budget:
                break
            held_since = budget if 2 * len(met) > seeds else math.inf
        return statistics.median(firsts), held_since


def main(shared: str, seeds: str = "15") -> None:
    print("| Model | Before | Worst after 1e5 | First met, guided / random | Met by most |")
    print("|---|---:|---:|---:|---:|")
    for name in MODELS:
        case = Case(Path(shared), name)
        both = zip(
            case.budgets("guided", int(seeds)), case.budgets("random", int(seeds)), strict=True
        )
        ratios = " | ".join(f"{ours:,} / {theirs:,} = {ours / theirs:.2f}" for ours, theirs in both)
        worst = max(case.after(BUDGETS[-1], "guided", seed) for seed in range(SEEDS_AT_FULL_BUDGET))
        print(f"| {name} | {case.before:.2g} | {worst:.2g} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
