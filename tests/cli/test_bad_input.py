import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import EXAMPLES, EXECUTABLE, TIGERS, assert_refused, run

TIGER = Path(TIGERS[0]).read_text()


def test_missing_file_and_folder(tmp_path):
    assert_refused(run("compare", TIGERS[0], "absent.pomdp"), "absent.pomdp", "Check the path")
    assert_refused(run("info", tmp_path), str(tmp_path), "directory")


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        (TIGER[: TIGER.index("0.15")], ["bad.pomdp:14:", "cut off"]),
        (TIGER[: TIGER.index("O: *")], ["bad.pomdp:11:", "cut off"]),
        (TIGER.replace("0.15 0.85", "0.25 0.85"), ["bad.pomdp:15:", "sums to 1.1", "Make it"]),
        (TIGER.replace("T: listen", "T: lisen"), ["bad.pomdp:11:", "'lisen'", "listen, open-left"]),
    ],
)
def test_faulty_model(tmp_path, text, phrases):
    path = tmp_path / "bad.pomdp"
    path.write_text(text)
    assert_refused(run("compare", TIGERS[0], path, "--json"), *phrases)


@pytest.mark.parametrize(
    "option",
    [
        "--horizon=0",
        "--horizon=-1",
        "--horizon=2.5",
        "--horizon=10001",
        "--horizon=4294967297",
        "--gamma=0",
        "--gamma=1.1",
        "--gamma=0,9",
        "--alpha=nan",
        "--episodes=lots",
        "--episodes=1e30",
        "--seed=-1",
        "--threads=-2",
        "--device=tpu",
        "--match=luck",
        "--max-memory=512",
        "--max-memory=1Q",
        "--observations=,",
        "--observations=roar",
        "--policy-out=/absent/policy.json",
        "--frobnicate",
    ],
)
def test_nonsense_option(option):
    assert_refused(run("compare", *TIGERS, option), option.split("=")[0])


@pytest.mark.parametrize("arguments", [[], ["compar"], ["compare", TIGERS[0]], ["info", *TIGERS]])
def test_wrong_command(arguments):
    assert_refused(run(*arguments), "--help")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["dif", *TIGERS], "'dif' is not a command. Did you mean 'diff'?"),
        (TIGERS, "Try 'tracegap diff FIRST SECOND'"),
        (["diff", TIGERS[0]], "second is required. Usage: tracegap diff [OPTIONS] first second"),
        (["diff", "--", TIGERS[0]], "second is required"),
        (["diff", *TIGERS, "third"], "'third' is one argument too many"),
        (["diff", *TIGERS, "--horizn", "3"], "Did you mean '--horizon'?"),
        (["diff", "--time_limit=3", *TIGERS], "Did you mean '--time-limit'?"),
        (["exact", *TIGERS, "--alpha", "0.1"], "'--alpha' is not an option here. Usage"),
        (["diff", "CartPole-v1", TIGERS[0]], "exec:COMMAND, or in Python as an object"),
        (["diff", EXAMPLES / "tiger_simulator.py", TIGERS[0]], "give exec:COMMAND"),
    ],
)
def test_a_first_mistake_gets_advice(arguments, advice):
    assert_refused(run(*arguments), advice)


def test_a_model_is_never_overwritten(tmp_path):
    path = tmp_path / "model.pomdp"
    path.write_text(TIGER)
    assert_refused(run("compare", path, TIGERS[1], "--policy-out", path), "overwrite")
    assert path.read_text() == TIGER


def test_a_failed_write_keeps_the_old_policy_and_shows_the_result(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    path = tmp_path / "policy.json"
    path.write_text("old")
    done = run("compare", *TIGERS, "--early-stop", "--policy-out", path, preexec_fn=limit_file_size)
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert done.stdout.startswith("DIFFERENT")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_result_that_cannot_be_written_is_trouble():
    with Path("/dev/full").open("w") as full:
        assert (
            subprocess.run([EXECUTABLE, "info", TIGERS[0]], stdout=full, check=False).returncode
            == 2
        )
