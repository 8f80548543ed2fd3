"""A reference for an environment that keeps its own state."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import numpy as np

from tracegap.adapters import Environment
from tracegap.adapters.copies import steppables
from tracegap.adapters.spaces import is_a
from tracegap.errors import Error
from tracegap.references import knobs, twins
from tracegap.references.decoder import Decoder

_LEARNING_STEPS = 120
_LONGEST_EPISODE = 30


def is_safe_to_copy(env: Any) -> bool:
    """Any other may reach files, hardware or other processes, which a copy would disturb."""
    layers = steppables(env)
    if any(is_a(each, "RecordVideo") or is_a(each, "HumanRendering") for each in layers):
        return False
    parts = twins.parts_of(env)
    is_classic = any(twins.comes_from(each, "gymnasium.envs.classic_control") for each in layers)
    return is_classic or twins.physics_in(parts) is not None or any(map(twins.is_mjx_data, parts))


def _places_in(env: Any) -> list[tuple[Any, str, twins.Place]]:
    """Each with its layer and its name there."""
    if physics := twins.physics_in(twins.parts_of(env)):
        return [(None, "", twins.physics_place(*physics))]
    return [(each, *place) for each in steppables(env) for place in twins.attribute_places(each)]


def _read(places: list[tuple[Any, str, twins.Place]]) -> Any:
    return np.concatenate([[], *(place.read() for *_, place in places)])


@contextmanager
def _quiet_physics(is_mujoco: bool) -> Iterator[None]:
    """A refitted model may blow up, which MuJoCo would print and write to a file."""
    if not is_mujoco:
        yield
        return
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


class _Twin:
    """The copy, as the adapter steps it. A step that fails shows NaN, and so predicts nothing."""

    def __init__(self, adapter: Environment, env: Any, paths: Sequence[str]) -> None:
        assert adapter.observation_layout is not None
        self._adapter, self._env, self._paths = adapter, env, paths
        self._layout = adapter.observation_layout
        self._layers = [each for each in steppables(env) if hasattr(each, "__dict__")]
        for layer in self._layers:
            if "render_mode" in vars(layer):
                layer.render_mode = None
        self._physics = twins.physics_in(twins.parts_of(env))
        self._before_steps: list[dict[str, Any]] = []
        self._varying: set[tuple[int, str]] = set()
        self._undo: list[Callable[[], Any]] = []
        self._knobs: list[knobs.Knob] = []
        self.put: Callable[[Any], bool] = lambda _: False

    def reset(self, **seeding: Any) -> Any:
        self._rewind()
        with self._quiet():
            return self._env.reset(**seeding)

    def step(self, action: Any) -> Any:
        with suppress(Exception), self._quiet(), np.errstate(all="ignore"):
            return self._env.step(action)
        return self._layout.value(np.full(self._layout.size, np.nan)), np.nan, True, False, {}

    def _quiet(self) -> AbstractContextManager[None]:
        return _quiet_physics(bool(self._undo and self._physics))

    def _rewind(self) -> None:
        """Step counts, and whatever else its layers keep, are put back as they were at a reset."""
        for layer, attributes in zip(self._layers, self._before_steps, strict=False):
            vars(layer).update(attributes)

    def _remember(self) -> None:
        self._before_steps = [dict(vars(layer)) for layer in self._layers]

    def _walk(self, steps: int) -> Iterator[Any]:
        """The observations of some random episodes."""
        draw, continuous = np.random.default_rng(0), self._adapter.continuous_actions
        for step in range(steps):
            if step % _LONGEST_EPISODE == 0:
                yield self._env.reset()[0]
            if continuous:
                action = continuous.action(continuous.drawn(draw, 1)[0])
            else:
                action = self._adapter.action_values[draw.integers(len(self._adapter.actions))]
            observation, _, terminated, truncated, _ = self._env.step(action)
            yield observation
            if terminated or truncated:
                yield self._env.reset()[0]

    def settle(self, original: Any) -> None:
        """Raises if stepping the copy moves the original."""
        places = _places_in(original)
        before = _read(places)
        twins.seeder_of(self._env)(0)
        self._env.reset()
        self._remember()
        for _ in self._walk(2):
            for layer, attributes in zip(self._layers, self._before_steps, strict=True):
                changed = (
                    name for name, now in vars(layer).items() if now is not attributes.get(name)
                )
                self._varying.update((id(layer), name) for name in changed)
        if not np.array_equal(before, _read(places), equal_nan=True):
            raise Error("a copy's step changes the original")
        self._env.reset()
        self._remember()
        self._seed_all = twins.seeder_of(self._env)

    def learn_to_restore(self) -> None:
        places = _places_in(self._env)
        seen = [(self._layout.numbers(each), _read(places)) for each in self._walk(_LEARNING_STEPS)]
        observations, states = map(np.array, zip(*seen, strict=True))
        decoder = Decoder(observations, states)
        if not decoder.reads_any:
            raise Error("none of its attributes is shown in its observations")
        ends = np.cumsum([len(place.read()) for *_, place in places])
        writes = []
        for (layer, name, place), end in zip(places, ends, strict=True):
            part = slice(end - len(place.read()), end)
            if np.ptp(states[:, part], axis=0).any():
                writes.append((place.write, part))
                self._varying.add((id(layer), name))

        def put(numbers: Any) -> bool:
            (state,), (is_shown,) = decoder.states(numbers[None])
            with suppress(Exception), self._quiet():
                for write, part in writes if is_shown else ():
                    write(state[part])
                return is_shown
            return False

        self.put = put

    def restore(self, numbers: bytes) -> list[bool]:
        seed, self._adapter._seed = self._adapter._seed, None
        if seed is not None:
            self._seed_all(seed)
        if not vars(self._adapter).get("_keeps_hidden_state"):
            self._rewind()
        return [self.put(np.frombuffer(numbers))]

    def list_knobs(self) -> list[knobs.Knob]:
        self._rewind()
        self._knobs = [
            knob for path in self._paths for knob in knobs.path_knobs(self._layers, path)
        ]
        self._knobs += knobs.physics_knobs(*self._physics) if self._physics else []
        for layer in reversed(self._layers):
            constants = (vars(kind) for kind in reversed(type(layer).__mro__))
            values = {name: each for own in (*constants, vars(layer)) for name, each in own.items()}
            for name, value in values.items():
                is_constant = (id(layer), name) not in self._varying and "seed" not in name
                if is_constant and knobs.is_number(value) and not name.startswith("__"):
                    self._knobs += knobs.attribute_knobs(layer, name, name.lstrip("_"))
        return self._knobs

    def turn_knobs(self, numbers: dict[int, float]) -> None:
        self._rewind()
        while self._undo:
            self._undo.pop()()
        with suppress(Exception), _quiet_physics(bool(self._physics)):
            self._undo.extend(self._knobs[i].turn(number) for i, number in numbers.items())
        self._remember()


def _copy_of(adapter: Environment, tries_harder: bool) -> Any:
    try:
        return twins.twin_of(adapter._env)
    except Exception:
        if not tries_harder:
            raise
    # A function of the user's own sets all the state that matters, so any instance serves.
    another: Any = adapter._another_instance()
    return another._env if another else copy.deepcopy(adapter._env)


def restorable_environment(
    original: Environment, restore: Callable[[Any, Any], Any] | bool | None, paths: Sequence[str]
) -> Environment | None:
    if restore is None and not is_safe_to_copy(original._env):
        return None
    adapter = copy.copy(original)
    adapter._unread = {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            env = _copy_of(original, callable(restore))
            twin = _Twin(adapter, env, paths)
            twin.settle(original._env)
            if not callable(restore):
                twin.learn_to_restore()
    except Exception as error:
        if restore is None:
            return None
        remedy = "a function that makes the environment" if callable(restore) else "a function"
        raise Error(
            f"{original.name} cannot be restored, as {error}. Give {remedy}, or leave restore= out."
        ) from error
    if callable(restore):
        layout, own = twin._layout, getattr(env, "as_given", env)
        twin.put = lambda numbers: restore(own, layout.value(numbers)) is not False
    if paths:
        twin.list_knobs()
    vars(adapter).update(
        _env=twin, _restore=twin.restore, _list_knobs=twin.list_knobs, _turn_knobs=twin.turn_knobs
    )
    return adapter
