"""The commands that work from models keep to their limits."""

import json
import os
import subprocess
from random import Random

import pytest
from harness import EXECUTABLE, TIGERS, result_of, run

measures_memory = pytest.mark.skipif(
    "TRACEGAP_SANITIZED" in os.environ, reason="the sanitizers take memory of their own"
)


def sparse_model(states, seed=1):
    random = Random(seed)
    text = f"states: {states}\nactions: 3\nobservations: 5\n"
    for state in range(states):
        for action in range(3):
            for following in random.sample(range(states), 2):
                text += f"T: {action} : {state} : {following} 0.5\n"
        text += "".join(f"O: * : {state} : {seen} 0.5\n" for seen in random.sample(range(5), 2))
    return text


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("command", ["exact", "evaluate"])
def test_a_run_without_a_verdict_is_trouble(command, tmp_path):
    policy = ["--exact", "--policy", written(tmp_path / "policy.txt", "listen listen listen")]
    arguments = [command, *TIGERS, "--time-limit=1e-9", *(policy if command == "evaluate" else [])]
    done = run(*arguments)
    assert done.returncode == 2
    assert "UNDECIDED" in done.stdout
    assert "--time-limit" in done.stdout
    result = json.loads(run(*arguments, "--json").stdout)
    assert (result["decided"], result["proved"], result["stopped"]) == (False, False, "time-limit")
    assert (result["verdict"], bool(result["shortfall"])) == ("undecided", True)
    assert result_of(*(word for word in arguments if word != "--time-limit=1e-9"))["decided"]


@measures_memory
@pytest.mark.parametrize(
    "command",
    [
        ["psr"],
        ["minimize", "--epsilon=0.1"],
        ["dual", "--tests=9"],
        ["double-dual"],
        ["homing"],
        ["experiments", "--depth=4"],
        ["equiv"],
        ["exact"],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize("kind", ["sparse", pytest.param("wide", marks=pytest.mark.full)])
def test_memory_is_kept_or_the_run_is_refused(command, kind, tmp_path):
    text = sparse_model(1000)
    if kind == "wide":
        # A short file, where one step from the start leads to 3,000 beliefs of 3,000 states.
        text = "states: 3000\nactions: 1\nobservations: 3000\nT: * identity\nO: * uniform\n"
    models = [written(tmp_path / "a.pomdp", text)]
    if command[0] in ("equiv", "exact"):
        change = "O: * : 0 : * 0\nO: * : 0 : 0 1\n"
        models.append(written(tmp_path / "b.pomdp", text + change))
    arguments = [EXECUTABLE, command[0], *models, *command[1:], "--max-memory=32M", "--json"]
    done = subprocess.run(
        ["time", "-f", "%M", *arguments], capture_output=True, text=True, check=False
    )
    assert done.stdout or "--max-" in done.stderr
    assert int(done.stderr.split()[-1]) < 32 * 1024


@pytest.mark.parametrize(
    ("stay", "usual", "last"),
    [(0, "1 0", "0 1"), (0.5, "1 0", "0 1"), (0.25, "0.5 0.5", "0.1 0.9")],
)
def test_a_long_chain_is_minimal(stay, usual, last, tmp_path):
    """Its states differ in their distance from its end. Comparing pairs would take hours."""
    count = 20_000
    text = f"states: {count}\nactions: 1\nobservations: 2\nO: * : *\n{usual}\nO: * : 0\n{last}\n"
    text += "T: 0 : 0 : 1 1\nT: 0 : 1 : 1 1\nT: 0 : 2 : 0 1\n"
    for state in range(3, count):
        text += f"T: 0 : {state} : {state - 1} {1 - stay}\nT: 0 : {state} : {state} {stay}\n"
    assert result_of("minimize", written(tmp_path / "chain.pomdp", text))["merged"] == [["0", "1"]]
