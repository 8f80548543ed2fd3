import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import EXECUTABLE, ROOT, TIGERS, result_of, run

QUICK = ["--episodes", "1e5"]


def test_different_shows_verdict_value_and_witness():
    done = run("compare", *TIGERS, *QUICK)
    assert done.returncode == 1
    assert done.stdout.startswith("DIFFERENT")
    assert "99% interval" in done.stdout
    assert "2. do listen, see" in done.stdout
    assert "0.745" in done.stdout or "0.255" in done.stdout
    assert done.stderr == ""


def test_undetected_says_how_far_it_looked_and_claims_no_more():
    done = run("compare", TIGERS[0], TIGERS[0], *QUICK, "--horizon", 3)
    assert done.returncode == 0
    assert done.stdout.startswith("UNDETECTED")
    for phrase in ("tests of up to 3 steps", "100,000 episodes", "Could miss"):
        assert phrase in done.stdout
    assert "covers 99% or more of the tests of up to 3 steps" in done.stdout
    for word in ("same", "equivalent", "identical", "interval"):
        assert word not in done.stdout.lower()


def test_json_fields():
    result = result_of("compare", *TIGERS, *QUICK, "--horizon", 2, "--gamma", 1, "--alpha", 1e-6)
    assert result["verdict"] == "different"
    low, high = result["interval"]
    assert low < 0.12**2 < high
    assert low < result["divergence"] < high
    assert result["p_value"] <= 1e-6
    assert [set(step) for step in result["witness"]["trace"]] == [{"action", "observation"}] * 2
    assert abs(result["witness"]["p_first"] - result["witness"]["p_second"]) == pytest.approx(0.12)
    assert result["episodes"] == 100_000
    assert 400_000 < result["process_steps"] <= 800_000
    assert result["device"] in ("cpu", "cuda")
    assert result["seconds"] > 0


def test_only_the_seed_changes_the_answer():
    def answer(*options):
        result = result_of("compare", *TIGERS, *QUICK, *options)
        return [result[field] for field in ("interval", "p_value", "witness", "process_steps")]

    assert (
        answer("--threads", 1, "--device", "CPU")
        == answer("--threads", 2)
        == answer("--threads=99")
    )
    assert answer("--seed", 2**64 - 1) != answer()


def test_a_witness_names_the_reward(tmp_path):
    richer = tmp_path / "richer.pomdp"
    richer.write_text(Path(TIGERS[0]).read_text().replace("* 10", "* 11"))
    witness = result_of("compare", TIGERS[0], richer, *QUICK)["witness"]
    assert witness["trace"][-1]["observation"].endswith(("(reward 10)", "(reward 11)"))


def test_pooling_hides_a_difference(tmp_path):
    for name, row in (("a", "0.5 0.5 0"), ("b", "0.5 0 0.5")):
        (tmp_path / name).write_text(
            f"states:1 actions:1 observations:x y z T:* identity O:* {row}"
        )
    models = [tmp_path / "a", tmp_path / "b"]
    assert run("compare", "--observations", "x", *models, *QUICK).returncode == 0
    assert run("compare", *models, "--observations", "x, y", *QUICK).returncode == 1


def test_policy_file(tmp_path):
    path = tmp_path / "policy.json"
    path.write_text("old")
    run("compare", *TIGERS, *QUICK, "--horizon", 2, "--policy-out", path)
    leaf = {"action": "listen", "next": {}}
    policy = json.loads(path.read_text())
    assert (policy["format"], policy["version"], policy["horizon"]) == ("tracegap-policy", 1, 2)
    assert policy["nodes"] == [
        {"action": "listen", "next": {"hear-left": 1, "hear-right": 2}},
        leaf,
        leaf,
    ]
    assert list(tmp_path.iterdir()) == [path]


def test_progress_on_a_terminal_and_ctrl_c():
    screen, terminal = pty.openpty()
    command = [EXECUTABLE, "compare", *TIGERS, "--episodes", "1e12", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"different" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    os.close(screen)
    assert b"episodes" in shown
    assert process.returncode == 1
    assert result["interrupted"]
    assert result["divergence"] is None
    assert result["interval"] is None
    assert result["witness"] is not None


@pytest.mark.parametrize(
    ("name", "sizes"), [("tiger-85", [2, 3, 2]), ("float-reset", [5, 2, 2]), ("maze", [6, 4, 4])]
)
def test_info(name, sizes):
    result = result_of("info", ROOT / "examples" / f"{name}.pomdp")
    assert [result["states"], result["actions"], result["observations"]] == sizes


def test_a_model_may_come_through_a_pipe():
    done = run("info", "/dev/stdin", input=Path(TIGERS[0]).read_text())
    assert "hear-left, hear-right" in done.stdout


def test_a_path_that_is_not_utf8_still_gives_json(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    path.write_text('states: 1 actions: "q" T: * identity')
    result = result_of("info", path)
    assert result["action_names"] == ['"q"']
    assert "caf\ufffd" in result["notes"][0]


def test_selftest_and_the_choice_of_device_agree():
    checks = result_of("selftest")["checks"]
    assert "failed" not in {check["status"] for check in checks}
    gpu = checks[-1]
    automatic = result_of("compare", *TIGERS, *QUICK)
    insisting = run("compare", *TIGERS, *QUICK, "--device", "cuda")
    if gpu["status"] == "skipped":
        assert automatic["device"] == "cpu"
        assert gpu["detail"] in automatic["device_detail"]
        assert insisting.returncode == 2
        assert gpu["detail"] in insisting.stderr
    else:
        assert automatic["device"] == "cpu", "so small a job does not repay starting a GPU"
        assert insisting.returncode == 1


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--help"], "selftest"),
        (["compare", "--help"], "--horizon"),
        (["--version"], "tracegap 0."),
    ],
)
def test_help(arguments, text):
    done = run(*arguments)
    assert done.returncode == 0
    assert text in done.stdout


def help_sections(*command):
    """The first words of the lines under each heading."""
    sections = re.findall(r"^(\S.*):\n((?:  .*\n)+)", run(*command, "--help").stdout, re.M)
    return {heading: re.findall(r"^  (\S+)", lines, re.M) for heading, lines in sections}


def test_help_leads_with_diff_and_groups_the_other_commands():
    sections = help_sections()
    del sections["Options"]
    assert next(iter(sections.items())) == ("Start here", ["diff"])
    assert sections["Compare many pairs"] == ["batch", "matrix", "sweep"]


def test_help_groups_options_by_the_systems_that_they_serve():
    sections = help_sections("diff")
    assert "--time-limit" in sections["Options"]
    assert "--measure" in sections["Options for models"]
    assert "--same-seed" in sections["Options for simulators"]
    assert "--columns" in sections["Options for logs"]
    assert "--steps" in sections["Options for simulators and logs"]
    assert "`" not in run("diff", "--help").stdout


def test_the_version_is_the_packages():
    (version,) = re.findall(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.M)
    assert run("--version").stdout == f"tracegap {version}\n"


def test_openmp_settings_do_not_take_cores_from_two_models():
    def hardware(**settings):
        done = run("compare", *TIGERS, "--device=cpu", "--json", env=os.environ | settings)
        return json.loads(done.stdout)["device_detail"]

    assert hardware(OMP_PROC_BIND="true") == hardware()
