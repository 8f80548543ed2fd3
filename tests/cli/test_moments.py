import itertools
import random
from collections import defaultdict

import pytest
from harness import EXAMPLES, TIGERS, assert_refused, python, result_of, run
from reference import Tables, divergence, random_tables, split_and_shuffled

FAIR = Tables(
    ["s"], ["toss"], ["H", "T"], {"s": 1}, {("s", "toss"): {("s", "H"): 0.5, ("s", "T"): 0.5}}
)
PICKED = Tables(
    ["H", "T"],
    ["toss"],
    ["H", "T"],
    {"H": 0.5, "T": 0.5},
    {(held, "toss"): {("H", held): 0.5, ("T", held): 0.5} for held in "HT"},
)


@pytest.fixture
def coins(tmp_path):
    return FAIR.write(tmp_path / "fair.json"), PICKED.write(tmp_path / "picked.json")


def with_copies(model, moments):
    """The definition: all copies' observations, and the last copy's next state."""
    actions = list(itertools.product(model.actions, range(1, moments + 1)))
    steps = {}
    for state, (action, copies) in itertools.product(model.states, actions):
        row = steps[state, (action, copies)] = defaultdict(float)
        for draws in itertools.product(model.steps[state, action].items(), repeat=copies):
            chance = 1
            for _, each in draws:
                chance *= each
            row[draws[-1][0][0], tuple(seen for (_, seen), _ in draws)] += chance
    every = [
        seen
        for n in range(1, moments + 1)
        for seen in itertools.product(model.observations, repeat=n)
    ]
    return Tables(model.states, actions, every, model.start, steps)


@pytest.mark.parametrize("command", ["diff", "equiv"])
def test_the_coins_have_the_same_traces(coins, command):
    result = result_of(command, *coins, "--moments", 1)
    assert (result["verdict"], result["proved"]) == ("equivalent", True)


@pytest.mark.parametrize("command", ["diff", "exact"])
def test_two_copies_tell_the_coins_apart(coins, command):
    result = result_of(command, *coins, "--moments", 2, "--horizon", 1)
    assert result["verdict"] == "different"
    assert result["divergence"] == pytest.approx(0.25)
    assert [step["action"] for step in result["witness"]["trace"]] == ["toss*2"]


def test_sampling_tells_the_coins_apart(coins):
    result = result_of(
        "compare", *coins, "--moments", 2, "--horizon", 1, "--black-box", "--alpha", 1e-4
    )
    assert result["interval"][0] <= 0.25 <= result["interval"][1]
    assert result["interval"][0] > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_split_state_shows_at_no_moment(tmp_path, seed):
    rng = random.Random(seed)
    model = random_tables(rng)
    files = (
        model.write(tmp_path / "a.json"),
        split_and_shuffled(model, rng).write(tmp_path / "b.json"),
    )
    assert result_of("diff", *files, "--moments", 3)["verdict"] == "equivalent"


@pytest.mark.parametrize(("seed", "moments"), [(0, 2), (1, 2), (2, 3), (3, 3)])
def test_the_value_is_that_of_the_definition(tmp_path, seed, moments):
    rng = random.Random(seed)
    models = random_tables(rng), random_tables(rng)
    files = [model.write(tmp_path / f"{i}.json") for i, model in enumerate(models)]
    result = result_of("exact", *files, "--moments", moments, "--horizon", 2, "--tolerance", 1e-10)
    expected = divergence(*(with_copies(model, moments) for model in models), 2)
    assert result["divergence"] == pytest.approx(expected)


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.85, "undetected"), (0.75, "different")])
def test_a_program_steps_copies(accuracy, verdict):
    # One step of these Tigers looks the same, but two copies of it do not.
    program = python(EXAMPLES / "tiger_simulator.py", accuracy)
    result = result_of(
        "compare", TIGERS[0], program, "--moments", 2, "--horizon", 1, "--episodes", 2e4
    )
    assert result["verdict"] == verdict


def test_a_program_that_cannot_copy_is_refused(tmp_path):
    text = (EXAMPLES / "tiger_simulator.py").read_text().replace(", copies_state=True", "")
    (tmp_path / "plain.py").write_text(text)
    done = run("compare", TIGERS[0], python(tmp_path / "plain.py", 0.85), "--moments", 2)
    assert_refused(done, "--moments", "docs/moments.md")


def test_a_psr_has_no_state_to_copy(tmp_path):
    assert run("psr", TIGERS[0], "-o", tmp_path / "psr.json").returncode == 0
    assert_refused(run("diff", TIGERS[0], tmp_path / "psr.json", "--moments", 2), "PSR")
