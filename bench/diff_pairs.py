"""Holds `diff` against its rivals: diff_pairs.py PROGRAM SHARED SCRATCH [PATTERN].

The pairs are those of cases/divergence.tsv and the divergence paper's. The slow answers are kept
in SCRATCH, so that a second run repeats only `diff`.
"""

import csv
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAPERS_MODELS = (
    "cheng.D4-3 4x3.95 cheese.95 tiger.95 shuttle.95 paint.95 mini-hall2 hallway aloha.10"
)
KINDS = ["swap-transition", "swap-observation", "spread-transitions", "spread-observations"]


class Bench:
    def __init__(self, program: str, shared: Path, scratch: Path) -> None:
        self.program, self.shared, self.scratch = program, shared, scratch
        scratch.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments: object) -> dict[str, Any]:
        began = time.monotonic()
        command = [self.program, *map(str, arguments), "--json"]
        if arguments[0] != "perturb":
            command.append("--ignore-rewards")
        result: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True).stdout)
        return result | {"wall": time.monotonic() - began}

    def kept(self, command: str, first: Path, second: Path, *options: str) -> dict[str, Any]:
        path = self.scratch / f"{second.name}.{command}"
        if not path.exists():
            path.write_text(json.dumps(self.run(command, first, second, *options)))
        result: dict[str, Any] = json.loads(path.read_text())
        return result

    def pairs(self) -> Iterator[tuple[Path, Path, str, bool]]:
        """Each with its horizon, and whether it differs."""
        cases = self.shared / "cases"
        for row in csv.DictReader(
            (cases / "divergence.tsv").read_text().splitlines(), delimiter="\t"
        ):
            differs = row["shortest_witness"] != "none"
            yield cases / row["first"], cases / row["second"], row["horizon"], differs
        for name in PAPERS_MODELS.split():
            model = self.shared / "corpus/pomdp/cassandra" / f"{name}.pomdp"
            for kind in KINDS:
                copy = self.scratch / f"{name}.{kind}.json"
                self.run("perturb", model, f"--kind={kind}", "-o", copy)
                yield model, copy, "10", self.kept("equiv", model, copy)["verdict"] == "different"

    def rivals(self, first: Path, second: Path, ours: float) -> list[float]:
        """What `exact` and `compare` find. They are skipped once an upper bound is within 1%."""
        exact = self.kept("exact", first, second, "--time-limit=60", "--max-memory=8G")
        if exact["interval"][1] <= 1.01 * ours:
            return [exact["divergence"]]
        sampled = self.kept("compare", first, second, "--episodes=1e9")
        return [exact["divergence"], sampled["divergence"]]


def main(program: str, shared: str, scratch: str, pattern: str = "") -> None:
    bench = Bench(program, Path(shared), Path(scratch))
    print("| Second model | Right | Seconds | Lower bound | / exact | / compare | Upper / lower |")
    print("|---|---|---:|---:|---:|---:|---:|")
    for first, second, horizon, differs in bench.pairs():
        if not re.search(pattern, second.name):
            continue
        quick = bench.run("diff", first, second, f"--horizon={horizon}", "--time-limit=1")
        is_right = quick["verdict"] == ("different" if differs else "equivalent")
        low, high = bench.run("diff", first, second)["interval"]
        is_settled = high <= 1.01 * low + 1e-12
        ratios = (
            []
            if is_settled
            else [f"{low / max(each, 1e-300):.4g}" for each in bench.rivals(first, second, low)]
        )
        cells = [second.name, str(is_right), f"{quick['wall']:.2f}", f"{low:.5g}"]
        cells += [*ratios, "", ""][:2]
        print("|", " | ".join([*cells, f"{high / low:.4g}" if low else ""]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
