"""Results. Their attributes are the JSON fields of the commands."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from typing_extensions import Self

from tracegap._core import Model, Policy
from tracegap._records import Record as Record

Verdict = Literal["different", "undetected", "equivalent", "close", "undecided"]


@dataclass(frozen=True, kw_only=True)
class Result(Record):
    """It prints as the command does, and shows as a report in a notebook."""

    text: str = field(default="", repr=False, compare=False)
    html: str = field(default="", repr=False, compare=False)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (self.text + "".join(f"note: {note}\n" for note in self.notes)).rstrip() or repr(
            self
        )

    def _repr_html_(self) -> str:
        if not self.html:
            return f"<pre>{html.escape(str(self))}</pre>"
        # A frame keeps the page's styles away from the notebook's.
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'


@dataclass(frozen=True)
class Step(Record):
    """The reset has no action, and a step that is not looked at has no observation."""

    action: str | None
    observation: str | None = None

    def __iter__(self) -> Iterator[str | None]:
        return iter((self.action, self.observation))


@dataclass(frozen=True)
class Backing(Record):
    """By side: the episodes that got to the last step, those that showed it, and their ids."""

    reached: tuple[int, int]
    matched: tuple[int, int]
    episodes: tuple[list[str], list[str]]


@dataclass(frozen=True)
class Witness(Record):
    """With a simulator it is `sampled`: the two numbers are rates in the run."""

    trace: list[Step]
    p_first: float
    p_second: float
    sampled: bool = False
    backing: Backing | None = None
    instead: str | None = None
    instead_backing: Backing | None = None


@dataclass(frozen=True)
class Habit(Record):
    """A test of how two logs were made. It has no part in the verdict."""

    differ: bool
    p_value: float
    witness: Witness | None


@dataclass(frozen=True)
class Logs(Record):
    episodes: tuple[int, int]
    steps: tuple[int, int]
    steps_compared: tuple[int, int]
    actions: Habit | None
    stops: Habit | None
    assumption: str


@dataclass(frozen=True)
class Condition(Record):
    """An end that is None is unbounded."""

    quantity: str
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Transition(Record):
    """An observation or an action is its name, or else its numbers. A reset has only `next`."""

    step: int
    observation: str | list[float] | None
    action: str | list[float] | None
    next: str | list[float] | None
    reward: float
    ending: Literal["terminated", "truncated"] | None
    measured: float

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        # JSON has NaN and the infinities as strings.
        numbers = {
            key: list(map(float, item)) for key, item in json.items() if isinstance(item, list)
        }
        scalars = {key: float(json[key]) for key in ("reward", "measured")}
        return super().from_json(json | numbers | scalars)


@dataclass(frozen=True)
class Phase(Record):
    until: int
    seed: int
    redraw: float
    random: float


@dataclass(frozen=True)
class Tester(Record):
    length: int
    phases: list[Phase]
    weights: list[float]


@dataclass(frozen=True, kw_only=True)
class Finding(Record):
    """Where the transitions differ. In each pair, the first system comes first."""

    format: str
    version: int
    field: str
    measure: Literal["value", "change", "residual", "residual size"]
    event: tuple[float | None, float | None]
    event_text: str
    where: list[Condition]
    where_text: str
    favours_first: bool
    confirmed: bool
    p_value: float
    fresh_pairs: int
    reached: tuple[int, int]
    matched: tuple[int, int]
    means: tuple[float, float]
    deviations: tuple[float, float]
    size: float
    examples: list[list[Transition]] = dataclasses.field(repr=False)
    testers: list[Tester] = dataclasses.field(repr=False)


@dataclass(frozen=True)
class FieldRange(Record):
    """Of the field's finite values."""

    field: str
    low: float
    high: float
    not_finite: int


@dataclass(frozen=True)
class Endings(Record):
    """Episodes of each system. One that did not end by itself was stopped by its tester."""

    stopped: tuple[int, int]
    terminated: tuple[int, int]
    truncated: tuple[int, int]


@dataclass(frozen=True)
class Coverage(Record):
    """What the critic of transitions saw."""

    pairs: int
    longest_episode: int
    episode_limit: int
    fields: list[FieldRange]
    endings: Endings


@dataclass(frozen=True)
class CurvePoint(Record):
    episodes: int
    value: float
    spread: float


@dataclass(frozen=True)
class Bet(Record):
    """One family of bets, with the log of its e-value at its height and at the end."""

    name: str
    peak: float
    last: float


@dataclass(frozen=True)
class PolicyNode(Record):
    """It takes its action, and the observation picks the next node. The reset has no action."""

    action: str | None
    next: dict[str, int]
    otherwise: int | None = None


@dataclass(frozen=True, kw_only=True)
class Tested(Result):
    """A result that came from a tester."""

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        result = super().from_json(json)
        # It is no field, so that the fields stay those of the JSON.
        vars(result)["_policy"] = json.get("policy")
        return result

    @property
    def policy(self) -> Policy | None:
        """The policy that was learned or followed. A ranking or the critic alone gives none."""
        return vars(self).get("_policy")


@dataclass(frozen=True, kw_only=True)
class Comparison(Tested):
    verdict: Verdict
    divergence: float | None
    interval: tuple[float, float] | None
    p_value: float
    witness: Witness | None
    episodes: int
    process_steps: int
    device: str
    device_detail: str
    seconds: float
    interrupted: bool
    horizon: int
    gamma: float
    alpha: float
    seed: int
    method: str
    histories: int
    depth: int
    first_step_bound: float
    memory_limited: bool
    clipped: float
    second: str | None = None
    ratio: float | None = None
    self_divergence: float | None = None
    values: list[float] | None = None
    self_values: list[float] | None = None
    significant_from: int | None = None
    curve: list[CurvePoint] | None = None
    self_curve: list[CurvePoint] | None = None
    visits: list[int] | None = None
    sampler: str = "episodes"
    steps: int = 0
    found_after: int | None = None
    shortfall: str | None = None
    coverage: Coverage | None = None
    finding: Finding | None = None
    upper_bound: float | None = None
    covered: float | None = None
    covered_depth: int | None = None
    logs: Logs | None = None
    stopped: str | None = None
    rewards_left_out: bool = False
    variation_bound: float | None = None
    compile_seconds: float = 0.0
    bets: list[Bet] | None = None


@dataclass(frozen=True)
class KlRate(Record):
    """In nats a step. If it was `sampled`, the interval is a 99% one."""

    value: float
    interval: tuple[float, float]
    sampled: bool


@dataclass(frozen=True)
class ChangedEntry(Record):
    """A part is None where the entry does not depend on it."""

    table: Literal["start", "transition", "observation"]
    action: str | None
    state: str | None
    next_state: str | None
    observation: str | None
    first: float
    second: float
    share: float


@dataclass(frozen=True)
class Explanation(Record):
    """Each list holds at most 1,000 of its count."""

    ranked: list[ChangedEntry]
    ranked_count: int
    harmless: list[ChangedEntry]
    harmless_count: int


@dataclass(frozen=True, kw_only=True)
class Diff(Tested):
    verdict: Verdict
    divergence: float | None
    interval: tuple[float, float] | None
    upper_bound: float | None
    p_value: float | None
    witness: Witness | None
    finding: Finding | None
    proved: bool
    decided: bool
    certain: bool
    methods: list[str]
    measure: str
    stopped: str
    weightiest: Witness | None
    explanation: Explanation | None
    kl_rate: KlRate | None
    episodes: int
    clipped: float
    seconds: float
    horizon: int
    gamma: float
    logs: Logs | None = None
    shortfall: str | None = None
    rewards_left_out: bool = False
    variation_bound: float | None = None
    compile_seconds: float = 0.0
    bets: list[Bet] | None = None
    #: Where `compare` did the whole job, all that it gave.
    comparison: Comparison | None = field(default=None, repr=False)
    histories: int = 0
    device: str = "cpu"
    device_detail: str = ""

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        return super().from_json(json | {"comparison": None if json["p_value"] is None else json})


@dataclass(frozen=True, kw_only=True)
class Bounds(Tested):
    verdict: Verdict
    divergence: float
    interval: tuple[float, float]
    witness: Witness | None
    stopped: str
    histories: int
    clipped: float
    seconds: float
    horizon: int
    gamma: float
    tolerance: float
    second: str | None = None
    proved: bool = False
    decided: bool = True
    measure: str = "divergence"
    kl_rate: KlRate | None = None
    shortfall: str | None = None
    rewards_left_out: bool = False


@dataclass(frozen=True, kw_only=True)
class Equivalence(Result):
    verdict: Verdict
    witness: Witness | None
    difference: float
    relative_difference: float
    traces: int
    seconds: float
    rtol: float
    proved: bool = False
    rewards_left_out: bool = False


@dataclass(frozen=True, kw_only=True)
class Replay(Result):
    verdict: Verdict
    p_value: float
    p_first: float | None
    p_second: float | None
    reached: tuple[int, int]
    matched: tuple[int, int]
    shortfall: str | None = None


class Row(dict[str, Any]):
    """Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this row has no {name}") from None


@dataclass(frozen=True, kw_only=True)
class Batch(Result):
    """`rows` are the lines of the output file."""

    rows: list[Row]
    models: list[str]
    different: int
    undetected: int
    failed: int
    reused: int
    interrupted: bool
    seconds: float
    equivalent: int = 0
    close: int = 0
    undecided: int = 0

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        return super().from_json(json | {"rows": [Row(row) for row in json["rows"]]})


@dataclass(frozen=True, kw_only=True)
class Info(Result):
    states: int
    actions: int
    observations: int
    action_names: list[str]
    observation_names: list[str]
    psr: bool
    nondeterministic: bool
    observed_at_reset: bool


@dataclass(frozen=True)
class Change(Record):
    action: str
    state: str
    outcome: str
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Derived(Result):
    """It goes wherever its model does."""

    model: Model


@dataclass(frozen=True, kw_only=True)
class Perturbed(Derived):
    rows: int
    changes: list[Change]


@dataclass(frozen=True)
class Repair(Record):
    """The start has no state or action. An observation by itself is shown on arrival in `state`."""

    action: str | None
    state: str | None
    next: str | None
    observation: str | None
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Refinement(Comparison, Derived):
    """The mended model, and how it compares with the system on fresh episodes."""

    learning_episodes: int
    stopped: str
    states: int
    rows: int
    changes: list[Repair]
    added_states: list[str]
    added_observations: list[str]


@dataclass(frozen=True, kw_only=True)
class Psr(Derived):
    rank: int
    full_rank: int
    core_tests: list[list[Step]]


@dataclass(frozen=True, kw_only=True)
class Minimal(Derived):
    states: int
    merged: list[list[str]]
    classes: list[list[str]]
    divergence: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Predictions(Result):
    """`values` go by experiment, then state."""

    states: list[str]
    experiments: list[list[Step]]
    values: list[list[float]]
    first_equivalent: list[int]
    classes: int


@dataclass(frozen=True, kw_only=True)
class Separation(Result):
    verdict: Verdict
    experiment: list[Step] | None
    p_first: float | None
    p_second: float | None
    proved: bool = False


@dataclass(frozen=True)
class Edge(Record):
    action: str
    observation: str | None
    node: int


@dataclass(frozen=True)
class Node(Record):
    steps: list[Step]
    origin: str | None
    members: list[str]
    output: str | None
    start: bool
    predictions: list[float]
    edges: list[Edge]


@dataclass(frozen=True, kw_only=True)
class Machine(Result):
    states: int
    closed: bool
    stopped: str
    depth: int
    columns: list[str]
    nodes: list[Node]


@dataclass(frozen=True, kw_only=True)
class Homing(Result):
    sequences: list[list[str]]
    stopped: str
    depth: int


@dataclass(frozen=True)
class BackendCheck(Record):
    backend: str
    status: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Selftest(Result):
    passed: bool
    checks: list[BackendCheck]
