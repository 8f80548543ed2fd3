"""Measures tracegap and the baselines in one go, and writes a table and a plot."""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("TRACEGAP_SHARED", ROOT.parent / "shared"))
MODELS = ("tiger.95", "hallway", "tag-avoid")
OURS = "tracegap compare, whole process"
TUNED = "(a) tuned JAX, sampling only"
USUAL = "(b) usual JAX, sampling only"
HASH_TABLE = "(c) paper's method, plain C++"
ROUNDS = 3
SHORT_RUNS_A_ROUND = 3


@dataclass(frozen=True)
class Run:
    output: dict[str, Any]
    cpu_seconds: float
    wall_seconds: float
    peak_mib: float

    @property
    def rate(self) -> float:
        return float(self.output["process_steps"]) / self.cpu_seconds


def measure(command: list[str | Path], cores: int) -> Run:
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
        sys.exit(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(json.loads(done.stdout), cpu, wall, int(done.stderr.split()[-1]) / 1024)


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.wall_seconds)


def measure_model(build: Path, name: str) -> tuple[dict[str, float], dict[str, str]]:
    """Returns each contender's steps per CPU second, and further figures as text."""
    pair = [
        SHARED / f"corpus/pomdp/cassandra/{name}.pomdp",
        SHARED / f"cases/models/{name}.spread-observations.pomdp",
    ]

    def compare(episodes: str, threads: int) -> Run:
        options = ["--device=cpu", "--json", f"--episodes={episodes}", f"--threads={threads}"]
        return measure([build / "tracegap", "compare", *pair, *options], threads)

    def jax(baseline: str) -> float:
        script = [sys.executable, str(ROOT / "bench/time_jax.py"), baseline]
        run = measure([*script, build / "bench/export_model", *pair], 1)
        return float(run.output["steps_per_second"])

    # A shared machine's speed drifts, so the two sides of each ratio take turns.
    ones, twos, loads, longers, tuned, plain = [], [], [], [], [], []
    for _ in range(ROUNDS):
        for _ in range(SHORT_RUNS_A_ROUND):
            ones.append(compare("1e7", 1))
            twos.append(compare("1e7", 2))
            loads.append(compare("1", 1))
        tuned.append(jax("tuned"))
        longers.append(compare("1e8", 1))
        plain.append(measure([build / "bench/hash_table_baseline", *pair, "1000000"], 1))
    one, two, load, longer = map(fastest, (ones, twos, loads, longers))
    rates = {
        OURS: one.rate,
        TUNED: max(tuned),
        USUAL: jax("usual"),
        HASH_TABLE: fastest(plain).rate,
    }
    return rates, {
        "tracegap / (a)": f"{one.rate / rates[TUNED]:.2f}",
        "Seconds for 1e7 episodes, one thread": f"{one.wall_seconds:.2f}",
        "Share spent starting, reading and building tables": (
            f"{load.wall_seconds / one.wall_seconds:.1%}"
        ),
        "Speed-up from a second thread": f"{one.wall_seconds / two.wall_seconds:.2f}",
        "Time for 1e8 episodes / time for 1e7": f"{longer.wall_seconds / one.wall_seconds:.1f}",
        "Peak memory at 1e8 episodes, MiB": f"{longer.peak_mib:.0f}",
    }


def table(rates: list[dict[str, float]], figures: list[dict[str, str]]) -> str:
    rows = [["", *MODELS], ["---", *["---:"] * len(MODELS)]]
    rows += [
        [f"{name}, M steps/s", *(f"{each[name] / 1e6:.3g}" for each in rates)] for name in rates[0]
    ]
    rows += [[name, *(each[name] for each in figures)] for name in figures[0]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def plot(rates: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(10, 2.4), layout="constrained")
    panels = figure.subplots(1, len(MODELS), sharex=True, sharey=True)
    for panel, model, by_name in zip(panels, MODELS, rates, strict=True):
        colours = ["#1f6fb2" if name == OURS else "#a8a8a8" for name in by_name]
        bars = panel.barh(list(by_name), [rate / 1e6 for rate in by_name.values()], color=colours)
        panel.bar_label(bars, fmt="%.3g", padding=3)
        panel.set_title(model)
        panel.margins(x=0.2)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("million steps per CPU second, one thread", fontsize="medium")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the benchmarks")
    build = parser.parse_args().build
    if not SHARED.is_dir():
        print("skipped: TRACEGAP_SHARED is not a folder, and the models are in it")
        return
    results = [measure_model(build, name) for name in MODELS]
    rates = [rates for rates, _ in results]
    text = table(rates, [figures for _, figures in results])
    print(text)

    page = ROOT / "docs/performance.md"
    marker = "<!-- written by bench/run -->\n"
    before, _, after = page.read_text().split(marker)
    draft = page.with_suffix(".tmp")
    draft.write_text(marker.join([before, f"\n{text}\n", after]))
    draft.replace(page)
    plot(rates, ROOT / "docs/performance.png")


if __name__ == "__main__":
    main()
