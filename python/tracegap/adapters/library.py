"""Gymnasium's interface, on which the adapters for other libraries' environments build."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tracegap._types import Discretize
from tracegap.adapters.base import Adapter, Block
from tracegap.adapters.continuous import actions_for
from tracegap.adapters.copies import Copier
from tracegap.adapters.layers import batch_under, checked_answer, env_name
from tracegap.adapters.layout import Layout
from tracegap.adapters.masks import Masks, mask_in, mask_method_of
from tracegap.adapters.tensors import OnHost, device_for_actions
from tracegap.adapters.values import are_equal
from tracegap.errors import Error


class LibraryAdapter(Adapter):
    """An environment that declares its spaces, and is seeded at reset, as in Gymnasium.

    A new library needs a subclass of `Environment`, `Batched` or `Jax`, and a case in
    `adapters._adapter_for`. Often it only has to put Gymnasium's face on the environment, as
    `DmEnv` does.
    """

    _can_give_masks = True
    _is_the_users = False
    _was_reset = False

    def __init__(
        self, env: Any, discretize: Discretize | None = None, actions: Sequence[Any] | None = None
    ) -> None:
        lanes = batch_under(env)
        self._action_space = getattr(lanes, "single_action_space", None) or env.action_space
        own_space = getattr(env, "observation_space", None)
        self._observation_space = getattr(lanes, "single_observation_space", None) or own_space
        chosen = actions_for(self._action_space) if actions is None else actions
        super().__init__(env_name(env), chosen, discretize)
        self._env = env
        self.masks = Masks(self.name, self._action_space, self.action_values)
        self._mask_method = mask_method_of(env)
        self._info_keeps_up = True
        self._seed: int | None = None
        self._copier: Copier | None = None

    def seed(self, seed: int) -> None:
        self._seed = seed
        if self._copier is not None:
            self._copier.seed(seed)

    def _reset_env(self) -> Any:
        seed, self._seed = self._seed, None
        answer = self._env.reset() if seed is None else self._env.reset(seed=seed)
        if not self._was_reset:
            self._was_reset = True
            observation = checked_answer(self.name, "reset", answer)[0]
            device = device_for_actions(self._env, observation, not hasattr(self, "step_one"))
            if device is not None:
                self._env = OnHost(self._env, device)
                return OnHost.received(answer)
        return answer

    def _last_observation(self, observation: Any, final: Any, ended: bool) -> Any:
        """An episode's, where the simulator has begun the next and put `final` in its info."""
        if not ended:
            # gymnax gives it at every step, which shows if it is stale.
            self._info_keeps_up = self._info_keeps_up and are_equal(observation, final)
        elif not self._info_keeps_up:
            raise Error(
                f"a wrapper of {self.name} changes the observation but not the info's "
                "final_observation, so an episode's last one is lost. Change both."
            )
        return final if ended else observation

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
        self._copier = Copier(
            self.name, self._env.env if isinstance(self._env, OnHost) else self._env
        )

    def step_copies(self, actions: list[int]) -> Any:
        assert self._copier is not None
        with self._copier.twin() as twin, self._undone("_plain", "_info_keeps_up"):
            self._env = OnHost(twin, self._env.device) if isinstance(self._env, OnHost) else twin
            self._mask_method = self._mask_method and mask_method_of(twin)
            return self._step_numbers(actions)


class Environment(LibraryAdapter):
    """A Gymnasium environment, with all its wrappers."""

    _offered = b""
    #: Whether a step's answer is its own key in `_known`. Calling `sighting` would then cost a good
    #: part of a quick step.
    _plain = False

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self.read_as(self.observation_layout)
        is_changed = self.discretize or self.uses_masks or self.observation_layout
        self._plain = not is_changed and self._keeps(Environment, "sighting")

    def read_as(self, layout: Layout | None) -> None:
        super().read_as(layout)
        self._plain, self._offered = False, b""

    def _probe_masks(self) -> Iterator[Sequence[Sequence[Any]]]:
        yield [self._mask_candidates(*checked_answer(self.name, "reset", self._reset_env()))]
        continuous = self.continuous_actions
        action = continuous.lowest() if continuous else self.action_values[0]
        observation, *_, info = self._env.step(action)
        yield [self._mask_candidates(observation, info)]

    def _mask_candidates(self, observation: Any, info: Any) -> list[Any]:
        return [self._mask_method and self._mask_method(), mask_in(info), mask_in(observation)]

    def _see(self, answer: Any) -> int:
        observation, reward, terminated, truncated, info = checked_answer(self.name, "step", answer)
        ended = bool(terminated or truncated)
        if self.uses_masks and not ended:
            self._offered = self.masks.offered(self._mask_candidates(observation, info))
        if isinstance(info, Mapping) and info.get("final_observation") is not None:
            self._plain = False
            observation = self._last_observation(observation, info["final_observation"], ended)
        return self.sighting(observation, reward, terminated, truncated, mask=self._offered)

    def reset_one(self) -> int:
        observation, info = checked_answer(self.name, "reset", self._reset_env())
        return self._see((observation, 0.0, False, False, info))

    def step_one(self, action: Any) -> int:
        if self._offered and not self._offered[action]:
            return self.unavailable()
        answer = self._env.step(action if self.continuous_actions else self.action_values[action])
        if self._plain:
            try:
                return self._known[answer[:-1]]
            except KeyError:
                pass
            except TypeError:
                self._plain = False
        return self._see(answer)

    def _direct_step(self) -> Callable[[Any], Any] | None:
        is_simple = self.observation_layout and self.observation_layout.is_one_array
        is_direct = is_simple and self._keeps(Environment, "step_one", "sighting")
        return self._env.step if is_direct and not self.uses_masks else None

    def _block_of_answer(self, answer: Any) -> Block:
        """For an answer of the direct step that the engine cannot read itself."""
        return self._block([self._see(answer)])
