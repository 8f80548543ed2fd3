"""Learns AALpy's MDP benchmarks with each oracle: aalpy_oracles.py SEEDS FILE.dot...

For a seed, both learners take the same samples until they first ask their oracle.
"""

import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from aalpy.learning_algs import run_stochastic_Lstar
from aalpy.learning_algs.stochastic.SamplingBasedObservationTable import (
    SamplingBasedObservationTable,
)
from aalpy.oracles import RandomWordEqOracle
from aalpy.SULs import AutomatonSUL
from aalpy.utils import load_automaton_from_file

import tracegap
from tracegap.oracle import TracegapOracle

#: A learner that is still at work after the round in which it passes these steps is stopped.
MOST_STEPS = 5_000_000


def learn(path: str, is_ours: bool, seed: int) -> tuple[int, float]:
    """All steps of the system, the learner's and the oracle's; and the result's divergence."""
    random.seed(seed)
    true = load_automaton_from_file(path, "mdp")
    alphabet, sul = true.get_input_alphabet(), AutomatonSUL(true)
    # Making this draws random numbers, so it is made in any case.
    theirs = RandomWordEqOracle(alphabet, sul)
    oracle = TracegapOracle(alphabet, sul, seed=seed) if is_ours else theirs
    stop = SamplingBasedObservationTable.stop

    def stop_in_time(*arguments: Any, **options: Any) -> bool:
        return bool(stop(*arguments, **options) or oracle.sul.num_steps >= MOST_STEPS)

    with patch.object(SamplingBasedObservationTable, "stop", stop_in_time):
        learned = run_stochastic_Lstar(alphabet, sul, oracle, custom_oracle=True, print_level=0)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(None):
        learned.save(f"{folder}/learned")
        bounds = tracegap.exact(
            path, f"{folder}/learned.dot", tolerance=1e-3, threads=1, time_limit=5
        )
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
