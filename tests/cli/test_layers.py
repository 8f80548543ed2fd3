import subprocess
import sys

import pytest
from harness import ROOT


def check(root):
    return subprocess.run(
        [sys.executable, ROOT / "scripts/check-layers", root], capture_output=True, text=True
    )


def test_includes_point_down():
    done = check(ROOT)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("host/systems/model", "host/io/text/csv.hpp"),
        ("host/belief/proof", "host/methods/histories/learner.hpp"),
        ("host/tools/batch", "tracegap/report.hpp"),
        ("host/cli/commands", "host/systems/model/names.hpp"),
        ("kernels/cpu", "host/core/text.hpp"),
        ("include/tracegap", "kernels/views.hpp"),
        ("host/systems/model", "../api/devices.hpp"),
        ("host/unheard_of", "host/core/text.hpp"),
    ],
)
def test_any_other_include_is_found(folder, header, tmp_path):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "file.cpp").write_text(f'#include "{header}"\n')
    done = check(tmp_path)
    assert done.returncode == 1
    assert f"{folder}/file.cpp" in done.stderr


def test_a_circle_within_a_layer_is_found(tmp_path):
    for folder, other in [("paper", "tree"), ("tree", "paper")]:
        (tmp_path / "host/methods" / folder).mkdir(parents=True)
        text = f'#include "host/methods/{other}/file.hpp"\n'
        (tmp_path / "host/methods" / folder / "file.hpp").write_text(text)
    done = check(tmp_path)
    assert done.returncode == 1
    assert "in a circle" in done.stderr
