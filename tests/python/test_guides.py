import importlib.util
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tracegap

ROOT = Path(__file__).resolve().parents[2]
QUICK_GUIDES = ["logs", "samplers", "refine", "closeness", "moments", "porting", "diff"]
SLOW_GUIDES = [pytest.param(x, marks=pytest.mark.full) for x in ("batches", "commands", "duality")]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")]


@pytest.mark.parametrize("guide", [*QUICK_GUIDES, *SLOW_GUIDES])
def test_a_guides_code_runs(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / f"docs/{guide}.md").read_text()
    # tests/python/test_language_models.py runs those that need a model.
    text = text.partition("## With a real model")[0]
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.S)
    names = {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            if line.startswith("git "):
                continue  # tests/cli/test_diff.py runs these in a repository of their own.
            command = re.sub("^tracegap", f"{sys.executable} -m tracegap", line)
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == line.endswith("# exits 1"), done.stderr


def test_the_page_of_options_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs/write_options.py"))["page"]()
    assert (ROOT / "docs/options.md").read_text() == page, "Run docs/write_options.py."


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken


def test_the_speculative_samplers_on_a_small_language_model():
    path = ROOT / "examples/speculative_sampling.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    target = np.random.default_rng(0).dirichlet(np.full(50, 0.1), 51)
    draft = np.sqrt(target) / np.sqrt(target).sum(axis=1, keepdims=True)
    checks = example.check(
        tracegap.Scorer(lambda ids: np.log(target[ids] + 1e-30)),
        (50,),
        lambda contexts: target[[(50, *each)[-1] for each in contexts]],
        lambda contexts: draft[[(50, *each)[-1] for each in contexts]],
    )
    assert [result.verdict for _, result in checks] == ["different", "different", "undetected"]
