import re
import subprocess

from harness import EXAMPLES, EXECUTABLE, ROOT


def test_the_worked_example_prints_what_it_shows(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/tracegap").symlink_to(EXECUTABLE)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", (ROOT / "README.md").read_text(), re.M)
    assert len(steps) == 3
    for command, shown in steps:
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode < 2
        assert set(shown.splitlines()) <= set(done.stdout.splitlines())
