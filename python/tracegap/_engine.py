"""Calls a command of the engine, and turns its reply into a result or an exception."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from tracegap import _agents, _core, _recordings, _storm, adapters, options
from tracegap._progress import progress_bar
from tracegap.errors import Error, InputError, SimulatorError
from tracegap.results import Comparison, Derived
from tracegap.sampler import Sampler

_LIVE_COMMANDS = ("diff", "compare", "evaluate", "refine", "replay")
_Recorded = _core.Log | Sampler


def keyword_texts(keywords: Mapping[str, Any]) -> dict[str, str | list[str]]:
    def text(value: Any) -> str | list[str]:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, Mapping):
            return [
                f"{role}={names if isinstance(names, str) else '+'.join(map(str, names or ()))}"
                for role, names in value.items()
            ]
        if isinstance(value, list | tuple | set | range) or np.ndim(value) > 0:
            return [adapters.name_of(item) for item in value]
        return str(value)

    return {name: text(value) for name, value in keywords.items() if value is not None}


def _operand(system: Any) -> Any:
    if isinstance(system, os.PathLike):
        return os.fsdecode(system)
    return system.model if isinstance(system, Derived) else system


def _is_program(operand: Any) -> bool:
    return isinstance(operand, str) and operand.startswith("exec:")


def _is_log_file(operand: Any) -> bool:
    return isinstance(operand, str) and Path(operand).is_file() and _core.is_log_file(operand)


def is_recorded(system: Any) -> bool:
    operand = _operand(system)
    return (
        isinstance(operand, _Recorded) or _recordings.is_recording(operand) or _is_log_file(operand)
    )


def is_live(system: Any) -> bool:
    operand = _operand(system)
    is_model = isinstance(operand, str | _core.Model) or _storm.is_storms(operand)
    return _is_program(operand) or not is_model


def _reading(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: settings[key] for key in settings.keys() & options.Reading.__annotations__}


def _through_storm(operand: Any, settings: Mapping[str, Any]) -> Any:
    """Storm builds its own objects, and files with its suffixes that are in none of our formats."""
    if isinstance(operand, str) and not _is_program(operand):
        if Path(operand).suffix.lower() not in _storm.SUFFIXES or not Path(operand).is_file():
            return operand
        with suppress(InputError):
            _core.run(
                "info",
                [operand],
                keyword_texts(_reading(settings)),
                {},
                policy=None,
                agent=None,
                replayed=None,
                show_line=None,
            )
            return operand
    elif not _storm.is_storms(operand):
        return operand
    reading = keyword_texts(_reading(settings))
    return _core.parse(_storm.drn_text(operand), _storm.name_of(operand), reading)


def _read_logs(operands: list[Any], settings: dict[str, Any]) -> None:
    """Puts logs in the places of data and of files, unless the engine can open all by itself."""
    if all(isinstance(each, str | _core.Model) for each in operands):
        return
    places = [i for i, each in enumerate(operands) if is_recorded(each)]
    places = [i for i in places if not isinstance(operands[i], _Recorded)]
    if not places:
        return
    reading = {key: settings.pop(key, None) for key in ("columns", "complete")}
    reading["max_memory"] = settings.get("max_memory")
    for i in places:
        if isinstance(operands[i], str):
            operands[i] = call("info", [operands[i]], reading)["log"]
        else:
            name = "the log" if len(places) == 1 else f"the {('first', 'second')[i > 0]} log"
            operands[i] = _recordings.log_of(operands[i], name, keyword_texts(reading))


def _models_among(operands: Sequence[Any], settings: Mapping[str, Any]) -> Iterator[_core.Model]:
    reading = _reading(settings)
    for each in operands:
        if isinstance(each, _core.Model):
            yield each
        elif isinstance(each, str) and Path(each).is_file() and not _is_log_file(each):
            yield call("info", [each], reading)["model"]


def _adapt_simulators(
    command: str, operands: list[Any], settings: dict[str, Any], cleanup: ExitStack
) -> list[str]:
    """Puts adapters in their places, and takes their keywords from `settings`. Returns notes."""
    discretize = settings.pop("discretize", None)
    actions = settings.pop("actions", None)
    masks = settings.pop("action_mask", None)
    live = [
        i for i, each in enumerate(operands) if not isinstance(each, str | _core.Model | _Recorded)
    ]
    recorded = sum(isinstance(each, _Recorded) for each in operands)
    if recorded and masks is None:
        masks = False
    if live and command not in _LIVE_COMMANDS:
        raise Error(
            f"{command} needs a model or a path, not {type(operands[live[0]]).__name__}. "
            "Use compare for a simulator, or model_from_gymnasium for its table."
        )
    if live and settings.get("observe_rewards") is None:
        settings["observe_rewards"] = True
    is_pair = isinstance(discretize, Sequence) and len(discretize) == 2
    for i in live:
        own = discretize[min(i, 1)] if is_pair else discretize
        operands[i] = adapters.adapt(operands[i], cleanup, own, actions)
        operands[i].round_rewards(settings.get("reward_digits") or 6)
        operands[i].keep_rewards(str(settings["observe_rewards"]).lower() != "false")
    simulators = [operands[i] for i in live]
    has_moments = str(settings.get("moments") or 1) != "1"
    for each in simulators if has_moments else ():
        each.prepare_copies()
    adapters.agree_on_names(simulators, _models_among(operands, settings))
    all_are_live, common_actions = len(live) == len(operands), bool(settings.get("common_actions"))
    notes = adapters.agree_on_masks(simulators, masks, all_are_live, common_actions)
    if live and adapters.actions_may_fit(simulators, common_actions):
        programs = sum(map(_is_program, operands))
        adapters.agree_on_numbers(
            simulators,
            beside_a_model=len(live) + programs + recorded < len(operands),
            beside_a_program=programs > 0,
            # Observations are pooled by their names, and the tree reads nothing else.
            wants_symbols=has_moments
            or any(settings.get(name) is not None for name in ("observations", "within"))
            or settings.get("method") == "conditioned"
            or command == "refine",
        )
    return notes


def _fields(reply: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(reply.get("json", "{}"))
    return fields | {key: value for key, value in reply.items() if key not in ("json", "raised")}


def call(
    command: str,
    systems: Sequence[Any],
    keywords: Mapping[str, Any],
    others: Sequence[Any] = (),
    *,
    replayed: list[tuple[Any, ...]] | str | None = None,
) -> dict[str, Any]:
    """`others` are the operands after the systems: names, or lists of steps.

    `replayed` is a witness's steps, or a finding's JSON.
    """
    settings = dict(keywords)
    operands = [_through_storm(_operand(system), settings) for system in systems]
    _read_logs(operands, settings)
    reply: dict[str, Any] = {}
    with ExitStack() as cleanup:
        notes = _adapt_simulators(command, operands, settings, cleanup)
        policy = _agents.fitted(
            settings.pop("policy", None),
            lambda: next(_models_among(operands[:1], settings), operands[0]),
            operands,
        )
        is_long = command in _LIVE_COMMANDS
        bar = progress_bar(settings.pop("progress", None) if is_long else False)
        try:
            _core.run(
                command,
                [*operands, *others],
                keyword_texts(settings | {"policy": policy.path}),
                reply,
                policy=policy.graph,
                agent=policy.agent,
                replayed=replayed,
                show_line=cleanup.enter_context(bar),
            )
        except Error as error:
            # What a simulator raised is the cause. An interrupt is raised as it is.
            cause, so_far = reply.get("raised"), _fields(reply)
            if cause is not None and not isinstance(cause, Exception):
                raise cause from None
            if so_far.get("interrupted") and "p_value" in so_far:
                raise SimulatorError(str(error), Comparison.from_json(so_far)) from cause
            raise error from cause
        if "raised" in reply:
            raise reply["raised"]
    simulators = [each for each in operands if isinstance(each, adapters.Adapter)]
    notes += dict.fromkeys(note for each in simulators for note in each.run_notes())
    return _fields(reply) | {"notes": notes + reply["notes"]}
