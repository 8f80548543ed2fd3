"""The commands, as functions. docs/options.md gives each option, and docs/results.md each field."""

import dataclasses
import json
import os
from collections.abc import Sequence
from typing import Any, Literal, cast

from typing_extensions import Unpack

from tracegap import _core, _recordings, options, results
from tracegap._core import Log, Model
from tracegap._engine import call, option_values
from tracegap._types import PolicyLike as PolicyLike
from tracegap.errors import Error

ModelLike = options.Path | Model | results.Derived
#: A model, a log, a `Sampler`, "exec:COMMAND", anything that `tracegap.adapters` knows, or a
#: function that makes one.
System = Any
#: Each step is "action", "action=observation", or a pair.
Experiment = Sequence[str | tuple[Any, Any] | results.Step]


def _steps(experiment: Experiment) -> list[Any]:
    steps = experiment.split() if isinstance(experiment, str) else experiment
    return [step if isinstance(step, str) else tuple(step) for step in steps]


def _evaluate(systems: Sequence[System], policy: PolicyLike, settings: Any) -> dict[str, Any]:
    return call("evaluate", systems, {**settings, "policy": policy})


def read_model(path: options.Path, **settings: Unpack[options.Reading]) -> Model:
    reply = call("info", [path], settings)
    if "log" in reply:
        raise Error(f"{os.fsdecode(path)} is a log. Use read_log.")
    return cast(Model, reply["model"])


def read_log(path: options.Path, **settings: Unpack[options.LogReading]) -> Log:
    reply = call("info", [path], settings)
    if "log" not in reply:
        raise Error(f"{os.fsdecode(path)} is a model. Use read_model.")
    return cast(Log, reply["log"])


def as_log(data: Any, name: str = "the log", **settings: Unpack[options.LogReading]) -> Log:
    """From a list or an array of episodes, a table with a row for each step, or a Minari data set.

    `compare` takes these as they are. This gives one a name, or options of its own.
    """
    return _recordings.log_of(data, name, option_values(settings))


def parse_model(
    text: str | bytes, name: str = "<text>", **settings: Unpack[options.Reading]
) -> Model:
    return _core.parse(text, name, option_values(settings))


def diff(first: System, second: System, **settings: Unpack[options.Diff]) -> results.Diff:
    """The strongest answer that `time_limit` allows, for any two systems."""
    return results.Diff.from_json(call("diff", [first, second], settings))


def compare(
    first: System, second: System, **settings: Unpack[options.Compare]
) -> results.Comparison:
    """Says whether two systems behave differently, by how much, and which test shows it."""
    return results.Comparison.from_json(call("compare", [first, second], settings))


def exact(first: ModelLike, second: ModelLike, **settings: Unpack[options.Exact]) -> results.Bounds:
    """Works out certain bounds on the divergence."""
    return results.Bounds.from_json(call("exact", [first, second], settings))


def equiv(
    first: ModelLike, second: ModelLike, **settings: Unpack[options.Equiv]
) -> results.Equivalence:
    """Decides whether any test separates two models. `proved` says whether that is exact."""
    return results.Equivalence.from_json(call("equiv", [first, second], settings))


def evaluate(
    first: System,
    second: System,
    policy: PolicyLike,
    **settings: Unpack[options.Evaluate],
) -> results.Comparison:
    """The divergence under a policy that was made for `first`."""
    return results.Comparison.from_json(_evaluate([first, second], policy, settings))


def evaluate_exactly(
    first: ModelLike,
    second: ModelLike,
    policy: PolicyLike,
    **settings: Unpack[options.EvaluateExactly],
) -> results.Bounds:
    return results.Bounds.from_json(_evaluate([first, second], policy, {**settings, "exact": True}))


def rank(
    first: System,
    candidates: Sequence[System],
    policy: PolicyLike,
    *,
    exact: bool = False,
    **settings: Unpack[options.Rank],
) -> list[results.Comparison | results.Bounds]:
    """Evaluates the policy in each candidate, closest first. `second` names each one."""
    reply = _evaluate([first, *candidates], policy, {**settings, "exact": exact})
    kind = results.Bounds if exact else results.Comparison
    return [kind.from_json(row) for row in reply.get("ranking", [reply])]


def replay(
    first: System,
    second: System,
    witness: results.Witness
    | results.Finding
    | results.FirstDifference
    | results.Comparison
    | results.Diff
    | None,
    **settings: Unpack[options.Replay],
) -> results.Replay:
    """Tries a witness or a finding on fresh episodes. Repeat any options that shaped it.

    It takes all the keywords of `compare`. Those that only steer a search have no effect.
    """
    parts: list[Any] = [witness]
    if isinstance(witness, results.Comparison | results.Diff):
        parts = [witness.witness, witness.finding, witness.first_difference]
    # The engine chooses between the two, as it does for a stored result.
    given: dict[str, Any] = {}
    for part in parts:
        if isinstance(part, results.Finding):
            # Its examples play no part, and JSON could not hold their NaNs.
            given["finding"] = dataclasses.asdict(dataclasses.replace(part, examples=[[], []]))
        elif isinstance(part, results.FirstDifference):
            given["first_difference"] = {"seed": part.seed, "actions": part.actions}
        elif part is not None:
            given["witness"] = {"trace": [{"action": a, "observation": o} for a, o in part.trace]}
    if not given:
        is_different = getattr(witness, "verdict", None) == "different"
        reason = "the difference could not be placed" if is_different else "no difference was found"
        raise Error(f"there is no witness to replay: {reason}.")
    replayed = json.dumps(given, default=str)
    return results.Replay.from_json(call("replay", [first, second], settings, replayed=replayed))


def refine(
    model: ModelLike | None = None, against: System = None, **settings: Unpack[options.Refine]
) -> results.Refinement:
    """Mends a model where a system contradicts it. With `states` it starts from nothing."""
    if against is None:
        raise Error("refine needs against=, the system that the model should behave like.")
    if model is not None and not isinstance(model, str | os.PathLike | Model | results.Derived):
        raise Error(f"refine mends a model or a path, not {type(model).__name__}.")
    # A model has no masks.
    kept: dict[str, Any] = {"action_mask": False}
    given = {name: value for name, value in settings.items() if value is not None}
    systems = [against] if model is None else [against, model]
    return results.Refinement.from_json(call("refine", systems, kept | given))


def batch(manifest: options.Path, **settings: Unpack[options.Batch]) -> results.Batch:
    """Compares each pair in a table."""
    return results.Batch.from_json(call("batch", [manifest], settings))


def matrix(models: Sequence[System], **settings: Unpack[options.Batch]) -> results.Batch:
    """Compares all pairs, with verdicts corrected for their number."""
    return results.Batch.from_json(call("matrix", models, settings))


def sweep(model: ModelLike, **settings: Unpack[options.Sweep]) -> results.Batch:
    """`diff` against the model's perturbed copies, by kind, strength and seed."""
    return results.Batch.from_json(call("sweep", [model], settings))


def info(model: System, **settings: Unpack[options.Info]) -> results.Info:
    """Describes a model or a log."""
    return results.Info.from_json(call("info", [model], settings))


def convert(
    model: ModelLike, path: options.Path, **settings: Unpack[options.Reading]
) -> results.Info:
    """Writes the format that the extension names."""
    return results.Info.from_json(call("convert", [model], settings, [os.fsdecode(path)]))


def perturb(
    model: ModelLike,
    kind: Literal[
        "swap-transition", "swap-observation", "spread-transitions", "spread-observations"
    ],
    **settings: Unpack[options.Perturb],
) -> results.Perturbed:
    return results.Perturbed.from_json(call("perturb", [model], {**settings, "kind": kind}))


def psr(model: ModelLike, **settings: Unpack[options.Psr]) -> results.Psr:
    """Builds the linear predictive state representation."""
    return results.Psr.from_json(call("psr", [model], settings))


def predict(
    model: ModelLike,
    experiment: Experiment,
    from_: str | int | None = None,
    **settings: Unpack[options.Reading],
) -> float:
    """The probability that an experiment succeeds, from a state or else from the start."""
    return float(
        call("predict", [model], {**settings, "from": from_}, [_steps(experiment)])["probability"]
    )


def experiments(
    model: ModelLike, given: Sequence[Experiment] = (), **settings: Unpack[options.Duality]
) -> results.Predictions:
    """The state-experiment matrix, for the given experiments or all within `depth`."""
    steps = [_steps(experiment) for experiment in given]
    return results.Predictions.from_json(call("experiments", [model], settings, steps))


def separate(
    model: ModelLike, first: str | int, second: str | int, **settings: Unpack[options.Search]
) -> results.Separation:
    """A shortest experiment that tells two states apart, if any does."""
    return results.Separation.from_json(
        call("separate", [model], settings, [str(first), str(second)])
    )


def dual(model: ModelLike, **settings: Unpack[options.Duality]) -> results.Machine:
    return results.Machine.from_json(call("dual", [model], settings))


def double_dual(model: ModelLike, **settings: Unpack[options.Duality]) -> results.Machine:
    return results.Machine.from_json(call("double-dual", [model], settings))


def minimize(model: ModelLike, **settings: Unpack[options.Minimize]) -> results.Minimal:
    """Merges the states that no experiment separates."""
    return results.Minimal.from_json(call("minimize", [model], settings))


def homing(model: ModelLike, **settings: Unpack[options.Homing]) -> results.Homing:
    """Shortest action sequences after which the state is known."""
    return results.Homing.from_json(call("homing", [model], settings))


def selftest() -> results.Selftest:
    """Checks that every back end here gives the same counts."""
    return results.Selftest.from_json(call("selftest", [], {}))
