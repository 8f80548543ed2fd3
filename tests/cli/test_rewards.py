"""Rewards count wherever both sides state them."""

import json
import re
from pathlib import Path

import pytest
from harness import EXAMPLES, TIGERS, Page, assert_refused, python, result_of, run

LEFT_OUT = "rewards were left out, since only one side has them"
SAMPLED = ["--episodes", 2e4, "--horizon", 3]
COMMANDS = [
    ["equiv"],
    ["exact"],
    ["diff"],
    ["diff", "--within", 0.01],
    ["diff", "--black-box", "--time-limit", 1, *SAMPLED],
    ["diff", "--black-box", "--time-limit", 1, "--early-stop"],
    ["compare", *SAMPLED],
    ["compare", "--black-box", *SAMPLED],
    ["compare", "--method", "paper", "--horizon", 1],
    ["compare", "--within", 0.01],
    ["compare", "--within", 0.01, "--black-box", "--horizon", 2],
    ["evaluate", "--policy", "wait.txt", *SAMPLED],
    ["evaluate", "--policy", "wait.txt", "--exact"],
]
each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda words: str(words))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wait.txt").write_text("wait wait")


def saved(text, extension=".pomdp"):
    path = Path(f"{len(list(Path().iterdir()))}{extension}")
    path.write_text(text)
    return path


def paying(*rewards, start="uniform", observations="nothing", actions="wait"):
    """Two states that look alike, and never change."""
    lines = [
        f"states: rich poor\nactions: {actions}\nobservations: {observations}\nstart: {start}",
        "T: * identity\nO: * uniform",
    ]
    lines += [f"R: wait : {state} : * : * {paid}" for state, paid in enumerate(rewards)]
    return saved("\n".join(lines))


def drn(names, *rewards):
    """States that look alike, each with its rewards."""
    lines = ["@type: POMDP", "@reward_models", names, "@nr_states", str(len(rewards)), "@model"]
    for state, paid in enumerate(rewards):
        lines += [f"state {state} {{0}} init", f"action wait [{paid}]", f"{state} : 1"]
    return saved("\n".join(lines), ".drn")


@each_command
def test_models_that_pay_otherwise_differ(command):
    assert result_of(*command, paying(1, 1), paying(1, -100))["verdict"] == "different"


@each_command
def test_rewards_can_be_ignored(command):
    assert run(*command, paying(1, 1), paying(1, -100), "--ignore-rewards").returncode == 0


@each_command
def test_models_that_pay_alike_from_other_tables_pass(command):
    assert run(*command, paying(1, -100), paying(-100, 1)).returncode == 0


@pytest.mark.parametrize("command", ["equiv", "compare"])
def test_the_same_rewards_at_other_states_differ(command):
    pair = paying(1, -100, start="rich"), paying(1, -100, start="poor")
    assert result_of(command, *pair)["verdict"] == "different"


@pytest.mark.parametrize("command", ["exact", "diff", "compare"])
def test_observations_that_differ_keep_their_divergence(command):
    dearer = saved(Path(TIGERS[1]).read_text().replace("* -1\n", "* -2\n"))
    default, ignoring, observing = (
        result_of(command, TIGERS[0], dearer, "--horizon", 3, *flags)["divergence"]
        for flags in ([], ["--ignore-rewards"], ["--observe-rewards"])
    )
    assert default == pytest.approx(ignoring, rel=1e-3)
    assert default != pytest.approx(observing, rel=1e-2)


def test_the_divergence_of_rewards():
    # At the only step, the two rewards each come with 1 and 1/2, or with 0 and 1/2.
    result = result_of("exact", paying(1, 1), paying(1, -100), "--horizon", 1)
    assert result["divergence"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "command", [["compare"], ["compare", "--black-box"], ["evaluate", "--policy", "wait.txt"]]
)
def test_a_rare_reward_that_sampling_misses_is_no_pass(command):
    start = "0.999999999 0.000000001"
    done = run(
        *command, paying(1, 1, start=start), paying(1, -100, start=start), *SAMPLED, "--json"
    )
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (2, "undecided")


@pytest.mark.parametrize("flags", [[], ["--exact"]])
def test_a_policy_that_never_earns_the_reward_sees_no_difference(flags):
    pair = paying(1, 1, actions="wait rest"), paying(1, -100, actions="wait rest")
    assert run("evaluate", *pair, "--policy", saved("rest rest", ".txt"), *flags).returncode == 0


def test_a_policy_learned_on_rewards_is_evaluated():
    pair = paying(1, 2, start="0.5 0.5"), paying(1, 2, start="0.9 0.1")
    learned = result_of("exact", *pair, "--policy-out", "policy.json")
    assert "(reward 1)" in Path("policy.json").read_text()
    again = result_of("evaluate", *pair, "--policy", "policy.json", "--exact")
    assert again["divergence"] == pytest.approx(learned["divergence"])


def test_a_policy_on_pooled_observations_meets_rewards():
    policy = "--policy", "policy.json", "--observations", "hear-left"
    run("exact", *TIGERS, *policy[2:], "--horizon", 3, "--policy-out", "policy.json")
    assert "(any other)" in Path("policy.json").read_text()
    dearer = saved(Path(TIGERS[0]).read_text().replace("* -1\n", "* -2\n"))
    assert result_of("evaluate", TIGERS[0], dearer, *policy, "--exact")["verdict"] == "different"


@pytest.mark.parametrize("flags", [[], ["--observe-rewards"]])
@pytest.mark.parametrize("command", [["equiv"], ["exact"], ["diff"], ["compare", "--within", 0.1]])
def test_the_verdict_says_when_one_side_has_no_rewards(command, flags):
    pair = paying(1, -100), paying()
    done = run(*command, *pair, *flags)
    assert done.returncode == 0
    assert done.stdout.splitlines()[0].endswith(LEFT_OUT)
    assert LEFT_OUT not in run(*command, *pair, "--ignore-rewards").stdout


@pytest.mark.parametrize("command", ["exact", "diff"])
def test_json_and_pages_say_so_too(command):
    assert result_of(command, paying(1, 1), paying(), "--report", "page.html")["rewards_left_out"]
    assert LEFT_OUT in Page(Path("page.html").read_text()).text
    assert not result_of(command, paying(1, 1), paying(1, 1))["rewards_left_out"]


@pytest.mark.parametrize("extension", [".json", ".pomdp"])
@pytest.mark.parametrize(("rewards", "verdict"), [((0, 0), "different"), ((), "equivalent")])
@pytest.mark.parametrize("command", ["convert", "minimize"])
def test_rewards_of_zero_are_rewards_and_stay_so(command, rewards, verdict, extension):
    copy = "copy" + extension
    assert run(command, paying(*rewards), *["-o"] * (command == "minimize"), copy).returncode == 0
    assert result_of("equiv", copy, paying(1, 1))["verdict"] == verdict


@pytest.mark.parametrize("command", ["equiv", "compare", "minimize"])
def test_the_two_options_contradict_each_other(command):
    models = TIGERS[:1] if command == "minimize" else TIGERS
    assert_refused(run(command, *models, "--observe-rewards", "--ignore-rewards"), "contradict")


@pytest.mark.parametrize("flags", [SAMPLED, ["--diff"]])
def test_a_matrix_counts_rewards(flags):
    rows = json.loads(run("matrix", paying(1, 1), paying(1, 2), paying(), *flags, "--json").stdout)
    assert [row["verdict"] == "different" for row in rows["rows"]] == [True, False, False]


def test_a_matrix_says_where_rewards_were_left_out():
    assert LEFT_OUT in run("matrix", paying(1, 1), paying(), "--diff").stdout


def test_a_renamed_reward_model_hides_no_change():
    both = drn("fuel wear ", "3, 5")
    assert_refused(run("equiv", both, drn("fuel tear ", "3, 6")), "--reward-model", "tear")
    assert run("equiv", both, drn("fuel ", "3")).stdout.splitlines()[0].endswith(LEFT_OUT)
    assert result_of("equiv", both, drn("fuel ", "4"))["verdict"] == "different"


def test_terminal_rewards_are_not_dropped():
    tiger = EXAMPLES / "tiger-85.pomdpx"
    section = re.search("<RewardFunction>.*</RewardFunction>", tiger.read_text(), re.DOTALL)[0]
    terminal = section.replace("RewardFunction", "TerminalStateRewardFunction")
    other = saved(tiger.read_text().replace(section, section + terminal), ".pomdpx")
    assert_refused(run("equiv", tiger, other), "terminal rewards", "--ignore-rewards")
    assert run("equiv", tiger, other, "--ignore-rewards").returncode == 0


def test_minimize_keeps_what_a_model_pays():
    model = paying(100, -100)
    assert result_of("minimize", model, "-o", "small.json")["states"] == 2
    assert result_of("equiv", model, "small.json", "--observe-rewards")["verdict"] == "equivalent"
    assert result_of("minimize", paying(100, 100))["states"] == 1
    assert result_of("minimize", model, "--ignore-rewards")["states"] == 1


def test_minimize_keeps_every_reward_model():
    model = drn("fuel wear ", "3, 5", "3, 6", "3, 5")
    assert result_of("minimize", model, "-o", "small.json")["merged"] == [["0", "2"]]
    assert run("equiv", model, "small.json", "--reward-model", "fuel").returncode == 0


def test_epsilon_keeps_rewards_among_many_observations():
    # No observation with its reward has a chance above 0.01.
    model = paying(100, -100, observations=100)
    assert result_of("minimize", model, "--epsilon", 0.05, "--horizon", 1)["states"] == 2


def test_states_that_pay_otherwise_are_separated():
    found = result_of("separate", paying(100, -100), "rich", "poor")
    assert {found["p_first"], found["p_second"]} == {0, 1}
    assert run("separate", paying(100, -100), "rich", "poor", "--ignore-rewards").returncode == 0
    found = result_of("separate", drn("fuel wear ", "3, 5", "3, 6"), 0, 1)
    assert "(reward fuel=3, wear=" in found["experiment"][0]["observation"]


PAYING = """
import json, sys
print(json.dumps({"protocol": 1, "actions": 1}), flush=True)
pay = json.loads(sys.argv[1])
for line in sys.stdin:
    paid = {"rewards": [pay]} if pay is not None and "step" in line else {}
    print(json.dumps({"observations": ["same"], "terminated": ["step" in line]} | paid), flush=True)
"""


@pytest.mark.parametrize("options", [[], ["--method=conditioned"], ["--within=0.1", "--horizon=1"]])
def test_programs_that_pay_otherwise_differ(options):
    def result(first, second, *more):
        programs = [python("-c", PAYING, json.dumps(pay)) for pay in (first, second)]
        return result_of("compare", *programs, "--steps=3000", "--early-stop", *options, *more)

    passes = ("undetected", "close")
    assert result(1, 0)["verdict"] == "different"
    assert result(1, 0, "--ignore-rewards")["verdict"] in passes
    for other, is_left_out in [(1, False), (None, True)]:
        found = result(1, other)
        assert (found["verdict"] in passes, found["rewards_left_out"]) == (True, is_left_out)
