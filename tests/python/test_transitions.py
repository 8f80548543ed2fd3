"""Planted drifts in Gymnasium's environments. `bench/find_drifts.py` tries ten seeds of each."""

import gymnasium as gym
import pytest
from drifts import DRIFTS, SinglePrecisionCartPole

import tracegap
from tracegap.testing import assert_same_behavior

QUICK = 5000


def marked(name):
    return pytest.param(name, marks=() if DRIFTS[name].steps <= QUICK else pytest.mark.full)


@pytest.mark.parametrize("name", map(marked, DRIFTS))
def test_a_drift_is_found_and_placed(name):
    drift = DRIFTS[name]
    # That one is placed on eight seeds of ten, so three in a row fail once in a hundred.
    for seed in range(3 if name == "Grid, drops at 0.33" else 1):
        settings = {"alpha": 1e-3, "early_stop": True, "steps": drift.steps, "seed": seed}
        result = tracegap.compare(*drift.pair(), **settings)
        assert result.verdict == "different"
        assert result.steps <= drift.steps
        if result.finding and result.finding.confirmed:
            break
    assert drift.explains(result.finding.field)
    assert result.finding.confirmed


@pytest.mark.parametrize("steps", [20_000, pytest.param(1e6, marks=pytest.mark.full)])
def test_a_correct_port_in_single_precision_passes(steps):
    result = assert_same_behavior(gym.make("CartPole-v1"), SinglePrecisionCartPole(), steps=steps)
    assert result.steps >= steps - 1
    assert result.notes == []
