import json
import random

import pytest
from harness import EXAMPLES, TIGERS, assert_refused, python, run
from reference import divergence, random_tables, tables_of, variation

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
    assert result["verdict"] != "close"
    assert result["verdict"] == "undecided" or variation(*models, 3) > truth**0.5
    assert result["interval"][0] <= truth <= result["upper_bound"]


@pytest.mark.parametrize("flags", [[], ["--black-box", "--episodes", 3e5, "--alpha", 1e-4]])
@pytest.mark.parametrize("seed", range(6))
def test_the_bound_on_the_variation_holds(tmp_path, seed, flags):
    rng = random.Random(seed)
    models = random_tables(rng), random_tables(rng)
    files = [model.write(tmp_path / f"{i}.json") for i, model in enumerate(models)]
    truth = variation(*models, 2)
    eps = max(truth**2, divergence(*models, 2)) * 1.5
    result = within(*files, *flags, "--within", eps, "--horizon", 2, command="diff")
    assert result["verdict"] == "close"
    assert truth * (1 - 1e-9) <= result["variation_bound"] < eps**0.5


def spread(path, shown, of):
    """Shows one of these observations, each as likely."""
    rows = "".join(f"O: 0 : 0 : {seen} {1 / len(shown)}\n" for seen in shown)
    path.write_text(f"states: 1\nactions: 1\nobservations: {of}\nT: 0 identity\n{rows}")
    return path


@pytest.mark.parametrize(
    ("command", "flags"), [("diff", []), ("compare", []), ("compare", ["--black-box"])]
)
def test_systems_with_nothing_in_common_are_different(tmp_path, command, flags):
    # The divergence is 2 / 500, and the total variation 1.
    pair = spread(tmp_path / "a", range(500), 1000), spread(tmp_path / "b", range(500, 1000), 1000)
    done = run(command, *pair, *flags, "--within", 0.01, "--horizon", 1)
    assert done.returncode == 1
    assert done.stdout.startswith("DIFFERENT: the total variation is above 0.1,")


def test_observations_that_seldom_come_twice_leave_it_undecided(tmp_path):
    first = spread(tmp_path / "a", range(20_000), 40_000)
    second = spread(tmp_path / "b", range(20_000, 40_000), 40_000)
    result = within(first, second, "--black-box", "--within", 0.01, "--episodes", 2e4)
    assert result["verdict"] == "undecided"
    assert "total variation" in result["shortfall"]


@pytest.mark.parametrize("flags", [[], ["--black-box"]])
def test_a_late_difference_is_not_discounted_away(tmp_path, flags):
    # They part for certain at step 4, which adds 2 * 0.1 ** 3 to the divergence.
    chain = "states: 5\nactions: 1\nobservations: 2\nstart: 1 0 0 0 0\nO: 0 : * : 0 1\n"
    chain += "".join(f"T: 0 : {i} : {min(i + 1, 4)} 1\n" for i in range(5))
    (tmp_path / "a").write_text(chain)
    (tmp_path / "b").write_text(chain + "O: 0 : 4 0 1\n")
    arguments = tmp_path / "a", tmp_path / "b", *flags, "--within", 0.01, "--gamma", 0.1
    assert within(*arguments, "--horizon", 3)["verdict"] == "close"
    assert within(*arguments, "--horizon", 4)["verdict"] == "different"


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
