import pytest
from harness import EXAMPLES, TIGERS, assert_refused, result_of, run
from reference import divergence, tables_of

GRAPH = "0 0 1 2\n1 2 0 0\n2 1 0 0\n"
VECTORS = "0\n0.0 0.0\n\n1\n-2.0 1.0\n\n2\n1.0 -2.0\n"
SARSOP = """<?xml version="1.0" encoding="ISO-8859-1"?>
<Policy version="0.1" type="value"><AlphaVector vectorLength="2" numObsValue="1" numVectors="3">
<Vector action="0" obsValue="0">0 0 </Vector>
<Vector action="1" obsValue="0">-9 1 </Vector>
<SparseVector action="2" obsValue="0"><Entry>0 1</Entry><Entry>1 -9</Entry></SparseVector>
</AlphaVector></Policy>"""


def listen_once_then_open(history):
    if history and history[-1][0] == "listen":
        return ["open-right" if history[-1][1] == "hear-left" else "open-left"]
    return ["listen"]


def listen_until_two_ahead(history):
    lead = 0
    for action, seen in history:
        lead = lead + (1 if seen == "hear-left" else -1) if action == "listen" else 0
    return [{2: "open-right", -2: "open-left"}.get(lead, "listen")]


def in_turn(*actions):
    return lambda history: actions[len(history) : len(history) + 1]


@pytest.mark.parametrize(
    ("name", "text", "choose"),
    [
        (
            "a.txt",
            "listen\r\n\r\nListen, open-left; listen\n",
            in_turn("listen", "listen", "open-left", "listen"),
        ),
        ("a.json", '["listen", "listen", "listen"]', in_turn("listen", "listen", "listen")),
        ("a.pg", GRAPH, listen_once_then_open),
        ("a.alpha", VECTORS, listen_once_then_open),
        ("a.alpha", VECTORS.replace("-2", "-9"), listen_until_two_ahead),
        ("a.policy", SARSOP, listen_until_two_ahead),
    ],
)
def test_each_kind_of_policy(name, text, choose, tmp_path):
    (tmp_path / name).write_text(text)
    expected = divergence(*(tables_of(path, tmp_path) for path in TIGERS), 6, choose=choose)
    arguments = ["evaluate", *TIGERS, "--policy", tmp_path / name, "--horizon", 6]
    arguments += ["--ignore-rewards", *["--start-node=0"] * name.endswith(".pg")]
    exact = result_of(*arguments, "--exact")
    assert exact["divergence"] == pytest.approx(expected, rel=1e-6, abs=1e-12)
    simulated = result_of(*arguments, "--alpha=1e-6", "--episodes=2e5")
    assert simulated["interval"][0] <= expected <= simulated["interval"][1]
    assert (
        simulated["verdict"]
        == exact["verdict"]
        == ("different" if expected > 1e-12 else "undetected")
    )


def test_the_optimal_policy_attains_the_divergence(tmp_path):
    mazes = [EXAMPLES / "maze.pomdp", EXAMPLES / "maze-sticky.pomdp"]
    best = result_of("exact", *mazes, "--policy-out", tmp_path / "best.json")
    again = result_of("evaluate", *mazes, "--policy", tmp_path / "best.json", "--exact")
    assert again["divergence"] == pytest.approx(best["divergence"])
    assert best["divergence"] > 0


@pytest.mark.parametrize("how", [["--exact"], ["--episodes=1e5"]])
def test_candidates_are_ranked(how, tmp_path):
    (tmp_path / "policy").write_text("listen listen listen")
    deaf = tmp_path / "deaf.pomdp"
    deaf.write_text(
        (EXAMPLES / "tiger-85.pomdp").read_text().replace("0.85", "0.5").replace("0.15", "0.5")
    )
    done = run("evaluate", TIGERS[0], deaf, *TIGERS[::-1], "--policy", tmp_path / "policy", *how)
    assert done.returncode == 1
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:]] == [*TIGERS, str(deaf)]


@pytest.mark.parametrize(
    ("name", "text", "phrases"),
    [
        ("a.txt", "listen\nwhistle", ["a.txt:2:", "whistle"]),
        ("a.json", '["whistle"]', ["whistle"]),
        ("a.pg", "0 0 0 0 0\n", ["3 successors", "2 observations"]),
        ("a.pg", GRAPH, ["a.alpha", "--start-node"]),
        ("a.pg", "0 7 0 0\n", ["'7'", "has 3"]),
        ("a.alpha", "0\n1.0 2.0 3.0\n", ["a.alpha:2:", "3 values", "2 states"]),
        ("a.policy", SARSOP.replace('Length="2"', 'Length="5"'), ["5 states", "has 2"]),
        ("a.policy", SARSOP[:200], ["not valid XML"]),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(name, text, phrases, tmp_path):
    (tmp_path / name).write_text(text)
    assert_refused(run("evaluate", *TIGERS, "--policy", tmp_path / name), *phrases)
