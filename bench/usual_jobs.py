"""The jobs of every_command.py, each with what a user would otherwise run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import stormpy
from aalpy.utils import bisimilar, load_automaton_from_file
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hmmlearn.hmm import CategoricalHMM
from usual_inputs import STEPS_IN_AN_EPISODE, floor_arrays, hmm, hmm_episodes, hmm_frame
from usual_inputs import Inputs as Inputs

import tracegap

Work = Callable[[], object]


class Call:
    """A function of the package, and the command of the same name."""

    def __init__(self, name: str, *arguments: Any, command: Any = None, **options: Any) -> None:
        self.name, self.arguments, self.options, self.command = name, arguments, options, command
        self.run: Work = partial(getattr(tracegap, name), *arguments, **options)

    def words(self) -> list[str]:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        words = self.command or [self.name.replace("_", "-"), *self.arguments]
        return [*map(str, words), *flags]


@dataclass(frozen=True)
class Job:
    name: str
    sizes: tuple[int, int]
    unit: str
    call: Callable[[int], Call]
    peer_name: str = ""
    peer: Any = None
    is_linear: bool = True
    has_command: bool = True


def aalpy_machine(path: Any) -> Any:
    return load_automaton_from_file(path, "mealy")


def model_jobs(inputs: Inputs) -> Iterator[Job]:
    floor, floors, out = inputs.floor, inputs.floors, inputs.folder
    sizes, states = (25, 100_000), "states"

    def storm_reads(size: int) -> Work:
        return partial(stormpy.build_model_from_drn, str(inputs.drn(size)))

    yield Job(
        "`diff`, to a verdict", sizes, states, lambda n: Call("diff", *floors(n), early_stop=True)
    )
    yield Job(
        "`diff`, equal", sizes, states, lambda n: Call("diff", floor(n), floor(n, shuffled=True))
    )
    yield Job("`compare`", sizes, states, lambda n: Call("compare", *floors(n)))
    yield Job("`exact`, horizon 4", sizes, states, lambda n: Call("exact", *floors(n), horizon=4))
    yield Job("`equiv`, different", sizes, states, lambda n: Call("equiv", *floors(n)))
    yield Job(
        "`equiv`, with its PSR",
        (25, 300),
        states,
        lambda n: Call("equiv", floor(n), inputs.psr(n)),
        is_linear=False,
    )
    yield Job("`psr`", (25, 300), states, lambda n: Call("psr", floor(n)), is_linear=False)
    yield Job(
        "`evaluate`", sizes, states, lambda n: Call("evaluate", *floors(n), policy=inputs.policy(n))
    )
    yield Job(
        "`evaluate_exactly`, horizon 6",
        sizes,
        states,
        lambda n: Call(
            "evaluate_exactly",
            *floors(n),
            command=["evaluate", "--exact", *floors(n)],
            policy=inputs.policy(n),
            horizon=6,
        ),
    )
    yield Job(
        "`rank`",
        (2, 50),
        "candidates",
        lambda n: Call(
            "rank",
            floor(100),
            floors(100)[1:] * n,
            command=["evaluate", floor(100), *floors(100)[1:] * n],
            policy=inputs.policy(100),
        ),
    )
    yield Job(
        "`replay`",
        sizes,
        states,
        lambda n: Call(
            "replay",
            *floors(n),
            tracegap.equiv(*floors(n)).witness,
            command=["replay", *floors(n), "--witness", inputs.result(n)],
        ),
    )
    yield Job(
        "`refine`, mending",
        (25, 1000),
        states,
        lambda n: Call(
            "refine",
            floors(n)[1],
            floor(n),
            command=["refine", floors(n)[1], "--against", floor(n)],
            output=out / "mended.json",
        ),
        is_linear=False,
    )
    yield Job("`batch`", (2, 100), "rows", lambda n: Call("batch", inputs.manifest(n)))
    yield Job(
        "`matrix`",
        (3, 20),
        "models",
        lambda n: Call(
            "matrix",
            (paths := [floor(100, slip=(i + 1) / 64) for i in range(n)]),
            command=["matrix", *paths],
        ),
        is_linear=False,
    )
    yield Job(
        "`sweep`, horizon 4",
        (1, 50),
        "seeds",
        lambda n: Call("sweep", floor(100), seeds=n, horizon=4),
    )
    yield Job(
        "`info`, DRN", sizes, states, lambda n: Call("info", inputs.drn(n)), "Storm", storm_reads
    )
    yield Job(
        "`convert`, from DRN",
        sizes,
        states,
        lambda n: Call("convert", inputs.drn(n), out / "ours.pomdp"),
    )
    yield Job(
        "`perturb`", sizes, states, lambda n: Call("perturb", floor(n), kind="spread-observations")
    )
    yield Job(
        "`minimize`, a POMDP",
        (25, 10_000),
        states,
        lambda n: Call("minimize", floor(n)),
        is_linear=False,
    )
    yield Job("`experiments`", sizes, states, lambda n: Call("experiments", floor(n)))
    yield Job("`dual`, depth 3", (25, 10_000), states, lambda n: Call("dual", floor(n), depth=3))
    yield Job(
        "`double-dual`, depth 3",
        (25, 10_000),
        states,
        lambda n: Call("double_dual", floor(n), depth=3),
    )
    yield Job(
        "`read_model`", sizes, states, lambda n: Call("read_model", floor(n)), has_command=False
    )
    yield Job(
        "`parse_model`",
        sizes,
        states,
        lambda n: Call("parse_model", floor(n).read_text()),
        has_command=False,
    )
    yield Job(
        "`model_from_arrays`",
        sizes,
        states,
        lambda n: Call("model_from_arrays", **floor_arrays(n)),
        has_command=False,
    )
    yield Job(
        "`model_from_storm`",
        sizes,
        states,
        lambda n: Call("model_from_storm", storm_reads(n)()),
        has_command=False,
    )


def machine_jobs(inputs: Inputs) -> Iterator[Job]:
    mealy = inputs.mealy
    sizes, states = (25, 20_000), "states"

    def aalpy_decides(size: int) -> Work:
        paths = [mealy(size), mealy(size, shuffled=True)]
        return lambda: bisimilar(*map(aalpy_machine, paths))

    def aalpy_separates(size: int) -> Work:
        def work() -> object:
            machine = aalpy_machine(mealy(size))
            return machine.find_distinguishing_seq(
                *machine.states[:2], machine.get_input_alphabet()
            )

        return work

    def aalpy_minimizes(size: int) -> Work:
        return lambda: aalpy_machine(mealy(size)).minimize()

    yield Job(
        "`equiv`, Mealy machines",
        sizes,
        states,
        lambda n: Call("equiv", mealy(n), mealy(n, shuffled=True)),
        "AALpy",
        aalpy_decides,
    )
    yield Job(
        "`separate`",
        sizes,
        states,
        lambda n: Call("separate", mealy(n), "s0", "s1"),
        "AALpy",
        aalpy_separates,
    )
    yield Job(
        "`minimize`, a Mealy machine",
        (25, 2000),
        states,
        lambda n: Call("minimize", mealy(n)),
        "AALpy",
        aalpy_minimizes,
    )
    yield Job("`homing`", (25, 2000), states, lambda n: Call("homing", mealy(n)), is_linear=False)


def hmm_jobs(inputs: Inputs) -> Iterator[Job]:
    def hmm_file(size: int) -> Any:
        return inputs.made(
            f"hmm-{size}.safetensors", partial(tracegap.convert, tracegap.model_from_hmm(hmm(size)))
        )

    def predicts(size: int) -> Call:
        steps = [f"step={seen}" for seen in hmm_episodes(1, size, 0)[0]]
        model = tracegap.model_from_hmm(hmm(size))
        return Call("predict", model, steps, command=["predict", hmm_file(size), *steps])

    def learns(size: int) -> Call:
        log = inputs.log(200_000)
        return Call(
            "refine",
            against=log,
            states=size,
            horizon=STEPS_IN_AN_EPISODE,
            command=["refine"],
            output=inputs.folder / "learned.json",
        )

    def hmmlearn_learns(size: int) -> Work:
        seen = hmm_episodes(7500, 5, 0)
        learner = CategoricalHMM(size, n_iter=100, random_state=0, implementation="scaling")
        return partial(learner.fit, seen.reshape(-1, 1), [STEPS_IN_AN_EPISODE] * len(seen))

    yield Job(
        "`predict`",
        (5, 1000),
        "dense states",
        predicts,
        "hmmlearn",
        lambda n: partial(hmm(n).score, hmm_episodes(1, n, 0).T),
        is_linear=False,
    )
    yield Job(
        "`refine`, from nothing",
        (5, 50),
        "states",
        learns,
        "hmmlearn, 100 passes",
        hmmlearn_learns,
        is_linear=False,
    )
    yield Job(
        "`model_from_hmm`",
        (5, 1000),
        "dense states",
        lambda n: Call("model_from_hmm", hmm(n)),
        is_linear=False,
        has_command=False,
    )


def recorded_jobs(inputs: Inputs) -> Iterator[Job]:
    sizes, log = (2000, 5_000_000), inputs.log

    def pandas_reads(count: int, size: int) -> Work:
        paths = [log(size, seed) for seed in range(count)]
        return lambda: list(map(pd.read_csv, paths))

    def completions(size: int) -> tuple[Any, Any]:
        logits = np.random.default_rng(0).normal(0, 2, 5000)
        chances = np.exp(logits) / np.exp(logits).sum()
        return logits, np.random.default_rng(1).choice(len(logits), (size // 20, 20), p=chances)

    def tests_tokens(size: int) -> Call:
        logits, drawn = completions(size)
        reference = tracegap.Scorer(lambda ids: [logits] * len(ids))
        return Call("compare", reference, [{"prompt": [0], "tokens": each} for each in drawn])

    def tests_samplers(size: int) -> Call:
        sampler = tracegap.Sampler(lambda count, seed: hmm_episodes(count, 5, seed))
        return Call("compare", sampler, sampler, steps=size)

    yield Job(
        "`compare`, two logs",
        sizes,
        "rows",
        lambda n: Call("compare", log(n), log(n, 1)),
        "pandas, only reading",
        partial(pandas_reads, 2),
    )
    yield Job(
        "`read_log`",
        sizes,
        "rows",
        lambda n: Call("read_log", log(n), command=["info", log(n)]),
        "pandas",
        partial(pandas_reads, 1),
    )
    yield Job(
        "`as_log`, a frame",
        sizes,
        "rows",
        lambda n: Call("as_log", hmm_frame(n, 0)),
        has_command=False,
    )
    yield Job(
        "`compare`, two samplers", (2000, 2_000_000), "steps", tests_samplers, has_command=False
    )
    yield Job("`compare`, a scorer", (200, 20_000), "tokens", tests_tokens, has_command=False)


def simulator_jobs() -> Iterator[Job]:
    make = partial(gym.make, "MountainCarContinuous-v0")

    def only_steps(size: int) -> Work:
        def work() -> None:
            env = make()
            env.reset(seed=0)
            for action in np.random.default_rng(0).uniform(-1, 1, (size, 1)).astype(np.float32):
                if any(env.step(action)[2:4]):
                    env.reset()

        return work

    def lake(size: int) -> Any:
        return gym.make("FrozenLake-v1", desc=generate_random_map(round(size**0.5), seed=0))

    yield Job(
        "`compare`, Gymnasium",
        (2000, 200_000),
        "steps",
        lambda n: Call("compare", make, make, steps=n),
        "Only stepping",
        only_steps,
        has_command=False,
    )
    yield Job(
        "`model_from_gymnasium`",
        (25, 10_000),
        "states",
        lambda n: Call("model_from_gymnasium", lake(n)),
        has_command=False,
    )


def jobs(inputs: Inputs) -> Iterator[Job]:
    for family in (model_jobs, machine_jobs, hmm_jobs, recorded_jobs):
        yield from family(inputs)
    yield from simulator_jobs()
    yield Job("`selftest`", (1, 1), "runs", lambda _: Call("selftest"))
