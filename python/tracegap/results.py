"""Results. Their attributes are the JSON fields of the commands."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Iterator
from dataclasses import field
from typing import Any, Literal, cast

from typing_extensions import Self, dataclass_transform

from tracegap._core import Model, Policy
from tracegap._records import Record as Record
from tracegap._records import Rendered

Verdict = Literal["different", "undetected", "equivalent", "close", "undecided"]


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class _ByKeyword(Record):
    _takes_keywords_only = True


class Result(_ByKeyword):
    """It prints as the command does, and shows as a report in a notebook."""

    text: str = field(default=cast(str, Rendered()), repr=False, compare=False)
    html: str = field(default=cast(str, Rendered()), repr=False, compare=False)
    notes: list[str] = field(default_factory=list)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"text": self.text, "html": self.html}

    def __str__(self) -> str:
        notes = "".join(f"note: {note}\n" for note in self.notes)
        return (self.text + notes).rstrip() or repr(self)

    def _repr_html_(self) -> str:
        if not self.html:
            return f"<pre>{html.escape(str(self))}</pre>"
        # A frame keeps the page's styles away from the notebook's.
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="{style}"></iframe>'


class Step(Record):
    """The reset has no action, and a step that is not looked at has no observation."""

    action: str | None
    observation: str | None = None

    def __iter__(self) -> Iterator[str | None]:
        return iter((self.action, self.observation))


class Backing(Record):
    """By side: the episodes that got to the last step, those that showed it, and their ids."""

    reached: tuple[int, int]
    matched: tuple[int, int]
    episodes: tuple[list[str], list[str]]


class Witness(Record):
    """With a simulator it is `sampled`: the two numbers are rates in the run."""

    trace: list[Step]
    p_first: float
    p_second: float
    sampled: bool = False
    backing: Backing | None = None
    instead: str | None = None
    instead_backing: Backing | None = None


class Cause(Record):
    """What has changed. If `confirmed`, the effect is from episodes that did not choose it."""

    kind: str
    text: str
    names: list[str]
    explained: float
    confirmed: bool
    p_value: float
    effect: float
    interval: tuple[float, float]
    backing: Backing | None


class RecordingTest(Record):
    """A test of how two logs were made. It has no part in the verdict."""

    differ: bool
    p_value: float
    witness: Witness | None


class Logs(Record):
    episodes: tuple[int, int]
    steps: tuple[int, int]
    steps_compared: tuple[int, int]
    actions: RecordingTest | None
    stops: RecordingTest | None
    assumption: str
    first_steps: tuple[str, str] = ("", "")


class Condition(Record):
    """An end that is None is unbounded."""

    quantity: str
    low: float | None
    high: float | None


class Transition(Record):
    """An observation or an action is its name, or else its numbers. A reset has only `next`."""

    step: int
    observation: str | list[float] | None
    action: str | list[float] | None
    next: str | list[float] | None
    reward: float
    ending: Literal["terminated", "truncated"] | None
    measured: float


class Phase(Record):
    until: int
    seed: int
    redraw: float
    random: float


class Tester(Record):
    length: int
    phases: list[Phase]
    weights: list[float]


class Finding(_ByKeyword):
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
    by_reference: bool = False
    confirmed: bool
    p_value: float
    fresh_pairs: int
    reached: tuple[int, int]
    matched: tuple[int, int]
    means: tuple[float, float]
    deviations: tuple[float, float]
    size: float
    size_interval: tuple[float, float] | None = None
    spread_interval: tuple[float, float] | None = None
    examples: list[list[Transition]] = dataclasses.field(repr=False)
    testers: list[Tester] = dataclasses.field(repr=False)


class DifferingField(Record):
    """On each side, its name or else its number."""

    field: str
    values: tuple[str | list[float] | None, str | list[float] | None]


class Frames(Record):
    """A grid or an image on each side, in row-major order, and the places that differ."""

    field: str
    shape: list[int]
    cells: tuple[list[float], list[float]] = dataclasses.field(repr=False)
    differing: list[int] = dataclasses.field(repr=False)


class FirstDifference(Record):
    """Reset with `seed` and given the actions, the two sides differ in `fields`."""

    seed: int
    step: int
    actions: list[str | list[float]]
    fields: list[DifferingField]
    frames: list[Frames]


class FieldRange(Record):
    """Of the field's finite values."""

    field: str
    low: float
    high: float
    not_finite: int


class Endings(Record):
    """Episodes of each system. One that did not end by itself was stopped by its tester."""

    stopped: tuple[int, int]
    terminated: tuple[int, int]
    truncated: tuple[int, int]


class StepGap(Record):
    """How far one side's steps came out from what the other, put in the same state, predicts."""

    reference: int
    transitions: int
    field: str
    largest: float
    largest_own: float
    step: float
    single_precision: float


class Coverage(Record):
    """What the critic of transitions saw."""

    pairs: int
    longest_episode: int
    episode_limit: int
    fields: list[FieldRange]
    endings: Endings
    step_gap: StepGap | None = None


class CurvePoint(Record):
    episodes: int
    value: float
    spread: float


class Bet(Record):
    """One family of bets, with the log of its e-value at its height and at the end."""

    name: str
    peak: float
    last: float


class PolicyNode(Record):
    """It takes its action, and the observation picks the next node. The reset has no action."""

    action: str | None
    next: dict[str, int]
    otherwise: int | None = None


class Tested(Result):
    """What `compare`, `exact` and `diff` all give."""

    verdict: Verdict
    divergence: float | None
    interval: tuple[float, float] | None
    witness: Witness | None
    clipped: float
    seconds: float
    horizon: int
    gamma: float
    histories: int = 0
    stopped: str | None = None
    shortfall: str | None = None
    rewards_left_out: bool = False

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


class FirstToken(Record):
    """Where two sides part. `margin` is by how many nats one preferred its own token."""

    prompt: str
    position: int
    tokens: tuple[str, str]
    margin: float | None
    near_tie: bool | None


class Place(Record):
    """Some positions or a prompt, and its share of the evidence."""

    name: str
    tokens: int
    share: float


class Passage(Record):
    prompt: str
    tokens: list[str]
    evidence: list[float]


class _Sampled(Tested):
    """What `diff` gives as `compare` does."""

    episodes: int
    device: str = "cpu"
    device_detail: str = ""
    finding: Finding | None = None
    logs: Logs | None = None
    upper_bound: float | None = None
    variation_bound: float | None = None
    compile_seconds: float = 0.0
    bets: list[Bet] | None = None
    causes: list[Cause] = field(default_factory=list)
    first_difference: FirstDifference | None = None
    # These are for completions.
    tests: list[str] | None = None
    kl_per_token: float | None = None
    kl_interval: tuple[float, float] | None = None
    first_token: FirstToken | None = None
    positions: list[Place] | None = None
    prompts: list[Place] | None = None
    passages: list[Passage] | None = field(default=None, repr=False)


class Comparison(_Sampled):
    p_value: float
    process_steps: int
    interrupted: bool
    alpha: float
    seed: int
    method: str
    depth: int
    first_step_bound: float
    memory_limited: bool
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
    coverage: Coverage | None = None
    covered: float | None = None
    covered_depth: int | None = None


class KlRate(Record):
    """In nats a step. If it was `sampled`, the interval is a 99% one."""

    value: float
    interval: tuple[float, float]
    sampled: bool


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


class Explanation(Record):
    """Each list holds at most 1,000 of its count."""

    ranked: list[ChangedEntry]
    ranked_count: int
    harmless: list[ChangedEntry]
    harmless_count: int


class Diff(_Sampled):
    p_value: float | None
    proved: bool
    decided: bool
    certain: bool
    methods: list[str]
    measure: str
    weightiest: Witness | None
    explanation: Explanation | None
    kl_rate: KlRate | None
    #: Where `compare` did the whole job, all that it gave.
    comparison: Comparison | None = field(default=None, repr=False)

    @classmethod
    def from_json(cls, json: dict[str, Any]) -> Self:
        return super().from_json(json | {"comparison": None if json["p_value"] is None else json})


class Bounds(Tested):
    divergence: float
    interval: tuple[float, float]
    tolerance: float
    second: str | None = None
    proved: bool = False
    decided: bool = True
    measure: str = "divergence"
    kl_rate: KlRate | None = None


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


class Replay(Result):
    verdict: Verdict
    p_value: float
    p_first: float | None = None
    p_second: float | None = None
    reached: tuple[int, int] = (0, 0)
    matched: tuple[int, int] = (0, 0)
    shortfall: str | None = None
    #: Where a first difference was replayed, it stands in for the rates and the counts.
    first_difference: FirstDifference | None = None


class Row(dict[str, Any]):
    """Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this row has no {name}") from None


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


class Info(Result):
    states: int = 0
    actions: int
    observations: int
    action_names: list[str]
    observation_names: list[str]
    psr: bool = False
    nondeterministic: bool = False
    observed_at_reset: bool
    #: The rest are a log's, which has no states.
    episodes: int | None = None
    steps: int | None = None
    longest_episode: int | None = None
    terminated: int | None = None
    columns: list[str] | None = None
    first_steps: str | None = None


class Change(Record):
    action: str
    state: str
    outcome: str
    before: float
    after: float


class Derived(Result):
    """It goes wherever its model does."""

    model: Model


class Perturbed(Derived):
    rows: int
    changes: list[Change]


class Repair(Record):
    """The start has no state or action. An observation by itself is shown on arrival in `state`."""

    action: str | None
    state: str | None
    next: str | None
    observation: str | None
    before: float
    after: float


class Refinement(Comparison, Derived):
    """The mended model, and how it compares with the system on fresh episodes."""

    learning_episodes: int
    states: int
    rows: int
    changes: list[Repair]
    added_states: list[str]
    added_observations: list[str]


class Psr(Derived):
    rank: int
    full_rank: int
    core_tests: list[list[Step]]


class Minimal(Derived):
    states: int
    merged: list[list[str]]
    classes: list[list[str]]
    divergence: float | None
    interval: tuple[float, float] | None


class Predictions(Result):
    """`values` go by experiment, then state."""

    states: list[str]
    experiments: list[list[Step]]
    values: list[list[float]]
    first_equivalent: list[int]
    classes: int


class Separation(Result):
    verdict: Verdict
    experiment: list[Step] | None
    p_first: float | None
    p_second: float | None
    proved: bool = False


class Edge(Record):
    action: str
    observation: str | None
    node: int


class Node(Record):
    steps: list[Step]
    origin: str | None
    members: list[str]
    output: str | None
    start: bool
    predictions: list[float]
    edges: list[Edge]


class Machine(Result):
    states: int
    closed: bool
    stopped: str
    depth: int
    columns: list[str]
    nodes: list[Node]


class Homing(Result):
    sequences: list[list[str]]
    stopped: str
    depth: int


class BackendCheck(Record):
    backend: str
    status: str
    detail: str


class Selftest(Result):
    passed: bool
    checks: list[BackendCheck]
