"""The user's own policy, as the engine calls it.

It must be one function for both sides. So it never sees a simulator's own object, but one that is
rebuilt from what the engine compares.
"""

import ast
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tracegap import _core
from tracegap.adapters import Adapter, Sul, name_of
from tracegap.adapters.layout import Layout, Misfit
from tracegap.adapters.values import is_immutable
from tracegap.errors import Error

#: Takes the step, the observation's doubles or else its name, and the mask. It gives the action's
#: index or numbers, or None to stop.
Actor = Callable[[int, bytes | str, bytes], Sequence[float] | None]
#: Begins an episode.
Agent = Callable[[], Actor]
#: Makes one episode's function from an observation and a mask to an action.
Player = Callable[[], Callable[[Any, bytes], Any]]


class _Observations:
    def __init__(self, simulators: Sequence[Adapter]) -> None:
        self._layout = simulators[0].observation_layout if simulators else None
        self._shown: list[dict[str, Any]] = [{} for _ in simulators]
        for simulator, shown in zip(simulators, self._shown, strict=True):
            simulator.values_by_name = shown
        self._chosen: dict[str, Any] = {}

    def rebuilt(self, seen: bytes | str) -> Any:
        if isinstance(seen, bytes):
            numbers = np.frombuffer(seen)
            return self._layout.value(numbers) if self._layout else numbers.copy()
        if seen not in self._chosen:
            self._chosen[seen] = self._named(seen) if seen else None
        value = self._chosen[seen]
        return value if is_immutable(value) else copy.deepcopy(value)

    def _named(self, name: str) -> Any:
        """A value of the first side's, or else another's in the first side's form."""
        own = self._shown[0] if self._shown else {}
        if name in own:
            return own[name]
        value = next((each[name] for each in self._shown if name in each), name)
        example = next(iter(own.values()), None)
        with suppress(ValueError, SyntaxError, TypeError):
            if value is name and not isinstance(example, str):
                value = ast.literal_eval(name)
            layout = Layout(example)
            converted = layout.value(layout.numbers(value))
            return converted if name_of(converted) == name else value
        return value


class _Actions:
    def __init__(self, first: Any) -> None:
        self._first = first
        self._continuous = first.continuous_actions if isinstance(first, Adapter) else None
        self._names = getattr(first, "actions", [])
        self._indices = {name: i for i, name in enumerate(self._names)}

    def numbers(self, action: Any) -> Sequence[float]:
        if isinstance(self._first, str):
            # Only the engine knows an exec: program's actions, and it checks these.
            return list(np.asarray(action, float).ravel().tolist())
        if self._continuous is None:
            return [self._index(action)]
        try:
            numbers = self._continuous.layout.numbers(action)
        except Misfit as misfit:
            raise self._refusal(action, f"which does not fit: the action{misfit}") from None
        if not np.isfinite(numbers).all():
            raise self._refusal(action, "which is not finite")
        return list(numbers.tolist())

    def _index(self, action: Any) -> int:
        with suppress(Error):
            if (index := self._indices.get(name_of(action))) is not None:
                return index
        if (index := self._indices.get(str(action))) is not None:
            return index
        more = ", ..." if len(self._names) > 8 else ""
        raise self._refusal(action, f"which is not one of {', '.join(self._names[:8])}{more}")

    def _refusal(self, action: Any, fault: str) -> Error:
        return Error(
            f"the policy chose {action!r}, {fault}. It must give an action of {self._first.name}."
        )


def _predicting(model: Any) -> Player:
    """As Stable-Baselines3 evaluates one: no exploring, and a state for each episode."""
    taken = inspect.signature(model.predict).parameters

    def begin() -> Callable[[Any, bytes], Any]:
        state, is_start = None, True

        def act(observation: Any, mask: bytes) -> Any:
            nonlocal state, is_start
            offered = {
                "state": state,
                "episode_start": np.array([is_start]),
                "deterministic": True,
                "action_masks": np.frombuffer(mask, bool).copy() if mask else None,
            }
            answer = model.predict(observation, **{k: v for k, v in offered.items() if k in taken})
            has_state = isinstance(answer, tuple) and len(answer) == 2
            action, state = answer if has_state else (answer, None)
            is_start = False
            return action

        return act

    return begin


def _agent(player: Player, first: Any, simulators: Sequence[Adapter]) -> Agent:
    observations, actions = _Observations(simulators), _Actions(first)

    def begin() -> Actor:
        act = player()
        return lambda _, seen, mask: actions.numbers(act(observations.rebuilt(seen), mask))

    return begin


def _listed(actions: Sequence[Any], first: Any) -> _core.Policy | Agent:
    is_adapted = isinstance(first, Adapter) and not isinstance(first, Sul)
    if is_adapted and first.continuous_actions is not None:
        numbers = list(map(_Actions(first).numbers, actions))
        return lambda: lambda step, *_: numbers[step] if step < len(numbers) else None
    names = [name_of(each) if is_adapted or np.ndim(each) > 0 else str(each) for each in actions]
    return _core.action_sequence(names)


def fitted(policy: Any, first: Callable[[], Any], operands: Sequence[Any]) -> _core.Policy | Agent:
    """As the engine takes it. `first` gives an adapter, a model, or an exec: command."""
    if isinstance(policy, _core.Policy):
        return policy
    simulators = [each for each in operands if isinstance(each, Adapter)]
    if hasattr(policy, "predict"):
        return _agent(_predicting(policy), first(), simulators)
    if callable(policy):
        return _agent(lambda: lambda seen, _: policy(seen), first(), simulators)
    if hasattr(policy, "__iter__") and not isinstance(policy, Mapping):
        return _listed(list(policy), operands[0])
    raise Error(
        f"a {type(policy).__name__} is not a policy. Give a function from an observation to an "
        "action, an object with `predict`, a list of actions, a Policy or a path."
    )
