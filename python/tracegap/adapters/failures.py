"""Turns what the user's own code raises outside a run into the package's errors."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tracegap.errors import Error, SimulatorError


@contextmanager
def blamed_on(doing: str, kind: type[Error] = SimulatorError) -> Iterator[None]:
    """`doing` begins the message. The original exception is the error's cause."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise kind(f"{doing} raised {type(error).__name__}: {error}") from error


def close_later(cleanup: ExitStack, name: str, close: Callable[[], object]) -> None:
    def leave(failure: type[BaseException] | None, *_: object) -> None:
        # A simulator that has failed often cannot be closed either. The first fault matters.
        with blamed_on(f"closing {name}") if failure is None else suppress(Exception):
            close()

    cleanup.push(leave)
