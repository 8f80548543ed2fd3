"""A reference for a JAX environment, whose state and parameters are trees of arrays."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tracegap.adapters import Jax, compiling
from tracegap.errors import Error
from tracegap.references.decoder import Decoder
from tracegap.references.knobs import Knob, value_knobs

# Most calls predict a handful of steps, and idle lanes cost as much as busy ones.
_LANES = 32
_LEARNING_STEPS = 8


def _is_real(leaf: Any) -> bool:
    return isinstance(leaf, float) or (hasattr(leaf, "dtype") and "float" in leaf.dtype.name)


class _Functions:
    def __init__(self, adapter: Jax, restore: Callable[[Any, Any], Any] | None) -> None:
        import jax

        assert adapter.observation_layout is not None
        self._adapter, self._layout, self._jax = adapter, adapter.observation_layout, jax
        named, structure = jax.tree.flatten_with_path(adapter._params)
        self._names = {
            i: jax.tree_util.keystr(path).lstrip(".")
            for i, (path, leaf) in enumerate(named)
            if _is_real(leaf)
        }
        self._numbers = {i: np.asarray(named[i][1], float) for i in self._names}
        self._undo: list[Callable[[], Any]] = []
        adapter._compile(adapter._own_step)
        _ = adapter._shapes
        step_all = adapter._step_all

        def step_with(numbers: dict[int, Any], *arguments: Any) -> Any:
            """As the parameters are arguments, turning one compiles nothing."""
            leaves = [numbers.get(i, leaf) for i, (_, leaf) in enumerate(named)]
            with adapter._undone():
                adapter._own_step = adapter._step_for(jax.tree.unflatten(structure, leaves))
                return step_all(*arguments)

        if self._names:
            compiled = compiling.jit(step_with)
            adapter._step_all = lambda *arguments: compiled(self._numbers, *arguments)
        adapter._reset_lanes()
        self._at_reset = adapter._states
        self._given = restore and compiling.jit(jax.vmap(restore))
        self._decoder = None if restore else self._learn()

    def _reals(self, states: Any) -> Any:
        """A row for each lane."""
        leaves = filter(_is_real, self._jax.tree.leaves(states))
        return np.hstack([np.zeros((_LANES, 0)), *(np.reshape(x, (_LANES, -1)) for x in leaves)])

    def _learn(self) -> Decoder:
        adapter, draw = self._adapter, np.random.default_rng(0)
        observations, states = [], []
        goes_on = np.ones(_LANES, bool)
        for _ in range(_LEARNING_STEPS):
            states.append(self._reals(adapter._states)[goes_on])
            observations.append(adapter._observations.numbers(self._layout, _LANES)[goes_on])
            _, _, terminated, truncated = adapter._step_lanes(adapter._random_batch(draw))
            goes_on = ~(terminated | truncated)
        decoder = Decoder(np.vstack(observations), np.vstack(states))
        if not decoder.reads_any:
            raise Error("none of its state is shown in its observations")
        return decoder

    def restore(self, numbers: bytes) -> list[bool]:
        shown = np.frombuffer(numbers).reshape(-1, self._layout.size)
        lanes = np.resize(shown, (_LANES, self._layout.size))
        keeps = vars(self._adapter).get("_keeps_hidden_state")
        start = self._adapter._states if keeps else self._at_reset
        if self._decoder is None:
            assert self._given
            self._adapter._states = self._given(start, self._layout.value(lanes))
            return [True] * len(shown)
        states, are_shown = self._decoder.states(lanes, self._reals(start) if keeps else None)
        leaves, structure = self._jax.tree.flatten(start)
        for i, leaf in enumerate(leaves):
            if _is_real(leaf):
                own, states = np.hsplit(states, [leaf.size // _LANES])
                leaves[i] = own.reshape(leaf.shape).astype(leaf.dtype)
        self._adapter._states = self._jax.tree.unflatten(structure, leaves)
        return are_shown[: len(shown)]

    def list_knobs(self) -> list[Knob]:
        numbers = self._numbers
        self._knobs = [
            knob
            for i, name in self._names.items()
            for knob in value_knobs(name, partial(numbers.get, i), partial(numbers.__setitem__, i))
        ]
        return self._knobs

    def turn_knobs(self, numbers: dict[int, float]) -> None:
        while self._undo:
            self._undo.pop()()
        self._undo = [self._knobs[i].turn(number) for i, number in numbers.items()]


def restorable_functions(
    original: Jax, restore: Callable[[Any, Any], Any] | bool | None
) -> Jax | None:
    adapter = copy.copy(original)
    adapter.batch = _LANES
    try:
        own = _Functions(adapter, restore if callable(restore) else None)
    except Exception as error:
        if restore is None:
            return None
        raise Error(f"{original.name} cannot be restored, as {error}.") from error
    vars(adapter).update(
        _restore=own.restore, _list_knobs=own.list_knobs, _turn_knobs=own.turn_knobs
    )
    return adapter
