"""Measures the GPU's targets, with the CPU as the baseline. Exits with 1 if one is missed."""

import argparse
import json
import math
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import SHARED, shared_is_missing

MODELS = ("tiger.95", "hallway", "tag-avoid")
LEAST_KERNEL_RATE = 50e9
MOST_AUTO_RATIO = 1.2
# One run can be held up by more than the margin, so short ones are repeated for this long.
REPEAT_SECONDS = 1.0
MOST_REPEATS = 5
# The CPU is stopped once it has clearly lost, since it could take minutes.
CPU_PATIENCE = 2.0
LEAST_CPU_SECONDS = 3.0


@dataclass(frozen=True)
class Timed:
    seconds: float
    answer: dict[str, Any] | None = None
    device: str = ""


def timed(command: Sequence[str | Path], limit: float | None = None) -> Timed:
    """The best wall time of the whole process, or infinity if it is past the limit."""
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
        began = time.perf_counter()
        try:
            done = subprocess.run(command, capture_output=True, timeout=limit, check=False)
        except subprocess.TimeoutExpired:
            return Timed(math.inf)
        times.append(time.perf_counter() - began)
        if not done.stdout:
            sys.exit(done.stderr.decode())
    answer = json.loads(done.stdout)
    del answer["seconds"], answer["device_detail"]
    device = answer.pop("device")
    return Timed(min(times), answer, device)


def devices_meet_targets(programs: Path, model: str, sampler: str, episodes: str) -> bool:
    command: list[str | Path] = [
        programs / "tracegap",
        "compare",
        SHARED / f"corpus/pomdp/cassandra/{model}.pomdp",
        SHARED / f"cases/models/{model}.spread-observations.pomdp",
        *("--json", f"--sampler={sampler}", f"--episodes={episodes}"),
    ]
    cuda = timed([*command, "--device=cuda"])
    auto = timed([*command, "--device=auto"])
    limit = max(CPU_PATIENCE * cuda.seconds, LEAST_CPU_SECONDS)
    cpu = timed([*command, "--device=cpu"], limit)
    same = auto.answer == cuda.answer and cpu.answer in (None, cuda.answer)
    ratio = auto.seconds / min(cpu.seconds, cuda.seconds)
    on_cpu = f"{cpu.seconds:.3f}" if cpu.answer else f"over {limit:.1f}"
    print(
        f"| {model} | {sampler} | {episodes} | {on_cpu} | {cuda.seconds:.3f} | {auto.seconds:.3f} "
        f"| {auto.device} | {ratio:.2f}{'' if ratio <= MOST_AUTO_RATIO else ' MISSED'} "
        f"| {'same' if same else 'DIFFERENT'} |",
        flush=True,
    )
    return same and ratio <= MOST_AUTO_RATIO


def measure_devices(programs: Path, budgets: Sequence[str]) -> bool:
    print(
        "| Model | Sampler | Episodes | cpu, s | cuda, s | auto, s | auto took "
        "| auto / better | Answers |\n|---|---|---:|---:|---:|---:|---|---:|---|"
    )
    met = [
        devices_meet_targets(programs, model, sampler, episodes)
        for episodes in budgets
        for model in MODELS
        for sampler in ("auto", "episodes")
    ]
    return all(met)


def measure_kernel(programs: Path) -> bool:
    pattern = f"^kernel/({'|'.join(MODELS)})/.*/horizon:10/nodes:30000"
    report = subprocess.check_output(
        [programs / "tracegap_bench", f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    )
    print("| Rounds of episodes, with their transfers | G steps/s |\n|---|---:|")
    met = []
    for row in json.loads(report)["benchmarks"]:
        on_gpu = "/cuda/" in row["name"]
        if on_gpu:
            met.append(row["steps"] >= LEAST_KERNEL_RATE)
        verdict = " MISSED" if on_gpu and not met[-1] else ""
        print(f"| {row['name']} | {row['steps'] / 1e9:.2f}{verdict} |")
    return met == [True] * len(MODELS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["kernel", "devices"])
    parser.add_argument("programs", type=Path, help="the folder with tracegap and tracegap_bench")
    parser.add_argument("--episodes", nargs="+", default=[f"1e{power}" for power in range(5, 11)])
    arguments = parser.parse_args()
    if shared_is_missing():
        return
    if arguments.target == "kernel":
        met = measure_kernel(arguments.programs)
    else:
        met = measure_devices(arguments.programs, arguments.episodes)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
