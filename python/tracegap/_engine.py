"""Calls a command of the engine, and turns its reply into a result or an exception."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from tracegap import _core, adapters
from tracegap.errors import Error, InputError, SimulatorError
from tracegap.results import Comparison, Derived

_LIVE_COMMANDS = ("compare", "evaluate", "replay")


def option_texts(options: Mapping[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if isinstance(value, os.PathLike):
            return str(os.fspath(value))
        if isinstance(value, list | tuple | set):
            return "".join(f"{adapters.name_of(item)}\n" for item in value)
        return str(value)

    return {
        "--" + name.replace("_", "-"): text(value)
        for name, value in options.items()
        if value is not None
    }


def checked(reply: dict[str, Any]) -> dict[str, Any]:
    """The reply's fields, or its exception."""
    result: dict[str, Any] = json.loads(reply.get("json", "{}"))
    result |= {key: reply[key] for key in ("text", "html", "model") if key in reply}
    raised = reply.get("raised")
    if raised is not None and not (isinstance(raised, Exception) and "error" in reply):
        raise raised
    if "place" in reply:
        raise InputError(reply["error"], *reply["place"])
    if "error" in reply and result.get("interrupted") and "p_value" in result:
        raise SimulatorError(reply["error"], Comparison.from_json(result)) from raised
    if "error" in reply:
        raise Error(reply["error"]) from raised
    return result


def call(
    command: str, systems: Sequence[Any], options: Mapping[str, Any], operands: Sequence[str] = ()
) -> dict[str, Any]:
    settings = dict(options)
    names: list[str] = []
    in_memory: dict[str, Any] = {}
    with ExitStack() as cleanup:
        for system in systems:
            if isinstance(system, str | os.PathLike):
                names.append(str(os.fspath(system)))
                continue
            # No path can hold this character.
            names.append(f"\0{len(names)}")
            in_memory[names[-1]] = system.model if isinstance(system, Derived) else system
        live = {
            name: system
            for name, system in in_memory.items()
            if not isinstance(system, _core.Model)
        }
        discretize = settings.pop("discretize", None)
        actions = settings.pop("actions", None)
        masks = settings.pop("action_mask", None)
        if live and command not in _LIVE_COMMANDS:
            raise Error(
                f"{command} needs a model or a path, not "
                f"{type(next(iter(live.values()))).__name__}. Use compare for a simulator, "
                "or model_from_gymnasium for its table."
            )
        if live and settings.get("observe_rewards") is None:
            settings["observe_rewards"] = True
        for name, system in live.items():
            own = (
                discretize[min(names.index(name), 1)]
                if isinstance(discretize, Sequence)
                else discretize
            )
            in_memory[name] = adapters.adapt(system, cleanup, own, actions)
            in_memory[name].round_rewards(settings.get("reward_digits") or 6)
        simulators = [in_memory[name] for name in live]
        notes = adapters.agree_on_masks(simulators, masks, len(live) == len(systems))
        reply = _core.call(command, [*names, *operands], in_memory, option_texts(settings))
    result = checked(reply)
    return result | {"notes": notes + result.get("notes", [])}
