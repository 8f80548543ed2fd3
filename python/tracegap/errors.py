"""What the package raises."""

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
