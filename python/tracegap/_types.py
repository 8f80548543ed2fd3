import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypedDict

from tracegap._core import Policy

Path = str | os.PathLike[str]
Discretize = Callable[[Any], Any]
#: With None, only the kinds of simulator that are known to be safe to copy are restored.
Restore = Callable[[Any, Any], Any] | bool | None


class Predicts(Protocol):
    @property
    def predict(self) -> Callable[..., Any]: ...


#: A file, the `policy` of a result, a list of actions, a function from an observation to an
#: action, or an object that predicts one as in Stable-Baselines3.
PolicyLike = Path | Policy | Iterable[Any] | Callable[[Any], Any] | Predicts


class Adapting(TypedDict, total=False):
    """The keywords that only Python has, for its simulators."""

    discretize: Discretize | tuple[Discretize | None, Discretize | None]
    actions: Sequence[Any] | Any
    action_mask: bool
    restore: Restore | tuple[Restore, Restore]
    parameters: Sequence[str]
    progress: bool


class Testing(Adapting, total=False):
    policy: PolicyLike
