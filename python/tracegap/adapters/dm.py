"""Environments of DeepMind's dm_env interface, such as dm_control's and bsuite's."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.library import Environment
from tracegap.adapters.spaces import Box, Product
from tracegap.errors import Error


def _space_of(spec: Any) -> Any:
    if isinstance(spec, Mapping):
        return Product({key: _space_of(part) for key, part in spec.items()})
    if isinstance(spec, tuple | list):
        return Product([_space_of(part) for part in spec])
    low, high = getattr(spec, "minimum", -np.inf), getattr(spec, "maximum", np.inf)
    if spec.dtype == bool:
        low, high = 0, 1
    return Box(low, high, spec.shape, spec.dtype)


def _as_specified(action: Any, spec: Any) -> Any:
    """A single number is NumPy's own: it passes the spec's check, and can be a key too."""
    if isinstance(spec, Mapping):
        return {key: _as_specified(action[key], part) for key, part in spec.items()}
    if isinstance(spec, tuple | list):
        parts = [_as_specified(*pair) for pair in zip(action, spec, strict=True)]
        return getattr(type(spec), "_make", type(spec))(parts)
    return np.array(action, spec.dtype).reshape(spec.shape)[()]


class _AsGymnasium:
    def __init__(self, env: Any, observe_discount: bool) -> None:
        self._env = self.as_given = env
        self._observes_discount = observe_discount
        self._action_spec = env.action_spec()
        self.spec = SimpleNamespace(id=type(env).__name__)
        self.action_space = _space_of(self._action_spec)
        self.observation_space = _space_of(env.observation_spec())
        if observe_discount:
            parts = {"observation": self.observation_space, "discount": Box(0, 1, ())}
            self.observation_space = Product(parts)
        #: Those that were not observed, by whether their step was LAST. Two show that they vary.
        self.discounts: dict[bool, set[float]] = {False: set(), True: set()}

    def _shown(self, observation: Any, discount: float) -> Any:
        joint = {"observation": observation, "discount": discount}
        return joint if self._observes_discount else observation

    def reset(self, seed: int | None = None) -> Any:
        return self._shown(self._env.reset().observation, 1.0), {}

    def step(self, action: Any) -> Any:
        step = self._env.step(_as_specified(action, self._action_spec))
        if step.first():
            raise Error(f"{self.spec.id} began a new episode before it gave a LAST step.")
        if isinstance(step.reward, Mapping) or np.size(step.reward) != 1:
            raise Error(
                f"{self.spec.id} pays more than one reward. Move them into its observation with a "
                "wrapper."
            )
        discount = 1.0 if step.discount is None else float(np.asarray(step.discount).item())
        terminated = step.last() and discount == 0
        seen = self.discounts[bool(step.last())]
        if len(seen) < 2 and not terminated and not self._observes_discount:
            seen.add(float(np.float32(discount)))
        reward = 0.0 if step.reward is None else step.reward
        return self._shown(step.observation, discount), reward, terminated, step.last(), {}


class DmEnv(Environment):
    """A LAST step is terminated if its discount is 0, and otherwise truncated. It takes no seed.

    With `observe_discount`, an observation is a dict of "observation" and "discount". Unless
    that is set either way, two of these pass only if they give one and the same discount.
    """

    _can_give_masks = False

    def __init__(
        self,
        env: Any,
        discretize: Discretize | None = None,
        actions: Sequence[Any] | None = None,
        *,
        observe_discount: bool | None = None,
    ) -> None:
        super().__init__(_AsGymnasium(env, bool(observe_discount)), discretize, actions)
        self._checks_discounts = observe_discount is None

    def run_notes(self) -> list[str]:
        note = (
            f"{self.name} gave discounts other than 1 that did not end it, and they were not "
            "compared. tracegap.adapters.DmEnv(env, observe_discount=True) compares them."
        )
        return [note] if any(each - {1} for each in self._env.discounts.values()) else []


def require_same_discounts(simulators: Sequence[Any]) -> None:
    """Refuses a pass where both sides state discounts, and those may differ."""
    sides = [each for each in simulators if isinstance(each, DmEnv) and each._checks_discounts]
    for is_last in (False, True):
        seen = [each._env.discounts[is_last] for each in sides]
        if len(seen) > 1 and all(seen) and len(discounts := set().union(*seen)) > 1:
            raise Error(
                f"the systems gave discounts of {min(discounts):g} and {max(discounts):g}, which "
                "were not compared, and nothing else was found to differ. Give each as "
                "tracegap.adapters.DmEnv(env, observe_discount=True), or with False to leave "
                "discounts out."
            )
