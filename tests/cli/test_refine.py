from collections import defaultdict

import pytest
from harness import (
    EXAMPLES,
    SHARED,
    TIGERS,
    Page,
    assert_refused,
    needs_shared,
    python,
    result_of,
    run,
)
from recordings import reacting, tiger_log, write_table
from reference import Tables, divergence, tables_of


def refine(tmp_path, *arguments):
    result = result_of("refine", *arguments, "-o", tmp_path / "mended.json")
    return result, tmp_path / "mended.json"


def gap(tmp_path, first, second, horizon=3):
    return divergence(tables_of(first, tmp_path), tables_of(second, tmp_path), horizon)


@pytest.mark.parametrize("kind", ["model", "simulator", "log"])
def test_each_kind_of_system_mends_tiger(tmp_path, kind):
    system = TIGERS[0]
    if kind == "simulator":
        system = python(EXAMPLES / "tiger_simulator.py", 0.85)
    elif kind == "log":
        system = tiger_log(tmp_path / "a.csv", 0.85, 20_000, 1, reacting)
    result, mended = refine(tmp_path, TIGERS[1], "--against", system, "--episodes", 20_000)
    assert result["verdict"] == "undetected"
    assert 0 < result["learning_episodes"] <= result["episodes"] - 4000
    assert result["episodes"] <= 20_000
    assert gap(tmp_path, TIGERS[0], mended) < gap(tmp_path, *TIGERS) / 100


def test_only_the_wrong_row_changes(tmp_path):
    maze, sticky = EXAMPLES / "maze.pomdp", EXAMPLES / "maze-sticky.pomdp"
    result, _ = refine(tmp_path, sticky, "--against", maze, "--report", tmp_path / "r.html")
    assert {(each["state"], each["action"]) for each in result["changes"]} == {("e", "south")}
    assert result["curve"][0]["value"] > 0.01 > result["curve"][-2]["value"]
    assert "Divergence against episodes" in Page((tmp_path / "r.html").read_text()).text


def test_a_small_budget_is_not_left_unspent(tmp_path):
    result, _ = refine(tmp_path, TIGERS[1], "--against", TIGERS[0], "--episodes", 200)
    assert result["learning_episodes"] == 150


def test_a_right_model_is_left_as_it_is(tmp_path):
    result, mended = refine(tmp_path, TIGERS[0], "--against", TIGERS[0], "--episodes", 10_000)
    assert result["rows"] == 0
    assert result_of("equiv", TIGERS[0], mended)["proved"]


def test_a_model_too_small_is_judged_different(tmp_path):
    result, _ = refine(tmp_path, "--states", 1, "--max-states", 1, "--against", TIGERS[0])
    assert (result["verdict"], result["states"]) == ("different", 1)


def test_needless_states_are_merged(tmp_path):
    maze = EXAMPLES / "maze.pomdp"
    result, mended = refine(tmp_path, "--states", 20, "--against", maze, "--episodes", 2000)
    assert (result["verdict"], result["states"]) == ("undetected", 6)
    assert gap(tmp_path, maze, mended, 4) < gap(tmp_path, maze, EXAMPLES / "maze-sticky.pomdp", 4)


def test_from_nothing_but_a_log_of_cases(tmp_path):
    rows = [[case, each] for case in range(400) for each in ("ab" if case % 4 else "acb")]
    log = write_table(tmp_path / "a.csv", rows, ("case", "activity"))
    result, mended = refine(tmp_path, "--states", 3, "--against", log, "--complete")
    assert result["verdict"] == "undetected"
    assert result_of("compare", log, mended, "--complete")["verdict"] == "undetected"


def test_what_cannot_be_mended_is_refused(tmp_path):
    output = tmp_path / "out.json"
    pendulum = python(EXAMPLES / "pendulum_simulator.py", 10)
    assert_refused(run("refine", "--against", TIGERS[0], "-o", output), "--states")
    assert_refused(run("refine", TIGERS[1], "--against", TIGERS[0]), "-o")
    assert_refused(run("refine", "--states", 2, "--against", pendulum, "-o", output), "Discretise")
    assert not output.exists()


@needs_shared
@pytest.mark.full
@pytest.mark.parametrize("name", ["tiger.95", "4x3.95", "cheese.95", "shuttle.95"])
def test_public_models_are_mended_a_hundredfold(tmp_path, name):
    true = SHARED / f"corpus/pomdp/cassandra/{name}.pomdp"
    wrong = SHARED / f"cases/models/{name}.swap-transition.pomdp"
    _, mended = refine(tmp_path, wrong, "--against", true, "--episodes", 20_000)
    before, after = (result_of("exact", true, each, "--horizon", 5) for each in (wrong, mended))
    assert after["interval"][1] < before["divergence"] / 100


@needs_shared
@pytest.mark.full
@pytest.mark.parametrize(("kept", "lost"), [("1", "3"), ("5", "7"), ("8", "9")])
def test_merged_look_alikes_are_parted_again(tmp_path, kept, lost):
    path = SHARED / "corpus/pomdp/cassandra/cheese.95.pomdp"
    true = tables_of(path, tmp_path)
    steps, start = defaultdict(lambda: defaultdict(float)), defaultdict(float)

    def merged(state):
        return kept if state == lost else state

    for (state, action), row in true.steps.items():
        for (target, seen), chance in row.items():
            share = 0.5 if merged(state) == kept else 1
            steps[merged(state), action][merged(target), seen] += share * chance
    for state, chance in true.start.items():
        start[merged(state)] += chance
    states = [state for state in true.states if state != lost]
    wrong = Tables(states, true.actions, true.observations, start, steps).write(tmp_path / "w.json")
    result, mended = refine(tmp_path, wrong, "--against", path)
    assert f"{kept}-2" in result["added_states"]
    assert result["verdict"] == "undetected"
    before, after = (result_of("exact", path, each, "--horizon", 7) for each in (wrong, mended))
    # A split frees many rows, and their sampling error remains.
    assert after["interval"][1] < before["divergence"] / 10
