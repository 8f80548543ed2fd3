import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("guide", ["logs", "samplers", "refine", "closeness", "moments", "porting"])
def test_a_guides_code_runs(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / f"docs/{guide}.md").read_text()
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.S)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            command = re.sub("^tracegap", f"{sys.executable} -m tracegap", line)
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == line.endswith("# exits 1"), done.stderr


def test_the_speculative_samplers_on_a_small_language_model():
    path = ROOT / "examples/speculative_sampling.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    target = np.random.default_rng(0).dirichlet(np.full(50, 0.1), 51)
    draft = np.sqrt(target) / np.sqrt(target).sum(axis=1, keepdims=True)
    results = example.check(
        lambda contexts: target[[(50, *each)[-1] for each in contexts]],
        lambda contexts: draft[[(50, *each)[-1] for each in contexts]],
        str,
        5000,
    )
    assert (results["right"].verdict, results["wrong"].verdict) == ("undetected", "different")
