"""Adapters for live simulators. `compare` picks one by what its argument can do."""

import operator
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from tracegap._types import Discretize
from tracegap.adapters.base import Adapter
from tracegap.adapters.batched import EnvPool, StableBaselines, VectorEnvironment, pool_in
from tracegap.adapters.copies import steppables
from tracegap.adapters.dm import DmEnv
from tracegap.adapters.dm import require_same_discounts as require_same_discounts
from tracegap.adapters.functional import Jax
from tracegap.adapters.jax_libraries import Brax, Gymnax, JaxMarl, Navix, Pgx
from tracegap.adapters.layers import batch_under
from tracegap.adapters.library import Environment, LibraryAdapter
from tracegap.adapters.numeric import agree_on_numbers as agree_on_numbers
from tracegap.adapters.parallel import PettingZoo
from tracegap.adapters.spaces import Box, is_a, is_space
from tracegap.adapters.sul import Sul
from tracegap.adapters.values import name_of
from tracegap.errors import Error, blamed_on, close_later

__all__ = [
    "Adapter",
    "Box",
    "Brax",
    "DmEnv",
    "EnvPool",
    "Environment",
    "Gymnax",
    "Jax",
    "JaxMarl",
    "Navix",
    "PettingZoo",
    "Pgx",
    "StableBaselines",
    "Sul",
    "VectorEnvironment",
    "name_of",
]

#: The attributes by which each library's environments are known. The first that fits is taken.
_MARKS: dict[Callable[..., Adapter], tuple[str, ...]] = {
    StableBaselines: ("step_wait", "env_method"),
    JaxMarl: ("step_env", "get_avail_actions"),
    Gymnax: ("step_env",),
    Pgx: ("init", "observe", "num_players"),
    Navix: ("transitions_fn", "action_set"),
    Brax: ("action_size", "observation_size", "backend"),
}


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
    for kind, marks in _MARKS.items():
        # Asking the class first leaves its properties unrun.
        if all(hasattr(type(system), mark) or hasattr(system, mark) for mark in marks):
            return kind(system, discretize=discretize, actions=actions)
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
    if hasattr(batch_under(system), "single_action_space"):
        return VectorEnvironment(system, discretize, actions)
    if hasattr(system, "action_space") and hasattr(system, "step"):
        return Environment(system, discretize, actions)
    if hasattr(system, "get_input_alphabet"):
        raise Error(f"{type(system).__name__} is an automaton. Wrap it in AALpy's AutomatonSUL.")
    if hasattr(system, "transmat_"):
        raise Error(f"{type(system).__name__} is an HMM. Give tracegap.model_from_hmm of it.")
    raise Error(
        f"{type(system).__name__} is not a system. Give a path, a model, a log, an environment, or "
        "a function that makes one. A function that draws samples goes in tracegap.Sampler."
    )


def _parts(system: Any) -> list[Any]:
    """What would be disturbed if it were run."""
    return steppables(system[0] if isinstance(system, tuple | list) and system else system)


class AdapterMaker:
    """Makes the adapters of one call. A simulator that is made here is closed by `cleanup`."""

    def __init__(
        self, cleanup: ExitStack, actions: Sequence[Any] | None, prepare: Callable[[Adapter], None]
    ) -> None:
        """`prepare` gives an adapter the call's settings."""
        self._cleanup, self._actions, self._prepare = cleanup, actions, prepare
        self._systems: list[Any] = []

    def adapt(self, system: Any, discretize: Discretize | None) -> Adapter:
        actions = self._actions
        if discretize is not None and not callable(discretize):
            raise Error("discretize= needs a function, or a pair with one for each side.")
        if actions is not None and not hasattr(actions, "__len__") and not is_space(actions):
            raise Error("actions= needs a list of the actions to try, or a space of them.")
        if not callable(system) or (hasattr(system, "step") and not isinstance(system, type)):
            return self._adapted(system, discretize)
        with blamed_on(f"making a simulator with {getattr(system, '__name__', 'a function')}"):
            made = self._owned(system())
        adapter = self._adapted(made, discretize)
        vars(adapter)["_another_instance"] = partial(self._another, adapter, system, discretize)
        # Its factory is not kept past the call.
        self._cleanup.callback(vars(adapter).pop, "_another_instance", None)
        return adapter

    def _owned(self, system: Any) -> Any:
        if hasattr(system, "close"):
            close_later(self._cleanup, type(system).__name__, system.close)
        return system

    def _adapted(self, system: Any, discretize: Discretize | None) -> Adapter:
        self._systems.append(system)
        with blamed_on(f"setting up {type(system).__name__}"):
            adapter = _adapter_for(system, discretize, self._actions)
        if isinstance(adapter, Sul):
            close_later(self._cleanup, adapter.name, adapter.close)
        adapter.read_as(None)
        adapter.values_by_name = None
        self._prepare(adapter)
        return adapter

    def _another(
        self, first: Adapter, factory: Callable[[], Any], discretize: Discretize | None
    ) -> Adapter | None:
        # Many a simulator can be made only once, which is no reason to lose a run.
        with suppress(Exception):
            made = factory()
            in_use = {id(part) for each in self._systems for part in _parts(each)}
            if not in_use.isdisjoint(map(id, _parts(made))):
                return None
            another = self._adapted(self._owned(made), discretize)
            another._read_like(first)
            if type(another) is type(first) and another.actions == first.actions:
                return another
        return None


def _has_mask(simulator: Adapter) -> bool:
    with blamed_on(simulator.name):
        return simulator.has_mask()


def actions_may_fit(simulators: Sequence[Adapter], common_actions: bool) -> bool:
    """If not, the engine refuses them, and they must be left untouched."""
    return common_actions or len({len(each.action_values) for each in simulators}) == 1


def agree_on_endings(simulators: Sequence[Adapter]) -> None:
    """JaxMARL has no truncation, so beside it PettingZoo's counts as termination."""
    for each in simulators:
        if isinstance(each, PettingZoo):
            each._env.tells_endings_apart = not any(isinstance(s, JaxMarl) for s in simulators)


def agree_on_masks(
    simulators: Sequence[Adapter],
    wanted: bool | None,
    all_are_live: bool,
    common_actions: bool = False,
) -> list[str]:
    """Unless told, masks are used where every side has one, and a side that could must have one.

    Returns notes.
    """
    looks = actions_may_fit(simulators, common_actions) and (wanted is None or wanted)
    masked = [each for each in simulators if looks and _has_mask(each)]
    maskless = [each for each in simulators if each not in masked and not each._is_the_users]
    is_missing = any(each._can_give_masks for each in maskless)
    if masked and (is_missing or (wanted and (maskless or not all_are_live))):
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
        if used and isinstance(simulator, LibraryAdapter):
            simulator.masks.check()
    if not masked:
        return []
    if used:
        return [
            "Action masks are part of the observation, and masked actions are not tried. "
            "action_mask=False tries them."
        ]
    return [f"Only {masked[0].name} gives an action mask, so that is ignored."]
