"""The constants of a simulator that may be refitted."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tracegap.errors import Error
from tracegap.references.twins import is_real

# A longer array is refitted only as a whole.
_MOST_ITEMS = 32


class Knob(NamedTuple):
    """As the engine's `Parameter`."""

    name: str
    #: None if it is turned by a factor on several numbers.
    value: float | None
    #: Sets it, and returns what undoes that.
    turn: Callable[[float], Callable[[], Any]]
    is_whole: bool = False


def value_knobs(name: str, read: Callable[[], Any], write: Callable[[Any], Any]) -> Iterator[Knob]:
    """For a number, or for an array as a whole and each of its items."""
    own = read()

    def turn(place: Any, number: float) -> Callable[[], Any]:
        before = read()
        numbers = np.array(before, float)
        numbers[place] = numbers * number if place is ... else number
        is_array = hasattr(own, "dtype")
        write(numbers.astype(own.dtype)[()] if is_array else type(own)(numbers.tolist()))
        return lambda: write(before)

    numbers = np.array(own, float)
    if numbers.size > 1 and np.isfinite(numbers).all():
        yield Knob(f"all of {name}", None, functools.partial(turn, ...))
    for place in np.ndindex(numbers.shape) if numbers.size <= _MOST_ITEMS else ():
        item = name + "".join(f"[{i}]" for i in place)
        if np.isfinite(numbers[place]):
            yield Knob(
                item, float(numbers[place]), functools.partial(turn, place), type(own) is int
            )


def is_number(value: Any) -> bool:
    return type(value) is int or is_real(value)


def attribute_knobs(holder: Any, name: str, shown: str) -> Iterator[Knob]:
    def write(value: Any) -> None:
        object.__setattr__(holder, name, value)

    return value_knobs(shown, lambda: getattr(holder, name), write)


def path_knobs(layers: list[Any], path: str) -> Iterator[Knob]:
    """For a path such as "arm.motor.gain", from any wrapper or the environment itself."""
    *steps, name = path.split(".")
    for layer in reversed(layers):
        holder = functools.reduce(lambda each, step: getattr(each, step, None), steps, layer)
        if is_number(getattr(holder, name, None)):
            return attribute_knobs(holder, name, path)
    raise Error(
        f"parameters= lists {path!r}, which is no number or array of real numbers in "
        f"{type(layers[-1]).__name__}. Give a path of attributes, such as 'arm.mass'."
    )


class _Table(NamedTuple):
    words: str
    #: Of the model. They are scaled together.
    arrays: tuple[str, ...]
    column: Any = ...
    #: Whether `mj_setConst` reads it. A port may or may not have called that.
    has_constants: bool = False


_TABLES = (
    _Table("mass", ("body_mass",), has_constants=True),
    _Table("mass and inertia", ("body_mass", "body_inertia"), has_constants=True),
    _Table("inertia", ("body_inertia",), has_constants=True),
    _Table("sliding friction", ("geom_friction",), 0),
    _Table("torsional friction", ("geom_friction",), 1),
    _Table("rolling friction", ("geom_friction",), 2),
    _Table("contact time constant (solref[0])", ("geom_solref",), 0),
    _Table("contact damping ratio (solref[1])", ("geom_solref",), 1),
    *(_Table(f"contact impedance (solimp[{i}])", ("geom_solimp",), i) for i in range(3)),
    _Table("contact margin", ("geom_margin",)),
    _Table("damping", ("dof_damping",)),
    _Table("armature", ("dof_armature",), has_constants=True),
    _Table("friction loss", ("dof_frictionloss",)),
    _Table("stiffness", ("jnt_stiffness",)),
    _Table("range", ("jnt_range",)),
    _Table("lower limit", ("jnt_range",), 0),
    _Table("upper limit", ("jnt_range",), 1),
    _Table("limit time constant (solref[0])", ("jnt_solref",), 0),
    _Table("gear", ("actuator_gear",)),
    _Table("gain", ("actuator_gainprm", "actuator_biasprm"), slice(2)),
    _Table("velocity gain", ("actuator_biasprm",), 2),
    _Table("activation time", ("actuator_dynprm",), 0),
    _Table("control range", ("actuator_ctrlrange",)),
    _Table("force range", ("actuator_forcerange",)),
    _Table("stiffness", ("tendon_stiffness",)),
    _Table("damping", ("tendon_damping",)),
    _Table("size", ("geom_size",)),
    *(_Table(f"size[{i}]", ("geom_size",), i) for i in range(2)),
    *(_Table(f"centre of mass (ipos[{i}])", ("body_ipos",), i) for i in range(3)),
    *(_Table(f"position (pos[{i}])", ("body_pos",), i) for i in range(3)),
)
_OPTIONS = ("timestep", "density", "viscosity", "impratio", "iterations")
_CHOICES = {
    "integrator": ("Euler", "RK4", "implicit", "implicitfast"),
    "cone": ("pyramidal", "elliptic"),
    "solver": ("PGS", "CG", "Newton"),
}


def _element(model: Any, prefix: str, index: int) -> str:
    """Such as "joint knee". One with no name is given by its number."""
    if prefix == "dof":
        joint = model.dof_jntid[index]
        is_alone = np.count_nonzero(model.dof_jntid == joint) == 1
        axis = "" if is_alone else f" on axis {index - model.jnt_dofadr[joint]}"
        return _element(model, "jnt", joint) + axis
    kind = "joint" if prefix == "jnt" else prefix
    name = getattr(model, kind)(index).name
    if kind == "actuator" and not name and model.actuator_trntype[index] == 0:
        return f"actuator {index}, on {_element(model, 'jnt', model.actuator_trnid[index, 0])}"
    return f"{kind} {name or index}"


def _table_knobs(model: Any, table: _Table, set_constants: Callable[[], Any]) -> Iterator[Knob]:
    arrays = [getattr(model, name)[:, table.column] for name in table.arrays]
    prefix = table.arrays[0].split("_")[0]

    def turn(rows: Any, own: float, is_derived: bool, number: float) -> Callable[[], Any]:
        """By a factor where it can, so that two knobs on one number add up as their words do."""
        kept = [(array, array.copy()) for array in arrays]
        for array in arrays:
            array[rows] = array[rows] * (number / own) if own else number
        return functools.partial(_put_back, kept + (set_constants() if is_derived else []))

    # The world has no mass, and a free joint neither springs nor limits.
    used = [i for i in range(len(arrays[0])) if prefix != "body" or i > 0]
    if prefix in ("dof", "jnt"):
        joints = model.dof_jntid if prefix == "dof" else range(model.njnt)
        used = [i for i in used if model.jnt_type[joints[i]] != 0 or arrays[0][i].any()]
    kind = _element(model, prefix, used[0]).split()[0] if used else ""
    groups = [(f"every {kind}", used)] if len(used) > 1 else []
    for name, rows in groups + [(_element(model, prefix, i), [i]) for i in used]:
        values = np.unique(np.concatenate([np.ravel(array[rows]) for array in arrays]))
        value = values[0] if len(values) == 1 else None
        if value == 0 and arrays[0].ndim > 1:
            continue
        for is_derived in (True, False) if table.has_constants else (False,):
            own = functools.partial(turn, rows, 1 if value is None else value, is_derived)
            yield Knob(f"the {table.words} of {name}", value, own)


def _put_back(kept: list[tuple[Any, Any]]) -> None:
    for array, numbers in reversed(kept):
        array[...] = numbers


def physics_knobs(model: Any, data: Any) -> Iterator[Knob]:
    import mujoco

    options = model.opt
    derived = [getattr(model, name) for name in dir(model) if name.endswith(("0", "subtreemass"))]

    def set_constants() -> list[tuple[Any, Any]]:
        kept = [(array, array.copy()) for array in derived if array.size]
        inertia = model.stat.meaninertia
        mujoco.mj_setConst(model, data)
        # It only scales the solver's tolerance.
        model.stat.meaninertia = inertia
        return kept

    def read_copy(name: str) -> Callable[[], Any]:
        return lambda: getattr(options, name).copy()

    for name in ("gravity", "wind"):
        _, *items = value_knobs(name, read_copy(name), functools.partial(setattr, options, name))
        is_down = name == "gravity" and not options.gravity[:2].any()
        yield from (items[2]._replace(name=name), *items[:2]) if is_down else items
    for name in _OPTIONS:
        yield from attribute_knobs(options, name, f"the option {name}")
    for name, choices in _CHOICES.items():
        legend = ", ".join(f"{i} is {choice}" for i, choice in enumerate(choices))

        def write(choice: int, name: str = name, count: int = len(choices)) -> None:
            if choice < count:
                setattr(options, name, choice)

        own = functools.partial(getattr, options, name)
        yield from value_knobs(f"the {name} ({legend})", own, write)
    for table in _TABLES:
        yield from _table_knobs(model, table, set_constants)
