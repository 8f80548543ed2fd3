import json
import random

import pytest
from harness import EXAMPLES, TIGERS, assert_refused, python, run
from reference import divergence, random_tables, tables_of

STATUS = {"close": 0, "different": 1, "undecided": 2}


def within(*arguments, command="compare"):
    done = run(command, *arguments, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == STATUS[result["verdict"]]
    return result


def test_tiger_is_certified_against_itself_as_a_black_box():
    result = within(
        TIGERS[0], TIGERS[0], "--black-box", "--within", 0.002, "--horizon", 3, "--episodes", 1e7
    )
    assert result["verdict"] == "close"
    assert 0 < result["upper_bound"] < 0.002
    assert result["episodes"] <= 1e7


@pytest.mark.parametrize(
    ("command", "flags"), [("diff", []), ("compare", []), ("compare", ["--black-box"])]
)
@pytest.mark.parametrize(("factor", "verdict"), [(0.5, "different"), (2, "close")])
def test_the_verdict_is_the_side_of_the_true_value(tmp_path, command, flags, factor, verdict):
    truth = divergence(*(tables_of(path, tmp_path) for path in TIGERS), 2)
    result = within(
        *TIGERS,
        *flags,
        "--within",
        factor * truth,
        "--horizon",
        2,
        "--episodes",
        1e8,
        command=command,
    )
    assert result["verdict"] == verdict
    assert result["interval"][0] <= truth * (1 + 1e-9)
    assert result["upper_bound"] >= truth * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_hold_on_random_pairs(tmp_path, seed):
    rng = random.Random(seed)
    models = random_tables(rng), random_tables(rng)
    files = [model.write(tmp_path / f"{i}.json") for i, model in enumerate(models)]
    truth = divergence(*models, 3)
    result = within(*files, "--black-box", "--within", truth, "--horizon", 3, "--alpha", 1e-4)
    assert result["verdict"] == "undecided"
    assert result["interval"][0] <= truth <= result["upper_bound"]


def test_a_small_budget_leaves_it_undecided_and_says_why():
    arguments = TIGERS[0], TIGERS[0], "--black-box", "--within", 1e-4, "--episodes", 1e4
    result = within(*arguments)
    assert result["verdict"] == "undecided"
    assert result["upper_bound"] > 1e-4
    assert "UNDECIDED" in run("compare", *arguments).stdout


def test_a_program_is_certified():
    program = python(EXAMPLES / "tiger_simulator.py", 0.85)
    assert within(TIGERS[0], program, "--within", 0.05, "--horizon", 2)["verdict"] == "close"


def test_real_numbers_have_no_divergence_to_bound():
    pendulum = python(EXAMPLES / "pendulum_simulator.py", 10)
    assert_refused(run("compare", pendulum, pendulum, "--within", 0.1), "--within")
