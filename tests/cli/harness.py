"""Runs the real executable."""

import csv
import json
import os
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = os.environ.get("TRACEGAP", str(ROOT / "build" / "tracegap"))
SHARED = Path(os.environ.get("TRACEGAP_SHARED", ROOT.parent / "shared"))
TIGERS = [str(ROOT / "examples" / f"tiger-{accuracy}.pomdp") for accuracy in (85, 75)]

EXAMPLES = ROOT / "examples"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="TRACEGAP_SHARED is not a folder")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + "\n"


def python(*arguments):
    return "exec:" + shlex.join([sys.executable, *map(str, arguments)])


def run(*arguments, **options):
    return subprocess.run(
        [EXECUTABLE, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        timeout=300,
        **options,
    )


def result_of(*arguments):
    done = run(*arguments, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == {"different": 1, "undecided": 2}.get(result.get("verdict"), 0)
    return result


def assert_refused(done, *phrases):
    assert done.returncode == 2
    assert done.stdout == ""
    for phrase in phrases:
        assert phrase in done.stderr


def shared_table(path):
    with (SHARED / path).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))
