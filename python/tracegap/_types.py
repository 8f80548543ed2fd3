import os
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

Path = str | os.PathLike[str]
Discretize = Callable[[Any], Any]


class Adapting(TypedDict, total=False):
    """The keywords that only Python has, for its simulators."""

    discretize: Discretize | tuple[Discretize | None, Discretize | None]
    actions: Sequence[Any]
    action_mask: bool
