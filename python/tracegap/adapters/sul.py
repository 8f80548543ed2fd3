"""AALpy's systems under learning."""

import random
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.base import UNAVAILABLE, Adapter, TimeStep
from tracegap.adapters.copies import HOOK, REMEDY
from tracegap.adapters.spaces import is_a
from tracegap.adapters.values import name_of
from tracegap.errors import Error

# The kinds whose files the dot reader takes, and what their states show.
_STATE_OUTPUTS = {
    "Dfa": "is_accepting",
    "MooreMachine": "output",
    "NDMooreMachine": "output",
    "Mdp": "output",
    "MarkovChain": "output",
    "MealyMachine": None,
    "StochasticMealyMachine": None,
    "Onfsm": None,
}
# How files spell false and true.
_TRUTH_VALUES = (("0", "1"), ("False", "True"), ("false", "true"), ("reject", "accept"))


def _automaton_of(sul: Any) -> Any:
    held = [*getattr(sul, "__dict__", {}).values(), getattr(sul, "automaton", None)]
    return next((each for each in held if hasattr(each, "get_input_alphabet")), None)


def _inputs_of(automaton: Any) -> Any:
    if is_a(automaton, "MarkovChain"):
        return ["step"]
    inputs = automaton.get_input_alphabet()
    return inputs.get_merged_alphabet() if hasattr(inputs, "get_merged_alphabet") else inputs


def _spelled(value: Any, names: Collection[str]) -> str | None:
    """As a model with these names has it, if it does. AALpy saves a symbol as its `str`."""
    if isinstance(value, bool | np.bool_):
        pair = next((pair for pair in _TRUTH_VALUES if any(name in names for name in pair)), None)
        return pair and pair[bool(value)]
    return next((name for name in (str(value), str(value).strip()) if name in names), None)


class Sul(Adapter):
    """One of AALpy's systems under learning. It has its own random numbers, and takes no seed."""

    observed_at_reset = False
    shows_numbers = False
    states_rewards = False
    _is_the_users = False

    def __init__(
        self, sul: Any, inputs: Sequence[Any] | None = None, discretize: Discretize | None = None
    ) -> None:
        self._automaton = _automaton_of(sul)
        if inputs is None and self._automaton is None:
            raise Error(
                f"{type(sul).__name__} does not say what its inputs are. List them in actions=."
            )
        self._model_actions: Collection[str] = ()
        self._model_observations: Collection[str] = ()
        super().__init__(
            type(sul).__name__,
            _inputs_of(self._automaton) if inputs is None else inputs,
            discretize,
        )
        self._sul = sul
        self._is_open = False
        self._copy_seeds = random.Random(0)
        self._kind = type(self._automaton).__name__
        # Only then does the automaton say what the system does. It is run as its file is read.
        self._is_bare = type(sul).__name__ == "AutomatonSUL" and self._kind in _STATE_OUTPUTS
        self._state_output = _STATE_OUTPUTS[self._kind] if self._is_bare else None
        self.observed_at_reset = self.observed_at_reset or self._state_output is not None
        self._has_no_path = False

    def spell_like(self, actions: Collection[str], observations: Collection[str]) -> None:
        """Takes the names of the model that it is compared with, where they are its own."""
        self._model_actions, self._model_observations = set(actions), set(observations)
        self._name_actions()
        self._known.clear()

    def _action_name(self, action: Any) -> str:
        return _spelled(action, self._model_actions) or self._own_name(action)

    def _symbol(self, observation: Any) -> str:
        if spelled := _spelled(observation, self._model_observations):
            return spelled
        # An automaton has few outputs, even if they are fractions.
        return self._own_name(observation) if self._is_bare else super()._symbol(observation)

    @staticmethod
    def _own_name(symbol: Any) -> str:
        try:
            return name_of(symbol)
        except Error:
            if str(symbol) == object.__repr__(symbol):
                raise
            return str(symbol)

    def seed(self, seed: int) -> None:
        self._copy_seeds.seed(seed)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._sul.post()

    def reset_one(self) -> int:
        self.close()
        self._sul.pre()
        self._is_open = True
        self._has_no_path = False
        if self._state_output is None:
            # Nothing is shown at reset, so any number will do.
            return self.unavailable()
        return self.sighting(getattr(self._automaton.current_state, self._state_output))

    def prepare_copies(self) -> None:
        if not self._is_bare and not hasattr(self._sul, HOOK):
            raise Error(f"moments= needs copies of {self.name}'s state. {REMEDY}")

    def step_copies(self, actions: list[int]) -> list[int]:
        with self._undone():
            if not self._is_bare:
                self._sul = getattr(self._sul, HOOK)(self._copy_seeds.getrandbits(31))
                return [self.step_one(actions[0])]
            state = self._automaton.current_state
            try:
                return [self.step_one(actions[0])]
            finally:
                self._automaton.current_state = state

    def step_one(self, action: int) -> int:
        letter = self.action_values[action]
        if self._is_bare and self._kind != "MarkovChain":
            is_missing = not self._automaton.current_state.transitions.get(letter)
            if self._kind == "Dfa" and (is_missing or self._has_no_path):
                self._has_no_path = True
                return self.sighting(False)
            if is_missing:
                return self._number(TimeStep(UNAVAILABLE))
        return self.sighting(self._sul.step(letter))
