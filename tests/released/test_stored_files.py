"""What the releases wrote still opens, whole. `write-files` says how each file was made."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

LIVE_LAMP = "exec:python3 lamp_simulator.py"
SPRING = "exec:python3 spring_simulator.py"
LATER = "written-4aff079"


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "files", tmp_path / "files"))


def tracegap(*arguments):
    command = [os.environ["TRACEGAP"], *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def stored(name):
    return json.loads(Path("written", name).read_text())


def holds(new, old):
    """Whether `new` has all that `old` has. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize(
    ("name", "source", "states", "keeps_rewards"),
    [
        ("tiger.json", "tiger-85.pomdp", 2, True),
        ("tiger.pomdp", "tiger-85.pomdp", 2, True),
        ("tiger-psr.json", "tiger-85.pomdp", 2, False),
        ("lamp.json", "lamp.drn", 3, True),
        ("lamp.dot", "lamp.drn", 3, False),
        ("lamp-psr.json", "lamp.drn", 3, True),
        ("switch.pomdp", "switch.dot", 3, False),
        ("wide.json.gz", "wide.pomdp", 20, True),
    ],
)
def test_a_model_behaves_as_its_source(name, source, states, keeps_rewards):
    rewards = ["--observe-rewards"] if keeps_rewards else []
    assert tracegap("equiv", f"written/{name}", source, *rewards)["verdict"] == "equivalent"
    info = tracegap("info", f"written/{name}")
    assert info["states"] == states
    assert info["observed_at_reset"] == (source == "lamp.drn")


def test_the_packed_form_keeps_its_one_rare_reward():
    text = Path("wide.pomdp").read_text()
    Path("other.pomdp").write_text(text.replace("-2.5", "-2"))
    found = tracegap("equiv", "written/wide.json.gz", "other.pomdp", "--observe-rewards")
    assert found["verdict"] == "different"


def test_the_names_comment_restores_real_names():
    info = tracegap("info", "written/switch.pomdp")
    assert info["action_names"] == ["turn on", "reset"]
    assert info["observation_names"] == ["é lit", "0 V", "no change"]


def test_a_markov_model_keeps_each_history():
    steps = ["wait=sun", "wait=sun", "wait=rain", "wait=rain", "wait=sun", "wait=sun"]
    chance = tracegap("predict", "markov-2.json", *steps)["probability"]
    assert chance == pytest.approx(0.5 * 0.75 * 0.15 * 0.45 * 0.15 * 0.45)


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("tiger", ["tiger-85.pomdp", "tiger-75.pomdp"]),
        ("lamp", ["lamp.drn", "frail-lamp.drn", "--observe-rewards"]),
    ],
)
def test_a_policy_is_worth_what_it_was(name, pair):
    policy = f"written/{name}-policy.json"
    now = tracegap("evaluate", *pair, "--policy", policy, "--exact", "--horizon", "4")
    assert now["divergence"] == pytest.approx(stored(f"{name}-result.json")["divergence"], rel=1e-5)


def test_a_policy_keeps_its_otherwise():
    pair = ["tiger-85.pomdp", "tiger-75.pomdp"]
    now = tracegap("evaluate", *pair, "--policy", "listen-twice.json", "--exact")
    assert now["divergence"] == pytest.approx(0.01368)


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("tiger", ["tiger-85.pomdp", "tiger-75.pomdp"]),
        ("lamp", ["lamp.drn", "frail-lamp.drn", "--observe-rewards"]),
        ("live", ["lamp.drn", f"{LIVE_LAMP} 0.5"]),
    ],
)
def test_the_witness_of_a_result_replays(name, pair):
    assert tracegap("replay", *pair, "--witness", f"written/{name}-result.json")["p_value"] < 1e-6


@pytest.mark.parametrize(
    ("command", "model"), [("dual", "four-state.pomdp"), ("double-dual", "switch.dot")]
)
def test_a_machine_is_written_as_its_readers_expect(command, model):
    tracegap(command, model, "-o", "machine.json")
    assert holds(json.loads(Path("machine.json").read_text()), stored(f"{command}.json"))


def test_a_killed_batch_resumes_with_its_finished_rows():
    output = Path("written/batch.jsonl")
    *finished, torn = output.read_text().split("\n")
    assert (len(finished), bool(torn)) == (4, True)

    result = tracegap("batch", "pairs.csv", "--episodes", "2e4", "-o", output)
    assert (result["reused"], result["failed"], len(result["rows"])) == (4, 0, 5)
    assert holds(result["rows"][:4], [json.loads(line) for line in finished])
    *kept, last = output.read_text().splitlines()
    assert kept == finished
    assert holds(json.loads(last), {"row": 5, "verdict": "different"})


def test_a_finished_matrix_is_not_run_again():
    output = Path("written/matrix.jsonl")
    before = output.read_text()
    models = ["tiger-85.pomdp", "tiger-75.pomdp", "written/tiger.json"]
    result = tracegap("matrix", *models, "--episodes", "2e4", "-o", output)
    assert result["reused"] == 3
    rows = sorted(map(json.loads, before.splitlines()), key=lambda row: row["row"])
    assert holds(result["rows"], rows)
    assert output.read_text() == before


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("lamp.drn", f"{LIVE_LAMP} 0.1", "undetected"),
        ("lamp.drn", f"{LIVE_LAMP} 0.5", "different"),
        ("lamp.drn", f"{LIVE_LAMP} 0.1 2 terminated", "different"),
        (f"{LIVE_LAMP} 0.1 2 terminated", f"{LIVE_LAMP} 0.1 2 truncated", "different"),
    ],
)
def test_a_program_of_protocol_1_is_understood(first, second, verdict):
    options = ["--observe-rewards", "--horizon", "3", "--episodes", "4000", "--alpha", "1e-6"]
    assert tracegap("compare", first, second, *options)["verdict"] == verdict


@pytest.mark.parametrize("kept", ["result", "finding"])
@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("spring", f"{SPRING} 1", f"{SPRING} 1.1"), ("lamp", f"{LIVE_LAMP} 0.1", f"{LIVE_LAMP} 0.5")],
)
def test_a_finding_replays_and_tells_a_mended_port(name, first, second, kept):
    options = ["--witness", f"{LATER}/{name}-{kept}.json", "--alpha", "1e-6", "--steps", "4e4"]
    assert tracegap("replay", first, second, *options)["verdict"] == "different"
    assert tracegap("replay", first, first, *options)["verdict"] == "undetected"


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("tiger", ["tiger-85.pomdp", "tiger-75.pomdp", "--horizon", "4"]),
        ("moments", ["lamp.drn", "frail-lamp.drn", "--horizon", "2", "--moments", "2"]),
    ],
)
def test_a_later_policy_and_its_witness_are_worth_what_they_were(name, pair):
    result = f"{LATER}/{name}-result.json"
    policy = ["--policy", f"{LATER}/{name}-policy.json", "--exact", "--ignore-rewards"]
    then = json.loads(Path(result).read_text())["divergence"]
    assert tracegap("evaluate", *pair, *policy)["divergence"] == pytest.approx(then, rel=1e-5)
    assert tracegap("replay", *pair, "--witness", result)["p_value"] < 1e-6


def test_the_witness_of_a_log_replays_on_a_simulator():
    pair = ["lamp.drn", f"{LIVE_LAMP} 0.5"]
    assert tracegap("replay", *pair, "--witness", f"{LATER}/log-result.json")["p_value"] < 1e-6


def test_a_mended_model_is_still_near_its_system():
    pair = [f"{LATER}/mended.json", "tiger-85.pomdp"]
    # The model that it was mended from is at 0.01368.
    assert tracegap("exact", *pair, "--horizon", "2")["divergence"] < 0.001


def test_a_finished_batch_of_diffs_is_not_run_again():
    output = Path(LATER, "batch.jsonl")
    before = output.read_text()
    result = tracegap("batch", "pairs.csv", "--diff", "--horizon", "4", "-o", output)
    assert result["reused"] == 5
    assert holds(result["rows"], [json.loads(line) for line in before.splitlines()])
    assert output.read_text() == before


@pytest.mark.parametrize(
    ("second", "verdict"),
    [("1 lists", "undetected"), ("1.1 lists", "different"), ("1.1 buffers", "different")],
)
def test_a_program_of_protocol_2_is_understood(second, verdict):
    result = tracegap("compare", f"{SPRING} 1", f"{SPRING} {second}", "--steps=2e4", "--alpha=1e-6")
    assert result["verdict"] == verdict
    assert verdict == "undetected" or result["finding"]["field"].startswith("observation['motion']")
