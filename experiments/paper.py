"""Writes the tables and figures of docs/paper.md: paper.py PROGRAM MODELS SCRATCH"""

import math
import statistics
import sys
from pathlib import Path

from figures import draw_curves, draw_visits
from measure import KINDS, RUNS, Json, Lab, Pair

DOCS = Path(__file__).resolve().parents[1] / "docs"
MARKER = "<!-- written by experiments/run -->"
# The ratios that the paper prints, where a star is significant. Hand washing is not public.
PRINTED = {
    "cheng.D4-3": "1.35* 2* 2.51* 4.73*",
    "4x3.95": "1.02 1.023 1.4* 1.99*",
    "cheese.95": "1.28* 1.01 1.83* 1.72*",
    "tiger.95": "1.01 1.64* 1.29* 1.77*",
    "shuttle.95": "1.21* 2.16* 12.26* 9.2*",
    "paint.95": "1.17 1.16 1.78* 4.79*",
    "mini-hall2": "4.79* 3.03* 2.74* 3.15*",
    "hallway": "1.0 1.001 1.24* 1.32*",
    "aloha.10": "1.01 1.37* 2.91* 3.06*",
}
COLUMNS = [
    "Differs",
    "Exact",
    "Paper's method: ratio",
    "Caught after",
    "Default: estimate",
    "Caught after",
    "As black boxes",
]


def exact_value(result: Json) -> str:
    if result["verdict"] != "different":
        return "0"
    # The bounds of a tiny value may be within the absolute tolerance, and yet far apart.
    if math.isclose(*result["interval"], rel_tol=2e-3):
        return f"{result['divergence']:.3g}"
    low, high = (f"{bound:.3g}" for bound in result["interval"])
    return low if low == high else f"{low} to {high}"


def caught_after(runs: list[Json]) -> str:
    stops = [run["episodes"] for run in runs if run["verdict"] == "different"]
    share = "" if len(stops) == RUNS else f" ({len(stops)} of {RUNS})"
    return f"{statistics.median_low(stops):,}{share}" if stops else ""


def cells_of(pair: Pair) -> list[str]:
    witness = pair.equiv["witness"]
    ratio, since = pair.paper["ratio"], pair.paper["significant_from"]
    return [
        f"at step {len(witness['trace'])}" if witness else "no",
        exact_value(pair.exact),
        "none" if ratio is None else f"{ratio:.3g}",
        "" if since is None else f"{2 * RUNS * since:,}",
        f"{statistics.mean(run['divergence'] for run in pair.default):.3g}",
        caught_after(pair.early),
        caught_after(pair.unsteered),
    ]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cells).replace("*", "\\*") + " |\n" for cells in lines)


def tally(pairs: list[Pair]) -> str:
    rows = []
    for verdict in ("different", "equivalent"):
        chosen = [pair for pair in pairs if pair.equiv["verdict"] == verdict]
        by_paper = sum(pair.paper["verdict"] == "different" for pair in chosen)
        by_default = sum(run["verdict"] == "different" for pair in chosen for run in pair.default)
        rows.append(
            [
                f"{len(chosen)} {verdict}",
                f"{by_paper} of {len(chosen)}",
                f"{by_default} of {RUNS * len(chosen)}",
            ]
        )
    return table(
        ["Pairs", "Called different by the paper's test", "By single runs of the default method"],
        rows,
    )


def main(program: Path, models: Path, scratch: Path) -> None:
    if missing := [f"{name}.pomdp" for name in PRINTED if not (models / f"{name}.pomdp").exists()]:
        sys.exit(f"{models} lacks {', '.join(missing)}. They are in Cassandra's collection.")
    lab = Lab(program, scratch)
    pairs = {name: lab.perturbed_pairs(models / f"{name}.pomdp") for name in PRINTED}
    among_psrs, across = lab.psr_pairs()

    shown = ["tiger.95", "4x3.95", "shuttle.95", "hallway"]
    draw_curves(
        {name: dict(zip(KINDS, pairs[name], strict=True)) for name in shown}, DOCS / "paper-2.png"
    )
    draw_visits({name: four[-1] for name, four in pairs.items()}, DOCS / "paper-3.png")
    draw_curves({"Two PSRs": among_psrs, "A PSR and a POMDP": across}, DOCS / "paper-4.png")
    tables = [
        tally([pair for four in pairs.values() for pair in four]),
        table(
            ["Model", "Change", "Printed ratio", *COLUMNS],
            [
                [name, f"P{index + 2}", PRINTED[name].split()[index], *cells_of(pair)]
                for name, four in pairs.items()
                for index, pair in enumerate(four)
            ],
        ),
        table(
            ["Pair", *COLUMNS],
            [[name, *cells_of(pair)] for name, pair in (among_psrs | across).items()],
        ),
    ]
    parts = (DOCS / "paper.md").read_text().split(MARKER)
    parts[1::2] = [f"\n\n{text}\n" for text in tables]
    (DOCS / "paper.md").write_text(MARKER.join(parts))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
