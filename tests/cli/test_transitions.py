"""Findings, coverage, policies and replays, on real runs of the critic."""

import json

import pytest
from harness import EXAMPLES, TIGERS, Page, assert_refused, python, result_of, run

# Shows a fair coin for 50 steps, and the argument, if any, at step 40.
COINS = """
import json, random, sys
print(json.dumps({"protocol": 1, "actions": ["a", "b"], "batch": 100}), flush=True)
for request in map(json.loads, sys.stdin):
    if "seed" in request:
        random.seed(request["seed"])
    count, steps = (request["reset"], 0) if "reset" in request else (count, steps + 1)
    shown = random.choices(sys.argv[1:] if steps == 40 and sys.argv[1:] else "HT", k=count)
    print(json.dumps({"observations": shown, "truncated": [steps == 50] * count}), flush=True)
"""

# Shows 0.5 until it has been given the 12 actions of a code, and then its argument.
LOCK = """
import json, sys
print(json.dumps({"protocol": 2, "arrays": "lists", "actions": 5,
    "fields": [{"path": sys.argv[2], "dtype": "float64"}]}), flush=True)
for request in map(json.loads, sys.stdin):
    taken = [] if "reset" in request else taken + request["step"]
    shown = float(sys.argv[1]) if taken == [3, 1, 4, 1, 0, 2, 2, 4, 0, 3, 1, 2] else 0.5
    print(json.dumps({"observations": [shown], "terminated": [len(taken) == 12]}), flush=True)
"""
CODE = "3 1 4 1 0 2 2 4 0 3 1 2"


def pendulum(gravity):
    return python(EXAMPLES / "pendulum_simulator.py", gravity)


def lock(prize, path=""):
    return python("-c", LOCK, prize, path)


PENDULUMS = (pendulum(10), pendulum(9))


@pytest.fixture(scope="module")
def found():
    return result_of("compare", *PENDULUMS, "--steps=1e5", "--early-stop", "--alpha=1e-4")


def test_a_finding_names_a_field_and_its_size(found):
    assert (found["verdict"], found["method"]) == ("different", "transitions")
    assert found["divergence"] is found["witness"] is found["shortfall"] is None
    assert 0 < found["found_after"] <= found["steps"]
    finding = found["finding"]
    assert (finding["format"], finding["version"]) == ("tracegap-finding", 1)
    assert finding["confirmed"]
    assert finding["field"].startswith("observation[")
    # In a step, this gap in gravity moves the speed by at most 1.5 x 1 x 0.05.
    assert abs(finding["size"]) < 0.1
    rates = [m / r for m, r in zip(finding["matched"], finding["reached"], strict=True)]
    assert (rates[0] > rates[1]) == finding["favours_first"]
    for [example, *_] in finding["examples"]:
        cos, sin, _ = example["next"]
        assert cos**2 + sin**2 == pytest.approx(1, abs=1e-4)
        assert -2 <= example["action"][0] <= 2


def test_the_text_and_the_page_show_the_finding_and_no_tree(found, tmp_path):
    page = tmp_path / "r.html"
    done = run(
        "compare", *PENDULUMS, "--steps=1e5", "--early-stop", "--alpha=1e-4", "--report", page
    )
    assert done.stdout.startswith("DIFFERENT: the systems behave differently (p ")
    page = Page(page.read_text())
    for shown in (done.stdout, page.text):
        assert all(found["finding"][key] in shown for key in ("field", "where_text", "event_text"))
        assert all(label in shown for label in ("Size", "Confirmed", "Example"))
        assert not any(word in shown for word in ("Divergence", "horizon", "histories", "Witness"))
    assert "circle" in page.tags


def test_a_pass_says_what_was_covered():
    arguments = ["compare", pendulum(10), pendulum(10), "--steps=12000", "--alpha=1e-6"]
    coverage = result_of(*arguments)["coverage"]
    assert coverage["longest_episode"] == 200
    assert coverage["endings"]["terminated"] == [0, 0]
    assert [sum(side) for side in zip(*coverage["endings"].values(), strict=True)] == [
        coverage["pairs"]
    ] * 2
    cos = coverage["fields"][0]
    assert (cos["low"], cos["high"]) == pytest.approx((-1, 1), abs=0.01)
    text = run(*arguments).stdout
    assert text.startswith("UNDETECTED")
    for words in ("200 steps", "none terminated", "observation[2]", "--atol 1e-6", "not ruled out"):
        assert words in text


def test_a_run_far_short_of_its_horizon_is_no_pass():
    arguments = ["compare", python("-c", COINS), python("-c", COINS), "--method=conditioned"]
    arguments += ["--horizon=50", "--episodes=100"]
    done = run(*arguments)
    assert (done.returncode, done.stdout.split(":")[0]) == (2, "UNDECIDED")
    assert "of the --horizon of 50" in result_of(*arguments)["shortfall"] in done.stdout


@pytest.mark.parametrize("alone", [False, True])
def test_a_finding_replays(found, alone, saved, tmp_path):
    replay = ["--witness", saved(json.dumps(found["finding"] if alone else found)), "--alpha=1e-4"]
    done = run("replay", *PENDULUMS, *replay, "--report", tmp_path / "r.html")
    assert done.stdout.startswith("DIFFERENT: fresh episodes confirm the finding")
    assert found["finding"]["where_text"] in Page((tmp_path / "r.html").read_text()).text
    mended = result_of("replay", pendulum(10), pendulum(10), *replay, "--steps=6000")
    assert mended["verdict"] == "undetected"
    assert min(mended["reached"]) > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer tracegap"),
        ({"format": "tracegap-policy"}, "not a finding"),
        ({"measure": "mean"}, "value, change"),
        ({"event": [1]}, "2 ends"),
        ({"event": [2, 1]}, "low end first"),
        ({"field": "observation[9]"}, "observation[9]"),
        ({"where": [{"quantity": "step", "low": 0, "high": 1}] * 65}, "to 64 conditions"),
        ({"testers": [{"length": 5, "phases": [], "weights": []}]}, "from 1 to 4 phases"),
        ({"testers": [{"length": 10001, "phases": [], "weights": []}]}, "up to 10000"),
        ({"colour": 1}, "'colour' is not a field"),
    ],
)
def test_a_faulty_finding_is_refused(found, change, message, saved):
    path = saved(json.dumps(found["finding"] | change))
    assert_refused(run("replay", *PENDULUMS, "--witness", path), message)


def test_a_tester_for_other_systems_is_refused(found, saved):
    tester = found["finding"]["testers"][0] | {"weights": [1, 2, 3]}
    path = saved(json.dumps(found["finding"] | {"testers": [tester]}))
    assert_refused(run("replay", *PENDULUMS, "--witness", path), "tester")


def test_a_witness_may_pass_over_observations(saved, tmp_path):
    systems = [python("-c", COINS), python("-c", COINS, "X")]
    arguments = ["compare", *systems, "--steps=2e4", "--early-stop"]
    result = result_of(*arguments)
    seen = [step["observation"] for step in result["witness"]["trace"]]
    assert len(seen) > 39
    assert set(seen[:-2]) == {None}
    text = run(*arguments, "--report", tmp_path / "r.html").stdout
    assert "anything" not in text
    assert len(text.splitlines()) < 35
    assert "anything" not in (tmp_path / "r.html").read_text()
    for given, name in [(result, "finding"), (result["witness"], "witness")]:
        done = run("replay", *systems, "--witness", saved(json.dumps(given)), "--episodes=300")
        assert done.stdout.startswith(f"DIFFERENT: fresh episodes confirm the {name}")


def test_a_policy_reaches_what_the_search_cannot(saved):
    arguments = ["compare", lock(0.5), lock(0.75), "--steps=4000"]
    assert result_of(*arguments)["verdict"] == "undetected"
    assert result_of(*arguments, "--policy", saved(CODE))["finding"]["field"] == "observation"


def test_names_stay_text_in_a_finding(saved, tmp_path):
    path = "['<script>\x1b[2J']"
    systems = [lock(0.5, path), lock(0.75, path)]
    done = run(
        "evaluate", *systems, "--policy", saved(CODE), "--steps=4e3", "--report", tmp_path / "r"
    )
    assert "observation['<script>\\u001b[2J']" in done.stdout
    assert "\x1b" not in done.stdout
    assert "script" not in Page((tmp_path / "r").read_text()).tags


@pytest.mark.full
@pytest.mark.parametrize(
    "text", ["0.5\n-2\n" * 50, json.dumps([[0.5], -2] * 50)], ids=["lines", "json"]
)
def test_continuous_actions_run_to_their_end_and_rank(text, saved):
    arguments = [pendulum(10), pendulum(5), pendulum(10), "--policy", saved(text), "--steps=8000"]
    done = run("evaluate", *arguments, "--alpha=1e-4", "--json")
    same, other = json.loads(done.stdout)["ranking"]
    assert (done.returncode, same["verdict"], other["verdict"]) == (1, "undetected", "different")
    assert other["second"] == pendulum(5)
    assert same["coverage"]["longest_episode"] == 100
    assert other["finding"]["field"] in run("evaluate", *arguments, "--alpha=1e-4").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [("0,5\n", "2 numbers, and an action has 1"), ("left\n", "'left'"), ("", "from 1 to 10000")],
)
def test_continuous_actions_that_do_not_fit_are_refused(text, message, saved):
    assert_refused(run("compare", *PENDULUMS, "--policy", saved(text)), message)


def test_there_is_no_policy_without_the_tree(found, saved, tmp_path):
    output = ["--policy-out", tmp_path / "p.json"]
    done = run("compare", *PENDULUMS, "--steps=1000", *output)
    assert "--policy-out was not written" in done.stderr
    assert_refused(run("compare", *TIGERS, "--method=transitions", *output), "--policy-out needs")
    replay = run("replay", *PENDULUMS, "--witness", saved(json.dumps(found)), *output)
    assert_refused(replay, "--policy-out needs a witness")
    assert not output[1].exists()


def test_options_for_the_critic_are_refused_where_it_does_not_run(saved):
    policy = ["--policy", saved("listen")]
    assert_refused(run("compare", *TIGERS, *policy), "--policy", "--method transitions")
    assert_refused(run("compare", *TIGERS, "--steps=100"), "--steps")
    assert_refused(run("evaluate", *TIGERS, *policy, "--time-limit=5"), "--time-limit")
    assert_refused(run("evaluate", *TIGERS, *policy, "--exact", "--steps=100"), "--steps")
    assert_refused(run("matrix", *TIGERS, "--method=transitions"), "--method transitions")
    manifest = saved(f"first,second,method\n{TIGERS[0]},{TIGERS[1]},transitions\n")
    done = run("batch", manifest)
    assert done.returncode == 2
    assert "'transitions' in the column 'method'" in done.stdout + done.stderr
