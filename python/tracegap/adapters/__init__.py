"""Adapters for live simulators. `compare` picks one by what its argument can do."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from tracegap._core import Model
from tracegap._types import Discretize
from tracegap.adapters.base import Adapter, name_of
from tracegap.adapters.batched import Batched, EnvPool, VectorEnvironment, pool_in
from tracegap.adapters.dm import DmEnv
from tracegap.adapters.failures import blamed_on, close_later
from tracegap.adapters.functional import Jax
from tracegap.adapters.gymnax import Gymnax
from tracegap.adapters.numeric import agree_on_numbers as agree_on_numbers
from tracegap.adapters.parallel import PettingZoo
from tracegap.adapters.single import Environment
from tracegap.adapters.spaces import Box, is_a, is_space
from tracegap.adapters.sul import Sul
from tracegap.errors import Error

__all__ = [
    "Adapter",
    "Box",
    "DmEnv",
    "EnvPool",
    "Environment",
    "Gymnax",
    "Jax",
    "PettingZoo",
    "Sul",
    "VectorEnvironment",
    "name_of",
]


def _checked(adapter: Adapter) -> Adapter:
    """A subclass of the user's own."""
    kind = type(adapter).__name__
    if not hasattr(adapter, "_time_steps"):
        raise Error(f"{kind} must call Adapter.__init__ with its name and actions.")
    if not isinstance(adapter.name, str) or not 0 < operator.index(adapter.batch) < 2**32:
        raise Error(f"{kind} needs a string as its name, and a batch of at least 1.")
    methods = ("reset_one", "step_one") if hasattr(adapter, "step_one") else ("reset", "step")
    if not all(hasattr(adapter, method) for method in methods):
        raise Error(f"{kind} needs reset_one and step_one, or reset and step.")
    return adapter


def _adapter_for(
    system: Any, discretize: Discretize | None, actions: Sequence[Any] | None
) -> Adapter:
    if isinstance(system, Adapter):
        return _checked(system)
    if isinstance(system, tuple | list) and len(system) == 2 and hasattr(system[0], "step_env"):
        return Gymnax(system[0], system[1], discretize, actions)
    if hasattr(system, "step_env"):
        return Gymnax(system, None, discretize, actions)
    if hasattr(system, "pre") and hasattr(system, "post"):
        return Sul(system, actions, discretize)
    if pool_in(system) is not None:
        return EnvPool(system, discretize, actions)
    if hasattr(system, "action_spec") and hasattr(system, "observation_spec"):
        return DmEnv(system, discretize, actions)
    if hasattr(type(system), "agent_iter"):
        raise Error(
            f"{type(system).__name__} has agents that take turns. Make it with `parallel_env`, or "
            "convert it with pettingzoo.utils.aec_to_parallel."
        )
    if is_a(system, "ParallelEnv") or hasattr(system, "possible_agents"):
        return PettingZoo(system, discretize, actions)
    if hasattr(system, "single_action_space"):
        return VectorEnvironment(system, discretize, actions)
    if hasattr(system, "action_space") and hasattr(system, "step"):
        return Environment(system, discretize, actions)
    if hasattr(system, "get_input_alphabet"):
        raise Error(f"{type(system).__name__} is an automaton. Wrap it in AALpy's AutomatonSUL.")
    raise Error(
        f"{type(system).__name__} is not a system. "
        "Give a path, a model, an environment, or a function that makes one."
    )


def adapt(
    system: Any, cleanup: ExitStack, discretize: Discretize | None, actions: Sequence[Any] | None
) -> Adapter:
    """A simulator that is made here is closed by `cleanup`."""
    if discretize is not None and not callable(discretize):
        raise Error("discretize= needs a function, or a pair with one for each side.")
    if actions is not None and not hasattr(actions, "__len__") and not is_space(actions):
        raise Error("actions= needs a list of the actions to try, or a space of them.")
    if callable(system) and (isinstance(system, type) or not hasattr(system, "step")):
        with blamed_on(f"making a simulator with {getattr(system, '__name__', 'a function')}"):
            system = system()
            if hasattr(system, "close"):
                close_later(cleanup, type(system).__name__, system.close)
    with blamed_on(f"setting up {type(system).__name__}"):
        adapter = _adapter_for(system, discretize, actions)
    if isinstance(adapter, Sul):
        close_later(cleanup, adapter.name, adapter.close)
    adapter.read_as(None)
    adapter.values_by_name = None
    return adapter


def agree_on_names(simulators: Sequence[Adapter], models: Iterable[Model]) -> None:
    """An automaton's symbols are spelled as in its saved file, where that is the other side."""
    suls = [each for each in simulators if isinstance(each, Sul)]
    for model in models if suls else ():
        for sul in suls:
            sul.spell_like(model.actions, model.observations)


def _has_mask(simulator: Adapter) -> bool:
    with blamed_on(simulator.name):
        return simulator.has_mask()


def actions_may_fit(simulators: Sequence[Adapter], common_actions: bool) -> bool:
    """If not, the engine refuses them, and they must be left untouched."""
    return common_actions or len({len(each.action_values) for each in simulators}) == 1


def agree_on_masks(
    simulators: Sequence[Adapter],
    wanted: bool | None,
    all_are_live: bool,
    common_actions: bool = False,
) -> list[str]:
    """Unless told, masks are used where every side has one. Returns notes."""
    looks = actions_may_fit(simulators, common_actions) and (wanted is None or wanted)
    masked = [each for each in simulators if looks and _has_mask(each)]
    # A subclass of the user's own may give masks without saying so.
    maskless = [
        each
        for each in simulators
        if each not in masked and isinstance(each, Environment | Batched | Sul)
    ]
    if wanted and masked and (maskless or not all_are_live):
        raise Error(
            f"only {masked[0].name} gives an action mask, so the other side would take actions "
            "that it bars. Give both a mask, or set action_mask=False to try every action."
        )
    used = bool(wanted) if wanted is not None else all_are_live and len(masked) == len(simulators)
    if used and masked and masked[0].continuous_actions is not None:
        raise Error(
            f"{masked[0].name} gives an action mask, which needs a list of actions. List those to "
            "try in actions=, or set action_mask=False to try every action."
        )
    for simulator in simulators:
        simulator.uses_masks = used
        if used and isinstance(simulator, Environment | Batched):
            simulator.masks.check()
    if not masked:
        return []
    if used:
        return [
            "Action masks are part of the observation, and masked actions are not tried. "
            "action_mask=False tries them."
        ]
    return [f"Only {masked[0].name} gives an action mask, so that is ignored."]
