"""Calls a command of the engine, and turns its reply into a result or an exception."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tracegap import _agents, _core, _recordings, _storm, adapters, options, references
from tracegap._progress import progress_bar
from tracegap.adapters.compiling import CLOCK
from tracegap.errors import Error, InputError, SimulatorError
from tracegap.results import Comparison, Derived
from tracegap.sampler import Sampler
from tracegap.scorers import Scorer, are_probabilities

_LIVE_COMMANDS = ("diff", "compare", "evaluate", "refine", "replay")
_Recorded = _core.Log | Sampler | Scorer
_TRIAL_SHARE_OF_TIME = 0.1
# A shorter preparation leaves the time limit as it was given, since messages quote that.
_LEAST_SECONDS_TO_DEDUCT = 0.1


def _option_value(value: Any) -> Any:
    """A flag, a number or a text, or a list of those."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return [
            f"{role}={names if isinstance(names, str) else '+'.join(map(str, names or ()))}"
            for role, names in value.items()
        ]
    if isinstance(value, list | tuple | set | range) or np.ndim(value) > 0:
        return [item if isinstance(item, float) else adapters.name_of(item) for item in value]
    return value.item() if hasattr(value, "item") else str(value)


def option_values(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _option_value(value) for name, value in keywords.items() if value is not None}


def _operand(system: Any) -> Any:
    if isinstance(system, os.PathLike):
        return os.fsdecode(system)
    return system.model if isinstance(system, Derived) else system


def _is_program(operand: Any) -> bool:
    return isinstance(operand, str) and operand.startswith("exec:")


def _is_file(operand: Any) -> bool:
    return isinstance(operand, str) and not _is_program(operand) and Path(operand).is_file()


def _is_log_file(operand: Any, settings: Mapping[str, Any]) -> bool:
    reading = option_values({key: settings.get(key) for key in ("columns", "encoding")})
    return _is_file(operand) and _core.is_log_file(operand, reading)


def is_recorded(system: Any, settings: Mapping[str, Any]) -> bool:
    operand = _operand(system)
    return (
        isinstance(operand, _Recorded)
        or _recordings.is_recording(operand)
        or _is_log_file(operand, settings)
    )


def is_live(system: Any) -> bool:
    operand = _operand(system)
    is_model = isinstance(operand, str | _core.Model) or _storm.is_storms(operand)
    return _is_program(operand) or not is_model


def _reading(settings: Mapping[str, Any]) -> dict[str, Any]:
    return option_values({key: settings.get(key) for key in options.Reading.__annotations__})


def _through_storm(operand: Any, settings: Mapping[str, Any]) -> Any:
    """Storm builds its own objects, and files with its suffixes that are in none of our formats."""
    if isinstance(operand, str) and not _is_program(operand):
        if Path(operand).suffix.lower() not in _storm.SUFFIXES or not Path(operand).is_file():
            return operand
        with suppress(InputError):
            _core.run("info", [operand], _reading(settings), {})
            return operand
    elif not _storm.is_storms(operand):
        return operand
    return _core.parse(_storm.drn_text(operand), _storm.name_of(operand), _reading(settings))


def _is_transition_matrix(data: Any) -> bool:
    with suppress(TypeError, ValueError):
        if isinstance(data, np.ndarray | list) and np.shape(data[:1]) == (1, len(data)):
            return len(data) > 1 and are_probabilities(np.asarray(data, float))
    return False


def _convert_recordings(operands: list[Any], settings: dict[str, Any]) -> None:
    """Puts logs in the places of data. Files are left to the engine, whose limits cover them."""
    logs = [each for each in operands if is_recorded(each, settings)]
    places = [i for i, each in enumerate(operands) if _recordings.is_recording(each)]
    if not places:
        return
    take = settings.get if any(isinstance(each, str) for each in logs) else settings.pop
    reading = {key: take(key, None) for key in ("columns", "complete", "layout")}
    reading["max_memory"] = settings.get("max_memory")
    for i in places:
        name = f"log {i + 1}" if len(operands) > 2 else f"the {('first', 'second')[i]} log"
        name = "the log" if len(logs) == 1 else name
        if _is_transition_matrix(operands[i]):
            raise Error(
                f"{name} is a square array whose rows sum to 1. Give model_from_arrays of it if it "
                "is a transition matrix, or as_log of it if each row is an episode."
            )
        operands[i] = _recordings.log_of(operands[i], name, option_values(reading))


def _with_model_read(operand: Any, settings: Mapping[str, Any]) -> Any:
    is_model_file = _is_file(operand) and not _is_log_file(operand, settings)
    return call("info", [operand], _reading(settings))["model"] if is_model_file else operand


def _flag(settings: Mapping[str, Any], name: str) -> bool | None:
    value = settings.get(name)
    return None if value is None else str(value).lower() not in ("false", "no", "0")


@cache
def _defaults(command: str) -> dict[str, str]:
    return {name: default for name, _, _, default, _ in _core.options(command)}


def _translate_unobserved_rewards(command: str, settings: dict[str, Any]) -> None:
    """To the engine `observe_rewards=False` is the default, which compares rewards."""
    is_refused = _flag(settings, "observe_rewards") is False
    is_open = settings.get("ignore_rewards") is None
    if is_refused and is_open and "ignore_rewards" in _defaults(command):
        settings["ignore_rewards"] = True


def _states_rewards(system: Any) -> bool | None:
    """None where only the engine will find out."""
    if isinstance(system, adapters.Adapter):
        return bool(system.states_rewards)
    return system.has_rewards if isinstance(system, _core.Model | _core.Log) else None


def _adapt_simulators(
    command: str, operands: list[Any], settings: dict[str, Any], cleanup: ExitStack
) -> list[str]:
    """Puts adapters in their places, and takes their keywords from `settings`. Returns notes."""
    discretize = settings.pop("discretize", None)
    actions = settings.pop("actions", None)
    masks = settings.pop("action_mask", None)
    restore = settings.pop("restore", None)
    paths = settings.pop("parameters", None) or ()
    live = [
        i for i, each in enumerate(operands) if not isinstance(each, str | _core.Model | _Recorded)
    ]
    if not live:
        return []
    if command not in _LIVE_COMMANDS:
        raise Error(
            f"{command} needs a model or a path, not {type(operands[live[0]]).__name__}. "
            "Use compare for a simulator, or model_from_gymnasium for its table."
        )
    recorded = sum(is_recorded(each, settings) for each in operands)
    if recorded and masks is None:
        masks = False
    systems = [_with_model_read(each, settings) for each in operands]
    has_moments = str(settings.get("moments") or 1) != "1"
    ignores_rewards = bool(_flag(settings, "ignore_rewards"))

    def prepare(simulator: adapters.Adapter) -> None:
        simulator.round_rewards(settings.get("reward_digits") or 6)
        simulator.keep_rewards(not ignores_rewards)
        if has_moments:
            simulator.prepare_copies()
        # An automaton's symbols are spelled as in its saved file, where that is the other side.
        for model in systems:
            if isinstance(simulator, adapters.Sul) and isinstance(model, _core.Model):
                simulator.spell_like(model.actions, model.observations)

    maker = adapters.AdapterMaker(cleanup, actions, prepare)
    is_pair = isinstance(discretize, Sequence) and len(discretize) == 2
    for i in live:
        own = discretize[min(i, 1)] if is_pair else discretize
        systems[i] = operands[i] = maker.adapt(operands[i], own)
    found: list[adapters.Adapter] = []
    for i, own in references.restore_settings(restore, live).items():
        listed = [paths] if isinstance(paths, str) else list(paths)
        vars(operands[i])["_reference"] = partial(
            references.reference_for, operands[i], own, listed, found
        )
        cleanup.callback(vars(operands[i]).pop, "_reference", None)
    is_open = settings.get("observe_rewards") is None and not ignores_rewards
    if is_open and command != "refine" and set(map(_states_rewards, systems)) in ({True}, {False}):
        settings["observe_rewards"] = True
    simulators = [operands[i] for i in live]
    all_are_live, common_actions = len(live) == len(operands), bool(settings.get("common_actions"))
    adapters.agree_on_endings(simulators)
    notes = adapters.agree_on_masks(simulators, masks, all_are_live, common_actions)
    if adapters.actions_may_fit(simulators, common_actions):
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
            wants_parts=any(settings.get(name) is not None for name in ("fields", "ignore_fields")),
            seconds=_time_limit(command, settings) * _TRIAL_SHARE_OF_TIME,
        )
    return notes


def _time_limit(command: str, settings: Mapping[str, Any]) -> float:
    given = settings.get("time_limit")
    if given is None and command == "diff":
        given = _defaults(command)["time_limit"]
    # The engine says what is wrong with a limit that is no positive number.
    with suppress(TypeError, ValueError):
        if given is not None and (limit := float(given)) > 0:
            return limit
    return math.inf


def _deduct(seconds: float, command: str, settings: dict[str, Any]) -> None:
    """Takes the time of preparing off the time limit, but leaves the run at least half."""
    if command not in _LIVE_COMMANDS or seconds < _LEAST_SECONDS_TO_DEDUCT:
        return
    if (limit := _time_limit(command, settings)) < math.inf:
        settings["time_limit"] = max(round(limit - seconds, 2), limit / 2)


def call(
    command: str,
    systems: Sequence[Any],
    keywords: Mapping[str, Any],
    others: Sequence[Any] = (),
    *,
    replayed: str | None = None,
) -> dict[str, Any]:
    """`others` are the operands after the systems: names, or lists of steps.

    `replayed` is the JSON of a witness or a finding.
    """
    began = CLOCK.without_compiling()
    settings = dict(keywords)
    _translate_unobserved_rewards(command, settings)
    operands = [_through_storm(_operand(system), settings) for system in systems]
    _convert_recordings(operands, settings)
    reply: dict[str, Any] = {}
    with ExitStack() as cleanup:
        notes = _adapt_simulators(command, operands, settings, cleanup)
        policy = settings.get("policy")
        if isinstance(policy, str | os.PathLike | None):
            policy = None
        else:
            first = partial(_with_model_read, operands[0], settings)
            policy = _agents.fitted(settings.pop("policy"), first, operands)
        _deduct(CLOCK.without_compiling() - began, command, settings)
        # The run has not begun, so what was compiled so far is no part of it.
        CLOCK.unclaimed = 0.0
        is_long = command in _LIVE_COMMANDS
        bar = progress_bar(settings.pop("progress", None) if is_long else False)
        try:
            show_line = cleanup.enter_context(bar)
            given = option_values(settings)
            _core.run(command, [*operands, *others], given, reply, policy, replayed, show_line)
        except Error as error:
            # What a simulator raised is the cause. An interrupt is raised as it is.
            cause = reply.get("raised")
            if cause is not None and not isinstance(cause, Exception):
                raise cause from None
            if reply.get("interrupted") and "p_value" in reply:
                raise SimulatorError(str(error), Comparison.from_json(reply)) from cause
            raise error from cause
        if "raised" in reply:
            raise reply["raised"]
    simulators = [each for each in operands if isinstance(each, adapters.Adapter)]
    notes += dict.fromkeys(note for each in simulators for note in each.run_notes())
    is_unnamed = reply.get("finding") and not reply.get("causes")
    if (
        is_unnamed
        and keywords.get("restore") is None
        and any(map(references.was_spared, simulators))
    ):
        notes.append("If the environment is safe to copy, restore=True may name the cause.")
    if reply.get("verdict") in ("undetected", "close"):
        adapters.require_same_discounts(simulators)
    return reply | {"notes": notes + reply["notes"]}
