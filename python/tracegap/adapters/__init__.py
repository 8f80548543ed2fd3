"""Adapters for live simulators. `compare` picks one by what its argument can do."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from tracegap.adapters.base import Adapter, name_of
from tracegap.adapters.batched import EnvPool, Gymnax, VectorEnvironment
from tracegap.adapters.single import Environment, Sul
from tracegap.errors import Error
from tracegap.options import Discretize

__all__ = ["Adapter", "EnvPool", "Environment", "Gymnax", "Sul", "VectorEnvironment", "name_of"]


def adapt(
    system: Any, cleanup: ExitStack, discretize: Discretize | None, actions: Sequence[Any] | None
) -> Adapter:
    """A simulator that is made here is closed by `cleanup`."""
    if callable(system) and (isinstance(system, type) or not hasattr(system, "step")):
        system = system()
        if hasattr(system, "close"):
            cleanup.callback(system.close)
    if isinstance(system, tuple) and len(system) == 2 and hasattr(system[0], "step_env"):
        return Gymnax(system[0], system[1], discretize, actions)
    if hasattr(system, "step_env"):
        return Gymnax(system, None, discretize, actions)
    if hasattr(system, "pre") and hasattr(system, "post"):
        system = Sul(system, actions, discretize)
    if isinstance(system, Sul):
        cleanup.callback(system.close)
    if isinstance(system, Adapter):
        return system
    if hasattr(system, "all_env_ids") and hasattr(system, "recv"):
        if system.is_async:
            raise Error(
                "an asynchronous pool answers for only some episodes. Make it without batch_size."
            )
        return EnvPool(system, discretize, actions)
    if hasattr(system, "single_action_space"):
        return VectorEnvironment(system, discretize, actions)
    if hasattr(system, "action_space") and hasattr(system, "step"):
        return Environment(system, discretize, actions)
    raise Error(
        f"{type(system).__name__} is not a system. "
        "Give a path, a model, an environment, or a function that makes one."
    )


def agree_on_masks(
    simulators: Sequence[Adapter], wanted: bool | None, all_are_live: bool
) -> list[str]:
    """Unless told, masks are used where every side has one. Returns notes."""
    counts = {len(simulator.action_values) for simulator in simulators}
    # Different sets of actions are refused, or cut to the common ones, before anything runs.
    masked = (
        []
        if wanted is not None or len(counts) > 1
        else [each for each in simulators if each.has_mask()]
    )
    used = wanted if wanted is not None else all_are_live and len(masked) == len(simulators)
    for simulator in simulators:
        simulator.uses_masks = used
    if not masked:
        return []
    if used:
        return [
            "Action masks are part of the observation, and masked actions are not tried. "
            "action_mask=False tries them."
        ]
    return [
        f"Only {masked[0].name} gives an action mask, so that is ignored. action_mask=True uses it."
    ]
