"""A system that gives whole sequences, and cannot be steered."""

import inspect
from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any

import numpy as np

from tracegap import _core
from tracegap._recordings import log_of

_SOURCES_OF_CHANCE = ("seed", "rng")


def _while(goes_on: Callable[[], bool], episodes: Iterator[Any]) -> Iterator[Any]:
    for episode in episodes:
        yield episode
        if not goes_on():
            return


def _episode(drawn: Any) -> Any:
    """A single number is an episode of one step."""
    if getattr(drawn, "shape", None) == () and not isinstance(drawn, str):
        drawn = drawn.item()
    return [drawn] if isinstance(drawn, Number) else drawn


class Sampler:
    """Anything that returns independent sequences, such as a language model's sampler.

    `function(count)` returns so many episodes, in any form that `as_log` takes. A function that
    needs no argument returns one. A parameter `seed` is given a new whole number for each call,
    and one named `rng` a NumPy generator. With `complete`, where a sequence ends is compared too.
    """

    def __init__(
        self, function: Callable[..., Any], *, name: str | None = None, complete: bool = True
    ) -> None:
        self.function = function
        self.name = name or getattr(function, "__name__", "the sampler")
        self.complete = complete
        parameters = inspect.signature(function).parameters
        self._sources = [each for each in _SOURCES_OF_CHANCE if each in parameters]
        self._takes_count = any(
            each.name not in _SOURCES_OF_CHANCE
            and each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            and (each.default is each.empty or each.name in ("n", "count", "size"))
            for each in parameters.values()
        )

    def draw_log(
        self, count: int, seed: int, goes_on: Callable[[], bool] = lambda: True
    ) -> _core.Log:
        """Episodes that come one at a time end early once `goes_on` says no."""
        rng = np.random.default_rng(seed)

        def chance() -> dict[str, Any]:
            return {
                each: rng if each == "rng" else int(rng.integers(2**31)) for each in self._sources
            }

        if self._takes_count:
            episodes = self.function(count, **chance())
        else:
            episodes = (self.function(**chance()) for _ in range(count))
        if isinstance(episodes, Iterator):
            episodes = map(_episode, _while(goes_on, episodes))
        elif isinstance(episodes, list | tuple) or getattr(episodes, "shape", None) == (count,):
            episodes = map(_episode, episodes)
        return log_of(episodes, self.name, {"complete": bool(self.complete)})
