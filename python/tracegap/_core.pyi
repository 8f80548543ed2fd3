from collections.abc import Callable, Iterable
from typing import Any

from tracegap._types import Path
from tracegap.results import PolicyNode

class Error(Exception): ...

class Model:
    @property
    def name(self) -> str: ...
    @property
    def states(self) -> list[str]: ...
    @property
    def actions(self) -> list[str]: ...
    @property
    def observations(self) -> list[str]: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def is_psr(self) -> bool: ...
    @property
    def start(self) -> list[float]: ...
    def outcomes(self, state: int, action: int) -> list[tuple[int, int, float, float]]:
        """Each as the next state, the observation, the reward and the probability."""

class Policy:
    @property
    def actions(self) -> list[str]: ...
    @property
    def observations(self) -> list[str]: ...
    @property
    def nodes(self) -> list[PolicyNode]:
        """It starts at the first."""
    @property
    def horizon(self) -> int: ...
    @property
    def gamma(self) -> float: ...
    @property
    def begins_at_reset(self) -> bool:
        """Whether it looks at the observation at reset before it acts."""
    def action(self, observations: Iterable[str | int] = ()) -> str | None:
        """What it does after seeing these, or None if it has stopped."""
    def save(self, path: Path) -> None:
        """Writes the file that `policy_out` would."""

def run(
    command: str,
    operands: list[Any],
    keywords: dict[str, str | list[str]],
    reply: dict[str, Any],
    /,
    policy: Policy | None,
    agent: Callable[[], Any] | None,
    replayed: list[tuple[Any, ...]] | str | None,
    show_line: Callable[[str], None] | None,
) -> None: ...
def parse(text: str, name: str, keywords: dict[str, str | list[str]], /) -> Model: ...
def model_from_arrays(*fields: Any) -> Model: ...
def action_sequence(actions: list[str], /) -> Policy: ...
def options(command: str, /) -> list[tuple[str, str, list[str], str, str]]: ...
def run_program(arguments: list[str], /) -> int: ...
