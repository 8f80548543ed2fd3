"""Copies of simulators that can be put in the state that an observation shows, and refitted."""

from collections.abc import Sequence
from typing import Any

from tracegap._types import Restore
from tracegap.adapters import Adapter, Environment, Jax, VectorEnvironment
from tracegap.errors import Error
from tracegap.references.environments import is_safe_to_copy, restorable_environment
from tracegap.references.functions import restorable_functions


def restore_settings(given: Any, live: Sequence[int]) -> dict[int, Restore]:
    """By the simulator's place. One function is for the first simulator alone."""
    is_pair = isinstance(given, Sequence) and len(given) == 2
    if is_pair:
        own = {i: given[min(i, 1)] for i in live}
    else:
        own = {i: None if callable(given) and i != live[0] else given for i in live}
    if not all(callable(each) or isinstance(each, bool | None) for each in own.values()):
        raise Error("restore= needs a function, True or False, or a pair with one for each side.")
    return own


def reference_for(
    adapter: Adapter, restore: Restore, paths: Sequence[str], found: list[Adapter]
) -> Adapter | None:
    """`found` gathers the run's references. Once it has one, another is only a help."""
    try:
        reference = _restorable(adapter, restore, paths)
    except Error:
        if not found:
            raise
        return None
    found += [reference] if reference else []
    return reference


def was_spared(adapter: Adapter) -> bool:
    """Whether it would have been tried as a reference, had it been known to be safe to copy."""
    is_fit = isinstance(adapter, Environment) and adapter.observation_layout is not None
    return is_fit and not adapter.uses_masks and not is_safe_to_copy(vars(adapter)["_env"])


def _restorable(adapter: Adapter, restore: Restore, paths: Sequence[str]) -> Adapter | None:
    """It has `_restore`, `_list_knobs` and `_turn_knobs`, which the engine calls."""
    if restore is False or adapter.uses_masks:
        return None
    if isinstance(adapter, Jax):
        return restorable_functions(adapter, restore)
    if isinstance(adapter, Environment):
        return restorable_environment(adapter, restore, paths)
    lanes = vars(adapter._env).get("envs") if isinstance(adapter, VectorEnvironment) else None
    if lanes:
        lane = Environment(lanes[0], actions=adapter.action_values or None)
        lane._read_like(adapter)
        return restorable_environment(lane, restore, paths)
    if restore is None:
        return None
    raise Error(
        f"restore= needs a single environment, a SyncVectorEnv or a JAX one, and {adapter.name} is "
        "none of those. Give one as the other side, or leave restore= out."
    )
