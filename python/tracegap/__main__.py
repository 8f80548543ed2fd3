"""The `tracegap` command."""

import signal
import sys

from tracegap import _core


def main() -> None:
    # Python's own handler would never get its turn while the engine runs.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.run_program(sys.argv[1:]))


if __name__ == "__main__":
    main()
