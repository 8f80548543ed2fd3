"""For test suites."""

from typing import Any

from typing_extensions import Unpack

from tracegap import options, results
from tracegap._engine import is_live, is_recorded
from tracegap.commands import compare

# Each takes some seconds on an ordinary system of its kind.
_STEPS = 500_000
_EPISODES = 20_000
_STEPS_TO_CERTIFY = 2_000_000
_EPISODES_TO_CERTIFY = 100_000_000


def assert_same_behavior(
    first: Any, second: Any, **settings: Unpack[options.Compare]
) -> results.Comparison:
    """Fails, with the witness or the finding, if the systems are found different.

    It also fails, with the reason, if the run is undecided.

    The defaults suit a test: an early stop, an alpha of 0.001, and 500,000 steps, or for two models
    20,000 episodes. A log is read whole. Passing shows only that no difference was found; the
    result says how far the search went.

    With `within`, it passes only once the divergence is shown to be below that. It stops then, so
    its budget is larger: 2,000,000 steps, or for two models 100,000,000 episodes.
    """
    __tracebackhide__ = True
    chosen: options.Compare = {"early_stop": True, "alpha": 0.001, **settings}
    certifies = settings.get("within") is not None
    has_budget = any(settings.get(each) is not None for each in ("episodes", "steps", "time_limit"))
    if not (has_budget or is_recorded(first, settings) or is_recorded(second, settings)):
        if is_live(first) or is_live(second) or settings.get("method") == "transitions":
            chosen["steps"] = _STEPS_TO_CERTIFY if certifies else _STEPS
        else:
            chosen["episodes"] = _EPISODES_TO_CERTIFY if certifies else _EPISODES
    result = compare(first, second, **chosen)
    if result.verdict != ("close" if certifies else "undetected"):
        text, reason = str(result), result.shortfall or ""
        raise AssertionError(text if reason in text else f"{text}\n{reason}")
    return result
