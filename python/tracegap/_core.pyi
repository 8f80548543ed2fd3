from collections.abc import Callable, Iterable
from typing import Any, Final

from tracegap._types import Path
from tracegap.results import PolicyNode

class Error(Exception): ...

class Model:
    name: Final[str]
    states: Final[list[str]]
    actions: Final[list[str]]
    observations: Final[list[str]]
    notes: Final[list[str]]
    is_psr: Final[bool]
    has_rewards: Final[bool]
    start: Final[list[float]]
    def outcomes(self, state: int, action: int) -> list[tuple[int, int, float, float]]:
        """Each as the next state, the observation, the reward and the probability."""

class Log:
    name: Final[str]
    episodes: Final[int]
    steps: Final[int]
    has_rewards: Final[bool]
    actions: Final[list[str]]
    observations: Final[list[str]]
    notes: Final[list[str]]

class Policy:
    actions: Final[list[str]]
    observations: Final[list[str]]
    #: It starts at the first.
    nodes: Final[list[PolicyNode]]
    horizon: Final[int]
    gamma: Final[float]
    #: Whether it looks at the observation at reset before it acts.
    begins_at_reset: Final[bool]
    def action(self, observations: Iterable[str | int] = ()) -> str | None:
        """What it does after seeing these, or None if it has stopped."""
    def save(self, path: Path) -> None:
        """Writes the file that `policy_out` would."""

def run(
    command: str,
    operands: list[Any],
    keywords: dict[str, Any],
    reply: dict[str, Any],
    /,
    policy: Policy | Callable[[], Any] | None = None,
    replayed: list[tuple[Any, ...]] | str | None = None,
    show_line: Callable[[str], None] | None = None,
) -> None: ...
def parse(text: str | bytes, name: str, keywords: dict[str, Any], /) -> Model: ...
def parse_log(text: str, name: str, keywords: dict[str, Any], /) -> Log: ...
def log_from_columns(
    columns: list[tuple[str, Any, list[str]]], name: str, keywords: dict[str, Any], /
) -> Log: ...
def is_log_file(path: str, keywords: dict[str, Any], /) -> bool: ...
def model_from_arrays(*fields: Any) -> Model: ...
def action_sequence(actions: list[str], /) -> Policy: ...
def options(command: str, /) -> list[tuple[str, str, list[str], str, str]]: ...
def run_program(arguments: list[str], /) -> int: ...
