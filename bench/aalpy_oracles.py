"""Learns AALpy's MDP benchmarks with each oracle: aalpy_oracles.py SEEDS FILE.dot..."""

import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

from aalpy.learning_algs import run_stochastic_Lstar
from aalpy.oracles import RandomWordEqOracle
from aalpy.SULs import AutomatonSUL
from aalpy.utils import load_automaton_from_file

import tracegap
from tracegap.oracle import TracegapOracle


def learn(path: str, is_ours: bool, seed: int) -> tuple[int, float]:
    """All steps of the system, the learner's and the oracle's; and the result's divergence."""
    random.seed(seed)
    true = load_automaton_from_file(path, "mdp")
    alphabet, sul = true.get_input_alphabet(), AutomatonSUL(true)
    oracle = (
        TracegapOracle(alphabet, sul, seed=seed) if is_ours else RandomWordEqOracle(alphabet, sul)
    )
    learned = run_stochastic_Lstar(alphabet, sul, oracle, custom_oracle=True, print_level=0)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(None):
        learned.save(f"{folder}/learned")
        bounds = tracegap.exact(path, f"{folder}/learned.dot", tolerance=1e-3, threads=1)
    return oracle.sul.num_steps, bounds.divergence


def main(seeds: str, *paths: str) -> None:
    count = int(seeds)
    print(
        "| MDP | Steps, random words | Steps, ours | Divergence, random words | Divergence, ours |"
    )
    print("|---|---:|---:|---:|---:|")
    with ProcessPoolExecutor() as pool:
        for path in paths:
            theirs, ours = (
                list(pool.map(learn, [path] * count, [is_ours] * count, range(count)))
                for is_ours in (False, True)
            )
            steps = [f"{statistics.median(n for n, _ in runs):,.0f}" for runs in (theirs, ours)]
            gaps = [f"{statistics.median(d for _, d in runs):.2g}" for runs in (theirs, ours)]
            print("|", " | ".join([Path(path).stem, *steps, *gaps]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
