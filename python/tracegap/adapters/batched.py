"""Simulators that run many episodes side by side.

All episodes begin at one reset, and one that has ended is ignored until the next. So it does not
matter when a simulator would begin its next episode.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters.base import BARRED, Actions, Block, Ending
from tracegap.adapters.layers import FINAL_KEYS, batch_under, checked_answer, layers_of
from tracegap.adapters.layout import Layout, Misfit
from tracegap.adapters.library import LibraryAdapter
from tracegap.adapters.masks import mask_in
from tracegap.adapters.spaces import is_a, picked, stacked, unstacked
from tracegap.errors import Error

# Enough steps to move two pools with one seed far apart in their streams, in a few milliseconds.
_PARTING_STEPS = (200, 1000)


class Rows:
    """A batch of observations. It is taken apart only if one episode's is asked for."""

    def __init__(self, batch: Any, split: Callable[[Any], Sequence[Any]] | None) -> None:
        """With no `split`, the batch is a list of observations."""
        self.batch = batch
        self._split = split
        #: By episode, those that stand in for the batch's own.
        self.replaced: dict[int, Any] = {}

    @cached_property
    def _apart(self) -> Sequence[Any]:
        return self._split(self.batch) if self._split else self.batch

    def __getitem__(self, episode: int) -> Any:
        return self.replaced[episode] if episode in self.replaced else self._apart[episode]

    def numbers(self, layout: Layout, count: int) -> Any:
        if self._split is None:
            return np.array([layout.numbers(self[i]) for i in range(count)])
        numbers = layout.numbers(self.batch, (count,))
        for episode, observation in self.replaced.items():
            numbers[episode] = layout.numbers(observation)
        return numbers


class Lanes(NamedTuple):
    """What a step returned. The last three are arrays, with an item for each episode."""

    observations: Rows
    rewards: Any
    terminated: Any
    truncated: Any


class Batched(LibraryAdapter):
    """Keeps masked actions from being sent, and idle episodes from being read."""

    #: A subclass keeps these two as of the latest reset or step.
    _observations: Rows
    _info_masks: Any = None

    def _reset_lanes(self) -> None:
        raise NotImplementedError

    def _step_lanes(self, actions: Any) -> Lanes:
        raise NotImplementedError

    def _mask_candidates(self) -> Sequence[Sequence[Any]]:
        """For each episode as it now stands, what is in the places where a mask may be."""
        nothing = [None] * self.batch
        asked = self._mask_method() if self._mask_method else nothing
        shown = [mask_in(self._observations[i]) for i in range(self.batch)]
        return list(zip(asked, self._info_masks or nothing, shown, strict=True))

    @cached_property
    def _all_actions(self) -> Any:
        return stacked(self.action_values, self._action_space)

    def _batch_of(self, actions: Actions) -> Any:
        """Every episode must take some action, so one that is not read takes the first."""
        if isinstance(actions, bytes):
            assert self.continuous_actions is not None
            return self.continuous_actions.batch(self.continuous_actions.rows(actions), self.batch)
        taken = np.zeros(self.batch, int)
        taken[: len(actions)] = actions
        return picked(self._all_actions, np.maximum(taken, 0), self._action_space)

    def _random_batch(self, draw: np.random.Generator) -> Any:
        among = range(len(self.action_values))
        return self._batch_of(self._random_actions(draw, self.batch, among))

    def _probe_masks(self) -> Iterator[Sequence[Sequence[Any]]]:
        self._reset_lanes()
        yield self._mask_candidates()
        self._step_lanes(self._batch_of(b"" if self.continuous_actions else []))
        yield self._mask_candidates()

    def _read_masks(self) -> None:
        self._offered = [b""] * self.batch
        if self.uses_masks:
            self._offered = list(map(self.masks.offered, self._mask_candidates()))

    def reset(self, count: int) -> list[int]:
        self._reset_lanes()
        self._read_masks()
        return [self.sighting(self._observations[i], mask=self._offered[i]) for i in range(count)]

    def _take(self, actions: Actions) -> tuple[Lanes, set[int]]:
        """Also gives the episodes whose action was barred. They took the first on offer."""
        barred = set()
        if self.uses_masks and not isinstance(actions, bytes):
            actions = [max(action, 0) for action in actions] + [0] * (self.batch - len(actions))
            for i, mask in enumerate(self._offered):
                if mask and not mask[actions[i]]:
                    barred.add(i)
                    actions[i] = max(mask.find(1), 0)
        lanes = self._step_lanes(self._batch_of(actions))
        self._read_masks()
        return lanes, barred

    def step(self, actions: Actions) -> list[int]:
        (observations, *rest), barred = self._take(actions)
        rewards, terminated, truncated = (part.tolist() for part in rest)
        shown = (rewards, terminated, truncated, self._offered)
        numbers = [0] * len(idle := self._idle_among(actions))
        for i, (is_idle, reward, ends, is_cut, mask) in enumerate(zip(idle, *shown, strict=False)):
            if not is_idle and i in barred:
                numbers[i] = self.unavailable()
            elif not is_idle:
                numbers[i] = self.sighting(observations[i], reward, ends, is_cut, mask)
        return numbers

    def _step_numbers(self, actions: Actions) -> Any:
        return self.step(actions)

    @cached_property
    def _reads_whole_batches(self) -> bool:
        return self._keeps(Batched, "reset", "step", "sighting")

    def _block_of(self, observations: Rows, rewards: Any, endings: Any, count: int) -> Block:
        assert self.observation_layout is not None
        try:
            numbers = observations.numbers(self.observation_layout, self.batch)
        except Misfit as misfit:
            raise self._refusal(misfit) from None
        masks = self._offered[:count] if self.uses_masks else ()
        return Block(numbers[:count], rewards[:count], endings[:count], masks)

    def _reset_block(self, count: int) -> Block:
        if not self._reads_whole_batches:
            return super()._reset_block(count)
        self._reset_lanes()
        self._read_masks()
        return self._block_of(self._observations, [0.0] * count, [Ending.NONE] * count, count)

    def _step_block(self, actions: Actions) -> Block:
        if not self._reads_whole_batches:
            return super()._step_block(actions)
        (observations, rewards, terminated, truncated), barred = self._take(actions)
        endings = np.where(terminated, Ending.TERMINATED, np.where(truncated, Ending.TRUNCATED, 0))
        endings[list(barred)] = BARRED
        continuous = self.continuous_actions
        count = len(actions) // (8 * len(continuous.ranges) if continuous else 1)
        return self._block_of(observations, rewards.astype(float).tolist(), endings.tolist(), count)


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
        super().__init__(env, discretize, actions)
        self.batch = int(getattr(batch_under(env), "num_envs", None) or len(env))
        inner = getattr(env, "unwrapped", env)
        # Environments of one class can share a `metadata`, so the attribute comes first.
        mode = getattr(inner, "autoreset_mode", None) or getattr(env, "metadata", {}).get(
            "autoreset_mode"
        )
        mode = getattr(mode, "value", mode)
        self._resets_by_hand = mode == "Disabled"
        # Isaac Lab's older ones state no mode.
        self._resets_at_once = mode == "SameStep" or (
            not mode and hasattr(inner, "max_episode_length_s")
        )
        self._has_lost_observations = False

    def run_notes(self) -> list[str]:
        note = (
            f"{self.name} resets in an episode's last step and gave no final_obs in its info, so "
            "that step shows the next episode's start. Isaac Lab gives it with compute_final_obs."
        )
        return [note] if self._has_lost_observations else []

    def _rows(self, observations: Any) -> Rows:
        space = self._observation_space
        has_parts = isinstance(observations, tuple) and (space is None or is_a(space, "Tuple"))
        if isinstance(observations, tuple | list) and not has_parts:
            return Rows(observations, None)
        return Rows(observations, lambda batch: unstacked(batch, space))

    def _keep(self, observations: Any, info: Any) -> None:
        self._observations = self._rows(observations)
        self._info_masks = list(_info_entries(info, "action_mask", self.batch))

    def _reset_lanes(self) -> None:
        self._keep(*checked_answer(self.name, "reset", self._reset_env()))

    def _step_lanes(self, actions: Any) -> Lanes:
        observations, *rest, info = checked_answer(self.name, "step", self._env.step(actions))
        rewards, terminated, truncated = (np.array(part).reshape(self.batch) for part in rest)
        ended = np.logical_or(terminated, truncated)
        self._keep(observations, info)
        resets = self._resets_by_hand and ended.any()
        # A reset may write over the observations.
        shown = self._rows(copy.deepcopy(observations) if resets else observations)
        for key in FINAL_KEYS:
            # ALE and Isaac Lab fill "final_obs" for all lanes, with anything for those that go on.
            lanes = np.flatnonzero(ended).tolist() if key == "final_obs" else range(self.batch)
            if lanes and (not isinstance(info, Mapping) or key in info):
                finals = _info_entries(info, key, self.batch)
                for i in (i for i in lanes if finals[i] is not None):
                    shown.replaced[i] = self._last_observation(shown[i], finals[i], ended[i])
        self._has_lost_observations |= self._resets_at_once and not shown.replaced and ended.any()
        if resets:
            # Its info speaks only of new episodes.
            shown.replaced, masks = copy.deepcopy(shown.replaced), self._info_masks
            self._keep(*self._env.reset(options={"reset_mask": ended}))
            for i in np.flatnonzero(~ended).tolist() if self.uses_masks else ():
                self._observations.replaced[i], self._info_masks[i] = shown[i], masks[i]
        return Lanes(shown, rewards, terminated, truncated)


class _AsVectorEnvironment:
    """Puts Gymnasium's face on a `VecEnv` of Stable-Baselines3."""

    autoreset_mode = "SameStep"

    def __init__(self, venv: Any) -> None:
        self.venv, self.num_envs = venv, venv.num_envs
        self.spec = SimpleNamespace(id=type(venv.unwrapped).__name__)
        self.action_space, self.observation_space = venv.action_space, venv.observation_space
        self._has_masks = venv.has_attr("action_masks")

    def action_masks(self) -> Any:
        return self.venv.env_method("action_masks") if self._has_masks else [None] * self.num_envs

    def _reset_infos(self) -> Any:
        """A wrapper has its own, which stay empty."""
        return getattr(self.venv.unwrapped, "reset_infos", self.venv.reset_infos)

    def reset(self, seed: int | None = None) -> Any:
        if seed is not None:
            self.venv.seed(seed)
        return self.venv.reset(), self._reset_infos()

    def step(self, actions: Any) -> Any:
        observations, rewards, dones, infos = self.venv.step(actions)
        is_cut = np.array([info.get("TimeLimit.truncated", False) for info in infos])
        infos = [
            {**first, "final_obs": info.get("terminal_observation")} if is_done else info
            for info, first, is_done in zip(infos, self._reset_infos(), dones, strict=True)
        ]
        return observations, rewards, np.greater(dones, is_cut), dones, infos


class StableBaselines(VectorEnvironment):
    """A `VecEnv` of Stable-Baselines3, with all its wrappers."""

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        super().__init__(_AsVectorEnvironment(env), discretize, actions)


def pool_in(env: Any) -> Any:
    """The EnvPool pool under any wrappers, or None."""
    pools = (each for each in layers_of(env) if hasattr(each, "all_env_ids"))
    return next((each for each in pools if hasattr(each, "recv")), None)


class EnvPool(VectorEnvironment):
    """A synchronous pool, made with env_type="gymnasium"."""

    _can_give_masks = False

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

    def _reset_env(self) -> Any:
        # A pool is seeded when it is made, and two with one seed would not be independent. Random
        # steps move each to its own place in its streams.
        if self._seed is not None:
            draw = np.random.default_rng(self._seed)
            self._seed = None
            self._env.reset()
            for _ in range(draw.integers(*_PARTING_STEPS)):
                self._env.step(self._random_batch(draw))
        return self._env.reset()
