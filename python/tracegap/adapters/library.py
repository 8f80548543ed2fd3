"""The base of the adapters for other libraries' environments."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from tracegap._types import Discretize
from tracegap.adapters.base import Adapter
from tracegap.adapters.continuous import actions_for
from tracegap.adapters.copies import Copier
from tracegap.adapters.layers import LastObservation, env_name
from tracegap.adapters.masks import Masks, mask_method_of


class LibraryAdapter(Adapter):
    """An environment that declares its spaces, and is seeded at reset, as in Gymnasium.

    A new library needs a subclass of `Environment`, `Batched` or `Jax`, and a case in
    `adapters._adapter_for`. Often it only has to put Gymnasium's face on the environment, as
    `DmEnv` does.
    """

    _can_give_masks = True
    _is_the_users = False

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        self._action_space = getattr(env, "single_action_space", None) or env.action_space
        own_space = getattr(env, "observation_space", None)
        self._observation_space = getattr(env, "single_observation_space", None) or own_space
        chosen = actions_for(self._action_space) if actions is None else actions
        super().__init__(env_name(env), chosen, discretize)
        self._env = env
        self.masks = Masks(self.name, self._action_space, self.action_values)
        self._mask_method = mask_method_of(env)
        self._last = LastObservation(self.name)
        self._seed: int | None = None
        self._copier: Copier | None = None

    def seed(self, seed: int) -> None:
        self._seed = seed
        if self._copier is not None:
            self._copier.seed(seed)

    def _reset_env(self) -> Any:
        seed, self._seed = self._seed, None
        return self._env.reset() if seed is None else self._env.reset(seed=seed)

    def _read_like(self, other: Any) -> None:
        super()._read_like(other)
        self.masks = other.masks

    def _probe_masks(self) -> Iterator[Sequence[Sequence[Any]]]:
        """After a reset and then a step, what each episode has where a mask may be."""
        raise NotImplementedError

    def has_mask(self) -> bool:
        probes = (any(map(self.masks.are_among, each)) for each in self._probe_masks())
        if next(probes):
            return True
        # Some give their first mask after a step. If that fails, the run will too, and say so.
        with suppress(Exception):
            return next(probes)
        return False

    def prepare_copies(self) -> None:
        self._copier = Copier(self.name, self._env)

    def step_copies(self, actions: list[int]) -> Any:
        assert self._copier is not None
        with self._copier.twin() as twin, self._undone("_plain"):
            self._env, self._mask_method = twin, self._mask_method and mask_method_of(twin)
            return self._step_numbers(actions)
