"""Measures tracegap and the baselines in one go, and writes the tables and the plot."""

import argparse
import csv
import os
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure
from timing import ROOT, SHARED, Run, compare, fastest, measure, shared_is_missing

MODELS = ("tiger.95", "hallway", "tag-avoid")
LARGE_MODEL = SHARED / "corpus/pomdpx/sarsop/RockSample_11_11.pomdpx"
SAMPLERS = ("crowds", "episodes")
ROUNDS = 2
RUNS_A_ROUND = 2
SEEDS = (1, 2, 3)
BUDGETS = ("1e4", "3e4", "1e5", "3e5", "1e6", "3e6", "1e7", "3e7", "1e8")

TUNED = "(a) tuned JAX, sampling only"
# Each job's episodes, sampler and threads, and whether the model is compared with itself.
JOBS = {
    "default, 1e7 episodes": ("1e7", "auto", 1, False),
    "default, 1e8 episodes": ("1e8", "auto", 1, False),
    "default, 1e9 episodes": ("1e9", "auto", 1, False),
    "default, 1e7 episodes, against itself": ("1e7", "auto", 1, True),
    "`episodes`, 1e7 episodes": ("1e7", "episodes", 1, False),
    "`episodes`, 1e7 episodes, against itself": ("1e7", "episodes", 1, True),
    "default, two threads": ("1e8", "auto", 2, False),
    "`episodes`, two threads": ("1e7", "episodes", 2, False),
    "start": ("1", "auto", 1, False),
}
RATED_JOBS = list(JOBS)[:6]


@dataclass(frozen=True)
class Column:
    """One model's figures."""

    rates: dict[str, float]
    ratios: dict[str, str]
    scaling: dict[str, str]
    accuracy: dict[str, str]


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def time_to_accuracy(build: Path, pair: list[Path]) -> dict[str, str]:
    """The least budget at which every seed's estimate is within 1% of the exact value."""
    with (SHARED / "cases/divergence.tsv").open() as file:
        case = next(
            row
            for row in csv.DictReader(file, delimiter="\t")
            if row["second"].endswith(pair[1].name)
        )

    def mean_seconds(sampler: str, episodes: str) -> float | None:
        settings = {"horizon": case["horizon"], "gamma": case["gamma"], "sampler": sampler}
        seconds = 0.0
        for seed in SEEDS:
            run = compare(build, pair, 1, episodes=episodes, seed=seed, **settings)
            if abs(run.output["divergence"] / float(case["divergence"]) - 1) > 0.01:
                return None
            seconds += run.cpu_seconds / len(SEEDS)
        return seconds

    figures = {"Horizon of the exact value": case["horizon"]}
    for sampler in SAMPLERS:
        reached = (
            f"{seconds:.2g} s at {episodes}"
            for episodes in BUDGETS
            if (seconds := mean_seconds(sampler, episodes)) is not None
        )
        figures[f"`{sampler}`"] = next(reached, f"not by {BUDGETS[-1]}")
    return figures


def scaling(best: dict[str, Run]) -> dict[str, str]:
    def time_ratio(over: str, under: str) -> str:
        return f"{best[over].wall_seconds / best[under].wall_seconds:.2f}"

    figures = {"Seconds to start, read and build tables": f"{best['start'].wall_seconds:.3f}"}
    for budget in ("1e7", "1e8", "1e9"):
        run = best[f"default, {budget} episodes"]
        low, high = run.output["interval"]
        figures[f"Sampler and seconds at {budget}"] = (
            f"{run.output['sampler']}, {run.wall_seconds:.2f}"
        )
        figures[f"Estimate at {budget}"] = (
            f"{run.output['divergence']:.4g} ± {(high - low) / 2:.1g}"
        )
    return figures | {
        "Time for 1e9 / time for 1e8": time_ratio("default, 1e9 episodes", "default, 1e8 episodes"),
        "Peak memory at 1e9, MiB": f"{best['default, 1e9 episodes'].peak_mib:.0f}",
        "Speed-up from a second thread, default at 1e8": time_ratio(
            "default, 1e8 episodes", "default, two threads"
        ),
        "The same for `episodes` at 1e7": time_ratio(
            "`episodes`, 1e7 episodes", "`episodes`, two threads"
        ),
    }


def measure_model(build: Path, name: str) -> Column:
    pair = [
        SHARED / f"corpus/pomdp/cassandra/{name}.pomdp",
        SHARED / f"cases/models/{name}.spread-observations.pomdp",
    ]

    def jax(baseline: str) -> float:
        script = [sys.executable, str(ROOT / "bench/time_jax.py"), baseline]
        run = measure([*script, build / "bench/export_model", *pair])
        return float(run.output["steps_per_second"])

    # A shared machine's speed drifts, so the two sides of each ratio take turns.
    runs = defaultdict(list)
    tuned, plain = [], []
    for _ in range(ROUNDS):
        for job, (episodes, sampler, threads, itself) in list(JOBS.items()) * RUNS_A_ROUND:
            models = pair[:1] * 2 if itself else pair
            runs[job].append(compare(build, models, threads, episodes=episodes, sampler=sampler))
        tuned.append(jax("tuned"))
        plain.append(measure([build / "bench/hash_table_baseline", *pair, "500000"]))
    best = {job: fastest(each) for job, each in runs.items()}
    rates = {job: best[job].rate for job in RATED_JOBS} | {
        TUNED: max(tuned),
        "(b) usual JAX, sampling only": jax("usual"),
        "(c) paper's method, plain C++": fastest(plain).rate,
    }
    ratios = {job: three_digits(rates[job] / rates[TUNED]) for job in RATED_JOBS}
    return Column(rates, ratios, scaling(best), time_to_accuracy(build, pair))


def measure_large_model(build: Path, sampler: str) -> dict[str, str]:
    figures = {}
    for episodes in ("1", "1e6", "1e7"):
        run = compare(build, [LARGE_MODEL] * 2, episodes=episodes, sampler=sampler)
        if episodes == "1":
            figures["Seconds to start, read and build tables"] = f"{run.cpu_seconds:.2f}"
            continue
        figures[f"Sampler and seconds at {episodes}"] = (
            f"{run.output['sampler']}, {run.cpu_seconds:.2f}"
        )
        figures[f"M steps per CPU second at {episodes}"] = three_digits(run.rate / 1e6)
    return figures | {"Peak memory at 1e7, MiB": f"{run.peak_mib:.0f}"}


def table(title: str, columns: dict[str, dict[str, str]]) -> str:
    rows = [[title, *columns], ["---", *["---:"] * len(columns)]]
    rows += [
        [name, *(each[name] for each in columns.values())] for name in next(iter(columns.values()))
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def hardware(build: Path) -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    example = ROOT / "examples/tiger-85.pomdp"
    vectors = compare(build, [example] * 2, episodes=1).output["device_detail"].split(",")[0]
    return (
        f"Measured by `bench/run` on {len(os.sched_getaffinity(0))} cores of "
        f"{facts.get('model name', 'an unnamed CPU')} "
        f"(family {facts.get('cpu family')}, model {facts.get('model')}, "
        f"{float(facts.get('cpu MHz', 'nan')) / 1000:.1f} GHz; {vectors}), "
        f"with JAX {version('jax')}.\n"
    )


def plot(columns: dict[str, Column], path: Path) -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, len(columns), sharex=True, sharey=True)
    for panel, (model, column) in zip(panels, columns.items(), strict=True):
        rates = {name.replace("`", ""): rate / 1e6 for name, rate in column.rates.items()}
        colours = [{"d": "#1f6fb2", "e": "#7fb2dc"}.get(name[0], "#a8a8a8") for name in rates]
        bars = panel.barh(list(rates), list(rates.values()), color=colours, log=True)
        panel.bar_label(bars, labels=list(map(three_digits, rates.values())), padding=3)
        panel.set_title(model)
        panel.margins(x=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("million steps per CPU second, one thread (log scale)", fontsize="medium")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the benchmarks")
    build = parser.parse_args().build
    if shared_is_missing():
        return
    columns = {name: measure_model(build, name) for name in MODELS}
    large = {
        "default": measure_large_model(build, "auto"),
        "`episodes`": measure_large_model(build, "episodes"),
    }
    millions = {
        name: {job: three_digits(rate / 1e6) for job, rate in column.rates.items()}
        for name, column in columns.items()
    }
    text = "\n".join(
        [
            hardware(build),
            table("M steps per CPU second", millions),
            table("Times baseline (a)", {name: each.ratios for name, each in columns.items()}),
            table("Scaling", {name: each.scaling for name, each in columns.items()}),
            table(
                "CPU time to come within 1% of the exact value",
                {name: each.accuracy for name, each in columns.items()},
            ),
            table("RockSample 11_11 against itself", large),
        ]
    )
    print(text)

    page = ROOT / "bench/README.md"
    marker = "<!-- written by bench/run -->\n"
    before, _, after = page.read_text().split(marker)
    draft = page.with_suffix(".tmp")
    draft.write_text(marker.join([before, f"\n{text}\n", after]))
    draft.replace(page)
    plot(columns, ROOT / "docs/performance.png")


if __name__ == "__main__":
    main()
