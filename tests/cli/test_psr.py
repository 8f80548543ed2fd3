import json
from random import Random

import pytest
from harness import EXAMPLES, SHARED, TIGERS, assert_refused, needs_shared, result_of, run
from reference import random_tables, split_and_shuffled

FLOAT_RESET = EXAMPLES / "float-reset.pomdp"


def psr_of(model, path, *options):
    assert run("psr", model, "-o", path, *options).returncode == 0
    return path


def test_float_reset(tmp_path):
    result = result_of("psr", FLOAT_RESET, "-o", tmp_path / "whole.json")
    assert result["rank"] == len(result["core_tests"]) == 5
    assert result_of("equiv", FLOAT_RESET, tmp_path / "whole.json")["verdict"] == "equivalent"
    assert run("compare", FLOAT_RESET, tmp_path / "whole.json", "--alpha=1e-6").returncode == 0


@pytest.mark.parametrize("dropped", [1, 2])
@pytest.mark.parametrize("command", ["equiv", "exact", "compare"])
def test_a_psr_with_fewer_core_tests_differs(dropped, command, tmp_path):
    fewer = psr_of(FLOAT_RESET, tmp_path / "fewer.json", "--drop", dropped)
    for other in (FLOAT_RESET, psr_of(FLOAT_RESET, tmp_path / "whole.json")):
        # With one dropped, the largest gap is 0.01, at the ninth step.
        budget = ["--episodes=1e7", "--early-stop"] if command == "compare" else []
        assert result_of(command, other, fewer, *budget)["verdict"] == "different"


def test_psrs_have_the_divergence_of_their_models(tmp_path):
    psrs = [psr_of(model, tmp_path / f"{i}.json") for i, model in enumerate(TIGERS)]
    for pair in (psrs, (TIGERS[0], psrs[1])):
        assert result_of("exact", *pair)["divergence"] == pytest.approx(0.0295958995)
        low, high = result_of("compare", *pair, "--alpha=1e-6")["interval"]
        assert low < 0.0295958995 < high


@pytest.mark.parametrize("seed", range(6))
def test_a_split_state_adds_no_rank(seed, tmp_path):
    random = Random(seed)
    model = random_tables(random, states=5)
    whole = model.write(tmp_path / "whole")
    split = split_and_shuffled(model, random).write(tmp_path / "split")
    assert (
        result_of("psr", split, "-o", tmp_path / "p.json")["rank"]
        == result_of("psr", whole)["rank"]
    )
    assert run("equiv", whole, tmp_path / "p.json").returncode == 0


@pytest.mark.parametrize("command", ["exact", "compare"])
def test_invalid_predictions_are_clipped_and_reported(command, tmp_path):
    path = psr_of(TIGERS[0], tmp_path / "psr.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"start": [1.5, -0.5]}))
    result = result_of(command, TIGERS[0], path, "--horizon", 1)
    assert result["clipped"] == pytest.approx(0.5)
    assert result["divergence"] == pytest.approx(0.5, abs=0.02)
    assert any("clipped" in note for note in result["notes"])


def test_a_psr_that_does_not_fit_is_refused(tmp_path):
    path = psr_of(TIGERS[0], tmp_path / "psr.json")
    assert_refused(run("compare", FLOAT_RESET, path), "listen")
    assert_refused(run("psr", TIGERS[0], "--drop", 2), "2 core tests")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"start": [1, 0, 0]}))
    assert_refused(run("info", path), "psr.json:1:", "3", "2")


@needs_shared
@pytest.mark.parametrize(
    ("name", "rank"),
    {
        "tiger.95": 2,
        "paint.95": 2,
        "cheese.95": 11,
        "4x3.95": 10,
        "shuttle.95": 7,
        "mini-hall2": 13,
        "aloha.10": 10,
        "hallway": 57,
        "mit": 201,
    }.items(),
)
def test_public_ranks(name, rank, tmp_path):
    model = SHARED / "corpus/pomdp/cassandra" / f"{name}.pomdp"
    assert result_of("psr", model)["rank"] == rank
    # The largest takes many seconds.
    if rank < 100:
        assert run("equiv", model, psr_of(model, tmp_path / "p.json")).returncode == 0
