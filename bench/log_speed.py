"""Times a comparison of logs beside pandas reading them: log_speed.py PROGRAM SCRATCH [STEPS].

It reads the peak memory from GNU time: `scripts/install-packages time`.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

TIGER = Path(__file__).resolve().parents[1] / "examples/tiger-85.pomdp"
REPEATS = 3


def write_tiger_log(path: Path, steps: int, length: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    episodes = steps // length
    actions = rng.integers(3, size=(episodes, length))
    heard = np.empty_like(actions)
    tigers = rng.integers(2, size=episodes)
    for step in range(length):
        listens = actions[:, step] == 0
        tigers = np.where(listens, tigers, rng.integers(2, size=episodes))
        heard[:, step] = tigers ^ (rng.random(episodes) > np.where(listens, 0.85, 0.5))
    table = {
        "episode": np.repeat(np.arange(episodes), length),
        "action": pd.Categorical.from_codes(actions.ravel(), ["listen", "open-left", "open-right"]),
        "observation": pd.Categorical.from_codes(heard.ravel(), ["hear-left", "hear-right"]),
    }
    pd.DataFrame(table).to_csv(path, index=False)


def seconds(job: Callable[[], object]) -> float:
    began = time.monotonic()
    job()
    return time.monotonic() - began


def measure(program: str, systems: list[Path]) -> tuple[float, float, int]:
    """The least seconds of tracegap and of pandas, which take turns; and tracegap's peak in MiB."""
    command = ["/usr/bin/time", "-f%M", program, "compare", *map(str, systems)]
    peak = int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])
    logs = [path for path in systems if path != TIGER]
    times = [
        (
            seconds(lambda: subprocess.run(command, capture_output=True, check=True)),
            seconds(lambda: [pd.read_csv(path) for path in logs]),
        )
        for _ in range(REPEATS)
    ]
    return min(ours for ours, _ in times), min(theirs for _, theirs in times), peak // 1024


def main(program: str, scratch: str, most_steps: str = "1e7") -> None:
    Path(scratch).mkdir(parents=True, exist_ok=True)
    print("| Steps a log | An episode | Against | Seconds | pandas | Ratio | MiB |")
    print("|---:|---:|---|---:|---:|---:|---:|")
    for length in (10, 1000):
        for steps in (int(float(most_steps)) // 10, int(float(most_steps))):
            logs = [Path(scratch) / f"{steps}-{length}-{seed}.csv" for seed in range(2)]
            for seed, path in enumerate(logs):
                if not path.exists():
                    write_tiger_log(path, steps, length, seed)
            for name, other in (("a log", logs[1]), ("the model", TIGER)):
                ours, theirs, peak = measure(program, [logs[0], other])
                print(
                    f"| {steps:.0e} | {length} | {name} | {ours:.2f} | {theirs:.2f} "
                    f"| {ours / theirs:.2f} | {peak} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
