"""What the package raises, also for an exception from the user's own code."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tracegap._core import Error
from tracegap.results import Comparison

__all__ = ["Error", "InputError", "SimulatorError"]


class InputError(Error):
    """A fault in a file. `line` is 0 where it is with the file as a whole."""

    def __init__(self, message: str, file: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class SimulatorError(Error):
    """A simulator failed during a run. The verdict of `result`, the run so far, holds."""

    def __init__(self, message: str, result: Comparison | None = None) -> None:
        super().__init__(message)
        self.result = result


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
