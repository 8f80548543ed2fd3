"""Total variation and KL, against their definitions."""

import itertools
import json
import math
from random import Random

import numpy as np
import pytest
from harness import TIGERS, assert_refused, result_of, run
from reference import Tables, random_tables, scaled

TERMS = {
    "tv": lambda p, q: abs(p - q) / 2,
    "kl": lambda p, q: 0 if p == 0 else math.inf if q == 0 else p * math.log(p / q),
}


def over_all_testers(first, second, horizon, measure):
    """Tries every tester, and sums over its whole traces."""

    def testers(steps):
        if steps == 0:
            return [[[]]]
        return [
            [
                [(action, seen), *rest]
                for seen, traces in zip(first.observations, later, strict=True)
                for rest in traces
            ]
            for action in first.actions
            for later in itertools.product(testers(steps - 1), repeat=len(first.observations))
        ]

    return max(
        sum(TERMS[measure](first.probability(trace), second.probability(trace)) for trace in traces)
        for traces in testers(horizon)
    )


def reweighted(model, random):
    steps = {
        key: scaled({outcome: chance * random.uniform(1, 2) for outcome, chance in row.items()})
        for key, row in model.steps.items()
    }
    return Tables(model.states, model.actions, model.observations, model.start, steps)


@pytest.mark.parametrize("measure", TERMS)
@pytest.mark.parametrize("seed", range(12))
def test_they_agree_with_brute_force(seed, measure, tmp_path):
    random = Random(seed)
    first = random_tables(random)
    second = reweighted(first, random) if seed % 2 else random_tables(random, states=2 + seed % 3)
    paths = first.write(tmp_path / "a.json"), second.write(tmp_path / "b.json")
    expected = over_all_testers(first, second, 3, measure)
    for command in ("exact", "diff"):
        options = command, *paths, f"--measure={measure}", "--horizon=3"
        result = result_of(*options, "--tolerance=0")
        assert float(result["divergence"]) == pytest.approx(expected, rel=1e-9, abs=1e-12)
        # A loose search leans on the bounds of the histories that it leaves out.
        low, high = map(float, result_of(*options, "--tolerance=0.9")["interval"])
        assert low <= expected <= high
        if expected == math.inf:
            trace = [(step["action"], step["observation"]) for step in result["witness"]["trace"]]
            assert first.probability(trace) > 0 == second.probability(trace)


def chain(moves, path):
    names = [str(state) for state in range(len(moves))]
    steps = {
        (state, "step"): {(to, to): chance for to, chance in zip(names, row, strict=True) if chance}
        for state, row in zip(names, moves, strict=True)
    }
    return Tables(names, ["step"], names, {"0": 1}, steps).write(path)


@pytest.mark.parametrize("seed", range(4))
def test_the_kl_rate_of_markov_chains(seed, tmp_path):
    p, q = np.random.default_rng(seed).dirichlet(np.ones(4), (2, 4))
    stationary = np.linalg.matrix_power(p, 4096)[0]
    expected = stationary @ (p * np.log(p / q)).sum(axis=1)
    paths = chain(p.tolist(), tmp_path / "p.json"), chain(q.tolist(), tmp_path / "q.json")
    for command in ("exact", "diff"):
        rate = result_of(command, *paths, "--measure=kl", "--horizon=2")["kl_rate"]
        assert (rate["value"], rate["sampled"]) == (pytest.approx(expected, rel=1e-9), False)


def test_the_kl_rate_weighs_closed_classes_and_allows_periods(tmp_path):
    def moves(heads):
        # A quarter of the runs flip between 1 and 2. The rest toss a coin between 3 and 4.
        toss = [0, 0, 0, heads, 1 - heads]
        return [[0, 0.25, 0, 0.75, 0], [0, 0, 1, 0, 0], [0, 1, 0, 0, 0], toss, toss]

    paths = chain(moves(0.5), tmp_path / "p.json"), chain(moves(0.2), tmp_path / "q.json")
    rate = result_of("diff", *paths, "--measure=kl")["kl_rate"]
    assert rate["value"] == pytest.approx(0.75 * (0.5 * math.log(2.5) + 0.5 * math.log(0.625)))


def test_a_hidden_chain_has_a_sampled_rate(tmp_path):
    def hidden(stay, path):
        steps = {
            (state, "step"): {
                (to, seen): (stay if to == state else 1 - stay) * (0.8 if seen == to else 0.2)
                for to in "ab"
                for seen in "ab"
            }
            for state in "ab"
        }
        model = Tables(["a", "b"], ["step"], ["a", "b"], {"a": 0.5, "b": 0.5}, steps)
        return model.write(path)

    paths = hidden(0.8, tmp_path / "p.json"), hidden(0.6, tmp_path / "q.json")
    near, far = (
        result_of("exact", *paths, "--measure=kl", f"--horizon={n}", "--tolerance=0")
        for n in (13, 14)
    )
    # The filters forget at least as fast as 0.6 ** steps.
    last_step = far["divergence"] - near["divergence"]
    low, high = far["kl_rate"]["interval"]
    assert far["kl_rate"]["sampled"]
    assert low - 0.6**13 * last_step <= last_step <= high + 0.6**13 * last_step < 1.02 * last_step


def test_underflow_is_not_taken_for_infinity(tmp_path):
    def rare(chance, path):
        steps = {
            ("a", "go"): {("a", "x"): 1 - chance, ("b", "x"): chance},
            ("b", "go"): {("b", "x"): 1 - chance, ("b", "y"): chance},
        }
        return Tables(["a", "b"], ["go"], ["x", "y"], {"a": 1}, steps).write(path)

    paths = rare(0.5, tmp_path / "p.json"), rare(1e-200, tmp_path / "q.json")
    for command in ("exact", "diff"):
        assert_refused(run(command, *paths, "--measure=kl", "--horizon=2"), "too small")


def test_sampling_refuses_them():
    assert_refused(run("diff", *TIGERS, "--measure=tv", "--black-box"), "--measure", "--black-box")
    assert_refused(run("matrix", *TIGERS, "--measure=tv"), "--measure needs --diff")


def test_a_batch_keeps_an_infinite_value(tmp_path):
    paths = chain([[0.5, 0.5]] * 2, tmp_path / "p.json"), chain([[1, 0]] * 2, tmp_path / "q.json")
    options = "matrix", *paths, "--diff", "--measure=kl", "-o", tmp_path / "rows.jsonl", "--json"
    first, again = (json.loads(run(*options).stdout) for _ in range(2))
    assert (first["rows"][0]["divergence"], again["reused"]) == ("inf", 1)
