import math
import random

import pytest
from harness import EXAMPLES, TIGERS, Page, assert_refused, python, result_of, run
from recordings import reacting, rows_of, tiger_episodes, tiger_log, write_table

EVENTS = ("case", "activity")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return {
        85: tiger_log(folder / "85.csv", 0.85, 20_000, 1),
        75: tiger_log(folder / "75.csv", 0.75, 20_000, 2),
        "reacting": tiger_log(folder / "reacting.csv", 0.85, 20_000, 3, reacting),
    }


def test_two_tigers_logs_differ_and_the_witness_names_its_episodes(logs):
    result = result_of("compare", logs[85], logs[75])
    assert result["verdict"] == "different"
    assert not result["logs"]["actions"]["differ"]
    witness = result["witness"]
    trace = [(step["action"], step["observation"]) for step in witness["trace"]]
    for side, (accuracy, seed) in enumerate([(0.85, 1), (0.75, 2)]):
        episodes = tiger_episodes(accuracy, 20_000, seed)
        ids = [f"e{i}" for i, steps in enumerate(episodes) if steps[: len(trace)] == trace]
        assert witness["backing"]["matched"][side] == len(ids)
        assert witness["backing"]["episodes"][side] == ids[:1000]


@pytest.mark.parametrize("command", ["compare", "diff"])
@pytest.mark.parametrize(
    ("log", "model", "verdict"),
    [
        (85, 1, "different"),
        (75, 0, "different"),
        (85, 0, "undetected"),
        ("reacting", 0, "undetected"),
    ],
)
def test_a_log_against_a_model(logs, command, log, model, verdict):
    assert result_of(command, logs[log], TIGERS[model])["verdict"] == verdict
    assert result_of(command, TIGERS[model], logs[log])["verdict"] == verdict


def test_the_interval_holds_the_value_of_the_policy(logs, tmp_path):
    policy = tmp_path / "policy.json"
    for second in (logs[75], TIGERS[1]):
        low, high = result_of("compare", logs[85], second, "--policy-out", policy, "--alpha", 1e-3)[
            "interval"
        ]
        value = result_of("evaluate", *TIGERS, "--policy", policy, "--exact")["divergence"]
        assert low <= value <= high
        assert value > 0


def test_another_policy_is_not_another_system(logs):
    result = result_of("compare", logs[85], logs["reacting"])
    assert result["verdict"] == "undetected"
    assert result["logs"]["actions"]["differ"]
    text = run("compare", logs[85], logs["reacting"]).stdout
    assert "differ in their policies" in text
    assert "Assumes" in text


def test_a_false_claim_of_one_policy_does_not_reach_the_critic(tmp_path):
    first = tiger_log(tmp_path / "a.csv", 0.85, 300, 1, length=60)
    second = tiger_log(tmp_path / "b.csv", 0.85, 300, 2, reacting, length=60)
    result = result_of("compare", first, second, "--same-policy")
    assert (result["verdict"], result["coverage"]) == ("undetected", None)


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.85, "undetected"), (0.75, "different")])
def test_a_simulator_follows_a_reacting_log(logs, accuracy, verdict):
    simulator = python(EXAMPLES / "tiger_simulator.py", accuracy)
    assert result_of("compare", logs["reacting"], simulator, "--early-stop")["verdict"] == verdict


def test_what_the_model_forbids_is_a_witness_at_once(tmp_path):
    log = write_table(tmp_path / "a.csv", rows_of([[("listen", "hear-left"), ("listen", "roar")]]))
    witness = result_of("compare", log, TIGERS[0])["witness"]
    assert (witness["trace"][-1]["observation"], witness["p_second"]) == ("roar", 0)


def test_numbers_stand_for_a_models_symbols(tmp_path):
    numbers = {"listen": 0, "open-left": 1, "open-right": 2, "hear-left": 0, "hear-right": 1}
    rows = [[i, numbers[a], numbers[o]] for i, a, o in rows_of(tiger_episodes(0.85, 5000, 1))]
    log = write_table(tmp_path / "a.csv", rows)
    verdicts = [result_of("compare", log, model)["verdict"] for model in TIGERS]
    assert verdicts == ["undetected", "different"]


def test_a_shorter_record_is_no_ending(tmp_path):
    first = tiger_log(tmp_path / "a.csv", 0.85, 2000, 1, length=2)
    second = tiger_log(tmp_path / "b.csv", 0.85, 2000, 2, length=4)
    result = result_of("compare", first, second)
    assert (result["verdict"], result["logs"]["stops"]["differ"]) == ("undetected", True)
    assert result_of("compare", first, second, "--complete")["verdict"] == "different"


def cases(seed, skipping):
    rng = random.Random(seed)
    for case in range(700):
        checks = ["check", "decide"] if rng.random() >= skipping else ["decide"]
        middle = [*checks, "advise"] if rng.random() < 0.8 else ["advise", *checks]
        yield from ([case, activity] for activity in ["receive", *middle, "send"])


def test_a_skipped_activity_is_in_the_witness(tmp_path):
    first = write_table(tmp_path / "a.csv", cases(1, 0), EVENTS)
    second = write_table(tmp_path / "b.csv", cases(2, 0.05), EVENTS)
    for pair in ((first, second), (second, first)):
        witness = result_of("compare", *pair)["witness"]
        assert (witness["trace"][-1]["observation"], witness["instead"]) == ("check", "decide")


def unordered_cases(seed, unsent):
    """Five tasks in any order, and then a last one: 120 histories, and one set."""
    rng = random.Random(seed)
    for case in range(700):
        last = ["send"] if rng.random() >= unsent else []
        yield from ([case, activity] for activity in [*rng.sample("abcde", 5), *last])


def test_a_missing_last_activity_is_a_stop_unless_cases_are_complete(tmp_path):
    first = write_table(tmp_path / "a.csv", unordered_cases(1, 0), EVENTS)
    second = write_table(tmp_path / "b.csv", unordered_cases(2, 0.06), EVENTS)
    result = result_of("compare", first, second)
    assert result["verdict"] == "undetected"
    assert result["logs"]["stops"]["witness"]["instead"] == "send"
    assert "stops short of send" in run("compare", first, second).stdout
    result = result_of("compare", first, second, "--complete")
    witness = result["witness"]
    assert (witness["trace"][-1]["observation"], witness["instead"]) == ("send", "(end)")
    assert result["logs"]["steps"] == [4200, len(list(unordered_cases(2, 0.06)))]
    assert result["logs"]["steps_compared"][0] <= 4200


def test_a_step_that_comes_early_is_found_in_any_order_of_the_rest(tmp_path):
    def approvals(seed, hasty):
        rng = random.Random(seed)
        for case in range(2000):
            tasks = rng.sample("abcdef", 6)
            payment = rng.randint(0, 6)
            tasks.insert(payment, "pay")
            if rng.random() >= hasty:
                tasks.insert(rng.randint(0, payment), "approve")
            yield from ([case, activity] for activity in tasks)

    first = write_table(tmp_path / "a.csv", approvals(1, 0), EVENTS)
    for hasty, verdict in ((0, "undetected"), (0.04, "different")):
        second = write_table(tmp_path / "b.csv", approvals(2, hasty), EVENTS)
        assert result_of("compare", first, second, "--method=conditioned")["verdict"] == verdict


def test_the_critic_reads_past_where_histories_part(tmp_path):
    def chain(seed, stickiness):
        rng = random.Random(seed)
        for episode in range(200):
            state = 0
            for step in range(100):
                stays = rng.random() < (stickiness if step > 30 else 0.1)
                state = state if stays else rng.randrange(20)
                yield episode, f"s{state}"

    first = write_table(tmp_path / "a.csv", chain(1, 0.1), EVENTS)
    for stickiness, verdict in ((0.1, "undetected"), (0.3, "different")):
        second = write_table(tmp_path / "b.csv", chain(2, stickiness), EVENTS)
        result = result_of("compare", first, second)
        assert (result["verdict"], result["coverage"]["pairs"] > 0) == (verdict, True)


def spring_log(path, stiffness, seed):
    rng = random.Random(seed)
    rows = []
    for episode in range(150):
        position, speed = rng.uniform(-1, 1), 0
        rows.append([episode, "", position, speed])
        for _ in range(30):
            force = -math.tanh(speed) + rng.uniform(-1, 1)
            speed += 0.1 * (force - stiffness * position)
            position += 0.1 * speed
            rows.append([episode, force, position, speed])
    return write_table(path, rows, ("episode", "action", "obs_0", "obs_1"))


def test_real_numbers_go_to_the_critic_if_one_policy_made_both(tmp_path):
    first = spring_log(tmp_path / "a.csv", 1, 1)
    same, stiffer = spring_log(tmp_path / "b.csv", 1, 2), spring_log(tmp_path / "c.csv", 1.05, 3)
    assert_refused(run("compare", first, stiffer), "--same-policy")
    assert result_of("compare", first, same, "--same-policy")["verdict"] == "undetected"
    finding = result_of("compare", first, stiffer, "--same-policy")["finding"]
    assert finding["field"].startswith("observation")
    assert_refused(run("compare", first, TIGERS[0]), "real numbers")


def test_the_report_keeps_ids_as_text(tmp_path):
    rows = [[f"<b>{i}", "listen", "roar" if i else "hear-left"] for i in range(3)]
    log = write_table(tmp_path / "a.csv", rows)
    assert run("compare", log, TIGERS[0], "--report", tmp_path / "r.html").returncode == 1
    page = Page((tmp_path / "r.html").read_text())
    assert "<b>1" in page.text


def test_memory_and_episodes_limit_what_is_read(logs):
    few = result_of("compare", logs[85], logs["reacting"], "--episodes", 500)
    assert few["logs"]["episodes"] == [500, 500]
    small = result_of("compare", logs[85], logs["reacting"], "--max-memory", "8M")
    assert small["memory_limited"]
    assert any("--max-memory" in note for note in small["notes"])


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["compare", "--within", 0.1], "--within"),
        (["compare", "--moments", 2], "--moments"),
        (["equiv"], "is a log"),
        (["evaluate", "--policy", "listen.txt"], "is a log"),
    ],
)
def test_what_a_log_cannot_do_is_refused(logs, tmp_path, arguments, phrase):
    (tmp_path / "listen.txt").write_text("listen")
    assert_refused(run(arguments[0], TIGERS[0], logs[85], *arguments[1:], cwd=tmp_path), phrase)


def test_foreign_symbols_are_refused(tmp_path):
    rows = [
        [i, action, ("hear-left", "hear-right")[i % 2]]
        for i in range(20)
        for action in ("listen", "wait")
    ]
    log = write_table(tmp_path / "a.csv", rows)
    assert_refused(run("compare", log, TIGERS[0]), "wait", "--common-actions")
    assert result_of("compare", log, TIGERS[0], "--common-actions")["verdict"] == "undetected"
    log = write_table(tmp_path / "b.csv", [[0, "listen", "L"]])
    for other in (TIGERS[0], python(EXAMPLES / "tiger_simulator.py", 0.85)):
        assert_refused(run("compare", log, other), "no observations in common")


def test_times_of_day_that_pass_midnight_are_refused(tmp_path):
    (tmp_path / "log.csv").write_text("case,time,activity\n1,23:59,a\n1,00:01,b\n")
    assert_refused(run("info", tmp_path / "log.csv"), "log.csv:3", "midnight")
    assert run("info", tmp_path / "log.csv", "--columns=time=").returncode == 0
    (tmp_path / "log.csv").write_text("case,time,activity\n1,14:00,b\n1,09:00,a\n")
    assert run("info", tmp_path / "log.csv").returncode == 0


@pytest.mark.parametrize("kinds", ["logs", "log and model", "simulators", "within"])
def test_a_misspelt_observation_to_keep_gives_no_pass(kinds, logs):
    live = [f"exec:python3 {EXAMPLES}/tiger_simulator.py {each}" for each in (0.85, 0.75)]
    pair = {
        "logs": [logs[85], logs[75]],
        "log and model": [logs[85], TIGERS[1]],
        "simulators": [*live, "--episodes=2000"],
        "within": [TIGERS[0], live[1], "--within=0.5", "--horizon=1", "--episodes=2e4"],
    }[kinds]
    done = run("compare", *pair, "--ignore-rewards", "--observations=hear-lfet")
    assert done.returncode == 2
    assert "'hear-lfet', which neither side showed" in " ".join(done.stdout.split())
    assert run("compare", *pair, "--ignore-rewards", "--observations=hear-left").returncode < 2
