"""Live simulators behind pipes."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import EXAMPLES, EXECUTABLE, TIGERS, assert_refused, python, result_of, run

# It behaves for 200 requests. What it starts must be stopped with it.
FAULTY = """
import json, os, subprocess, sys, time
open(sys.argv[1], "w").write(str(subprocess.Popen(["sleep", "100"]).pid))
print(json.dumps({"protocol": 1, "actions": ["listen", "open-left", "open-right"]}), flush=True)
for count, line in enumerate(sys.stdin):
    if count == 200:
        exec(sys.argv[2])
    print(json.dumps({"observations": ["hear-left"]}), flush=True)
"""


def tiger(accuracy):
    return python(EXAMPLES / "tiger_simulator.py", accuracy)


def assert_gone(pid_file):
    status = Path("/proc", pid_file.read_text(), "stat")
    for _ in range(500):
        if not status.exists() or status.read_text().split()[2] == "Z":
            return
        time.sleep(0.01)
    pytest.fail("a process was left running")


@pytest.mark.parametrize("first", ["model", "psr", "live"])
def test_a_simulator_has_the_divergence_of_its_model(first, tmp_path):
    run("psr", TIGERS[0], "-o", tmp_path / "psr.json")
    system = {"model": TIGERS[0], "psr": tmp_path / "psr.json", "live": tiger(0.85)}[first]
    result = result_of(
        "compare", system, tiger(0.75), "--horizon=2", "--episodes=4e4", "--alpha=1e-6"
    )
    assert result["verdict"] == "different"
    assert result["interval"][0] < 0.01368 < result["interval"][1] < 0.04
    assert [step["action"] for step in result["witness"]["trace"]] == ["listen", "listen"]


def test_a_faithful_simulator_is_undetected_and_follows_the_seed():
    arguments = [
        "compare",
        TIGERS[0],
        tiger(0.85),
        "--episodes=5e3",
        "--observe-rewards",
        "--alpha=1e-6",
    ]
    first, again, other = (result_of(*arguments, "--seed", seed) for seed in (1, 1, 2))
    assert first["verdict"] == "undetected"
    assert first["process_steps"] == again["process_steps"] != other["process_steps"]


def test_a_witness_replays(tmp_path):
    (tmp_path / "found.json").write_text(run("equiv", *TIGERS, "--json").stdout)
    replay = ["replay", TIGERS[0], "--witness", tmp_path / "found.json", "--alpha=1e-6"]
    result = result_of(*replay, tiger(0.75))
    assert result["verdict"] == "different"
    # About 5,000 episodes reach the second step, so a standard error is at most 0.0071.
    assert [abs(result["p_first"] - 0.5), abs(result["p_second"] - 0.5)] == pytest.approx(
        [0.245, 0.125], abs=0.036
    )
    assert result_of(*replay, tiger(0.85))["verdict"] == "undetected"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("time.sleep(100)", "no answer within 2 s"),
        ("os._exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "signal 9|status 137"),
        ("print('Loading...')", "Loading..."),
        ("print(json.dumps({'observations': [1, 2]}))", "2 items for 1 episode"),
        ("print(json.dumps({'observations': [0.5]}))", "continuous"),
    ],
)
def test_a_faulty_child_gives_an_error_and_the_result_so_far(fault, message, tmp_path):
    done = run(
        "compare", TIGERS[0], python("-c", FAULTY, tmp_path / "pid", fault), "--timeout=2", "--json"
    )
    assert done.returncode == 2
    assert any(words in done.stderr.rpartition("pid")[2] for words in message.split("|"))
    assert json.loads(done.stdout)["interrupted"]
    assert_gone(tmp_path / "pid")


def test_ctrl_c_stops_a_child_that_hangs(tmp_path):
    child = python(
        "-c", FAULTY, tmp_path / "pid", "print(file=sys.stderr, flush=True); time.sleep(100)"
    )
    command = [EXECUTABLE, "compare", TIGERS[0], child, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=30)[0])["interrupted"]
    assert_gone(tmp_path / "pid")


def test_a_child_that_does_not_fit_is_refused():
    assert_refused(run("compare", TIGERS[0], "exec:exit 7"), "status 7")
    assert_refused(run("compare", EXAMPLES / "maze.pomdp", tiger(0.85)), "listen")
    assert_refused(run("exact", TIGERS[0], tiger(0.85)), "needs a model")


def test_a_simulator_runs_episodes_and_refuses_crowds():
    pair = (TIGERS[0], tiger(0.75))
    assert result_of("compare", *pair, "--episodes", "50")["sampler"] == "episodes"
    assert_refused(run("compare", *pair, "--sampler", "crowds"), "--sampler", "simulator")
