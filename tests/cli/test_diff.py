"""`diff` on models and programs."""

import csv
import json
import os
import shlex
import subprocess
from random import Random

import pytest
from harness import (
    EXAMPLES,
    EXECUTABLE,
    ROOT,
    SHARED,
    TIGERS,
    assert_refused,
    needs_shared,
    python,
    result_of,
    run,
    shared_table,
)
from reference import divergence, random_tables, split_and_shuffled

MAZES = [EXAMPLES / "maze.pomdp", EXAMPLES / "maze-sticky.pomdp"]
# So that a busy machine changes no answer.
PATIENT = "--time-limit=200"


@pytest.mark.parametrize("seed", range(10))
def test_random_models(seed, tmp_path):
    random = Random(seed)
    first, second = random_tables(random), random_tables(random, states=4)
    paths = first.write(tmp_path / "a.json"), second.write(tmp_path / "b.json")
    result = result_of("diff", *paths, "--horizon=4", PATIENT)
    low, high = result["interval"]
    assert (result["verdict"], result["proved"], result["certain"]) == ("different", True, True)
    assert low <= divergence(first, second, 4) <= high <= low * (1 + 1e-4) + 1e-11
    assert result["witness"]["p_first"] == pytest.approx(
        first.last_step(result["witness"]["trace"])
    )
    assert result["explanation"] is None

    twin = split_and_shuffled(first, random).write(tmp_path / "twin.json")
    same = result_of("diff", paths[0], twin, PATIENT)
    assert (same["verdict"], same["divergence"], same["methods"]) == ("equivalent", 0, ["proof"])


@pytest.mark.parametrize("threads", [pytest.param(1, marks=pytest.mark.full), 2])
@pytest.mark.parametrize("measure", ["divergence", "tv", "kl"])
def test_the_trials_value_is_that_of_their_policy(measure, threads, tmp_path):
    random = Random(3)
    paths = [
        random_tables(random, states=6, actions=6, observations=3, outcomes=30).write(
            tmp_path / name
        )
        for name in ("a.json", "b.json")
    ]
    policy = tmp_path / "policy.json"
    options = "--horizon=9", f"--measure={measure}"
    # The search ends when this memory is full, and the trials get further in it.
    result = result_of(
        "diff",
        *paths,
        *options,
        "--max-memory=4M",
        f"--threads={threads}",
        "--tolerance=0",
        f"--policy-out={policy}",
        PATIENT,
    )
    assert (result["stopped"], result["methods"][-1]) == ("max-memory", "trials")
    followed = result_of(
        "evaluate", *paths, *options, f"--policy={policy}", "--exact", "--tolerance=0"
    )
    assert followed["divergence"] == pytest.approx(result["divergence"], rel=1e-9)


def test_a_difference_beyond_the_horizon_is_still_one():
    result = result_of("diff", *MAZES, "--horizon=3", PATIENT)
    assert (result["verdict"], result["divergence"]) == ("different", 0)
    assert len(result["witness"]["trace"]) == 4
    assert result["explanation"]["ranked"][0]["share"] == pytest.approx(0.5)
    assert "the witness needs --horizon 4" in run("diff", *MAZES, "--horizon=3", PATIENT).stdout


def test_the_longest_horizon():
    result = result_of("diff", *TIGERS, "--horizon=10000", "--gamma=1", "--time-limit=1")
    assert result["verdict"] == "different"
    assert result["interval"][0] <= result["divergence"] <= result["interval"][1] <= 2


@pytest.mark.parametrize(
    ("within", "heading", "status"),
    [(0.0313, "CLOSE", 0), (0.0312, "DIFFERENT", 1), (0.03125, "UNDECIDED", 2)],
)
def test_within(within, heading, status, tmp_path):
    """The coins' divergence is 2 / 8^2, and their total variation only 1 / 8."""
    coins = [tmp_path / "fair.pomdp", tmp_path / "bent.pomdp"]
    for coin, row in zip(coins, ["0.5 0.5", "0.625 0.375"], strict=True):
        coin.write_text(f"states: 1 actions: 1 observations: 2 T: 0 identity O: 0 : 0 {row}")
    arguments = "diff", *coins, f"--within={within}", "--horizon=1", PATIENT
    done = run(*arguments)
    assert (done.stdout.split(":")[0], done.returncode) == (heading, status)
    result = json.loads(run(*arguments, "--json").stdout)
    assert result["upper_bound"] >= 0.03125
    assert result["decided"] == (result["shortfall"] is None) == (status != 2)


def test_no_verdict_is_undecided():
    done = run("diff", *TIGERS, "--time-limit=1e-9", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["decided"]) == (2, "undecided", False)
    assert result["shortfall"]


def test_sampling_is_used_where_it_is_asked_for():
    result = result_of("diff", *TIGERS, "--black-box", "--episodes=1e5", PATIENT)
    alone = result_of("compare", *TIGERS, "--black-box", "--episodes=1e5")
    assert (result["methods"], result["proved"], result["certain"]) == (["episodes"], False, False)
    assert (result["divergence"], result["p_value"]) == (alone["divergence"], alone["p_value"])
    timed = result_of("diff", TIGERS[0], TIGERS[0], "--black-box", "--time-limit=0.3")
    assert (timed["methods"], timed["interrupted"]) == (["episodes"], False)
    assert_refused(run("diff", *TIGERS, "--atol=1"), "--atol", "--method transitions")


def test_a_program():
    lamp = python(ROOT / "tests/released/files/lamp_simulator.py", 0.5)
    other = python(ROOT / "tests/released/files/lamp_simulator.py", 0.9)
    result = result_of("diff", lamp, other, "--early-stop", PATIENT)
    assert (result["verdict"], result["proved"]) == ("different", False)
    assert result["p_value"] <= 0.01


def test_a_batch(tmp_path):
    manifest = tmp_path / "pairs.csv"
    manifest.write_text(
        f"first,second,horizon,measure,within\n{TIGERS[0]},{TIGERS[1]},2,,\n"
        f"{TIGERS[0]},{TIGERS[1]},2,tv,\n{TIGERS[0]},{TIGERS[0]},,,\n{TIGERS[0]},{TIGERS[1]},,,0.1\n"
    )
    files = [f"--{option}={tmp_path / option}" for option in ("output", "csv", "report")]
    done = run("batch", manifest, "--diff", *files, PATIENT, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["different"], result["equivalent"], result["close"]) == (
        1,
        2,
        1,
        1,
    )
    with (tmp_path / "csv").open() as file:
        values = [float(row["divergence"]) for row in csv.DictReader(file)]
    assert values[:3] == pytest.approx([0.01368, 0.745 - 0.625, 0])
    assert (
        json.loads(run("batch", manifest, "--diff", *files, PATIENT, "--json").stdout)["reused"]
        == 4
    )


def test_without_diff_its_columns_are_carried_along(tmp_path):
    manifest = tmp_path / "pairs.csv"
    manifest.write_text(f"first,second,measure,episodes\n{TIGERS[0]},{TIGERS[1]},mine,1e4\n")
    assert json.loads(run("batch", manifest, "--json").stdout)["rows"][0]["extra"] == {
        "measure": "mine"
    }


def test_the_manuals_git_difftool(tmp_path):
    recipe = (ROOT / "docs/diff.md").read_text().split("## As a git difftool")[1]
    commands = recipe.split("```sh\n")[1].split("```")[0]
    script = f"""git init -q; cp {shlex.quote(TIGERS[0])} tiger.pomdp; git add .
        cp {shlex.quote(TIGERS[1])} tiger.pomdp; {commands}"""
    path = os.pathsep.join([EXECUTABLE.rpartition("/")[0], os.environ["PATH"]])
    done = subprocess.run(
        script, shell=True, cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True
    )
    assert "listen to left shows hear-left: 0.85, 0.75" in done.stdout


@needs_shared
def test_the_public_pairs():
    for row in shared_table("cases/divergence.tsv"):
        paths = [SHARED / "cases" / row[side] for side in ("first", "second")]
        result = result_of("diff", *paths, f"--horizon={row['horizon']}", "--early-stop", PATIENT)
        low, high = result["interval"]
        # The table has ten digits.
        assert low * (1 - 1e-9) <= float(row["divergence"]) <= high * (1 + 1e-9), row
        if row["shortest_witness"] == "none":
            assert (result["verdict"], result["witness"]) == ("equivalent", None), row
        else:
            assert len(result["witness"]["trace"]) == int(row["shortest_witness"]), row


def write_coin(path, heads):
    path.write_text(
        "discount: 1\nvalues: reward\nstates: 1\nactions: 1\nobservations: 2\n"
        f"T: * identity\nO: * : *\n{heads:.12f} {1 - heads:.12f}\n"
    )
    return path


@pytest.mark.parametrize("command", ["diff", "exact"])
@pytest.mark.parametrize(("bend", "horizon"), [(2e-9, 1000), (3e-8, 10), (1e-7, 150)])
def test_a_tiny_kl_is_within_its_bounds(command, bend, horizon, tmp_path):
    """A step's KL is -log(1 - 4 bend^2) / 2."""
    coins = write_coin(tmp_path / "a.pomdp", 0.5), write_coin(tmp_path / "b.pomdp", 0.5 + bend)
    low, high = result_of(command, *coins, "--measure=kl", f"--horizon={horizon}")["interval"]
    assert low <= 2 * bend**2 * horizon <= high


def test_a_budget_finds_the_difference_that_the_proof_had_no_time_for():
    result = result_of("diff", *MAZES, "--histories=500", "--time-limit=1e-9")
    assert result["verdict"] == "different"
    assert result["interval"][0] > 0.036


def test_a_batch_names_a_measure_other_than_the_divergence(tmp_path):
    table = tmp_path / "table.csv"
    shown = run("matrix", *TIGERS, "--diff", "--measure=kl", "--histories=100", "--csv", table)
    assert "KL 0.2" in shown.stdout
    assert [row["measure"] for row in csv.DictReader(table.read_text().splitlines())] == ["kl"]


@needs_shared
@pytest.mark.full
@pytest.mark.parametrize("kind", ["swap-transition", "swap-observation"])
def test_a_far_change_is_found_where_the_proof_runs_out_of_time(kind, tmp_path):
    model, copy = SHARED / "corpus/pomdp/cassandra/fourth.pomdp", tmp_path / "copy.safetensors"
    assert run("perturb", model, f"--kind={kind}", "-o", copy).returncode == 0
    result = result_of("diff", model, copy, "--time-limit=5")
    assert (result["verdict"], result["proved"], result["divergence"]) == ("different", True, 0)
