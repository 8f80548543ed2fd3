"""What environments and their wrappers have in common, whether single or batched."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tracegap.errors import Error

#: Where a simulator that resets itself in an episode's last step puts the last observation.
FINAL_KEYS = ("final_obs", "final_observation")


def layers_of(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    yield env
    inner = getattr(env, "__dict__", {}).get("env")
    if inner is not env and hasattr(inner, "step"):
        yield from layers_of(inner)


def batch_under(env: Any) -> Any:
    """Isaac Lab's are batches, in wrappers for a single environment that hide their spaces."""
    inner = getattr(env, "unwrapped", env)
    is_hidden = hasattr(inner, "single_action_space") and not hasattr(env, "single_action_space")
    is_batch = is_hidden and env.action_space == inner.action_space != inner.single_action_space
    return inner if is_batch else env


def env_name(env: Any) -> str:
    return str(
        getattr(getattr(env, "spec", None), "id", None)
        or type(getattr(env, "unwrapped", env)).__name__
    )


def checked_answer(name: str, method: str, answer: Any) -> Any:
    """What "reset" or "step" returned, if that is in Gymnasium's form."""
    size = len(answer) if isinstance(answer, tuple | list) else 0
    if size == 5 if method == "step" else size == 2 and not np.isscalar(answer[1]):
        return answer
    given = f"{len(answer)} values" if isinstance(answer, tuple) else type(answer).__name__
    between = "reward, terminated, truncated, " if method == "step" else ""
    raise Error(
        f"{name}'s {method} returned {given}, and Gymnasium's returns "
        f"(observation, {between}info). Wrap an environment that was written for the old Gym, as "
        "the shimmy package does."
    )
