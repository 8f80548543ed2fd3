"""For test suites."""

from typing import Any

from typing_extensions import Unpack

from tracegap import options, results
from tracegap._engine import is_live
from tracegap.commands import compare

# Each takes some seconds on an ordinary system of its kind.
_STEPS = 500_000
_EPISODES = 20_000


def assert_same_behavior(
    first: Any, second: Any, **settings: Unpack[options.Compare]
) -> results.Comparison:
    """Fails, with the witness or the finding, if the systems are found different.

    The defaults suit a test: an early stop, an alpha of 0.001, and 500,000 steps, or for two models
    20,000 episodes. Passing shows only that no difference was found; the result says how far the
    search went.
    """
    __tracebackhide__ = True
    chosen: options.Compare = {"early_stop": True, "alpha": 0.001, **settings}
    if all(settings.get(budget) is None for budget in ("episodes", "steps", "time_limit")):
        if is_live(first) or is_live(second) or settings.get("method") == "transitions":
            chosen["steps"] = _STEPS
        else:
            chosen["episodes"] = _EPISODES
    result = compare(first, second, **chosen)
    if result.verdict == "different":
        raise AssertionError(str(result))
    return result
