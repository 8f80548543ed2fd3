"""The user's own policy as a tester; findings as results; and the progress bar."""

import dataclasses
import io
import json
import pickle
import sys

import numpy as np
import pytest
from environments import LatePayout, Walker, counter
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.wrappers import TransformObservation

import tracegap
from tracegap import results
from tracegap.testing import assert_same_behavior

# Random actions, held or not, all but never spell this.
CODE = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]


class Safe(LatePayout):
    """It shows how much of the code has been typed, and pays for all of it."""

    action_space = Discrete(10)

    def __init__(self, prize, pack=int, space=None):
        self.prize, self.pack, self.observation_space = prize, pack, space

    def reset(self, *, seed=None, options=None):
        self.typed = 0
        return self.pack(0), {}

    def step(self, action):
        is_right = action == CODE[self.typed]
        self.typed += is_right
        is_open = self.typed == len(CODE)
        return self.pack(self.typed), self.prize * is_open, is_open or not is_right, False, {}


def real_safe(prize):
    return Safe(prize, lambda typed: np.array([typed], np.float32), Box(0, 12))


class Recurrent:
    """It ignores what it sees, and counts in its state."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        assert episode_start[0] == (state is None)
        return np.array(CODE[state or 0]), (state or 0) + 1


@pytest.mark.parametrize(
    "policy", [lambda seen: CODE[int(seen[0])], Recurrent(), CODE, np.array(CODE)]
)
def test_a_policy_reaches_what_testers_do_not(policy):
    safes = real_safe(1), real_safe(2)
    with pytest.raises(AssertionError, match="reward"):
        assert_same_behavior(*safes, policy=policy, steps=5000)
    found = tracegap.evaluate(*safes, policy, steps=5000, early_stop=True)
    assert found.finding.field == "reward"
    assert tracegap.replay(*safes, found, policy=policy, steps=5000).verdict == "different"


def test_a_stored_policy_is_a_tester(tmp_path):
    assert_same_behavior(real_safe(1), real_safe(2), steps=2000)
    (tmp_path / "code.txt").write_text(" ".join(map(str, CODE)))
    found = tracegap.compare(real_safe(1), real_safe(2), policy=tmp_path / "code.txt", steps=5000)
    assert found.verdict == "different"


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [
        (
            Walker(1, np.float32),
            Walker(1, lambda place: tuple(place.tolist()), None),
            lambda seen: (seen.dtype, seen.shape) == (np.float32, (3,)),
        ),
        (
            Walker(1, lambda p: {"b": p, "a": 1}, Dict(a=Discrete(2), b=Box(-9, 9, (3,)))),
            Walker(1, lambda p: {"a": np.int8(1), "b": p.tolist()}, None),
            lambda seen: list(seen) == ["b", "a"] and type(seen["a"]) is int and seen["b"].ndim,
        ),
        (
            TransformObservation(counter(), lambda s: (s, 1), Tuple([Discrete(5)] * 2)),
            TransformObservation(counter(), lambda s: np.array([s + 1, 1]), None),
            lambda seen: [type(seen), *map(type, seen)] == [tuple, int, int],
        ),
        (
            TransformObservation(counter(), lambda s: np.int8([s, 1]), MultiDiscrete([5, 5])),
            tracegap.model_from_arrays([[[1]], [[1]]], [[[1]], [[1]]], observations=["(7, 1)"]),
            lambda seen: seen is None or seen.dtype == np.int8,
        ),
        (
            TransformObservation(counter(), str, None),
            TransformObservation(counter(), lambda s: str(s + 1), None),
            lambda seen: type(seen) is str,
        ),
    ],
)
def test_a_policy_sees_both_sides_in_the_form_of_the_first(first, second, form):
    seen = []
    tracegap.evaluate(first, second, lambda each: seen.append(each) or 0, steps=400, horizon=5)
    assert len(seen) > 100
    assert all(map(form, seen))


def pushed(gain):
    return Walker(gain, actions=Box(-1, 1, (1,)), push=lambda action: action[0])


def test_continuous_actions_of_a_policy_arrive_as_given():
    env = pushed(1)
    result = tracegap.evaluate(env, env, [[0.25], 0.5, np.array([-7])], steps=300)
    assert result.coverage.longest_episode == 3
    assert np.ravel(env.taken[-3:]).tolist() == [0.25, 0.5, -7]
    found = tracegap.evaluate(pushed(1), pushed(1.5), lambda seen: -seen[:1], early_stop=True)
    assert found.finding.field == "observation[2]"


def test_a_list_of_actions_runs_to_its_end():
    found = tracegap.evaluate(LatePayout(1.1), LatePayout(1.2), [4] * 100, steps=20_000)
    assert found.verdict == "different"


@pytest.mark.parametrize(
    ("env", "policy", "message"),
    [
        (Walker(), lambda seen: 2, "chose 2, which is not one of 0, 1"),
        (Walker(), lambda seen: None, "chose None"),
        (pushed(1), lambda seen: seen, r"shape from \(1,\) to \(3,\)"),
        (pushed(1), lambda seen: [np.nan], "not finite"),
        (Walker(), 3, "int is not a policy"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(env, policy, message):
    with pytest.raises(tracegap.Error, match=message):
        tracegap.compare(env, env, policy=policy, steps=2000)


def test_what_a_policy_raises_is_the_cause():
    calls = iter(range(500))
    with pytest.raises(tracegap.SimulatorError, match="the policy raised StopIteration") as caught:
        tracegap.evaluate(Walker(), Walker(), lambda seen: next(calls) % 2)
    assert isinstance(caught.value.__cause__, StopIteration)
    assert 0 < caught.value.result.steps <= 500


def test_a_finding_is_a_typed_record():
    result = tracegap.compare(Walker(), Walker(1.5), steps=20_000, early_stop=True)
    finding = result.finding
    assert (result.method, result.witness, result.divergence) == ("transitions", None, None)
    assert 0 < result.found_after <= result.steps
    assert (finding.field, finding.confirmed) == ("observation[2]", True)
    assert isinstance(finding.testers[0].phases[0], results.Phase)
    for examples, rise in zip(finding.examples, (0.3, 0.45), strict=True):
        assert abs(examples[0].next[2] - examples[0].observation[2]) == pytest.approx(rise, 1e-3)
    assert [each.field for each in result.coverage.fields][-2:] == ["observation[2]", "reward"]
    assert result.coverage.endings.terminated == (0, 0)

    assert pickle.loads(pickle.dumps(result)) == result
    stored = results.Finding.from_json(json.loads(json.dumps(dataclasses.asdict(finding))))
    for given in (result, stored):
        assert tracegap.replay(Walker(), Walker(1.5), given).verdict == "different"
    assert tracegap.replay(Walker(), Walker(), finding, steps=2000).verdict == "undetected"


def test_the_default_budget_of_an_assertion(tigers, monkeypatch):
    assert assert_same_behavior(tigers[0], tigers[0]).episodes == 20_000
    monkeypatch.setattr(tracegap.testing, "_STEPS", 3000)
    assert 2500 < assert_same_behavior(Walker(), Walker()).steps < 3500
    assert assert_same_behavior(Walker(), Walker(), episodes=10).steps < 500


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "is_shown"),
    [
        (Terminal, None, True),
        (Terminal, False, False),
        (io.StringIO, None, False),
        (io.StringIO, True, True),
    ],
)
def test_the_progress_bar(stream, progress, is_shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(tracegap._progress, "_SECONDS_BEFORE_SHOWN", 0)
    tracegap.compare(Walker(), Walker(), time_limit=0.6, progress=progress)
    written = sys.stderr.getvalue()
    assert ("%" in written) == is_shown == written.endswith(" \r")
