"""Verdicts under default settings that are easy to get wrong."""

import time
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import tracegap
from tracegap import Sampler
from tracegap.testing import assert_same_behavior


def words(count, rng):
    return (40_000 ** rng.random((count, 3))).astype(int)


def coins(rng, chance, episodes=1500):
    """Three tosses an episode. `chance` may have a value for each stretch of episodes."""
    chances = np.repeat(chance, episodes // np.size(chance))
    return (rng.random((episodes, 3)) < chances[:, None]).astype(int)


def table(rng, episodes, length, **columns):
    rows = episodes * length
    made = {"episode": np.arange(rows) // length, "action": rng.integers(2, size=rows)}
    return pd.DataFrame(made | {"observation": rng.integers(2, size=rows)} | columns)


def alarms(verdicts, alpha):
    return sum(each == "different" for each in verdicts) - binom.isf(1e-6, len(verdicts), alpha)


class Coin(gym.Env):
    """Its chance is drawn anew every `day` episodes."""

    action_space = observation_space = gym.spaces.Discrete(2)

    def __init__(self, draw, day=10**9, pays=0.0):
        self.draw, self.day, self.pays, self.episodes = draw, day, pays, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.episodes % self.day == 0:
            self.chance = self.draw()
        self.episodes += 1
        return 0, {}

    def step(self, action):
        return int(self.np_random.random() < self.chance), self.pays, True, False, {}


class Tosses(Coin):
    """Fair ones, of which only the fifteenth and last pays."""

    def __init__(self, pays):
        super().__init__(lambda: 0.5, pays=pays)

    def reset(self, *, seed=None, options=None):
        self.left = 15
        return super().reset(seed=seed)

    def step(self, action):
        self.left -= 1
        side, pays, *_ = super().step(action)
        return side, 0.0 if self.left else pays, not self.left, False, {}


def paying(reward):
    emissions = np.full((1, 1, 2), 0.5)
    return tracegap.model_from_arrays(np.ones((1, 1, 1)), emissions, [1], rewards=[[reward]])


def normalized():
    return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))


def test_logs_of_a_large_vocabulary_pass():
    rng = np.random.default_rng(1)
    verdicts = [tracegap.diff(words(400, rng), words(400, rng)).verdict for _ in range(8)]
    assert alarms(verdicts, 0.01) <= 0
    assert "undecided" not in verdicts


def test_samplers_of_a_large_vocabulary_pass():
    sides = [Sampler(words)] * 2
    results = [tracegap.compare(*sides, early_stop=True, episodes=500, seed=s) for s in range(8)]
    assert alarms([each.verdict for each in results], 0.01) <= 0


def test_a_cut_off_tail_is_found():
    def commoner(count, rng):
        return words(count, rng) % 300

    assert tracegap.compare(Sampler(words), Sampler(commoner), episodes=500).verdict == "different"


def test_a_log_s_rewards_count():
    rng = np.random.default_rng(2)
    logs = [table(rng, 100, 3, reward=reward) for reward in (1, -99)]
    result = tracegap.diff(*logs)
    assert (result.verdict, result.rewards_left_out) == ("different", False)
    assert "(reward " in result.witness.trace[-1].observation
    assert tracegap.diff(*logs, ignore_rewards=True).verdict == "undetected"


@pytest.mark.parametrize(("shift", "verdict"), [(0, "undetected"), (0.6, "different")])
def test_noisy_rewards_count(shift, verdict):
    rng = np.random.default_rng(3)
    first = table(rng, 500, 3, reward=rng.normal(size=1500))
    second = table(rng, 500, 3, reward=rng.normal(shift, size=1500).astype("f4"))
    assert tracegap.diff(first, second).verdict == verdict


def test_rewards_leave_a_divergence_of_observations_as_it_is():
    rng = np.random.default_rng(4)
    first = table(rng, 500, 2, reward=rng.integers(5, size=1000))
    second = first.assign(observation=(rng.random(1000) < 0.9).astype(int))
    results = [tracegap.diff(first, second, ignore_rewards=each) for each in (False, True)]
    assert results[0].divergence == results[1].divergence > 0


def test_a_policy_that_reacts_to_rewards_is_no_difference():
    def log(rng, reacts):
        """The first step pays the hidden side, and the second shows whether it was chosen."""
        side = rng.integers(2, size=1000)
        choice = side if reacts else rng.integers(2, size=1000)
        steps = {"action": [0 * side, choice], "observation": [0 * side, side == choice]}
        steps |= {"reward": [side, 0 * side], "episode": [np.arange(1000)] * 2}
        return pd.DataFrame({key: np.stack(value, 1).ravel() for key, value in steps.items()})

    rng = np.random.default_rng(5)
    logs = log(rng, reacts=True), log(rng, reacts=False)
    assert tracegap.diff(*logs).verdict == "undecided"
    assert tracegap.diff(*logs, observe_rewards=True).verdict == "undetected"


def test_rewards_on_one_side_are_left_out_in_so_many_words():
    rng = np.random.default_rng(6)
    result = tracegap.diff(table(rng, 100, 3, reward=1), table(rng, 100, 3))
    assert (result.verdict, result.rewards_left_out) == ("undetected", True)
    assert "rewards were left out" in str(result).splitlines()[0]


def test_a_simulator_s_rewards_count_against_a_log():
    rng = np.random.default_rng(7)
    log = table(rng, 300, 1, reward=1.0, terminated=True)
    verdicts = [tracegap.compare(log, Coin(lambda: 0.5, pays=pays)).verdict for pays in (1.0, 2.0)]
    assert verdicts == ["undetected", "different"]


@pytest.mark.parametrize("pair", [(0, 0.1 + 0.2 - 0.3), (2.000005, np.float32(2.000005))])
def test_simulators_rewards_may_differ_by_rounding(pair):
    sides = [Coin(lambda: 0.5, pays=pays) for pays in pair]
    assert tracegap.compare(*sides, steps=5000, observe_rewards=True).verdict == "undetected"


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (1 / 3, float(np.float32(1 / 3)), "equivalent"),
        (float(np.float32(0.1)), 0.1, "equivalent"),
        (0, 0.1 + 0.2 - 0.3, "equivalent"),
        (0.1, 0.100000001, "different"),
        (0.5, 0.50000001, "different"),
        (2.0**40, 2.0**40 + 100, "different"),
    ],
)
def test_models_rewards_may_differ_by_rounding_alone(first, second, verdict):
    assert tracegap.diff(paying(first), paying(second)).verdict == verdict


def test_a_last_reward_is_not_passed_unread():
    rng = np.random.default_rng(15)
    is_last = np.arange(10_000) % 10 == 9
    first, second = (table(rng, 1000, 10, reward=is_last * pays) for pays in (1, -100))
    assert tracegap.diff(first, second).verdict == "undecided"
    assert tracegap.diff(first, second, same_policy=True).verdict == "different"


def test_a_simulator_s_last_reward_is_not_passed_unread():
    is_last = np.arange(7500) % 15 == 14
    log = table(np.random.default_rng(16), 500, 15, reward=1.0 * is_last, terminated=is_last)
    verdicts = [tracegap.diff(log, Tosses(pays)).verdict for pays in (1.0, -100.0)]
    assert verdicts == ["undetected", "undecided"]
    assert tracegap.diff(log, Tosses(-100.0), open_loop=True).verdict == "different"
    # No replay could match a policy that repeats what it saw.
    log["action"] = np.roll(log["observation"] * ~is_last, 1)
    assert tracegap.diff(log, Tosses(1.0)).verdict == "undetected"


def test_systems_with_nothing_in_common_are_not_close():
    class Noisy(Coin):
        def step(self, action):
            return int(self.chance), self.pays + self.np_random.normal(), True, False, {}

    sides = Noisy(lambda: 0, pays=1), Noisy(lambda: 1, pays=-100)
    with pytest.raises(AssertionError):
        assert_same_behavior(*sides, within=0.01, horizon=1, steps=40_000)


@pytest.mark.parametrize("are_made_here", [False, True])
def test_running_statistics_on_both_sides_are_no_difference(are_made_here):
    sides = [normalized() if are_made_here else normalized for _ in range(2)]
    result = tracegap.compare(*sides, steps=1e5, early_stop=True)
    assert result.verdict == "undecided"
    assert "varies by itself" in result.shortfall


def test_independent_overrides_the_check():
    result = tracegap.compare(normalized, normalized, steps=1e5, early_stop=True, independent=True)
    assert result.verdict == "different"


def test_dependence_on_one_side_is_a_difference():
    plain = gym.make("CartPole-v1")
    assert tracegap.compare(normalized, plain, steps=1e5, early_stop=True).verdict == "different"


def test_a_gap_that_dwarfs_each_side_s_variation_stands():
    doubled = gym.wrappers.TransformReward(normalized(), lambda reward: 2 * reward)
    assert tracegap.compare(normalized, doubled, steps=1e5, early_stop=True).verdict == "different"


def test_instances_that_differ_by_chance_are_no_difference():
    chances = iter([0.2, 0.8, 0.5, 0.9, 0.1, 0.3, 0.6, 0.4])

    def make():
        chance = next(chances)
        return Coin(lambda: chance)

    result = tracegap.compare(make, make, steps=1e5, early_stop=True)
    assert result.verdict == "undecided"
    assert "instances" in result.shortfall


def test_lanes_that_differ_by_chance_are_no_difference():
    sides = [
        gym.vector.SyncVectorEnv([partial(Coin, partial(float, each)) for each in chances])
        for chances in ([0.1, 0.6, 0.2, 0.3], [0.9, 0.4, 0.7, 0.6])
    ]
    assert tracegap.compare(*sides, steps=1e5, early_stop=True).verdict == "undecided"


@pytest.mark.parametrize("kind", ["days", "copies", "shuffled copies", "real days"])
def test_logs_of_dependent_episodes_are_no_difference(kind):
    rng = np.random.default_rng(8)
    draw = {
        "days": lambda: coins(rng, rng.uniform(0.1, 0.9, 10)),
        "copies": lambda: np.repeat(words(150, rng) % 5, 10, axis=0),
        "shuffled copies": lambda: rng.permutation(np.tile(rng.integers(9, size=(300, 4)), (3, 1))),
        "real days": lambda: rng.normal(np.repeat(rng.normal(0, 2, (10, 2)), 40, axis=0)),
    }[kind]
    pairs = [(draw(), draw()) for _ in range(16)]
    assert alarms([tracegap.diff(*pair).verdict for pair in pairs], 0.01) <= 0
    assert alarms([tracegap.diff(*pair, independent=True).verdict for pair in pairs], 0.01) > 0


def test_a_difference_beyond_that_between_days_stands():
    rng = np.random.default_rng(9)
    logs = [coins(rng, rng.uniform(low, low + 0.2, 30)) for low in (0.1, 0.6)]
    assert tracegap.diff(*logs).verdict == "different"


def test_sorted_logs_that_differ_are_found():
    rng = np.random.default_rng(10)
    logs = [sorted(coins(rng, chance).tolist()) for chance in (0.4, 0.55)]
    assert tracegap.diff(*logs).verdict == "different"


@pytest.mark.parametrize("episodes", [1, 4])
def test_a_few_long_episodes_are_no_pass(episodes):
    rng = np.random.default_rng(11)
    logs = [(rng.random((episodes, 500)) < chance).astype(int) for chance in (0.9, 0.1)]
    result = tracegap.diff(*logs)
    assert (result.verdict, result.decided) == ("undecided", False)
    assert "gross difference" in result.shortfall
    with pytest.raises(AssertionError, match="UNDECIDED"):
        assert_same_behavior(*logs)


@pytest.mark.parametrize(("shift", "verdict"), [(0, "undetected"), (50, "different")])
def test_long_episodes_are_read_to_their_end(shift, verdict):
    first, second = np.random.default_rng(12).random((2, 28, 10_400))
    second[:, 10_100:] += shift
    result = tracegap.compare(first, second)
    assert (result.verdict, list(result.logs.steps)) == (verdict, [first.size] * 2)


def test_steps_after_the_histories_part_are_not_passed_unread():
    rng = np.random.default_rng(13)
    first, second = table(rng, 100, 60), table(rng, 100, 60)
    assert tracegap.diff(first, second).verdict == "undetected"
    second.loc[second.index % 60 >= 30, "observation"] = 1
    assert tracegap.diff(first, second).verdict == "undecided"
    assert tracegap.diff(first, second, same_policy=True).verdict == "different"


@pytest.mark.parametrize(("mean", "verdict"), [(0, "undetected"), (5, "different")])
def test_a_sampler_s_reals_may_turn_up_late(mean, verdict):
    def sparse(centre):
        return Sampler(lambda n, rng: (rng.random((n, 2)) < 0.04) * rng.normal(centre, size=(n, 2)))

    assert tracegap.compare(sparse(0), sparse(mean), episodes=3000).verdict == verdict


def test_a_slow_sampler_is_not_called_past_the_limit():
    calls = []

    def slow(rng):
        calls.append(None)
        time.sleep(0.05)
        return [int(rng.integers(2))]

    result = tracegap.compare(Sampler(slow), Sampler(slow), time_limit=0.5)
    # A call takes at least its sleep, so no more can begin in the time.
    assert len(calls) <= 0.5 / 0.05 + 1
    assert (result.verdict, result.stopped) == ("undecided", "time-limit")


def test_a_slow_simulator_is_not_tried_past_the_limit():
    steps = []

    def wait(observation):
        steps.append(time.sleep(0.05))
        return observation

    sides = [gym.wrappers.TransformObservation(Tosses(0.0), wait, None) for _ in range(2)]
    assert tracegap.compare(*sides, time_limit=1).stopped == "time-limit"
    # The trial and the run may each begin a call at its very end.
    assert len(steps) <= 1 / 0.05 + 2


def test_refine_keeps_its_budget_where_rewards_differ():
    assert tracegap.refine(paying(1), paying(5), episodes=4000).episodes <= 4000


def test_refine_judges_on_whole_episodes():
    model = tracegap.parse_model(
        "states: 1\nactions: 1\nobservations: 2\nT: * identity\nO: * uniform\n"
    )
    log = np.random.default_rng(14).integers(2, size=(400, 30))
    assert tracegap.refine(model, log).verdict == "undetected"
    log[:, 20:] = 1
    assert tracegap.refine(model, log).verdict == "different"
