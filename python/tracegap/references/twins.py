"""A copy of an environment that shares no state with it, and the places that hold that state."""

import copy
import functools
import random
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from tracegap.adapters.spaces import is_a

_DEEPEST_PART = 24
_LONGEST_LIST = 64
_PLAIN = (str, bytes, int, float, np.ndarray, np.generic, type, ModuleType, type(None))


def comes_from(value: Any, *modules: str) -> bool:
    return any(kind.__module__.startswith(modules) for kind in type(value).__mro__)


def _is_constant(value: Any) -> bool:
    is_compiled = callable(value) and comes_from(value, "jax")
    return is_compiled or is_a(value, "Space") or is_a(value, "EnvSpec")


def _members(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        return [*(value.__closure__ or ()), *(value.__defaults__ or ())]
    if isinstance(value, CellType):
        return [value.cell_contents] if value != CellType() else []
    if isinstance(value, MethodType):
        return [value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return list(items) if len(value) <= _LONGEST_LIST else []
    is_opaque = _is_constant(value) or comes_from(value, "logging", "dm_control.mujoco.index")
    return [] if is_opaque else list(getattr(value, "__dict__", {}).values())


def parts_of(env: Any) -> list[Any]:
    """The objects that it holds, however deep, from the outermost."""
    found = {id(env): env}
    level = [env]
    for _ in range(_DEEPEST_PART):
        members = (member for each in level for member in _members(each))
        new = {id(each): each for each in members if not isinstance(each, _PLAIN)}
        level = [each for key, each in new.items() if key not in found]
        found |= new
    return list(found.values())


def twin_of(env: Any) -> Any:
    """`deepcopy` would make a Gymnasium MuJoCo environment anew, without the user's changes, and
    would leave a closure acting on the original.
    """
    parts = parts_of(env)
    memo: dict[int, Any] = {id(each): each for each in parts if _is_constant(each)}
    memo |= {id(each): None for each in parts if is_a(each, "MujocoRenderer")}
    cells = [each for each in parts if isinstance(each, CellType) and each != CellType()]
    memo |= {id(each): CellType() for each in cells}
    functions = [each for each in parts if isinstance(each, FunctionType)]
    for each in functions:
        closure = tuple(memo.get(id(cell), cell) for cell in each.__closure__ or ())
        memo[id(each)] = FunctionType(each.__code__, each.__globals__, closure=closure)
        memo[id(each)].__kwdefaults__ = each.__kwdefaults__
    remade = [each for each in parts if is_a(each, "EzPickle")]
    memo |= {id(each): object.__new__(type(each)) for each in remade}
    for each in parts:
        modules = (member for member in _members(each) if isinstance(member, ModuleType))
        memo |= {id(module): module for module in modules}
    for each in remade:
        vars(memo[id(each)]).update(copy.deepcopy(vars(each), memo))
    for cell in cells:
        memo[id(cell)].cell_contents = copy.deepcopy(cell.cell_contents, memo)
    for each in functions:
        memo[id(each)].__defaults__ = copy.deepcopy(each.__defaults__, memo)
    return copy.deepcopy(env, memo)


def seeder_of(env: Any) -> Callable[[int], None]:
    """What seeds all of its random generators."""
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    generators = [each for each in parts_of(env) if isinstance(each, kinds)]

    def seed_all(seed: int) -> None:
        for own, each in enumerate(generators, seed):
            if isinstance(each, np.random.Generator):
                each.bit_generator.state = type(each.bit_generator)(own).state
            else:
                each.seed(own)

    return seed_all


class Place(NamedTuple):
    """Holds some of the state, as a vector."""

    read: Callable[[], Any]
    write: Callable[[Any], None]


def physics_in(parts: list[Any]) -> tuple[Any, Any] | None:
    """MuJoCo's model and data, if there is just one of each."""
    # dm_control wraps each in a class of the same name.
    own = [each for each in parts if comes_from(each, "mujoco")]
    models, data = ([each for each in own if is_a(each, kind)] for kind in ("MjModel", "MjData"))
    return (models[0], data[0]) if len(models) == len(data) == 1 else None


def physics_place(model: Any, data: Any) -> Place:
    import mujoco

    kinds = mujoco.mjtState
    shown = (
        int(kinds.mjSTATE_PHYSICS) | int(kinds.mjSTATE_MOCAP_POS) | int(kinds.mjSTATE_MOCAP_QUAT)
    )

    def read() -> Any:
        state = np.empty(mujoco.mj_stateSize(model, shown))
        mujoco.mj_getState(model, data, state, shown)
        return state

    def write(state: Any) -> None:
        mujoco.mj_resetData(model, data)
        mujoco.mj_setState(model, data, state, shown)
        mujoco.mj_forward(model, data)

    return Place(read, write)


def is_mjx_data(value: Any) -> bool:
    return comes_from(value, "mujoco.mjx") and hasattr(value, "qvel")


def _attribute_place(own: dict[str, Any], name: str) -> Place:
    example = own[name]

    def write(numbers: Any) -> None:
        array = numbers.reshape(np.shape(example))
        is_array = hasattr(example, "dtype")
        own[name] = array.astype(example.dtype)[()] if is_array else type(example)(array.tolist())

    return Place(lambda: np.ravel(own[name]), write)


def _mjx_place(own: dict[str, Any], name: str, part: str) -> Place:
    dtype = getattr(own[name], part).dtype

    def write(numbers: Any) -> None:
        own[name] = own[name].replace(**{part: numbers.astype(dtype)})

    return Place(lambda: np.ravel(getattr(own[name], part)), write)


def is_real(value: Any) -> bool:
    """Whether it is a real number, or an array, a list or a tuple of those."""
    if type(value) in (list, tuple):
        return all(isinstance(each, int | float | np.floating) for each in value) and any(
            map(is_real, value)
        )
    return (
        isinstance(value, float | np.floating | np.ndarray) and np.asarray(value).dtype.kind == "f"
    )


def attribute_places(layer: Any) -> Iterator[tuple[str, Place]]:
    """Those of its attributes that may be state, by name."""
    for name, value in vars(layer).items():
        if is_mjx_data(value):
            yield from ((name, _mjx_place(vars(layer), name, part)) for part in ("qpos", "qvel"))
        elif is_real(value):
            yield name, _attribute_place(vars(layer), name)
