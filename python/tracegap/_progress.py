"""The progress bar, on standard error."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# A shorter run needs no bar.
_SECONDS_BEFORE_SHOWN = 1.0
# A notebook is sent each line, so they come no quicker than can be read.
_SECONDS_BETWEEN_LINES = 0.2


def _is_watched() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or bool(getattr(sys.stderr, "isatty", bool)())


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[str], None] | None]:
    """Gives what shows a line, if anything does, and wipes the last line afterwards."""
    if sys.stderr is None or not (_is_watched() if wanted is None else wanted):
        yield None
        return
    due = time.monotonic() + (_SECONDS_BETWEEN_LINES if wanted else _SECONDS_BEFORE_SHOWN)
    width = 0

    def show(line: str) -> None:
        nonlocal due, width
        if time.monotonic() < due:
            return
        due = time.monotonic() + _SECONDS_BETWEEN_LINES
        # A notebook knows no escape codes, so spaces cover the line before.
        line = line[: shutil.get_terminal_size().columns - 1]
        # A stream that cannot be written is no reason to lose a run.
        with suppress(Exception):
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
            width = max(width, len(line))

    try:
        yield show
    finally:
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
