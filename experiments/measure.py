"""Runs the pairs of the divergence paper by its method, by the default one, and exactly."""

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RUNS = 10
EPISODES = 1_000_000
KINDS = ["swap-transition", "swap-observation", "spread-transitions", "spread-observations"]
FLOAT_RESET = Path(__file__).resolve().parents[1] / "examples" / "float-reset.pomdp"


@dataclass
class Pair:
    paper: Json
    default: list[Json]
    early: list[Json]
    unsteered: list[Json]
    exact: Json
    equiv: Json


class Lab:
    """Keeps each answer under its program, files and options, so that a cut-off run can go on."""

    def __init__(self, program: Path, folder: Path) -> None:
        self._program = program
        self._folder = folder
        self._digest = hashlib.sha256(program.read_bytes())
        folder.mkdir(parents=True, exist_ok=True)

    def _run(self, *arguments: str | Path) -> str:
        done = subprocess.run([self._program, *arguments, "--json"], capture_output=True, text=True)
        # An undecided run exits with 2, but has a result.
        if done.returncode not in (0, 1) and not done.stdout:
            sys.exit(done.stderr)
        return done.stdout

    def _ask(self, *arguments: str | Path) -> Json:
        # The paper's divergence is of observations alone.
        arguments = (*arguments, "--ignore-rewards")
        digest = self._digest.copy()
        for each in arguments:
            digest.update(each.read_bytes() if isinstance(each, Path) else each.encode())
        kept = self._folder / f"{digest.hexdigest()}.json"
        if not kept.exists():
            kept.with_suffix(".tmp").write_text(self._run(*arguments))
            kept.with_suffix(".tmp").replace(kept)
        answer: Json = json.loads(kept.read_text())
        return answer

    def made(self, command: str, model: Path, option: str) -> Path:
        path = self._folder / f"{model.stem}.{option.partition('=')[2]}.json"
        self._run(command, model, option, "-o", path)
        return path

    def measure(self, first: Path, second: Path) -> Pair:
        print(first.name, "against", second.name, flush=True)
        each_run = [[f"--episodes={EPISODES}", f"--seed={seed}"] for seed in range(RUNS)]
        return Pair(
            # The budget covers the runs of the pair, and those of the first against itself.
            self._ask(
                "compare",
                first,
                second,
                "--method=paper",
                f"--runs={RUNS}",
                f"--episodes={2 * RUNS * EPISODES}",
                "--details",
            ),
            [self._ask("compare", first, second, *run, "--details") for run in each_run],
            [self._ask("compare", first, second, *run, "--early-stop") for run in each_run],
            [
                self._ask("compare", first, second, *run, "--early-stop", "--black-box")
                for run in each_run
            ],
            self._ask("exact", first, second, "--tolerance=1e-3", "--time-limit=10"),
            self._ask("equiv", first, second),
        )

    def perturbed_pairs(self, model: Path) -> list[Pair]:
        return [
            self.measure(model, self.made("perturb", model, f"--kind={kind}")) for kind in KINDS
        ]

    def psr_pairs(self) -> list[dict[str, Pair]]:
        """Those of the paper's two panels."""
        psrs = [self.made("psr", FLOAT_RESET, f"--drop={count}") for count in range(3)]
        changed = self.made("perturb", FLOAT_RESET, "--kind=swap-transition")
        return [
            {
                "PSR, itself": self.measure(psrs[0], psrs[0]),
                "PSR, 1 test fewer": self.measure(psrs[0], psrs[1]),
                "PSR, 2 tests fewer": self.measure(psrs[0], psrs[2]),
            },
            {
                "PSR, POMDP": self.measure(psrs[0], FLOAT_RESET),
                "PSR, changed POMDP": self.measure(psrs[0], changed),
                "POMDP, PSR with 2 fewer": self.measure(FLOAT_RESET, psrs[2]),
            },
        ]
