"""The paper's Figures 2, 3 and 4."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from measure import Json, Pair


def _band(axes: Axes, episodes: Any, values: Any, spread: Any, **style: Any) -> None:
    axes.plot(episodes, values, linewidth=1.2, **style)
    axes.fill_between(
        episodes, values - spread, values + spread, color=style["color"], alpha=0.2, linewidth=0
    )


def _paper_curve(axes: Axes, curve: list[Json], **style: Any) -> None:
    shown = [point for point in curve if point["episodes"] >= 1000]
    _band(
        axes,
        *(np.array([point[key] for point in shown]) for key in ("episodes", "value", "spread")),
        **style,
    )


def _default_curve(axes: Axes, runs: list[Json], **style: Any) -> None:
    episodes = np.geomspace(1000, runs[0]["curve"][-1]["episodes"], 40)
    curves = [np.array([[at["episodes"], at["value"]] for at in run["curve"]]) for run in runs]
    values = np.array([np.interp(episodes, curve[:, 0], curve[:, 1]) for curve in curves])
    _band(axes, episodes, values.mean(0), values.std(0), **style)


def draw_curves(panels: dict[str, dict[str, Pair]], path: Path) -> None:
    figure, grid = plt.subplots(
        2, len(panels), figsize=(max(3.3 * len(panels), 9), 6), layout="constrained", sharex=True
    )
    for (title, pairs), (above, below) in zip(panels.items(), grid.T, strict=True):
        above.set(xscale="log")
        below.set(xlabel="episodes")
        _paper_curve(
            above,
            next(iter(pairs.values())).paper["self_curve"],
            color="black",
            label="first, itself",
        )
        for index, (name, pair) in enumerate(pairs.items()):
            _paper_curve(above, pair.paper["curve"], color=f"C{index}", label=name)
            _default_curve(below, pair.default, color=f"C{index}")
            below.axhline(
                pair.exact["divergence"], color=f"C{index}", linestyle="--", linewidth=0.8
            )
        above.legend(title=title, fontsize=7, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    grid[0, 0].set_ylabel("paper's method")
    grid[1, 0].set_ylabel("default method (dashed: exact)")
    figure.savefig(path, dpi=90)


def draw_visits(pairs: dict[str, Pair], path: Path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained", sharey=True)
    counts = {
        "paper's method": [pair.paper["visits"] for pair in pairs.values()],
        "default method": [pair.default[0]["visits"] for pair in pairs.values()],
    }
    for axes, (title, rows) in zip(panels, counts.items(), strict=True):
        totals = np.sum(rows, axis=1)
        shares = 100 * np.array(rows) / totals[:, None]
        for index, label in enumerate(["under 10", "10 to 99", "100 to 999", "1,000 or more"]):
            bars = axes.barh(
                list(pairs), shares[:, index], left=shares[:, :index].sum(1), label=label
            )
        axes.bar_label(bars, [f" {total:,}" for total in totals], fontsize=8)
        axes.set(title=title, xlabel="% of the tree's histories, and their number", xlim=(0, 115))
    figure.legend(
        *panels[0].get_legend_handles_labels(), title="visits", loc="outside right center"
    )
    figure.savefig(path, dpi=90)
