"""Simulators that run many episodes side by side.

All episodes begin at one reset, and one that has ended is ignored until the next. So it does not
matter when a simulator would begin its next episode.
"""

import copy
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.base import Adapter
from tracegap.adapters.layers import (
    FINAL_KEYS,
    LastObservation,
    env_name,
    layers_of,
    reset_answer,
    step_answer,
)
from tracegap.adapters.masks import Masks, mask_in, mask_method_of
from tracegap.adapters.spaces import stacked, unstacked
from tracegap.errors import Error

# Enough steps to move two pools with one seed far apart in their streams, in a few milliseconds.
_PARTING_STEPS = (200, 1000)


class Lanes(NamedTuple):
    """What a step returned, with an item for each episode."""

    observations: Sequence[Any]
    rewards: Sequence[Any]
    terminated: Sequence[bool]
    truncated: Sequence[bool]


class Batched(Adapter):
    """Keeps masked actions from being sent, and idle episodes from being read."""

    def __init__(
        self,
        name: str,
        observation_space: Any,
        action_space: Any,
        discretize: Discretize | None,
        actions: Sequence[Any] | None,
    ) -> None:
        super().__init__(
            name,
            self.checked_actions(name, observation_space, action_space, discretize, actions),
            discretize,
        )
        self._observation_space = observation_space
        self._action_space = action_space
        self.masks = Masks(name, action_space, self.action_values)
        self._offered: list[bytes | None] = []

    def _reset_lanes(self) -> Sequence[Any]:
        """The first observations."""
        raise NotImplementedError

    def _step_lanes(self, actions: Any) -> Lanes:
        raise NotImplementedError

    def _mask_candidates(self) -> Sequence[Sequence[Any]]:
        """For each episode as it now stands, what is in the places where a mask may be."""
        raise NotImplementedError

    def _batch_of(self, actions: Sequence[int]) -> Any:
        return stacked([self.action_values[action] for action in actions], self._action_space)

    def _any_gives_mask(self) -> bool:
        return any(map(self.masks.are_among, self._mask_candidates()))

    def has_mask(self) -> bool:
        self._reset_lanes()
        if self._any_gives_mask():
            return True
        # Some give their first mask after a step. If that fails, the run will too, and say so.
        with suppress(Exception):
            self._step_lanes(self._batch_of([0] * self.batch))
            return self._any_gives_mask()
        return False

    def _read_masks(self) -> None:
        self._offered = (
            list(map(self.masks.offered, self._mask_candidates()))
            if self.uses_masks
            else [None] * self.batch
        )

    def reset(self, count: int) -> list[int]:
        observations = self._reset_lanes()
        self._read_masks()
        return [self.sighting(observations[i], mask=self._offered[i]) for i in range(count)]

    def step(self, actions: list[int]) -> list[int]:
        # Every episode must take some action. One that is not read takes the first on offer.
        taken = [action if action > 0 else 0 for action in actions]
        taken += [0] * (self.batch - len(actions))
        barred = set()
        for i, mask in enumerate(self._offered) if self.uses_masks else ():
            if mask is not None and not mask[taken[i]]:
                barred.add(i)
                taken[i] = max(mask.find(1), 0)
        observations, rewards, terminated, truncated = self._step_lanes(self._batch_of(taken))
        self._read_masks()
        numbers = [0] * len(actions)
        for i, action in enumerate(actions):
            if action >= 0 and i in barred:
                numbers[i] = self.unavailable()
            elif action >= 0:
                numbers[i] = self.sighting(
                    observations[i], rewards[i], terminated[i], truncated[i], self._offered[i]
                )
        return numbers


def _without_flags(entry: Any) -> Any:
    """Gymnasium batches a dict in an info key by key, and adds "_key" to say who gave it."""
    if not isinstance(entry, Mapping):
        return entry
    return {
        key: _without_flags(part)
        for key, part in entry.items()
        if not (str(key).startswith("_") and key[1:] in entry)
    }


def _info_entries(info: Any, key: str, count: int) -> Sequence[Any]:
    """Each episode's entry, or None. Infos come as a dict of batches, or as a list of dicts."""
    if isinstance(info, list | tuple):
        return [each.get(key) for each in info]
    if not isinstance(info, Mapping) or key not in info:
        return [None] * count
    entries = unstacked(_without_flags(info[key]))
    given = info.get(f"_{key}", [True] * count)
    return [entry if is_given else None for entry, is_given in zip(entries, given, strict=True)]


class VectorEnvironment(Batched):
    """A Gymnasium vector environment with all its wrappers, in any autoreset mode."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        spaces = [
            getattr(env, f"single_{kind}_space", None) or getattr(env, f"{kind}_space")
            for kind in ("observation", "action")
        ]
        super().__init__(env_name(env), spaces[0], spaces[1], discretize, actions)
        self.batch = int(getattr(env, "num_envs", None) or len(env))
        self._env = env
        inner = getattr(env, "unwrapped", env)
        # Environments of one class can share a `metadata`, so the attribute comes first.
        mode = getattr(inner, "autoreset_mode", None) or getattr(env, "metadata", {}).get(
            "autoreset_mode"
        )
        self._resets_by_hand = getattr(mode, "value", mode) == "Disabled"
        self._mask_method = mask_method_of(env)
        # Asking a worker process for what it lacks would end it.
        if (
            self._mask_method is None
            and all(hasattr(inner, field) for field in ("env_fns", "autoreset_mode"))
            and all(inner.call("has_wrapper_attr", "action_masks"))
        ):
            self._mask_method = lambda: inner.call("action_masks")
        self._last = LastObservation(self.name)
        self._seed: int | None = None
        self._observations: list[Any] = []
        self._info_masks: list[Any] = []

    def seed(self, seed: int) -> None:
        self._seed = seed

    def _reset_all(self) -> Any:
        seed, self._seed = self._seed, None
        return self._env.reset() if seed is None else self._env.reset(seed=seed)

    def _keep(self, observations: Any, info: Any) -> None:
        self._observations = list(unstacked(observations, self._observation_space))
        self._info_masks = list(_info_entries(info, "action_mask", self.batch))

    def _mask_candidates(self) -> Sequence[Sequence[Any]]:
        asked = self._mask_method() if self._mask_method else [None] * self.batch
        return list(zip(asked, self._info_masks, map(mask_in, self._observations), strict=True))

    def _reset_lanes(self) -> Sequence[Any]:
        self._keep(*reset_answer(self.name, self._reset_all()))
        return self._observations

    def _step_lanes(self, actions: Any) -> Lanes:
        observations, *rest, info = step_answer(self.name, self._env.step(actions))
        rewards, terminated, truncated = (np.reshape(part, self.batch).tolist() for part in rest)
        ended = np.logical_or(terminated, truncated)
        self._keep(observations, info)
        shown = list(self._observations)
        for key in FINAL_KEYS:
            if isinstance(info, Mapping) and key not in info:
                continue
            for i, final in enumerate(_info_entries(info, key, self.batch)):
                if final is not None:
                    shown[i] = self._last.of(shown[i], final, ended[i])
        if self._resets_by_hand and ended.any():
            # The reset may write over the observations, and its info speaks only of new episodes.
            shown, masks = copy.deepcopy(shown), self._info_masks
            self._keep(*self._env.reset(options={"reset_mask": ended}))
            for i in np.flatnonzero(~ended).tolist():
                self._observations[i], self._info_masks[i] = shown[i], masks[i]
        return Lanes(shown, rewards, terminated, truncated)


def pool_in(env: Any) -> Any:
    """The EnvPool pool under any wrappers, or None."""
    pools = (each for each in layers_of(env) if hasattr(each, "all_env_ids"))
    return next((each for each in pools if hasattr(each, "recv")), None)


class EnvPool(VectorEnvironment):
    """A synchronous pool, made with env_type="gymnasium"."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        pool = pool_in(env)
        if pool.is_async:
            raise Error(
                "an asynchronous pool answers for only some episodes. Make it without batch_size."
            )
        if not hasattr(pool, "action_space"):
            raise Error('this pool speaks dm_env. Make it with env_type="gymnasium".')
        super().__init__(env, discretize, actions)
        self.name = type(pool).__name__

    def _reset_all(self) -> Any:
        # A pool is seeded when it is made, and two with one seed would not be independent. Random
        # steps move each to its own place in its streams.
        if self._seed is not None:
            draw = random.Random(self._seed)
            self._seed = None
            self._env.reset()
            choices = range(len(self.action_values))
            for _ in range(draw.randint(*_PARTING_STEPS)):
                self._env.step(self._batch_of(draw.choices(choices, k=self.batch)))
        return self._env.reset()
