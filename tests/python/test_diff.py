import math

import gymnasium as gym
import pytest

import tracegap


def test_models_get_a_proof_and_an_explanation(tigers):
    result = tracegap.diff(*tigers, horizon=2)
    assert (result.verdict, result.proved, result.comparison) == ("different", True, None)
    assert result.divergence == pytest.approx(0.01368)
    assert {entry.action for entry in result.explanation.ranked} == {"listen"}
    assert result.policy.action() == "listen"
    assert tracegap.replay(*tigers, result).verdict == "different"


def test_infinity_is_a_float():
    coins = [tracegap.model_from_arrays([[1]], [row]) for row in ([0.5, 0.5], [1, 0])]
    for result in (tracegap.diff(*coins, measure="kl"), tracegap.exact(*coins, measure="kl")):
        assert (result.divergence, *result.interval, result.kl_rate.value) == (math.inf,) * 4


def test_simulators_are_compared():
    lakes = [gym.make("FrozenLake-v1", is_slippery=slips) for slips in (True, False)]
    result = tracegap.diff(*lakes, early_stop=True, time_limit=100)
    assert (result.verdict, result.proved, result.certain) == ("different", False, False)
    assert "episodes" in result.methods
    assert result.comparison.p_value == result.p_value <= 0.01
    assert tracegap.replay(*lakes, result).verdict == "different"
    with pytest.raises(tracegap.Error, match="measure= needs a model"):
        tracegap.diff(*lakes, measure="tv")
