import dataclasses
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import tracegap


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "tracegap", *arguments], capture_output=True, text=True
    )


def test_every_command_has_a_function():
    names = re.findall(r"^  ([a-z][a-z-]+) {2,}[A-Z]", command("--help").stdout, re.MULTILINE)
    assert len(names) >= 19
    assert [name for name in names if not hasattr(tracegap, name.replace("-", "_"))] == []


def test_a_result_is_that_of_the_command(tigers):
    done = command("compare", *tigers, "--episodes=1e4", "--seed=3", "--json")
    assert done.returncode == 1
    result = dataclasses.asdict(tracegap.compare(*tigers, episodes=1e4, seed=3))
    for field, value in json.loads(done.stdout).items():
        if field not in ("seconds", "witness"):
            assert json.loads(json.dumps(result[field])) == value


def test_exact_answers(tigers):
    first, second = map(tracegap.read_model, tigers)
    assert tracegap.exact(first, second, horizon=2).divergence == pytest.approx(0.01368)
    assert len(tracegap.equiv(first, second).witness.trace) == 2
    assert tracegap.equiv(first, tracegap.psr(first)).verdict == "equivalent"
    assert tracegap.evaluate_exactly(first, second, ["listen"] * 2).divergence == pytest.approx(
        0.01368
    )
    assert tracegap.evaluate(first, second, ["open-left"], episodes=1e4).verdict == "undetected"
    ranking = tracegap.rank(first, [second, first], ["listen"] * 2, exact=True)
    assert [row.second for row in ranking] == [str(path) for path in tigers]


def test_duality(examples):
    room = tracegap.read_model(examples / "four-state.pomdp")
    assert tracegap.predict(room, [("N", "R"), "N=R"], from_="s2") == 0.25
    assert tracegap.experiments(room, [["N", "N=R"]]).values == [[0, 0.5, 0, 0.5]]
    assert tracegap.separate(room, "s1", "s3").verdict == "equivalent"
    assert (tracegap.dual(room).states, tracegap.double_dual(room).states) == (5, 2)
    assert len(tracegap.minimize(room).model.states) == 2
    assert tracegap.homing(room).sequences == [["E"], ["W"]]


def test_files_and_batches(tigers, examples, tmp_path):
    changed = tracegap.perturb(tigers[0], "spread-observations", seed=1)
    tracegap.convert(changed, tmp_path / "changed.json")
    assert tracegap.info(tmp_path / "changed.json").states == 2
    result = tracegap.matrix([tigers[0], changed, tmp_path / "changed.json"], episodes=1e4)
    assert [row["verdict"] for row in result.rows] == ["different", "different", "undetected"]
    assert (
        tracegap.batch(examples / "pairs.csv", episodes=1e5, output=tmp_path / "out").different == 3
    )


def test_errors(tigers):
    with pytest.raises(tracegap.InputError) as caught:
        tracegap.parse_model("states: 2\nactions: 1\nT: 5 identity", "mine")
    assert (caught.value.file, caught.value.line) == ("mine", 3)
    with pytest.raises(tracegap.Error, match="gamma"):
        tracegap.compare(*tigers, gamma=2)
    with pytest.raises(TypeError, match="depth"):
        tracegap.compare(*tigers, depth=2)


def test_a_notebook_shows_the_report(tigers):
    shown = tracegap.compare(*tigers, episodes=1e4)._repr_html_()
    assert shown.startswith("<iframe sandbox")
    assert "Learning curve" in shown


@pytest.mark.parametrize("pack", [np.array, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_a_model_from_arrays(pack, tigers):
    mixed = pack(np.full((2, 2), 0.5))
    model = tracegap.model_from_arrays(
        [pack(np.eye(2)), mixed, mixed],
        [pack([[0.85, 0.15], [0.15, 0.85]]), mixed, mixed],
        rewards=[[-1, -1], [-100, 10], [10, -100]],
    )
    assert tracegap.equiv(model, tigers[0], observe_rewards=True).verdict == "equivalent"
    with pytest.raises(tracegap.Error, match=r"row 1 of transitions.* sums to 0\.9"):
        tracegap.model_from_arrays(pack([[1, 0], [0.5, 0.4]]))


def test_one_sparse_array_may_hold_every_action():
    table = np.array([np.eye(2), [[0.25, 0.75], [1, 0]]])
    model = tracegap.model_from_arrays(
        scipy.sparse.coo_array(table), start=scipy.sparse.csr_array([[1, 0]])
    )
    assert tracegap.predict(model, ["0=0", "1=1"]) == 0.75


def test_a_model_from_an_hmm():
    hmm = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(2, n_features=3)
    hmm.startprob_ = np.array([0.9, 0.1])
    hmm.transmat_ = np.array([[0.2, 0.8], [0.6, 0.4]])
    hmm.emissionprob_ = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    chance = tracegap.predict(tracegap.model_from_hmm(hmm), [("step", seen) for seen in (0, 2, 1)])
    assert chance == pytest.approx(np.exp(hmm.score([[0], [2], [1]])))
