"""For test suites."""

from typing import Any

from typing_extensions import Unpack

from tracegap import options, results
from tracegap.commands import compare


def assert_same_behavior(
    first: Any, second: Any, **settings: Unpack[options.Compare]
) -> results.Comparison:
    """Fails, with the witness, if the systems are found different.

    The defaults suit a test: 20,000 episodes, an early stop, and an alpha of 0.001. Passing shows
    only that no difference was found; the result says how far the search went.
    """
    __tracebackhide__ = True
    chosen: options.Compare = {"episodes": 20_000, "early_stop": True, "alpha": 0.001, **settings}
    result = compare(first, second, **chosen)
    if result.verdict == "different":
        raise AssertionError(str(result))
    return result
