"""The paper's method, and its four perturbations."""

import itertools
import math
from collections import defaultdict
from random import Random

import pytest
from harness import EXAMPLES, TIGERS, assert_refused, result_of, run
from reference import random_tables, tables_of

KINDS = ["swap-transition", "swap-observation", "spread-transitions", "spread-observations"]
MAZE = EXAMPLES / "maze.pomdp"


def two_free_steps(first, second):
    """The loop's value with one action, and clones that run freely."""

    def law(model, steps):
        return {seen: model.probability([*steps, ("a0", seen)]) for seen in model.observations}

    def reward(p, q, p_clone, q_clone):
        return sum(p[o] * p_clone[o] + q[o] * q_clone[o] - 2 * p[o] * q[o] for o in p)

    p, q = law(first, []), law(second, [])
    clones = [law(model, [("a0", None)]) for model in (first, second)]
    value = reward(p, q, p, q)
    for seen in first.observations:
        later = [
            {o: x / given[seen] for o, x in law(model, [("a0", seen)]).items()}
            for model, given in ((first, p), (second, q))
        ]
        value += 0.95 * p[seen] * q[seen] * reward(*later, *clones)
    return value


@pytest.mark.parametrize("seed", range(3))
def test_the_loop_has_the_value_of_free_clones(seed, tmp_path):
    random = Random(seed)
    models = [random_tables(random, actions=1, outcomes=5) for _ in range(2)]
    paths = [model.write(tmp_path / str(i)) for i, model in enumerate(models)]
    result = result_of("compare", *paths, "--method=paper", "--horizon=2", "--episodes=2e6")
    # Each of a million episodes returns a value from -4 to 4.
    error = 5 * 4 / math.sqrt(1e6)
    assert result["divergence"] == pytest.approx(two_free_steps(*models), abs=error)
    assert result["self_divergence"] == pytest.approx(
        two_free_steps(models[0], models[0]), abs=error
    )


def test_the_ratio_is_over_independent_runs():
    result = result_of("compare", *TIGERS, "--method=paper", "--runs=5", "--episodes=1e5")
    assert len(set(result["values"] + result["self_values"])) == 10
    assert result["ratio"] == pytest.approx(sum(result["values"]) / sum(result["self_values"]))
    again = result_of(
        "compare", *TIGERS, "--method=paper", "--runs=5", "--episodes=1e5", "--threads=1"
    )
    assert again["values"] == result["values"]


def test_there_is_no_ratio_to_a_self_divergence_of_zero(tmp_path):
    for name in "xy":
        (tmp_path / name).write_text(
            f'digraph {{ __start0 -> a; a -> b [label="go/x"]; b -> b [label="go/{name}"] }}'
        )
    arguments = ["compare", tmp_path / "x", tmp_path / "y", "--method=paper", "--episodes=2e4"]
    result = result_of(*arguments)
    assert (result["verdict"], result["ratio"], result["self_divergence"]) == ("different", None, 0)
    assert result["divergence"] == pytest.approx(2 * 0.95)
    assert "no ratio" in run(*arguments).stdout


def cells(model, kind):
    """The probabilities that a kind may change."""
    moves, shows = defaultdict(float), {}
    for (state, action), outcomes in model.steps.items():
        for (arrival, _), chance in outcomes.items():
            moves[action, state, arrival] += chance
        for (arrival, seen), chance in outcomes.items():
            shows[action, arrival, seen] = chance / moves[action, state, arrival]
    return moves if "transition" in kind else shows


@pytest.mark.parametrize(("kind", "seed"), list(itertools.product(KINDS, range(3))))
def test_perturb_reports_what_it_changed(kind, seed, tmp_path):
    result = result_of("perturb", MAZE, "--kind", kind, "--seed", seed, "-o", tmp_path / "p.pomdp")
    before, after = (
        cells(tables_of(path, tmp_path), kind) for path in (MAZE, tmp_path / "p.pomdp")
    )
    changed = {key for key in before | after if abs(before.get(key, 0) - after.get(key, 0)) > 1e-12}
    if kind.startswith("swap"):
        assert (len(changed), result["rows"]) == (2, 1)
        one, other = changed
        assert after.get(one, 0) == pytest.approx(before.get(other, 0))
    else:
        assert result["rows"] >= len({key[:2] for key in changed}) > 10
    seen = [c for c in result["changes"] if (c["action"], c["state"], c["outcome"]) in changed]
    assert seen
    for change in seen:
        key = (change["action"], change["state"], change["outcome"])
        assert [change["before"], change["after"]] == pytest.approx(
            [before.get(key, 0), after.get(key, 0)]
        )


def test_perturb_follows_its_seed_and_strength():
    def changes(*options):
        return result_of("perturb", TIGERS[0], "--kind=spread-observations", *options)["changes"]

    assert changes("--seed=1") == changes("--seed=1") != changes("--seed=2")
    assert all(abs(c["after"] - c["before"]) <= 0.01 for c in changes("--strength=0.01"))
    assert_refused(run("perturb", TIGERS[0], "--kind=swap-transition", "--strength=2"), "at most 1")
    assert_refused(run("perturb", TIGERS[0]), "--kind")
