"""Times whole processes on pinned cores."""

import json
import os
import resource
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("TRACEGAP_SHARED", ROOT.parent / "shared"))


class NoOutputError(RuntimeError):
    """The command failed. The message is its standard error."""


@dataclass(frozen=True)
class Run:
    output: dict[str, Any]
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float

    @property
    def rate(self) -> float:
        return float(self.output["process_steps"]) / self.cpu_seconds


def measure(command: Sequence[str | Path], cores: int = 1) -> Run:
    """Runs a command that prints JSON."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    began = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", "taskset", "-c", chosen, *command],
        capture_output=True,
        text=True,
        check=False,
        env={**os.environ, "JAX_PLATFORMS": "cpu"},
    )
    wall = time.perf_counter() - began
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not done.stdout:
        raise NoOutputError(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(json.loads(done.stdout), cpu, wall, int(done.stderr.split()[-1]) / 1024)


def compare(build: Path, pair: Sequence[Path], threads: int = 1, **options: object) -> Run:
    flags = [f"--{name}={value}" for name, value in {**options, "threads": threads}.items()]
    return measure(
        [build / "tracegap", "compare", *pair, "--device=cpu", "--black-box", "--json", *flags],
        threads,
    )


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.wall_seconds)


def shared_is_missing() -> bool:
    if not SHARED.is_dir():
        print("skipped: TRACEGAP_SHARED is not a folder, and the models are in it")
    return not SHARED.is_dir()
