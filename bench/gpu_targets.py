"""Measures one of the GPU's targets. Exits with 1 if it is missed, or if two answers differ."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import SHARED

Command = Sequence[str | Path]

EPISODE_MODELS = ("tiger.95", "hallway", "tag-avoid")
BELIEF_MODELS = ("hallway", "tag-avoid", "aloha.30")
SWEEP_COPIES = {"hallway": 1000, "tag-avoid": 1000, "aloha.30": 1000, "RockSample_7_8": 100}
SWEEP_HISTORIES = 1e5
CHANGE, STRENGTH = "spread-observations", 0.1

LEAST_TIMES_JAX = 1.3
LEAST_SWEEP_SPEEDUP = 8
MOST_AUTO_RATIO = 1.2
MOST_VALUE_GAP = 1e-12

# One run can be held up by more than the margin, so short ones are repeated for this long.
REPEAT_SECONDS = 0.7
MOST_REPEATS = 10
# The CPU is stopped once it has clearly lost, since it could take minutes.
MOST_CPU_SWEEP_SECONDS = 30


@dataclass(frozen=True)
class Timed:
    """A run that was stopped has no answer, and its limit for its seconds."""

    seconds: float
    answer: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.seconds:.3f}" if self.answer else f"over {self.seconds:.2f}"


def timed(command: Command, limit: float = math.inf) -> Timed:
    """The best wall time of a whole process that prints JSON."""
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
        began = time.perf_counter()
        try:
            timeout = limit if math.isfinite(limit) else None
            done = subprocess.run(command, capture_output=True, timeout=timeout, check=False)
        except subprocess.TimeoutExpired:
            return Timed(limit, {})
        times.append(time.perf_counter() - began)
        if not done.stdout:
            sys.exit(done.stderr.decode())
    return Timed(min(times), json.loads(done.stdout))


def model_file(name: str) -> Path:
    if name.startswith("RockSample"):
        return SHARED / f"corpus/pomdpx/sarsop/{name}.pomdpx"
    return SHARED / f"corpus/pomdp/cassandra/{name}.pomdp"


def episode_pair(name: str) -> list[Path]:
    return [model_file(name), SHARED / f"cases/models/{name}.{CHANGE}.pomdp"]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


@dataclass
class Check:
    programs: Path
    scratch: Path
    # The CPU then plays the GPU's part, on a sliver of the work, and no speed counts as missed.
    is_dry_run: bool
    failed: bool = False

    @property
    def gpu(self) -> str:
        return "cpu" if self.is_dry_run else "cuda"

    def work(self, amount: float) -> int:
        return max(int(amount / (1000 if self.is_dry_run else 1)), 1)

    def speed(self, ratio: str, *, met: bool) -> str:
        if met or self.is_dry_run:
            return ratio
        self.failed = True
        return f"{ratio} MISSED"

    def parity(self, *, same: bool) -> str:
        self.failed |= not same
        return "same" if same else "DIFFERENT"

    def run(self, command: Command, device: str, limit: float = math.inf) -> Timed:
        return timed([self.programs / "tracegap", *command, "--json", f"--device={device}"], limit)

    def belief_pair(self, name: str) -> list[Path]:
        copy = self.scratch / f"{name}.json"
        change = [f"--kind={CHANGE}", f"--strength={STRENGTH}"]
        subprocess.check_output(
            [self.programs / "tracegap", "perturb", model_file(name), *change, "-o", copy]
        )
        return [model_file(name), copy]

    def jax_rate(self, baseline: str, pair: Sequence[Path], unit: str) -> float:
        script = Path(__file__).with_name("time_jax.py")
        report = subprocess.check_output(
            [sys.executable, script, baseline, self.programs / "export_model", *pair],
            env={**os.environ, "JAX_PLATFORMS": self.gpu},
        )
        return float(json.loads(report)[f"{unit}_per_second"])

    def kernel(self) -> None:
        print_head("G steps/s", "Rounds, with their transfers", "Tuned JAX", "Times JAX")
        backend = "plain" if self.is_dry_run else "cuda"
        for name in EPISODE_MODELS:
            chosen = f"--benchmark_filter=^kernel/{name}/{backend}/.*/horizon:10/nodes:30000"
            report = subprocess.check_output(
                [self.programs / "tracegap_bench", chosen, "--benchmark_format=json"]
            )
            rate = json.loads(report)["benchmarks"][0]["steps"]
            jax = self.jax_rate("tuned", episode_pair(name), "steps")
            ratio = self.speed(f"{rate / jax:.2f}", met=rate >= LEAST_TIMES_JAX * jax)
            print_row(name, f"{rate / 1e9:.3g}", f"{jax / 1e9:.3g}", ratio)

    def search_rate(self, diff: Command, device: str, histories: float) -> float:
        """Less the time of a search of one history, which is all reading and starting."""
        brief, long = (
            self.run([*diff, f"--histories={budget}"], device)
            for budget in (1, self.work(histories))
        )
        return float(long.answer["histories"]) / max(long.seconds - brief.seconds, 1e-3)

    def beliefs(self) -> None:
        print_head("M histories/s", "cuda", "cpu", "Dense JAX", "Values at horizon 3")
        for name in BELIEF_MODELS:
            pair = self.belief_pair(name)
            # JAX's models have no rewards.
            diff: Command = ["diff", *pair, "--ignore-rewards", "--tolerance=0"]
            rates = (
                self.search_rate(diff, self.gpu, 5e7),
                self.search_rate(diff, "cpu", 5e6),
                self.jax_rate("beliefs", pair, "histories"),
            )
            # That budget exhausts so short a horizon, whatever the order of the search.
            first, second = (
                self.run([*diff, "--horizon=3", "--histories=1000000"], device).answer
                for device in (self.gpu, "cpu")
            )
            gap = abs(first["divergence"] - second["divergence"])
            same = gap <= MOST_VALUE_GAP and first["device"] == self.gpu
            print_row(name, *(f"{rate / 1e6:.3g}" for rate in rates), self.parity(same=same))

    def sweeps(self) -> None:
        print_head("Sweep", "cpu, s", "cuda, s", "auto, s", "cpu / cuda", "auto / better", "Rows")
        for name, copies in SWEEP_COPIES.items():
            seeds = min(copies, 2) if self.is_dry_run else copies
            sweep: Command = [
                *("sweep", model_file(name), f"--kinds={CHANGE}", f"--strengths={STRENGTH}"),
                *(f"--seeds={seeds}", f"--histories={self.work(SWEEP_HISTORIES)}"),
            ]
            cuda, auto = self.run(sweep, self.gpu), self.run(sweep, "auto")
            limit = min((LEAST_SWEEP_SPEEDUP + 2) * cuda.seconds, MOST_CPU_SWEEP_SECONDS)
            cpu = self.run(sweep, "cpu", limit)
            speedup = cpu.seconds / cuda.seconds
            shown = f"{'' if cpu.answer else 'over '}{speedup:.1f}"
            verdicts = [
                [row["verdict"] for row in run.answer["rows"]]
                for run in (cuda, auto, cpu)
                if run.answer
            ]
            same = all(each == ["different"] * seeds for each in verdicts)
            print_row(
                *(f"{seeds} of {name}", cpu, cuda, auto),
                self.speed(shown, met=speedup >= LEAST_SWEEP_SPEEDUP),
                self.auto_ratio(auto, cpu, cuda),
                self.parity(same=same),
            )

    def auto_ratio(self, auto: Timed, *others: Timed) -> str:
        ratio = auto.seconds / min(other.seconds for other in others)
        return self.speed(f"{ratio:.2f}", met=ratio <= MOST_AUTO_RATIO)

    def jobs(self) -> Iterator[tuple[str, Command]]:
        for name in EPISODE_MODELS:
            for sampler, budgets in (("auto", (1e7, 1e9)), ("episodes", (1e6, 3e7, 1e8, 1e9))):
                for episodes in map(self.work, budgets):
                    flags = [f"--sampler={sampler}", f"--episodes={episodes}"]
                    yield f"{name} {' '.join(flags)}", ["compare", *episode_pair(name), *flags]
        for name in BELIEF_MODELS:
            pair = self.belief_pair(name)
            for histories in map(self.work, (1e4, 1e6, 3e7)):
                flag = f"--histories={histories}"
                yield f"{name} {flag}", ["diff", *pair, flag]

    def auto(self) -> None:
        print_head("Job", "cpu, s", "cuda, s", "auto, s", "auto took", "auto / better", "Answers")
        for label, command in self.jobs():
            auto, cuda = self.run(command, "auto"), self.run(command, self.gpu)
            cpu = self.run(command, "cpu", 1.5 * max(auto.seconds, cuda.seconds))
            # A search may spend its budget in another order on each device. Counts may not differ.
            fields = ["verdict"]
            if command[0] == "compare":
                fields += ["process_steps", "p_value", "divergence", "interval"]
            answers = [[run.answer[f] for f in fields] for run in (auto, cuda, cpu) if run.answer]
            print_row(
                *(label, cpu, cuda, auto, auto.answer["device"]),
                self.auto_ratio(auto, cpu, cuda),
                self.parity(same=all(answer == answers[0] for answer in answers)),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["kernel", "beliefs", "sweeps", "auto"])
    parser.add_argument("programs", type=Path, help="the folder that gpu-pack filled")
    parser.add_argument("--dry-run", action="store_true", help="try the steps on the CPU alone")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(arguments.programs, Path(scratch), arguments.dry_run)
        getattr(check, arguments.target)()
    sys.exit(int(check.failed))


if __name__ == "__main__":
    main()
