"""Environments that are pure JAX functions of a key and a state."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property
from itertools import chain
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from tracegap._types import Discretize
from tracegap.adapters import compiling
from tracegap.adapters.batched import Batched, Lanes, Rows
from tracegap.adapters.layout import Layout, Misfit
from tracegap.adapters.masks import mask_in
from tracegap.adapters.spaces import has_part, picked
from tracegap.errors import Error

if TYPE_CHECKING:
    from tracegap.adapters.jax_rollouts import Rollouts

# What a trial looks for shows at once, if at all, in some of a batch's episodes.
_TRIAL_STEPS = 16


class Jax(Batched):
    """Any environment that JAX can compile, given as two functions of one episode:

        reset(key) -> (observation, state)
        step(key, state, action) -> (observation, state, reward, terminated, truncated)

    `step` must return an episode's last observation, and not begin the next. `action_space` is a
    number of actions, or a space such as a `Box`. `action_mask(state)` flags the legal actions.
    """

    # A call into JAX costs about as much as reading this many episodes does.
    batch = 256
    _compile_clock = compiling.CLOCK
    _can_give_masks = False
    #: What a reference may refit, and what makes its `step` for other values of them.
    _params: Any = None
    _step_for: Callable[[Any], Callable[..., Any]]

    def __init__(
        self,
        reset: Callable[[Any], Any],
        step: Callable[[Any, Any, Any], Any],
        action_space: Any,
        *,
        name: str = "JAX environment",
        observation_space: Any = None,
        action_mask: Callable[[Any], Any] | None = None,
        discretize: Discretize | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        import jax

        if isinstance(action_space, int):
            action_space = SimpleNamespace(n=action_space)
        spaces = {"observation_space": observation_space, "action_space": action_space}
        super().__init__(
            SimpleNamespace(spec=SimpleNamespace(id=name), **spaces), discretize, actions
        )
        self._jax = jax
        self._own_reset = reset
        self._key = jax.random.key(0)
        self._states = None
        self._masks_of = action_mask and compiling.jit(jax.vmap(action_mask))
        self._compile(step)

    def _compile(self, step: Callable[[Any, Any, Any], Any]) -> None:
        """Nothing is traced until it is needed."""
        jax = self._jax
        self._own_step = step
        vars(self).pop("_shapes", None)
        self._rollouts: Rollouts | None = None
        if masks_of := self._masks_of:
            self._mask_method = lambda: np.asarray(masks_of(self._states))

        def reset_all(key: Any) -> Any:
            key, own = jax.random.split(key)
            return key, *jax.vmap(self._reset_lane)(jax.random.split(own, self.batch))

        def step_all(key: Any, states: Any, actions: Any) -> Any:
            key, own = jax.random.split(key)
            keys = jax.random.split(own, self.batch)
            observations, states, *rest = jax.vmap(self._step_lane)(keys, states, actions)
            return key, states, (observations, *rest)

        self._reset_all, self._step_all = compiling.jit(reset_all), compiling.jit(step_all)

    @cached_property
    def _shapes(self) -> Any:
        """Those of the observation and the state, at reset and then after a step."""
        jax = self._jax
        actions = self._batch_of(b"" if self.continuous_actions else [])

        def first_step(key: Any, action: Any) -> Any:
            first = self._checked("reset", self._own_reset(key), "observation, state")
            wanted = "observation, state, reward, terminated, truncated"
            return first, self._checked("step", self._own_step(key, first[1], action), wanted)[:2]

        action = jax.tree.map(lambda each: each[0], actions)
        return compiling.eval_shape(first_step, self._key, action)

    def _checked(self, function: str, answer: Any, wanted: str) -> Any:
        if not isinstance(answer, tuple | list) or len(answer) != len(wanted.split()):
            raise Error(f"{self.name}'s {function} must return ({wanted}).")
        return answer

    def _settled(self, state: Any) -> Any:
        """In types that serve at every step. A reset often leaves a float's 0 as an integer."""
        jnp = self._jax.numpy

        def settled(leaf: Any, first: Any, later: Any) -> Any:
            is_same = first.dtype == later.dtype
            leaf = jnp.asarray(leaf, later.dtype if is_same else jnp.result_type(first, later))
            return leaf if leaf.shape == later.shape else jnp.broadcast_to(leaf, later.shape)

        (_, first), (_, later) = self._shapes
        return self._jax.tree.map(settled, state, first, later)

    def _reset_lane(self, key: Any) -> Any:
        observation, state = self._own_reset(key)
        return observation, self._settled(state)

    def _step_lane(self, key: Any, state: Any, action: Any) -> Any:
        jnp = self._jax.numpy
        observation, following, *rest = self._own_step(key, state, action)
        reward, terminated, truncated = (jnp.reshape(part, ()) for part in rest)
        # A lane goes on stepping after its episode, and must not do so from an ending.
        has_ended = jnp.logical_or(terminated, truncated)
        state = self._jax.tree.map(
            lambda old, new: jnp.where(has_ended, old, new), state, self._settled(following)
        )
        return observation, state, reward, terminated.astype(bool), truncated.astype(bool)

    def _examples(self) -> list[Any]:
        """Zeros in the form of an observation, after a step and at reset."""
        zeros = self._jax.tree.map
        return [zeros(lambda x: np.zeros(x.shape, x.dtype), each) for each, _ in self._shapes[::-1]]

    def seed(self, seed: int) -> None:
        self._key = self._jax.random.key(seed)

    def _random_steps(self) -> Iterator[Lanes]:
        draw = np.random.default_rng(0)
        self._reset_lanes()
        return (self._step_lanes(self._random_batch(draw)) for _ in range(_TRIAL_STEPS))

    def _bars_actions(self) -> bool:
        """Some libraries have every environment give a mask, though it may never bar anything."""
        masks = self._mask_method
        return bool(masks and any(not masks().all() for _ in chain([0], self._random_steps())))

    def has_mask(self) -> bool:
        # A reset has no info, so a mask in one would not cover a whole episode.
        is_shown = any(mask_in(each) is not None for each in self._examples())
        return (is_shown or self._bars_actions()) and super().has_mask()

    def trial_observations(self, usable_actions: Sequence[int]) -> Generator[Any, None, None]:
        """Types are known without a run. Only floats that claim to be whole need one."""
        examples = self._examples()
        space = self._observation_space
        leaves = Layout(examples[0], space).leaves
        floats = [leaf for leaf in leaves if leaf.dtype.kind not in "biu"]
        if space is None and floats:
            self.shows_numbers = True
        yield from examples
        if any(leaf.is_whole for leaf in floats):
            yield from super().trial_observations(usable_actions)

    def read_as(self, layout: Layout | None) -> None:
        super().read_as(layout)
        # An adapter is compiled once, however often it is used.
        if layout and self._rollouts and layout.leaves != self._rollouts.layout.leaves:
            self._rollouts = None

    def _unstacked(self, batch: Any) -> Sequence[Any]:
        if isinstance(batch, np.ndarray):
            return list(batch)
        leaves, structure = self._jax.tree.flatten(batch)
        return [self._jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]

    def _reset_lanes(self) -> None:
        self._key, observations, self._states = self._reset_all(self._key)
        self._observations = Rows(self._jax.device_get(observations), self._unstacked)

    def _step_lanes(self, actions: Any) -> Lanes:
        self._key, self._states, shown = self._step_all(self._key, self._states, actions)
        observations, *rest = self._jax.device_get(shown)
        self._observations = Rows(observations, self._unstacked)
        return Lanes(self._observations, *rest)

    def step_copies(self, actions: list[int]) -> list[int]:
        with self._undone("_key"):
            self._states = self._jax.tree.map(self._rekeyed, self._states)
            return self.step(actions)

    def _rekeyed(self, leaf: Any) -> Any:
        """A key that a state carries would give every copy the same chance."""
        jax = self._jax
        if not jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            return leaf
        self._key, own = jax.random.split(self._key)
        salt = jax.random.bits(own)
        return jax.vmap(jax.random.fold_in, (0, None))(leaf.ravel(), salt).reshape(leaf.shape)

    def prepare_copies(self) -> None:
        for leaf in self._jax.tree.leaves(self._shapes[0][1]):
            if leaf.dtype == np.uint32 and leaf.shape == (2,):
                raise Error(
                    f"{self.name}'s state seems to carry a raw random key, which would give every "
                    "copy for moments= the same chance. Keep it as a typed key, from "
                    "jax.random.key or jax.random.wrap_key_data."
                )

    def _traced_action(self, chosen: Any) -> Any:
        if self.continuous_actions is None:
            table = self._jax.tree.map(self._jax.numpy.asarray, self._all_actions)
            return picked(table, chosen, self._action_space)
        layout = self.continuous_actions.layout
        types = [self._jax.dtypes.canonicalize_dtype(leaf.dtype) for leaf in layout.leaves]
        arrays = zip(layout.arrays(chosen), types, strict=True)
        return layout.built(array.astype(dtype) for array, dtype in arrays)

    def _roll_out(self, words: bytes, weights: bytes) -> Any:
        """For the engine, which steps it instead if this gives None."""
        from tracegap.adapters.jax_rollouts import Rollouts

        layout, continuous = self.observation_layout, self.continuous_actions
        is_plain = self._reads_whole_batches and not has_part(self._action_space, "OneOf")
        if layout is None or self.uses_masks or not is_plain or not words:
            return None
        actions = continuous.ranges if continuous else len(self.action_values)
        try:
            self._rollouts = self._rollouts or Rollouts(
                self._reset_lane, self._step_lane, layout, self._traced_action, actions
            )
            self._key, arrays = self._rollouts.run(self._key, words, weights)
        except Misfit as misfit:
            raise self._refusal(misfit) from None
        return arrays
