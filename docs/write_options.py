"""Writes docs/options.md from the options' declarations. It needs the built package on the path."""

from pathlib import Path
from typing import NamedTuple

from tracegap import _core, commands

PAGE = Path(__file__).with_name("options.md")
HEADER = """\
# Options

<!-- written by docs/write_options.py -->

Each option stands under the first command that takes it, with its default in brackets, and
`tracegap COMMAND --help` lists all that one command takes. `--time-limit` is the keyword
`time_limit` in Python, and the field of that name in C++.
"""
#: The order of the page. The other commands follow by name.
LEADING = ["compare", "diff", "evaluate", "replay", "refine", "batch", "sweep", "perturb", "dual"]


class Option(NamedTuple):
    name: str
    kind: str
    choices: list[str]
    default: str
    help: str


def declared_options() -> dict[str, dict[str, Option]]:
    """By option, and then by each command that takes it."""
    functions = {name.replace("_", "-") for name in vars(commands)}
    found: dict[str, dict[str, Option]] = {}
    for command in [*LEADING, *sorted(functions - {*LEADING})]:
        try:
            options = [Option(*each) for each in _core.options(command)]
        except ValueError:
            continue  # The module's other names are no commands.
        for option in options:
            found.setdefault(option.name, {})[command] = option
    return found


def meaning(option: Option, first: Option | None) -> str:
    """Leaves out what `first` has already said."""
    default = "" if option.kind == "bool" else option.default
    if option.choices and default == ",".join(option.choices):
        default = "all"
    if first and first.help == option.help:
        return f"the default is {default or 'none'}."
    return option.help + (f" [{default}]." if default else ".")


def entry(by_command: dict[str, Option]) -> str:
    variants: list[Option] = []
    for option in by_command.values():
        if option not in variants:
            variants.append(option)
    first = variants[0]
    usage = f"--{first.name.replace('_', '-')} {'|'.join(first.choices)}".rstrip()
    lines = [f"- `{usage}`: {meaning(first, None)}"]
    for variant in variants[1:]:
        takers = ", ".join(f"`{name}`" for name, each in by_command.items() if each == variant)
        text = meaning(variant, first)
        lines.append(f"  In {takers}: {text[0].lower()}{text[1:]}")
    return "\n".join(lines)


def page() -> str:
    sections: dict[str, list[str]] = {}
    for by_command in declared_options().values():
        sections.setdefault(next(iter(by_command)), []).append(entry(by_command))
    return HEADER + "".join(
        f"\n## {command}\n\n" + "\n".join(entries) + "\n" for command, entries in sections.items()
    )


if __name__ == "__main__":
    PAGE.write_text(page())
