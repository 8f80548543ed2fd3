"""Hundt, Panangaden, Pineau and Precup's results, against plain forward passes."""

import csv
import itertools
import json
from random import Random

import pytest
from harness import EXAMPLES, SHARED, TIGERS, assert_refused, needs_shared, result_of, run
from reference import Tables, random_tables, split_and_shuffled

ROOM = EXAMPLES / "four-state.pomdp"
# The paper's Table 1 for s1 and s2. The rows of s3 and s4 repeat them.
TABLE_1 = {
    "N=R": (0, 0.5), "N=B": (1, 0.5), "S=R": (0, 0.5), "S=B": (1, 0.5), "E=R": (0.5, 0.5),
    "E=B": (0.5, 0.5), "W=R": (0, 0), "W=B": (1, 1), "N N=R": (0, 0.5), "N=R N=R": (0, 0.25),
}  # fmt: skip


def steps_of(trace):
    return [(step["action"], step["observation"]) for step in trace]


def column(model, steps):
    return [model.probability(steps, {state: 1}) for state in model.states]


def experiments_of(model, length):
    moves = list(itertools.product(model.actions, [None, *model.observations]))
    return [
        steps
        for n in range(1, length + 1)
        for steps in itertools.product(moves, repeat=n)
        if steps[-1][1]
    ]


def spelled(steps):
    return [action if seen is None else f"{action}={seen}" for action, seen in steps]


@pytest.fixture(params=range(6))
def random_model(request, tmp_path):
    """Every other one has few outcomes, so that many experiments coincide."""
    random = Random(request.param)
    model = split_and_shuffled(random_tables(random, outcomes=1 + 2 * (request.param % 2)), random)
    return model, model.write(tmp_path / "model.json")


def test_table_1(tmp_path):
    result = result_of("experiments", ROOM, *TABLE_1, "-o", tmp_path / "table.csv")
    assert result["values"] == [[*pair, *pair] for pair in TABLE_1.values()]
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["N=R N=R"]) for row in csv.DictReader(file)] == [0, 0.25, 0, 0.25]
    assert run("predict", ROOM, "--from=s2", "N=R", "N=R").stdout == "0.25\n"
    assert result_of("predict", ROOM, "N", "N=R")["probability"] == 0.25


def test_the_rooms_machines():
    dual = result_of("dual", ROOM)
    assert (dual["states"], dual["closed"]) == (5, True)
    assert {tuple(node["predictions"][:2]) for node in dual["nodes"]} == set(
        list(TABLE_1.values())[:8]
    )
    double = result_of("double-dual", ROOM)
    assert double["closed"]
    assert [node["members"] for node in double["nodes"]] == [["s1", "s3"], ["s2", "s4"]]
    assert result_of("minimize", ROOM)["merged"] == [["s1", "s3"], ["s2", "s4"]]
    assert result_of("homing", ROOM)["sequences"] == [["E"], ["W"]]


def test_no_homing_sequence_is_said_so():
    assert result_of("homing", TIGERS[0])["sequences"] == []
    assert "no homing sequence" in run("homing", TIGERS[0]).stdout


def test_lemma_8(random_model):
    model, path = random_model
    tails = experiments_of(model, 2)
    given = [[(action, None), *tail] for action in model.actions for tail in tails]
    values = result_of("experiments", path, *(" ".join(spelled(steps)) for steps in given))[
        "values"
    ]
    for ((action, _), *tail), predictions in zip(given, values, strict=True):
        later = dict(zip(model.states, column(model, tail), strict=True))
        means = [
            sum(p * later[arrival] for arrival, p in model.after({state: 1}, action).items())
            for state in model.states
        ]
        assert predictions == pytest.approx(means, abs=1e-12)


def test_lemma_9(random_model):
    """Whichever experiment of a class is extended, the dual's edge leads to the result."""
    model, path = random_model
    nodes = result_of("dual", path, "--depth=3", "--tests=2")["nodes"]
    for steps in experiments_of(model, 2):
        (node,) = [
            n for n in nodes if n["predictions"] == pytest.approx(column(model, steps), abs=1e-12)
        ]
        assert len(node["edges"]) == len(model.actions)
        for edge in node["edges"]:
            assert nodes[edge["node"]]["predictions"] == pytest.approx(
                column(model, [(edge["action"], None), *steps])
            )


def test_lemma_11(random_model):
    model, path = random_model
    nodes = result_of("dual", path, "--depth=4")["nodes"]
    for start, actions in itertools.product(nodes[:2], itertools.product(model.actions, repeat=3)):
        node = start
        for action in actions:
            node = nodes[next(edge["node"] for edge in node["edges"] if edge["action"] == action)]
        backwards = [(action, None) for action in reversed(actions)]
        assert node["predictions"] == pytest.approx(
            column(model, backwards + steps_of(start["steps"]))
        )


def test_lemma_14_and_theorem_15(random_model):
    """From any state of a class, and after any actions, the bundle holds the true predictions."""
    model, path = random_model
    machine = result_of("double-dual", path, "--depth=3", "--tests=2")
    shown = [[(*step.split("="), None)[:2] for step in text.split()] for text in machine["columns"]]
    nodes = machine["nodes"]
    homes = {state: node for node in nodes for state in node["members"]}
    assert len(homes) == len(model.states) > len({id(node) for node in homes.values()})
    for state, length in itertools.product(model.states, range(3)):
        for actions in itertools.product(model.actions, repeat=length):
            node, weights = homes[state], {state: 1}
            for action in actions:
                node = nodes[
                    next(edge["node"] for edge in node["edges"] if edge["action"] == action)
                ]
                weights = model.after(weights, action)
            assert node["predictions"] == pytest.approx(
                [model.probability(steps, weights) for steps in shown]
            )


def test_states_are_separated_or_merged(random_model, tmp_path):
    model, path = random_model
    columns = [column(model, steps) for steps in experiments_of(model, 3)]
    rows = dict(zip(model.states, zip(*columns, strict=True), strict=True))
    classes = result_of("minimize", path, "-o", tmp_path / "least.json")["classes"]
    for pair in itertools.combinations(model.states, 2):
        same = rows[pair[0]] == pytest.approx(rows[pair[1]], abs=1e-12)
        assert any(set(pair) <= set(members) for members in classes) == same
        result = result_of("separate", path, *pair)
        assert result["verdict"] == ("equivalent" if same else "different")
        if not same:
            chances = [
                model.probability(steps_of(result["experiment"]), {state: 1}) for state in pair
            ]
            assert [result["p_first"], result["p_second"]] == pytest.approx(chances)
            assert chances[0] != pytest.approx(chances[1])
    assert run("equiv", path, tmp_path / "least.json").returncode == 0


def test_states_that_differ_only_after_30_steps(tmp_path):
    states = [str(i) for i in range(32)]
    steps = {
        (str(i), "go"): {(str(min(i + 1, 31)), "bang" if i == 31 else "tick"): 1} for i in range(32)
    }
    path = Tables(states, ["go"], ["tick", "bang"], {"0": 1}, steps).write(tmp_path / "fuse")
    assert len(result_of("separate", path, 0, 1)["experiment"]) == 31
    assert result_of("minimize", path)["states"] == 32


def test_epsilon_merges_more_and_says_what_it_cost(tmp_path):
    steps = {
        (state, "look"): {(state, "x"): p, (state, "y"): 1 - p}
        for state, p in (("a", 0.5), ("b", 0.52), ("c", 0.9))
    }
    path = Tables(list("abc"), ["look"], ["x", "y"], {"a": 0.25, "b": 0.25, "c": 0.5}, steps).write(
        tmp_path / "m"
    )
    result = result_of("minimize", path, "--epsilon=0.05", "-o", tmp_path / "near.json")
    assert result["merged"] == [["a", "b"]]
    assert (
        0
        < result["divergence"]
        == pytest.approx(result_of("exact", path, tmp_path / "near.json")["divergence"], rel=1e-2)
    )


def test_an_endless_machine_is_cut_and_kept(tmp_path):
    path = random_tables(Random(1), states=5, outcomes=6).write(tmp_path / "m")
    for command in ("dual", "double-dual"):
        cut = result_of(command, path, "--max-states=20", "-o", tmp_path / "cut.json")
        assert (cut["states"], cut["closed"], cut["stopped"]) == (20, False, "size")
        assert json.loads((tmp_path / "cut.json").read_text())["nodes"] == cut["nodes"]
        assert result_of(command, path, "--depth=2")["stopped"] == "depth"
        assert result_of(command, path, "--epsilon=0.05")["closed"]


def test_unknown_names_are_refused():
    assert_refused(run("predict", ROOM, "N=green"), "green", "R, B")
    assert_refused(run("predict", ROOM, "--from=s9", "N=R"), "s9")
    assert_refused(run("dual", ROOM, "-o", "dual.png"), ".dot")


@needs_shared
@pytest.mark.parametrize(
    ("name", "states"),
    {"tiger.95": 2, "paint.95": 2, "cheese.95": 11, "4x3.95": 10, "shuttle.95": 7, "mini-hall2": 13,
     "aloha.10": 10, "hallway": 57, "mit": 201}.items(),
)  # fmt: skip
def test_public_models_minimize(name, states, tmp_path):
    for model in (
        f"corpus/pomdp/cassandra/{name}.pomdp",
        f"cases/models/{name}.split-states.pomdp",
    ):
        assert result_of("minimize", SHARED / model, "--ignore-rewards")["states"] == states
        assert (
            result_of("minimize", SHARED / model, "-o", tmp_path / "least.json")["states"] >= states
        )
        assert run("equiv", SHARED / model, tmp_path / "least.json").returncode == 0
