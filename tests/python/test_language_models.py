"""distilgpt2 under transformers' own sampler, and under a llama.cpp server on loopback."""

import json
import os
import random
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import tracegap

pytestmark = pytest.mark.full
NAME = "distilbert/distilgpt2"
PROMPTS = ["The weather today is", "Once upon a time, in a", "Scientists"]
UNCUT = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0}


@pytest.fixture(autouse=True)
def seeded_requests(monkeypatch):
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)


@pytest.fixture(scope="module")
def reference():
    pytest.importorskip("transformers")
    return tracegap.LanguageModel(NAME)


def meant(reference, **settings):
    return tracegap.LanguageModel(reference.model, reference.tokenizer, **settings)


def generated(reference, count, **settings):
    import torch

    torch.manual_seed(0)
    records = []
    for prompt in PROMPTS:
        inputs = reference.tokenizer([prompt] * count, return_tensors="pt")
        drawn = reference.model.generate(**inputs, do_sample=True, max_new_tokens=16, **settings)
        records += [{"prompt": prompt, "tokens": it[inputs.input_ids.shape[1] :]} for it in drawn]
    return records


def as_text(reference, records):
    decode = reference.tokenizer.decode
    return [
        {"prompt": it["prompt"], "text": decode(it["tokens"], skip_special_tokens=True)}
        for it in records
    ]


def test_transformers_own_sampler_passes_and_its_default_top_k_is_named(reference):
    settings = {"temperature": 0.8, "top_k": 100, "top_p": 0.9, "repetition_penalty": 1.2}
    records = generated(reference, 60, **settings)
    for log in (records, as_text(reference, records)):
        assert tracegap.compare(meant(reference, **settings), log).verdict == "undetected"
    records = generated(reference, 40)
    for log in (records, as_text(reference, records)):
        assert tracegap.compare(reference, log).causes[0].effect == pytest.approx(50, rel=0.1)


@pytest.mark.parametrize("rows", [1000, 7])
def test_batches_and_pieces_give_the_logits_of_one_pass(reference, rows):
    import torch

    completions = [([5, 6, 7], list(range(20, 40))), ([8], [9, 10]), ([3, 4], [11] * 5)]
    given = np.concatenate(list(reference._logits(completions, rows * 4 * 50257)))
    with torch.inference_mode():
        whole = [
            reference.model(torch.tensor([a + b])).logits[0, len(a) - 1 : -1]
            for a, b in completions
        ]
    np.testing.assert_allclose(given, torch.cat(whole), atol=1e-3)


def test_the_command_line_takes_a_models_name(reference, tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(map(json.dumps, as_text(reference, generated(reference, 5)))))
    for settings, status in (("", 1), (",top_k=50", 0)):
        command = [sys.executable, "-m", "tracegap", "compare", f"hf:{NAME}{settings}", path]
        assert subprocess.run(command).returncode == status


@pytest.fixture(scope="module")
def llama_cpp(reference, tmp_path_factory):
    program = shutil.which("llama-server", path=os.environ.get("LLAMA_CPP_PATH"))
    if program is None:
        pytest.skip("needs llama-server")
    weights = tmp_path_factory.mktemp("llama") / "distilgpt2.gguf"
    pytest.importorskip("gguf_of_gpt2").write(reference.model, reference.tokenizer, weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        program,
        "-m",
        weights,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-np",
        "4",
        "-t",
        "1",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("settings", [{}, {"temperature": 0.7, "top_p": 0.9}, {"temperature": 0}])
def test_llama_cpp_passes_with_the_same_settings(reference, llama_cpp, settings):
    server = tracegap.Server(llama_cpp, PROMPTS, **UNCUT | settings)
    same = meant(reference, **settings, temperature_last=True)
    result = tracegap.compare(same, server, steps=4000, alpha=1e-4)
    print(result)
    assert (result.verdict, result.tests[1]) == ("undetected", "logprobs")


def test_the_guides_code_names_the_defaults_of_llama_cpp(llama_cpp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).resolve().parents[2] / "docs/samplers.md").read_text()
    names = {"tracegap": tracegap}
    for code in re.findall(r"```python\n(.*?)```", text.partition("## With a real model")[2], re.S):
        exec(code.replace("http://localhost:8080/v1", llama_cpp), names)
    found = {cause.names[0]: cause for cause in names["result"].causes if cause.names}
    # In the other order, the same tokens are kept by a power of min-p.
    power = 1 if "temperature_last" in found else 1 / 0.8
    # As its --help gives them. A 99% interval is five standard errors wide.
    for name, value in {"temperature": 0.8, "min_p": 0.05**power}.items():
        low, high = found[name].interval
        assert found[name].effect == pytest.approx(value, abs=max(high - low, value / 10))
    # Its top-p drops the last of its 40 tokens, so a smaller top-k fits as well.
    assert "top_k" in found
