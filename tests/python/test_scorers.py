import made_up_lm as lm
import numpy as np
import pytest

import tracegap
from tracegap.testing import assert_same_behavior

SETTINGS = [
    ("temperature", 0.87),
    ("temperature", 1.21),
    ("top_k", 37),
    ("top_k", 120),
    ("top_p", 0.93),
    ("min_p", 0.013),
    ("repetition_penalty", 1.17),
    ("frequency_penalty", 0.9),
    ("presence_penalty", -1.1),
]


def against(records, meant=None, model=lm.logits, **options):
    return tracegap.compare(tracegap.Scorer(model, **meant or {}), records, **options)


def named(result):
    return {cause.names[0]: cause.effect for cause in result.causes if cause.kind == "setting"}


def true_kl(records, model=lm.logits, **settings):
    terms = []
    for record in records:
        prompt, tokens = record["prompt"], record["tokens"]
        own, meant = (each(prompt + tokens)[len(prompt) - 1 : -1] for each in (model, lm.logits))
        for at in range(len(tokens)):
            law = lm.chances(own[at], prompt, tokens[:at], **settings)
            terms.append(law[law > 0] @ np.log(law[law > 0] / lm.softmax(meant[at])[law > 0]))
    return np.mean(terms)


@pytest.mark.parametrize(("name", "value"), SETTINGS)
def test_a_setting_is_named_with_its_value_and_its_kl(name, value):
    records = lm.sample(100, length=64, **{name: value})
    result = against(records, alpha=1e-4)
    [cause] = result.causes
    assert (result.verdict, cause.names, cause.confirmed) == ("different", [name], True)
    assert cause.interval[0] <= value <= cause.interval[1]
    assert np.ptp(cause.interval) < 0.5 * abs(value)
    assert result.kl_interval[0] <= true_kl(records, **{name: value}) <= result.kl_interval[1]
    assert against(records, {name: value}, alpha=1e-4).verdict == "undetected"


def test_a_servers_defaults_are_named_together():
    used = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "temperature_last": True}
    result = against(lm.sample(400, **used))
    assert named(result)["temperature"] == pytest.approx(0.8, rel=0.1)
    assert result.found_after < 100
    assert against(lm.sample(400, **used), used).verdict == "undetected"


@pytest.mark.parametrize(
    "used",
    [
        {"temperature": 0.7, "top_p": 0.9},
        {"temperature": 1.3, "min_p": 0.1},
        {"temperature": 0.7, "top_p": 0.8, "top_k": 8},
        {"temperature": 0.8, "top_p": 0.95, "repetition_penalty": 1.2},
    ],
)
def test_settings_that_pull_on_each_other_are_fitted_together(used):
    result = against(lm.sample(250, **used), alpha=1e-4)
    assert named(result).keys() == used.keys()
    for cause in result.causes:
        assert cause.interval[0] <= used[cause.names[0]] <= cause.interval[1]


def test_a_cold_sampler_against_a_greedy_reference_is_given_no_cut():
    result = against(lm.sample(200, temperature=0.3), {"temperature": 0})
    assert named(result) == {"top_k": 0, "temperature": pytest.approx(0.3, rel=0.1)}


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "undetected"), (5, "undecided"), (0.2, "undecided")]
)
def test_endings_that_only_the_finish_reason_shows_are_counted(factor, verdict):
    records = lm.sample(
        500, fault=lambda law, *_: law * np.where(np.arange(len(law)) == 0, factor, 1)
    )
    for each in records:
        each["finish_reason"] = "stop" if 0 in each["tokens"] else "length"
        each["tokens"] = each["tokens"][: [*each["tokens"], 0].index(0)]
    assert against(records, {"end_tokens": [0]}).verdict == verdict


def test_empty_completions_do_not_pass():
    assert against(lm.sample(50) + lm.sample(50, length=0)).verdict == "undecided"


@pytest.mark.parametrize(
    "shaped",
    [
        lambda prompt, pairs: {
            "input_ids": [[0, 0, *prompt]],
            "attention_mask": [[0, 0, 1, 1]],
            "meta_info": {
                "finish_reason": {"type": "length"},
                "output_token_logprobs": [[logprob, token, None] for token, logprob in pairs],
            },
        },
        lambda prompt, pairs: {
            "prompt": prompt,
            "content": "",
            "completion_probabilities": [{"id": a, "token": "", "logprob": b} for a, b in pairs],
        },
        lambda prompt, pairs: {
            "prompt_token_ids": prompt,
            "outputs": [
                {
                    "token_ids": [token for token, _ in pairs],
                    "logprobs": [{token: {"logprob": logprob}} for token, logprob in pairs],
                }
            ],
        },
    ],
    ids=["sglang", "llama.cpp", "vllm"],
)
def test_engines_own_records_give_their_logprobs(shaped):
    records = lm.sample(20, top=0, model=lm.noisy(0.01))
    own = [
        shaped(it["prompt"], list(zip(it["tokens"], it["logprobs"], strict=True))) for it in records
    ]
    assert against(own).kl_per_token == pytest.approx(against(records).kl_per_token)
    assert against(own).kl_per_token > 0


def test_the_order_of_the_temperature_is_named():
    meant = {"temperature": 0.6, "top_p": 0.8}
    result = against(lm.sample(400, **meant, temperature_last=True), meant)
    assert [cause.text for cause in result.causes] == ["It applies the temperature after the cuts."]


@pytest.mark.parametrize("seed", range(3))
def test_a_temperature_after_a_cut_is_named(seed):
    used = {"temperature": 0.85, "top_p": 0.5, "temperature_last": True}
    found = named(against(lm.sample(400, seed=seed, **used)))
    assert set(found) == set(used)
    assert found["temperature"] == pytest.approx(0.85, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_temperature_of_one_does_not_stand_in_for_the_order(seed):
    used = {"temperature": 0.85, "temperature_last": True}
    records = lm.sample(400, seed=seed, top_p=0.9, **used)
    found = named(against(records, {"temperature": 0.7, "top_p": 0.9}))
    assert set(found) == set(used)
    assert found["temperature"] == pytest.approx(0.85, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("used", [{"temperature": 1}, {"top_p": 1, "min_p": 0.05}])
def test_the_order_does_not_stand_in_for_another_change(used, seed):
    meant = {"temperature": 0.7, "top_p": 0.9}
    found = named(against(lm.sample(200, seed=seed, **meant | used), meant))
    # Beside that min-p, top-p cuts so little that its loss may not show.
    assert {"top_p": 1} | found == pytest.approx({"top_p": 1} | used, rel=0.1)


def test_a_cut_that_is_left_out_has_an_infinite_kl():
    result = against(lm.sample(60), {"top_k": 10})
    assert result.causes[0].text == "It does not apply top-k 10."
    assert result.kl_per_token == np.inf


@pytest.mark.parametrize(("logit", "verdict"), [(0.97, "undetected"), (-3, "different")])
def test_one_forbidden_token_settles_it_only_well_past_the_cut(logit, verdict):
    row = np.array([1, 1, logit, -9])
    drawn = np.random.default_rng(0).integers(2, size=(20, 10))
    drawn[5, 5] = 2
    records = [{"prompt": [0], "tokens": each} for each in drawn]
    result = against(records, {"top_k": 2}, lambda ids: np.tile(row, (len(ids), 1)))
    assert result.verdict == verdict


@pytest.mark.parametrize("bits", [10, 7])
def test_a_reference_in_half_precision_passes(bits):
    def rounded(ids):
        fraction, exponent = np.frexp(lm.logits(ids) + 30)
        return np.ldexp(np.round(np.ldexp(fraction, bits + 1)), exponent - bits - 1)

    meant = {"top_k": 20, "top_p": 0.9}
    assert against(lm.sample(500, top=0, **meant), meant, rounded).verdict == "undetected"


def without_second(law):
    return np.where(law == np.sort(law)[-2], 0, law)


@pytest.mark.parametrize(
    ("fault", "words", "place"),
    [
        (lambda law, _, at: without_second(law) if at == 1 else law, "rank 2 at position 2", "2"),
        (lambda law, it, _: without_second(law) if it[1] == 12 else law, "[7, 12]", "[7, 12]"),
        (lambda law, *_: np.where(np.arange(len(law)) == 0, 0, law), '"0"', None),
    ],
)
def test_a_fault_that_is_no_setting_is_learned_and_placed(fault, words, place):
    result = against(lm.sample(1000, length=8, fault=fault))
    assert any(words in cause.text for cause in result.causes), result
    assert not any(cause.confirmed for cause in result.causes)
    if place:
        places = result.positions + result.prompts
        assert max(places, key=lambda it: it.share).name == place


def test_an_engine_that_reuses_its_seed_is_found():
    result = against(lm.sample(5) * 20)
    assert "one seed for all requests" in str(result)


def test_an_end_token_that_logs_leave_out_is_no_difference():
    def until_end(tokens):
        return tokens[: [*tokens, 0].index(0)]

    records = [each | {"tokens": until_end(each["tokens"])} for each in lm.sample(1500)]
    assert against(records, {"end_tokens": [0]}).verdict == "undetected"
    never = lm.sample(600, fault=lambda law, *_: np.where(np.arange(len(law)) == 0, 0, law))
    assert against(never, {"end_tokens": [0]}).verdict == "different"


def test_logprobs_show_weights_that_tokens_do_not():
    records = lm.sample(60, model=lm.noisy(0.3), top=0)
    result = against(records, alpha=1e-4)
    assert result.causes[0].kind == "logprobs"
    assert result.kl_interval[0] <= true_kl(records, lm.noisy(0.3)) <= result.kl_interval[1]
    assert against(lm.sample(60, model=lm.noisy(1e-4), top=0)).verdict == "undetected"


def test_within_certifies_only_what_is_bounded():
    warm = lm.sample(1500, length=4, temperature=0.95)
    assert against(warm, within=0.3).verdict == "close"
    assert against(lm.sample(300, temperature=0.7), within=0.02).verdict == "different"
    assert against(lm.sample(500, top=0), within=0.005).verdict == "close"
    # These weights move no setting, and only logprobs or repeated prompts could show them.
    other = lm.sample(300, prompts=300, model=lm.noisy(0.4))
    assert true_kl(other, lm.noisy(0.4)) > 0.04
    assert against(other, within=0.04).verdict == "undecided"


def test_greedy_outputs_may_part_at_near_ties_alone():
    greedy = {"temperature": 0}
    near = against(lm.sample(200, prompts=200, model=lm.noisy(0.01), **greedy), greedy)
    assert (near.verdict, near.first_token.near_tie) == ("undetected", True)
    records = lm.sample(20, prompts=20, length=5, **greedy)
    row = lm.logits(records[3]["prompt"] + records[3]["tokens"])[-2]
    right, records[3]["tokens"][-1] = records[3]["tokens"][-1], int(row.argmin())
    first = against(records, greedy).first_token
    assert (first.prompt, first.position, first.near_tie) == ("[7, 13]", 5, False)
    assert first.tokens == (str(right), str(row.argmin()))
    assert first.margin == pytest.approx(np.ptp(row), rel=1e-5)


def test_a_sampler_is_asked_for_little_more_than_it_takes():
    drawn = []

    def engine(count, seed, **settings):
        drawn.append(count)
        return lm.sample(count, seed, **settings)

    reference = tracegap.Scorer(lm.logits)
    with pytest.raises(AssertionError, match="DIFFERENT"):
        assert_same_behavior(reference, tracegap.Sampler(lambda n, seed: engine(n, seed, top_k=5)))
    assert sum(drawn) <= 16
    right = tracegap.Sampler(lambda n, seed: engine(n, seed))
    assert assert_same_behavior(right, reference, steps=1600).steps == 1600


def test_a_large_vocabulary_is_read_in_pieces():
    row = np.random.default_rng(0).normal(0, 3, 256_000).astype(np.float32)
    tokens = np.random.default_rng(1).choice(
        len(row), (10, 50), p=lm.softmax(row.astype(float) / 0.8)
    )
    records = [{"prompt": [0], "tokens": each} for each in tokens]
    result = against(
        records, {}, lambda ids: np.broadcast_to(row, (len(ids), len(row))), max_memory="64M"
    )
    assert named(result) == {"temperature": pytest.approx(0.8, rel=0.1)}


def test_bare_sequences_are_scored_after_their_first_token():
    sequences = [each["tokens"] for each in lm.sample(100, model=lambda ids: lm.logits(ids[-1:]))]
    result = against(sequences, {}, lambda ids: np.array([lm.logits([each])[0] for each in ids]))
    assert (result.verdict, result.steps) == ("undetected", 1500)


def test_the_report_colours_tokens_and_keeps_text_as_text(tmp_path):
    records = [
        each | {"prompt_ids": each["prompt"], "prompt": "<b>"} for each in lm.sample(50, top_k=5)
    ]
    result = against(records, report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<span title=") == sum(len(each.tokens) for each in result.passages) > 0
    assert "<small>&lt;b&gt;</small>" in page


@pytest.mark.parametrize(
    ("records", "model", "words"),
    [
        ([{"prompt": "Hi", "text": "there"}], lm.logits, "reads only the ids"),
        ([{"prompt": [1], "tokens": [400]}], lm.logits, "one tokenizer"),
        ([{"prompt": [1], "tokens": [2, 3]}], lambda ids: lm.logits(ids)[-1], "a row of logits"),
        ([{"prompt": [1], "tokens": [2]}], lambda ids: lm.logits(ids) * np.nan, "not finite"),
        (tracegap.Scorer(lm.logits), lm.logits, "two scorers"),
    ],
)
def test_what_cannot_be_scored_is_refused(records, model, words):
    with pytest.raises(tracegap.Error, match=words):
        against(records, {}, model)


def test_a_scorer_is_refused_where_it_has_no_use(tigers):
    scorer = tracegap.Scorer(lm.logits)
    for call in (tracegap.compare, tracegap.equiv, tracegap.refine):
        with pytest.raises(tracegap.Error, match="is a scorer"):
            call(tigers[0], scorer)
    with pytest.raises(tracegap.Error, match="top_p must be"):
        against(lm.sample(1), {"top_p": 95})
    assert against(lm.sample(1)).verdict == "undecided"
