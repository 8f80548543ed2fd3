"""What environments and their wrappers have in common, whether single or batched."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tracegap.errors import Error

# Where a simulator that resets itself in an episode's last step puts the last observation.
FINAL_KEYS = ("final_obs", "final_observation")


def layers_of(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    yield env
    inner = getattr(env, "__dict__", {}).get("env")
    if inner is not env and hasattr(inner, "step"):
        yield from layers_of(inner)


def env_name(env: Any) -> str:
    return str(
        getattr(getattr(env, "spec", None), "id", None)
        or type(getattr(env, "unwrapped", env)).__name__
    )


def _misfit(name: str, method: str, answer: Any, wanted: str) -> Error:
    given = f"{len(answer)} values" if isinstance(answer, tuple) else type(answer).__name__
    return Error(
        f"{name}'s {method} returned {given}, and Gymnasium's returns ({wanted}). "
        "Wrap an environment that was written for the old Gym, as the shimmy package does."
    )


def reset_answer(name: str, answer: Any) -> Any:
    if not isinstance(answer, tuple | list) or len(answer) != 2 or np.isscalar(answer[1]):
        raise _misfit(name, "reset", answer, "observation, info")
    return answer


def step_answer(name: str, answer: Any) -> Any:
    if not isinstance(answer, tuple | list) or len(answer) != 5:
        raise _misfit(name, "step", answer, "observation, reward, terminated, truncated, info")
    return answer


def are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(are_equal(first[k], second[k]) for k in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(are_equal, first, second))
    first, second = np.asarray(first), np.asarray(second)
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return bool(np.array_equal(first, second, equal_nan=are_floats))


class LastObservation:
    """Recovers the last observation of an episode from a simulator that has begun the next."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._is_kept_up = True

    def of(self, observation: Any, final: Any, ended: bool) -> Any:
        """`final` is from the info. gymnax gives it at every step, which shows if it is stale."""
        if not ended:
            self._is_kept_up = self._is_kept_up and are_equal(observation, final)
            return observation
        if not self._is_kept_up:
            raise Error(
                f"a wrapper of {self._name} changes the observation but not the info's "
                "final_observation, so an episode's last one is lost. Change both."
            )
        return final
