"""A Python program written against release 4aff079. It uses every public name."""

import dataclasses
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import tracegap
from tracegap import adapters, options, results
from tracegap.errors import Error, InputError, SimulatorError
from tracegap.testing import assert_same_behavior

HERE = Path(__file__).parent
FILES = HERE / "files"
TIGERS = (FILES / "tiger-85.pomdp", str(FILES / "tiger-75.pomdp"))
ROOM = FILES / "four-state.pomdp"
# By hand, at horizon 2.
GAP = 0.01368

READING = options.Reading(dot_kind="auto", observe_labels=False)
LIMITS = options.Limits(**READING, max_memory="256M", observe_rewards=False)
MATCHING = options.Matching(
    **LIMITS, match="names", common_actions=True, observations=["hear-left", "hear-right"]
)
HORIZON = options.Horizon(horizon=2, gamma=0.95)
SAMPLING = options.Sampling(
    **MATCHING,
    **HORIZON,
    episodes=2e4,
    alpha=1e-6,
    seed=7,
    early_stop=False,
    method="conditioned",
    runs=5,
    device="cpu",
    threads=2,
)
SEARCH = options.Search(**LIMITS, max_states=100)
LIVE = options.Compare(horizon=2, episodes=2000, alpha=1e-6, early_stop=True)


def surface():
    """The keys of each dictionary of options, and the attributes of each result."""
    return {
        "options": {
            name: sorted(kind.__optional_keys__)
            for name, kind in vars(options).items()
            if hasattr(kind, "__optional_keys__")
        },
        "results": {
            name: [field.name for field in dataclasses.fields(kind)]
            for name, kind in vars(results).items()
            if dataclasses.is_dataclass(kind)
        },
    }


def test_no_name_is_gone():
    now = surface()
    for module, kinds in json.loads((HERE / "python-names.json").read_text()).items():
        for name, members in kinds.items():
            assert set(members.split()) <= set(now[module][name]), f"{module}.{name}"
    assert all([options.Path, options.Discretize, results.Verdict])
    assert tracegap.testing.assert_same_behavior is assert_same_behavior
    assert (tracegap.Error, tracegap.InputError) == (Error, InputError)
    assert tracegap.SimulatorError is SimulatorError
    for kind in (adapters.EnvPool, adapters.Gymnax, adapters.VectorEnvironment, adapters.Sul):
        assert issubclass(kind, adapters.Adapter)


def test_compare_and_replay(tmp_path):
    settings = options.Compare(
        **SAMPLING,
        details=True,
        timeout=100,
        reward_digits=4,
        policy_out=tmp_path / "policy.json",
        report=str(tmp_path / "report.html"),
    )
    found = tracegap.compare(first=TIGERS[0], second=TIGERS[1], **settings)
    assert isinstance(found, results.Comparison)
    assert found.verdict == found["verdict"] == "different"
    low, high = found.interval
    assert low <= min(GAP, found.divergence) <= high
    assert (found.episodes, found.horizon, found.seed, found.device) == (20_000, 2, 7, "cpu")
    assert isinstance(found.curve[0], results.CurvePoint)
    assert str(found).startswith("DIFFERENT")
    assert "DIFFERENT" in found.text
    assert "<html" in found.html
    assert "<iframe" in found._repr_html_()
    assert "<html" in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "policy.json").read_text())["format"] == "tracegap-policy"
    assert dataclasses.asdict(found)["witness"]["trace"][0]["action"] == "listen"
    action, observation = found.witness.trace[0]
    assert (action, observation[:5]) == ("listen", "hear-")

    by_hand = results.Witness([results.Step("listen", "hear-left")] * 2, 0.745, 0.625)
    for witness in (found, found.witness, by_hand):
        again = tracegap.replay(*TIGERS, witness=witness, episodes=2e4, seed=1, match="names")
        assert isinstance(again, results.Replay)
        assert again.verdict == "different"
        assert again.p_first == pytest.approx(again.matched[0] / again.reached[0])
    assert len(tracegap.compare(*TIGERS, method="paper", runs=5, episodes=1e4).values) == 5


def test_exact_answers_and_policies(tmp_path):
    best = tmp_path / "best.json"
    settings = options.Exact(**MATCHING, **HORIZON, tolerance=1e-7, time_limit=100, threads=1)
    bounds = tracegap.exact(*TIGERS, **settings, policy_out=best, report=tmp_path / "exact.html")
    assert isinstance(bounds, results.Bounds)
    assert (bounds.divergence, bounds.stopped) == (pytest.approx(GAP), "tolerance")
    proof = tracegap.equiv(*TIGERS, **options.Equiv(**MATCHING, rtol=1e-8))
    assert isinstance(proof, results.Equivalence)
    assert proof.difference == pytest.approx(0.12)

    graph = tmp_path / "graph.pg"
    graph.write_text("0 1 0 0\n1 0 1 1\n")
    low, high = tracegap.evaluate(
        *TIGERS, policy=graph, **options.Evaluate(**SAMPLING, start_node=1)
    ).interval
    assert low <= GAP <= high
    from_node = options.EvaluateExactly(**settings, start_node=1)
    for policy, chosen in ((best, settings), (["listen"] * 2, settings), (str(graph), from_node)):
        assert tracegap.evaluate_exactly(*TIGERS, policy, **chosen).divergence == pytest.approx(GAP)
    for exact, more in ((True, {}), (False, {"episodes": 2e4})):
        ranking = tracegap.rank(
            first=TIGERS[0], candidates=TIGERS[::-1], policy=best, exact=exact, **HORIZON, **more
        )
        assert [row.second for row in ranking] == [str(path) for path in TIGERS]


def test_batches(tmp_path):
    manifest = tmp_path / "pairs.csv"
    manifest.write_text("first,second\n{},{}\n".format(*TIGERS))
    settings = options.Batch(
        **SAMPLING,
        output=tmp_path / "rows.jsonl",
        csv=tmp_path / "rows.csv",
        report=tmp_path / "rows.html",
        jobs=1,
    )
    done = tracegap.batch(manifest=manifest, **settings)
    assert isinstance(done, results.Batch)
    assert (done.different, done.reused, done.rows[0]["verdict"]) == (1, 0, "different")
    assert tracegap.batch(manifest, **settings).reused == 1
    assert "tiger-75" in (tmp_path / "rows.csv").read_text()
    table = tracegap.matrix(models=[*TIGERS, tracegap.read_model(TIGERS[0])], **SAMPLING)
    assert (table.different, table.undetected, len(table.models)) == (2, 1, 3)


def test_models(tmp_path):
    tiger = tracegap.read_model(path=TIGERS[0], **READING)
    assert isinstance(tiger, tracegap.Model)
    assert (tiger.states, tiger.start, tiger.is_psr) == (["left", "right"], [0.5, 0.5], False)
    assert (tiger.actions[0], tiger.observations[1], tiger.notes) == ("listen", "hear-right", [])
    assert tiger.outcomes(0, 0)[0] == pytest.approx((0, 0, -1, 0.85))
    parsed = tracegap.parse_model(text=TIGERS[0].read_text(), name="typed", **READING)
    assert parsed.name == "typed"
    assert tracegap.info(model=parsed, **READING).action_names == tiger.actions
    assert tracegap.convert(model=tiger, path=tmp_path / "tiger.json", **READING).states == 2

    even = np.full((2, 2), 0.5)
    built = tracegap.model_from_arrays(
        transitions=[np.eye(2), even, even],
        emissions=[[[0.85, 0.15], [0.15, 0.85]], even, even],
        start=[0.5, 0.5],
        rewards=[[-1, -1], [-100, 10], [10, -100]],
        states=tiger.states,
        actions=tiger.actions,
        observations=tiger.observations,
        name="built",
    )
    same = tracegap.equiv(built, tmp_path / "tiger.json", observe_rewards=True)
    assert same.verdict == "equivalent"
    fitted = SimpleNamespace(startprob_=[1, 0], transmat_=even, emissionprob_=np.eye(2))
    chain = tracegap.model_from_hmm(hmm=fitted, observations=["a", "b"], name="chain")
    assert tracegap.predict(chain, ["step=a", "step=b"]) == pytest.approx(0.5)
    lake = tracegap.model_from_gymnasium(env=gym.make("FrozenLake-v1"), start=None, name="lake")
    assert tracegap.predict(lake, ["1=4"]) == pytest.approx(1 / 3)

    change = options.Perturb(**READING, strength=0.5, seed=1, output=tmp_path / "changed.json")
    changed = tracegap.perturb(model=tiger, kind="spread-observations", **change)
    assert isinstance(changed.changes[0], results.Change)
    assert tracegap.equiv(tiger, changed).verdict == "different"
    psr = tracegap.psr(model=tiger, **options.Psr(**LIMITS, drop=0, output=tmp_path / "psr.json"))
    assert isinstance(psr, results.Derived)
    assert (psr.rank, psr.model.is_psr, psr.core_tests[0][0].action) == (2, True, "listen")


def test_hidden_states(tmp_path):
    for experiment in (["N", "N=R"], "N N=R", [("N", None), results.Step("N", "R")]):
        assert tracegap.predict(model=ROOM, experiment=experiment, from_="s2", **READING) == 0.5
    table = tracegap.experiments(model=ROOM, given=[["N", "N=R"]], output=tmp_path / "table.csv")
    assert table.values == [[0, 0.5, 0, 0.5]]
    assert tracegap.separate(model=ROOM, first="s1", second=1, **SEARCH).verdict == "different"
    settings = options.Duality(**SEARCH, depth=4, tests=1, epsilon=0, output=tmp_path / "m.dot")
    assert tracegap.dual(model=ROOM, **settings).states == 5
    machine = tracegap.double_dual(model=ROOM, **settings)
    assert (machine.closed, machine.nodes[0].edges[0].action) == (True, "N")
    merging = options.Minimize(
        **SEARCH, **HORIZON, epsilon=0.01, time_limit=100, output=tmp_path / "small.json"
    )
    assert tracegap.minimize(model=ROOM, **merging).merged == [["s1", "s3"], ["s2", "s4"]]
    found = tracegap.homing(model=ROOM, **options.Homing(**SEARCH, depth=3, blind=True))
    assert found.sequences == [["E"], ["W"]]


def test_selftest_and_the_command():
    checked = tracegap.selftest()
    assert checked.passed
    assert isinstance(checked.checks[0], results.BackendCheck)
    command = [sys.executable, "-m", "tracegap", "equiv", *map(os.fspath, TIGERS)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 1


class Coin(adapters.Adapter):
    """One episode at a time. `rest` is masked."""

    def __init__(self, heads):
        super().__init__("coin", ["toss", "rest"], discretize=None)
        self.heads = heads

    def seed(self, seed):
        self.random = random.Random(seed)

    def has_mask(self):
        return True

    def reset_one(self):
        return self.sighting("start", mask=[1, 0] if self.uses_masks else None)

    def step_one(self, action):
        if self.action_values[action] == "rest":
            return self.unavailable()
        shown = self.random.random() < self.heads
        return self.sighting(observation=shown, reward=shown / 3, terminated=True, truncated=False)


class Coins(adapters.Adapter):
    batch = 64
    observed_at_reset = False

    def __init__(self, heads, fails=False):
        super().__init__(name="coins", action_values=["toss"])
        self.heads, self.fails = heads, fails

    def seed(self, seed):
        self.random = np.random.default_rng(seed)

    def reset(self, count):
        return [self.sighting(0)] * count

    def step(self, actions):
        if self.fails:
            raise RuntimeError("the coins fell")
        return [self.sighting(self.random.random() < self.heads) for _ in actions]


def test_adapters_of_ones_own():
    assert assert_same_behavior(Coin(0.5), lambda: Coin(0.5), **LIVE).verdict == "undetected"
    with pytest.raises(AssertionError, match="DIFFERENT"):
        assert_same_behavior(first=Coin(0.1), second=Coin(0.9), **LIVE)
    found = tracegap.compare(Coin(0), Coin(1), reward_digits=2, action_mask=True, **LIVE)
    assert found.witness.sampled
    assert found.witness.trace[0] == results.Step(None, "start (mask 10)")
    assert found.witness.trace[1].observation in (
        "0 (terminated) (reward 0)",
        "1 (terminated) (reward 0.33)",
    )
    coin = tracegap.model_from_arrays([[1.0]], [[0.25, 0.75]], actions=["toss"])
    assert tracegap.compare(Coins(0.75), coin, **LIVE).verdict == "undetected"
    assert tracegap.evaluate(coin, Coins(0.25), ["toss"], **LIVE).verdict == "different"
    assert adapters.name_of(np.array([1, 2])) == adapters.name_of([1, 2.0]) == "(1, 2)"


def test_adapters_for_libraries():
    dry = {"id": "FrozenLake-v1", "is_slippery": False}
    lake = adapters.Environment(env=gym.make("FrozenLake-v1"), discretize=None, actions=None)
    lakes = adapters.VectorEnvironment(env=gym.make_vec(**dry, num_envs=4), discretize=None)
    assert tracegap.compare(lake, lakes, **LIVE).verdict == "different"
    rows = (lambda cell: cell // 4, lambda cell: int(cell / 4))
    same = tracegap.compare(
        gym.make(**dry), gym.make(**dry), discretize=rows, actions=[1, 2], **LIVE
    )
    assert same.verdict == "undetected"
    echo = SimpleNamespace(pre=lambda: None, post=lambda: None, step=lambda letter: letter)
    assert_same_behavior(adapters.Sul(sul=echo, inputs=["a"]), echo, actions=["a"], **LIVE)


def test_diff_closeness_and_refine():
    found = tracegap.diff(*TIGERS, horizon=2, tolerance=1e-7, time_limit=100, measure="divergence")
    assert (found.verdict, found.proved, found.certain) == ("different", True, True)
    assert found.interval[0] == pytest.approx(GAP)
    assert found.policy.action([]) == found.witness.trace[0].action == "listen"
    assert found.explanation.ranked[0].action == "listen"
    assert "<html" in found._repr_html_() or "<iframe" in found._repr_html_()
    assert tracegap.compare(*TIGERS, horizon=2, within=0.1, black_box=True).verdict == "close"
    mended = tracegap.refine(TIGERS[1], against=TIGERS[0], episodes=20_000, max_states=2)
    assert tracegap.exact(mended.model, TIGERS[0], horizon=2).divergence < GAP / 10
    assert tracegap.info(mended).states == 2


def test_a_finding_in_a_continuous_simulator():
    original, port = gym.make("CartPole-v1"), gym.make("CartPole-v1")
    port.unwrapped.gravity = 11
    settings = {"early_stop": True, "steps": 1e5, "atol": 1e-6, "rtol": 1e-5, "progress": False}
    found = tracegap.compare(original, port, policy=lambda seen: int(seen[2] > 0), **settings)
    assert found.finding.field in ("observation[1]", "observation[3]")
    assert found.coverage.pairs > 0
    assert tracegap.replay(original, port, found.finding).verdict == "different"
    assert tracegap.replay(original, port, found).verdict == "different"
    assert issubclass(adapters.Jax, adapters.Adapter)
    assert all([adapters.DmEnv, adapters.PettingZoo, adapters.Box(-1, 1, (2,))])


def test_logs_and_samplers(tmp_path):
    def sampler(heads):
        return tracegap.Sampler(lambda count, rng: (rng.random((count, 3)) < heads).astype(int))

    tosses = (np.random.default_rng(1).random((400, 3)) < 0.5).astype(int)
    log = tracegap.as_log(tosses, complete=True)
    assert isinstance(log, tracegap.Log)
    assert tracegap.compare(log, sampler(0.5), alpha=1e-6).verdict == "undetected"
    found = tracegap.diff(log, sampler(0.9), alpha=1e-6)
    assert (found.verdict, found.logs.episodes[0]) == ("different", 400)
    assert found.witness.backing.reached[0] > 0
    (tmp_path / "log.jsonl").write_text("\n".join(map(str, tosses.tolist())))
    stored = tracegap.read_log(tmp_path / "log.jsonl", complete=True)
    assert tracegap.compare(stored, sampler(0.9), alpha=1e-6).verdict == "different"


def test_errors():
    with pytest.raises(InputError) as caught:
        tracegap.parse_model("states: 2\nactions: 1\nT: 0 : 5 : 0 1", "bad.pomdp")
    assert (caught.value.file, caught.value.line) == ("bad.pomdp", 3)
    with pytest.raises(Error, match="gamma"):
        tracegap.compare(*TIGERS, gamma=2)
    with pytest.raises(SimulatorError, match="the coins fell") as failed:
        tracegap.compare(Coins(0.5), Coins(0.5, fails=True), **LIVE)
    assert failed.value.result.interrupted
    assert isinstance(failed.value, Error)
    assert isinstance(InputError("message", file="file", line=1), Error)
