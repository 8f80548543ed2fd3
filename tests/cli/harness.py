"""Runs the real executable."""

import csv
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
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


def lines_in(path):
    rows = [
        json.loads(line) | {"seconds": 0, "device": ""} for line in path.read_text().splitlines()
    ]
    return sorted(rows, key=lambda row: row["row"])


def under_mpi(ranks, *arguments):
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
    local = ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    done = subprocess.run(
        [*launcher, *local, EXECUTABLE, *arguments],
        capture_output=True,
        text=True,
        timeout=300,
        # Open MPI does not free all that it takes.
        env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"},
    )
    if "this build has no MPI" in done.stderr:
        pytest.skip("this build has no MPI")
    return done


def killed_part_way(output, *arguments):
    with subprocess.Popen([EXECUTABLE, *arguments, "-o", output]) as process:
        while process.poll() is None and (
            not output.exists() or output.read_text().count("\n") < 2
        ):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    return output.read_text().count("\n")
