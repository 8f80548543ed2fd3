"""The parts of `tracegap.oracle`."""
