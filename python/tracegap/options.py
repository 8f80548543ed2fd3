"""The options of each command, for type checkers. Each is a flag's name with underscores."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict

Path = str | os.PathLike[str]
Discretize = Callable[[Any], Any]


class Reading(TypedDict, total=False):
    dot_kind: Literal["auto", "dfa", "moore", "mealy", "mdp", "stochastic-mealy", "markov-chain"]
    observe_labels: bool


class Limits(Reading, total=False):
    max_memory: int | str
    observe_rewards: bool


class Matching(Limits, total=False):
    match: Literal["names", "index"]
    common_actions: bool
    observations: Sequence[str | int]


class Horizon(TypedDict, total=False):
    horizon: int
    gamma: float


class Sampling(Matching, Horizon, total=False):
    episodes: float
    alpha: float
    seed: int
    early_stop: bool
    method: Literal["conditioned", "paper"]
    runs: int
    device: Literal["auto", "cpu", "cuda"]
    threads: int
    report: Path


class Compare(Sampling, total=False):
    policy_out: Path
    details: bool
    timeout: float
    reward_digits: int
    discretize: Discretize | tuple[Discretize | None, Discretize | None]
    actions: Sequence[Any]
    action_mask: bool


class Evaluate(Compare, total=False):
    start_node: int


class Exact(Matching, Horizon, total=False):
    tolerance: float
    time_limit: float
    threads: int
    policy_out: Path
    report: Path


class EvaluateExactly(Exact, total=False):
    start_node: int


class Equiv(Matching, total=False):
    tolerance: float


class Batch(Sampling, total=False):
    output: Path
    csv: Path
    jobs: int


class Perturb(Reading, total=False):
    strength: float
    seed: int
    output: Path


class Psr(Limits, total=False):
    drop: int
    output: Path


class Search(Limits, total=False):
    max_states: int


class Duality(Search, total=False):
    depth: int
    tests: int
    epsilon: float
    output: Path


class Minimize(Search, Horizon, total=False):
    epsilon: float
    time_limit: float
    output: Path


class Homing(Search, total=False):
    depth: int
    blind: bool
