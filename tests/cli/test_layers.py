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
        ("host/model", "host/formats/text.hpp"),
        ("host/paper", "host/estimate/learner.hpp"),
        ("host/batch", "tracegap/report.hpp"),
        ("host/commands", "host/model/names.hpp"),
        ("kernels/cpu", "host/base/text.hpp"),
        ("include/tracegap", "kernels/views.hpp"),
        ("host/model", "../api/devices.hpp"),
        ("host/unheard_of", "host/base/text.hpp"),
    ],
)
def test_any_other_include_is_found(folder, header, tmp_path):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "file.cpp").write_text(f'#include "{header}"\n')
    done = check(tmp_path)
    assert done.returncode == 1
    assert f"{folder}/file.cpp" in done.stderr
