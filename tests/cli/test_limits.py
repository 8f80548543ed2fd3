"""A time limit ends any wait. A run that ignored one would end only by the harness's timeout."""

import gzip

import pytest
from harness import EXAMPLES, TIGERS, python, result_of

STUCK = """
import json, random, sys, time
answers = int(sys.argv[1])
if answers >= 0:
    print(json.dumps({"protocol": 1, "actions": 2}), flush=True)
for _ in zip(range(answers), sys.stdin):
    print(json.dumps({"observations": [random.randrange(2)]}), flush=True)
time.sleep(1000)
"""


@pytest.mark.parametrize("answers", [-1, 0, 300])
def test_a_stuck_program_has_no_verdict(answers):
    stuck = python("-c", STUCK, answers)
    result = result_of("diff", stuck, stuck, "--time-limit=0.7", "--timeout=1000")
    assert result["verdict"] == "undecided"


@pytest.mark.parametrize(("name", "top"), [("csv", "episode,observation\n0,a"), ("jsonl", "[1]")])
def test_the_limit_ends_the_reading_of_a_log(tmp_path, name, top):
    log = tmp_path / f"blank.{name}.gz"
    log.write_bytes(gzip.compress(top.encode()) + gzip.compress(b"\n" * 2**24) * 1000)
    result = result_of("compare", log, TIGERS[0], "--time-limit=0.2")
    assert (result["verdict"], result["stopped"]) == ("undecided", "time-limit")


def test_refine_keeps_a_time_limit(tmp_path):
    arguments = ["--against", TIGERS[0], "--episodes=1e12", "-o", tmp_path / "mended.json"]
    assert result_of("refine", TIGERS[1], *arguments, "--time-limit=1")["stopped"] == "time-limit"


@pytest.mark.parametrize(
    ("limit", "stopped"),
    [("--steps=3000", "steps"), ("--episodes=200", "episodes"), ("--time-limit=0.5", "time-limit")],
)
def test_a_result_names_the_limit_that_ended_it(limit, stopped):
    tiger = python(EXAMPLES / "tiger_simulator.py", 0.85)
    assert result_of("compare", TIGERS[0], tiger, limit)["stopped"] == stopped
