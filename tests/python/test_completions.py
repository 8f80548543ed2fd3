"""Logs of completions: their formats, and two of them with no scorer."""

import gzip
import json
import subprocess
import sys

import made_up_lm as lm
import numpy as np
import pandas as pd
import pytest

import tracegap

GREEDY = {"prompts": 150, "temperature": 0}


def pieces_of(record):
    return [f" w{token}" for token in record["tokens"]]


def as_text(record):
    return {"prompt": f"p{record['prompt'][1]}", "text": "".join(pieces_of(record))}


def as_completion(record):
    logprobs = {
        "tokens": pieces_of(record),
        "token_logprobs": record["logprobs"],
        "top_logprobs": None,
    }
    choice = {"text": as_text(record)["text"], "logprobs": logprobs, "finish_reason": "length"}
    return {"prompt": as_text(record)["prompt"], "object": "text_completion", "choices": [choice]}


def as_chat(record):
    content = [
        {"token": piece, "logprob": logprob, "bytes": list(piece.encode()), "top_logprobs": []}
        for piece, logprob in zip(pieces_of(record), record["logprobs"], strict=True)
    ]
    message = {"role": "assistant", "content": as_text(record)["text"]}
    request = {"messages": [{"role": "user", "content": as_text(record)["prompt"]}]}
    response = {"choices": [{"message": message, "logprobs": {"content": content}}]}
    return {"request": request, "response": {"status_code": 200, "body": response}, "error": None}


def write_lines(path, records):
    text = "\r\n\r\n".join(map(json.dumps, records)).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def write_table(path, records):
    table = pd.DataFrame(records).set_axis(["Prompt", "Completion"], axis=1)
    path.write_text("Exported completions\n\n" + table.to_csv(sep=";", index=False))


@pytest.mark.parametrize(
    ("name", "form", "write"),
    [
        ("ids.jsonl", dict, write_lines),
        ("text.jsonl.gz", as_text, write_lines),
        ("completions.jsonl", as_completion, write_lines),
        ("chat.log", as_chat, write_lines),
        ("list.json", as_chat, lambda path, it: path.write_text(json.dumps(it, indent=2))),
        ("table.csv", as_text, write_table),
        ("lines.txt", as_text, lambda path, it: path.write_text("\n".join(x["text"] for x in it))),
    ],
)
def test_each_format_gives_the_verdict(name, form, write, tmp_path):
    paths = [tmp_path / f"{i}{name}" for i in range(3)]
    for seed, settings in enumerate([{}, {}, {"top_k": 10}]):
        write(paths[seed], list(map(form, lm.sample(100, seed, top=0, **settings))))
    log = tracegap.read_log(paths[0])
    assert (log.episodes, log.steps) == (100, 1600)
    assert tracegap.compare(paths[0], paths[1]).verdict == "undetected"
    assert tracegap.diff(paths[0], paths[2]).verdict == "different"


def test_the_command_line_names_the_line_of_a_bad_record(tmp_path):
    path = tmp_path / "log.jsonl"
    write_lines(path, [*lm.sample(1), {"prompt": [1], "tokens": [1, 2], "logprobs": [-1]}])
    done = subprocess.run(
        [sys.executable, "-m", "tracegap", "diff", path, path], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "log.jsonl:3: this record has 2 tokens, and 1 of" in done.stderr


def test_the_prompt_is_a_condition():
    first, second = lm.sample(600), lm.sample(900, 1, prompts=6)
    second = [each for i, each in enumerate(second) if i % 6 in (0, 5) or i < 60]
    result = tracegap.compare(first, second)
    assert result.verdict == "undetected"
    assert "150 completions have a prompt that the other side lacks" in result.notes[0]
    elsewhere = [each | {"prompt": [1]} for each in second]
    assert tracegap.compare(first, elsewhere).verdict == "undecided"


@pytest.mark.parametrize("change", [str.upper, str.strip])
def test_case_and_spaces_count(change):
    first, second = ([as_text(each) for each in lm.sample(100, seed, length=2)] for seed in (0, 1))
    changed = [each | {"text": change(each["text"])} for each in second]
    assert tracegap.compare(first, changed).verdict == "different"


@pytest.mark.parametrize("form", [dict, as_text])
def test_another_limit_on_length_is_no_difference(form):
    sides = ([form(each) for each in lm.sample(200, n, length=n)] for n in (12, 24))
    assert tracegap.compare(*sides, alpha=1e-4).verdict == "undetected"


def test_a_penalty_shows_in_text_alone():
    sides = lm.sample(100, length=64), lm.sample(100, 1, length=64, presence_penalty=1)
    assert "repeats tokens less" in tracegap.compare(*sides).causes[0].text


def test_a_horizon_leaves_later_tokens_out():
    late = lm.sample(200, 1, fault=lambda law, _, at: law**4 if at >= 4 else law)
    for other in (lm.sample(200), tracegap.Scorer(lm.logits)):
        verdicts = [tracegap.compare(other, late, horizon=each).verdict for each in (4, 16)]
        assert verdicts == ["undetected", "different"]


def test_two_samplers_may_be_called_greedy():
    def engine(model):
        return tracegap.Sampler(lambda n: lm.sample(n, prompts=200, model=model, temperature=0))

    result = tracegap.compare(engine(lm.logits), engine(lm.noisy(1)), greedy=True, episodes=60)
    assert (result.verdict, result.tests) == ("different", ["greedy"])


def test_two_samplers_stop_early():
    def sampler(**settings):
        return tracegap.Sampler(lambda count, seed: lm.sample(count, seed, **settings))

    result = tracegap.compare(sampler(), sampler(top_k=5), early_stop=True)
    assert (result.verdict, result.stopped) == ("different", "verdict")
    assert "kernel" in result.tests


def rescored(records, change):
    rng = np.random.default_rng(0)
    return [
        each | {"logprobs": np.minimum(change(np.array(each["logprobs"]), each, rng), 0)}
        for each in records
    ]


def test_logprobs_have_a_tolerance():
    records = lm.sample(300, top=0)
    for noise, verdict in ((1e-4, "undetected"), (0.03, "undetected"), (0.3, "different")):
        other = rescored(records, lambda own, _, rng, noise=noise: own + rng.normal(0, noise, 16))
        result = tracegap.compare(records, other)
        assert result.verdict == verdict
        assert result.kl_per_token == pytest.approx(noise**2 / 2, rel=0.3)
    assert tracegap.compare(records, other, within=0.2).verdict == "close"
    assert tracegap.compare(records, other, within=0.01).verdict == "different"
    shifted = rescored(records, lambda own, *_: own - 0.05)
    assert tracegap.compare(records, shifted).verdict == "different"


def test_two_samples_logprobs_do_not_bound_how_they_were_sampled():
    first, second = lm.sample(100, top=0), lm.sample(100, 1, top=0, temperature=0.9)
    result = tracegap.compare(first, second, within=0.001)
    assert (result.verdict, result.kl_per_token) == ("undecided", None)


def test_a_few_large_errors_do_not_drown_and_are_placed():
    records = lm.sample(300, prompts=100, top=0)
    other = rescored(
        records, lambda own, it, _: own - 2 * (np.arange(16) == 1) * (it["prompt"][1] == 42)
    )
    result = tracegap.compare(records, other)
    assert result.verdict == "different"
    assert [(it.name, it.share) for it in result.positions + result.prompts if it.share] == [
        ("2", 1),
        ("[7, 42]", 1),
    ]


@pytest.mark.parametrize(("noise", "verdict"), [(0.01, "undetected"), (0.5, "different")])
def test_greedy_outputs_give_their_first_difference(noise, verdict):
    first = lm.sample(150, top=5, **GREEDY)
    second = lm.sample(150, top=5, model=lm.noisy(noise), **GREEDY)
    result = tracegap.compare(first, second)
    found = result.first_token
    assert (result.verdict, found.near_tie) == (verdict, verdict == "undetected")
    pair = [
        next(it["tokens"] for it in side if str(it["prompt"]) == found.prompt)
        for side in (first, second)
    ]
    assert np.not_equal(*pair).argmax() == found.position - 1
    assert found.tokens == tuple(str(each[found.position - 1]) for each in pair)


def test_greedy_outputs_without_logprobs_neither_pass_nor_fail_on_a_guess():
    first = lm.sample(150, **GREEDY)
    assert tracegap.compare(first, first).verdict == "undetected"
    near, far = (lm.sample(150, model=lm.noisy(each), **GREEDY) for each in (0.01, 0.12))
    for second in (near, far):
        result = tracegap.compare(first, second)
        assert (result.verdict, result.first_token.near_tie) == ("undecided", None)
    assert tracegap.compare(first, near, greedy=True).verdict == "undecided"
    assert tracegap.compare(first, near, greedy=True, logit_tolerance=0).verdict == "different"
    assert tracegap.compare(first, far, greedy=True).verdict == "different"


def test_logprobs_from_after_the_greedy_cut_give_no_margin():
    sides = (lm.sample(150, model=each, **GREEDY) for each in (lm.logits, lm.noisy(0.01)))
    first, second = ([each | {"logprobs": [0] * 16} for each in side] for side in sides)
    result = tracegap.compare(first, second, greedy=True)
    assert (result.verdict, result.first_token.near_tie) == ("undecided", None)
