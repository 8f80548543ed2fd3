"""Counts the seconds that JAX spends on compiling, which a time limit leaves out."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any


class CompileClock(threading.local):
    """One serves all the adapters of a thread."""

    #: Whoever counts these seconds sets them to 0.
    unclaimed = 0.0
    _total = 0.0
    _traces = 0

    def without_compiling(self) -> float:
        """The time, on a clock that stands still while JAX compiles."""
        return time.perf_counter() - self._total

    def timed(self, transform: Callable[[Any], Any], function: Any) -> Callable[..., Any]:
        """`transform(function)`, as by `jax.jit`. A call counts if it runs the Python code."""

        def traced(*arguments: Any) -> Any:
            self._traces += 1
            return function(*arguments)

        transformed = transform(traced)

        def call(*arguments: Any) -> Any:
            began, traces = self.without_compiling(), self._traces
            answer = transformed(*arguments)
            if self._traces > traces:
                seconds = self.without_compiling() - began
                self._total += seconds
                self.unclaimed += seconds
            return answer

        return call


CLOCK = CompileClock()


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    import jax

    return CLOCK.timed(jax.jit, function)


def eval_shape(function: Callable[..., Any], *arguments: Any) -> Any:
    import jax

    return CLOCK.timed(lambda traced: partial(jax.eval_shape, traced), function)(*arguments)
