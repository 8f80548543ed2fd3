"""Eight ways in which simulators have drifted apart, or only seemed to."""

import gymnasium as gym
import pytest
from environments import FreeLook, LatePayout, cliff, corner, counter, lake, vector
from gymnasium.vector import AutoresetMode
from scipy.stats import binom

import tracegap
from tracegap.testing import assert_same_behavior


def found(first, second, **options):
    result = tracegap.compare(first, second, early_stop=True, **options)
    assert result.verdict == "different"
    return result


def test_outcome_order():
    def walk(env):
        env.reset(seed=0)
        return [env.step(1)[0] for _ in range(5)]

    assert walk(lake()) != walk(lake((2, 0, 1)))
    assert_same_behavior(lake(), lake((2, 0, 1)), steps=50_000)


def test_unreachable_rows():
    assert_same_behavior(cliff(36), cliff(0), episodes=5000)


def test_four_rooms():
    result = found(corner(2 / 3, 2 / 9, 1 / 9), corner(5 / 6, 0, 1 / 6))
    assert [step.action is None for step in result.witness.trace] == [True, False]


@pytest.mark.full
def test_blackjack_naturals():
    tables = [gym.make("Blackjack-v1", sab=sab) for sab in (False, True)]
    reset, step = found(*tables, horizon=1).witness.trace
    assert reset.observation.startswith("(21, ")
    assert step.action == "0"
    assert_same_behavior(*tables, observe_rewards=False, episodes=5000)


def test_late_payout():
    result = found(LatePayout(1.1), LatePayout(1.2), horizon=100)
    assert len(result.witness.trace) == 101
    assert result.witness.trace[1].action == "4"
    assert_same_behavior(LatePayout(1.1), LatePayout(1.2), horizon=99, episodes=2000)


def test_free_look():
    result = found(FreeLook(0.85), FreeLook(0.5))
    assert len(result.witness.trace) >= 2
    assert tracegap.replay(FreeLook(0.85), FreeLook(0.5), result).verdict == "different"


@pytest.mark.parametrize("mode", AutoresetMode)
def test_autoreset(mode):
    assert_same_behavior(
        vector(counter, AutoresetMode.NEXT_STEP), vector(counter, mode, 5), episodes=2000
    )
    found(corner(0.5, 0.25, 0.25), vector(lambda: corner(0.25, 0.25, 0.5), mode))


def test_one_action_short():
    first, second = counter(3), counter(4)
    with pytest.raises(tracegap.Error, match=r"\b3\b"):
        tracegap.compare(first, second)
    assert not hasattr(first, "state")


@pytest.mark.full
def test_false_alarms_are_within_alpha():
    alpha, seeds = 0.2, 200
    first, second = lake(), lake()
    results = [
        tracegap.compare(first, second, episodes=400, alpha=alpha, seed=seed)
        for seed in range(seeds)
    ]
    alarms = sum(result.verdict == "different" for result in results)
    print(f"{alarms} false alarms in {seeds} runs at alpha {alpha}")
    assert alarms <= binom.isf(1e-6, seeds, alpha)


def test_a_failed_assertion_tells_apart_two_systems_of_one_name():
    lakes = [gym.make("FrozenLake-v1", is_slippery=slippery) for slippery in (True, False)]
    with pytest.raises(AssertionError, match=r"(?s)Witness.*-v1 \(first\).*-v1 \(second\)"):
        assert_same_behavior(*lakes)
