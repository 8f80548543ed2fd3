"""Inputs of any size for every_command.py. Each file is made once, from a seed."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import tracegap

MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
COLOURS = 6
STEPS_IN_AN_EPISODE = 20


def floor_arrays(states: int, slip: float = 0.125, shuffled: bool = False) -> dict[str, Any]:
    """A robot that slips on a floor of coloured tiles, and sometimes misreads them."""
    rng = np.random.default_rng(0)
    width = math.isqrt(states)
    colours = rng.integers(COLOURS, size=states)
    cells = np.arange(states)
    numbers = rng.permutation(states) if shuffled else cells

    def matrix(columns: list[Any], chances: list[float], size: int) -> Any:
        places = (np.tile(numbers, len(columns)), np.concatenate(columns))
        return sparse.csr_array((np.repeat(chances, states), places), shape=(states, size))

    def moved(down: int, right: int) -> Any:
        target = cells + down * width + right
        column = cells % width + right
        is_inside = (target >= 0) & (target < states) & (column >= 0) & (column < width)
        return numbers[np.where(is_inside, target, cells)]

    return {
        "transitions": [
            matrix([moved(*move), numbers], [1 - slip, slip], states) for move in MOVES.values()
        ],
        "emissions": matrix([colours, (colours + 1) % COLOURS], [0.75, 0.25], COLOURS),
        "start": cells == numbers[0],
        "actions": list(MOVES),
    }


def drn_text(states: int) -> str:
    moves = floor_arrays(states)["transitions"]
    lines = ["@type: POMDP", "@parameters", "", "@reward_models", "", "@nr_states", str(states)]
    lines += ["@nr_choices", str(states * len(moves)), "@model"]
    for state in range(states):
        lines.append(f"state {state} {{{state % COLOURS}}}" + " init" * (state == 0))
        for name, matrix in zip(MOVES, moves, strict=True):
            row = slice(*matrix.indptr[state : state + 2])
            lines.append(f"\taction {name}")
            lines += map("\t\t{} : {}".format, matrix.indices[row], matrix.data[row])
    return "\n".join([*lines, ""])


def hmm(states: int) -> Any:
    from hmmlearn.hmm import CategoricalHMM

    rng = np.random.default_rng(0)
    made = CategoricalHMM(states, n_features=COLOURS, implementation="scaling")
    made.startprob_ = rng.dirichlet(np.ones(states))
    made.transmat_ = rng.dirichlet(np.full(states, 0.2), states)
    made.emissionprob_ = rng.dirichlet(np.full(COLOURS, 0.3), states)
    return made


def hmm_episodes(episodes: int, states: int, seed: int) -> Any:
    rng, model = np.random.default_rng(seed), hmm(states)

    def draw(chances: Any) -> Any:
        return (rng.random((episodes, 1)) > chances.cumsum(-1)[..., :-1]).sum(-1)

    hidden, seen = draw(model.startprob_), []
    for _ in range(STEPS_IN_AN_EPISODE):
        seen.append(draw(model.emissionprob_[hidden]))
        hidden = draw(model.transmat_[hidden])
    return np.stack(seen, 1)


def hmm_frame(rows: int, seed: int) -> Any:
    seen = hmm_episodes(rows // STEPS_IN_AN_EPISODE, 5, seed)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(len(seen)), STEPS_IN_AN_EPISODE),
            "observation": pd.Categorical.from_codes(seen.ravel(), list("abcdef")),
        }
    )


def mealy_text(states: int, shuffled: bool) -> str:
    rng = np.random.default_rng(0)
    nexts, outputs = rng.integers(states, size=(states, 4)), rng.integers(3, size=(states, 4))
    nexts[:, 0] = (np.arange(states) + 1) % states
    names = rng.permutation(states) if shuffled else np.arange(states)
    lines = [f's{name} [label="s{name}"];' for name in range(states)]
    lines += [
        f's{names[state]} -> s{names[target]} [label="i{letter}/o{outputs[state, letter]}"];'
        for (state, letter), target in np.ndenumerate(nexts)
    ]
    lines += ['__start0 [shape=none, label=""];', f'__start0 -> s{names[0]} [label=""];']
    return "\n".join(["digraph machine {", *lines, "}\n"])


@dataclass(frozen=True)
class Inputs:
    folder: Path

    def made(self, name: str, write: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            write(path)
        return path

    def floor(self, states: int, slip: float = 0.125, shuffled: bool = False) -> Path:
        def write(path: Path) -> None:
            model = tracegap.model_from_arrays(**floor_arrays(states, slip, shuffled))
            tracegap.convert(model, path)

        return self.made(f"floor-{states}-{slip}-{shuffled}.pomdp", write)

    def drn(self, states: int) -> Path:
        return self.made(f"floor-{states}.drn", lambda path: path.write_text(drn_text(states)))

    def floors(self, states: int) -> list[Path]:
        return [self.floor(states), self.floor(states, slip=0.25)]

    def psr(self, states: int) -> Path:
        return self.made(
            f"psr-{states}.safetensors", lambda path: tracegap.psr(self.floor(states), output=path)
        )

    def mealy(self, states: int, shuffled: bool = False) -> Path:
        return self.made(
            f"mealy-{states}-{shuffled}.dot",
            lambda path: path.write_text(mealy_text(states, shuffled)),
        )

    def log(self, rows: int, seed: int = 0) -> Path:
        return self.made(
            f"log-{rows}-{seed}.csv", lambda path: hmm_frame(rows, seed).to_csv(path, index=False)
        )

    def policy(self, states: int) -> Path:
        return self.made(
            f"policy-{states}.json",
            lambda path: tracegap.compare(*self.floors(states), policy_out=path),
        )

    def result(self, states: int) -> Path:
        def write(path: Path) -> None:
            witness = tracegap.equiv(*self.floors(states)).witness
            assert witness is not None
            trace = [{"action": action, "observation": seen} for action, seen in witness.trace]
            path.write_text(json.dumps({"trace": trace}))

        return self.made(f"witness-{states}.json", write)

    def manifest(self, rows: int) -> Path:
        first, second = (path.name for path in self.floors(100))
        lines = ["first,second,seed", *(f"{first},{second},{seed}" for seed in range(rows))]
        return self.made(f"pairs-{rows}.csv", lambda path: path.write_text("\n".join(lines)))
