"""Writes the package's options.py and _core.pyi from the engine itself: CORE_LIBRARY FOLDER."""

import importlib
import sys
from pathlib import Path
from typing import Any, NamedTuple

from nanobind.stubgen import StubGen

HEADER = '''\
"""The keywords of each function, for type checkers. The build writes this file."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from tracegap._types import Adapting, Testing
from tracegap._types import Discretize as Discretize
from tracegap._types import Path as Path
'''


class Keywords(NamedTuple):
    """The options of a command, less those that its function takes by position or not at all."""

    command: str
    without: str = ""
    only: str = ""
    base: str = "TypedDict"


CLASSES = {
    "Reading": Keywords("info", "columns complete layout encoding max_memory"),
    "LogReading": Keywords("info", only="columns complete layout encoding max_memory"),
    "Info": Keywords("info"),
    "Horizon": Keywords("exact", only="horizon gamma"),
    "Limits": Keywords("psr", "drop output"),
    "Matching": Keywords("equiv", "rtol"),
    "Sampling": Keywords("batch", "output csv jobs diff time_limit tolerance measure histories"),
    "Diff": Keywords("diff", "policy", base="Testing"),
    "Compare": Keywords("compare", "policy", base="Testing"),
    "Replay": Keywords("replay", "witness policy", base="Testing"),
    "Evaluate": Keywords("evaluate", "policy exact tolerance measure", base="Adapting"),
    "Rank": Keywords("evaluate", "policy exact", base="Adapting"),
    "Exact": Keywords("exact"),
    "EvaluateExactly": Keywords("evaluate", only="start_node", base="Exact"),
    "Equiv": Keywords("equiv"),
    "Batch": Keywords("batch"),
    "Sweep": Keywords("sweep", "diff"),
    "Perturb": Keywords("perturb", "kind"),
    "Refine": Keywords("refine", base="Adapting"),
    "Psr": Keywords("psr"),
    "Search": Keywords("separate"),
    "Duality": Keywords("dual"),
    "Minimize": Keywords("minimize"),
    "Homing": Keywords("homing"),
}


def class_text(core: Any, name: str, keywords: Keywords) -> str:
    lines = [f"class {name}({keywords.base}, total=False):"]
    for option, kind, choices, default, help_text in core.options(keywords.command):
        if option in keywords.without.split() or option not in (keywords.only or option).split():
            continue
        lines.append(f"    {option}: {kind.format(choices)}")
        lines.append(f"    {help_text + (f' ({default})' if default else '')!r}")
    return "\n".join(lines)


def main(library: Path, folder: Path) -> None:
    # The package cannot be imported until this file exists, but its engine can.
    sys.path.append(str(library.parent))
    core = importlib.import_module("_core")
    classes = [class_text(core, name, keywords) for name, keywords in CLASSES.items()]
    stubs: Any = StubGen(core)
    stubs.put(core)
    for name, text in (
        ("options.py", "\n\n\n".join([HEADER.rstrip(), *classes]) + "\n"),
        ("_core.pyi", "# mypy: ignore-errors\n" + stubs.get()),
    ):
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
