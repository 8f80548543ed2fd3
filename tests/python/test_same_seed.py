"""`same_seed`, on small environments whose faults lie at known places."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import tracegap
from tracegap.testing import assert_same_behavior

CODE = [2, 0, 3, 1, 1, 3, 0, 2, 2, 1, 0, 3]


class Lock(gym.Env):
    """A wrong digit starts the code again. Random actions open it once in 4**12 tries."""

    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.Discrete(len(CODE) + 1)

    def __init__(self, prize=1.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = self.place + 1 if action == CODE[self.place] else 0
        is_open = self.place == len(CODE)
        return self.place, self.prize * is_open, is_open, False, {}


class Room(gym.Env):
    """A walker in channel 0, and a lamp in channel 1 that the far corner lights."""

    action_space = gym.spaces.Discrete(4)
    MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1))

    def __init__(self, lamp=(0, 3), limit=60, size=5):
        self.lamp, self.limit, self.size = lamp, limit, size
        self.observation_space = gym.spaces.Box(0, 255, (size, size, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        self.place, self.time = (0, 0), 0
        return self._seen(), {}

    def step(self, action):
        self.place = tuple(np.clip(np.add(self.place, self.MOVES[action]), 0, 4))
        self.time += 1
        return self._seen(), 0.0, False, self.time == self.limit, {}

    def _seen(self):
        seen = np.zeros(self.observation_space.shape, np.uint8)
        seen[(*self.place, 0)] = 255
        seen[(*self.lamp, 1)] = 7 * (self.place == (4, 4))
        return seen


class Logistic(gym.Env):
    """Chaotic. Past `kink` it is pushed down a little."""

    action_space = gym.spaces.Box(0, 0.05, (1,))
    observation_space = gym.spaces.Box(0, 1, (1,), np.float64)

    def __init__(self, real=np.float64, kink=2.0):
        self.real, self.kink = real, kink

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time = self.real(self.np_random.uniform(0.1, 0.9)), 0
        return np.array([self.x], float), {}

    def step(self, action):
        self.x = (self.real(3.9) + self.real(action[0])) * self.x * (1 - self.x)
        self.x -= self.real(0.01 * (self.x > self.kink))
        self.time += 1
        return np.array([self.x], float), 0.0, False, self.time == 100, {}


class Slips(gym.Wrapper):
    """Sometimes takes action 0, by chance that no seed reaches."""

    def __init__(self, env, stream):
        super().__init__(env)
        self._chance = np.random.default_rng(stream)

    def step(self, action):
        return self.env.step(0 if self._chance.random() < 0.1 else action)


def under_one_seed(first, second, **settings):
    return tracegap.compare(first, second, **{"same_seed": True, "steps": 20_000, **settings})


def differing(result):
    return {each.field: each.values for each in result.first_difference.fields}


@pytest.mark.parametrize("seed", range(3))
def test_a_lock_is_opened_and_its_code_is_the_shortest_way(seed):
    result = under_one_seed(Lock(), Lock(2.0), seed=seed, alpha=0.001)
    assert (result.verdict, result.method, result.stopped) == ("different", "same-seed", "verdict")
    assert result.first_difference.actions == list(map(str, CODE))
    assert differing(result) == {"reward": ([1.0], [2.0])}
    assert result.p_value == 4**-5
    assert result.found_after <= result.steps <= 20_000


def test_a_grid_gives_its_frames_and_their_differing_cells():
    result = under_one_seed(Room(), Room(lamp=(1, 2)))
    found = result.first_difference
    assert sorted(found.actions) == ["0"] * 4 + ["1"] * 4
    assert differing(result) == {
        "observation[0, 3, 1]": ([7], [0]),
        "observation[1, 2, 1]": ([0], [7]),
    }
    (frames,) = found.frames
    for cells, room in zip(frames.cells, (Room(), Room(lamp=(1, 2))), strict=True):
        room.reset(seed=found.seed)
        last = [room.step(int(action))[0] for action in found.actions][-1]
        assert np.array_equal(np.reshape(cells, frames.shape), last)
    assert frames.differing == np.flatnonzero(np.subtract(*frames.cells)).tolist()
    assert "0  0  0  7* 0   |  0  0  0  0* 0" in str(result)
    assert "within rows 0-1 and columns 2-3" in result.html


def test_an_image_is_drawn_in_its_colours():
    page = under_one_seed(Room(size=30), Room(lamp=(20, 25), size=30)).html
    assert '<path fill="#000700" d="M25 20h1v1H25z"/>' in page
    assert '<path fill="#c2410c" d="M3 0h1v1H3zM25 20h1v1H25z"/>' in page


def test_a_late_time_limit_is_reached():
    result = under_one_seed(Room(limit=300), Room(limit=301))
    assert result.first_difference.step == 300
    assert differing(result) == {"ending": ("truncated", "none")}


def test_a_shorter_horizon_keeps_a_fault_out_of_reach():
    result = under_one_seed(Room(), Room(lamp=(1, 2)), horizon=7, steps=2000)
    assert (result.verdict, result.coverage.longest_episode) == ("undetected", 7)


def test_equal_noisy_systems_pass_within_the_budget():
    lake = gym.make("FrozenLake-v1")
    result = assert_same_behavior(lake, lake, same_seed=True, steps=3001)
    assert (result.steps, result.first_difference) == (3000, None)
    assert "Agreed" in str(result)


def test_a_lane_of_a_vector_is_held_against_a_single_environment():
    many = gym.make_vec("CartPole-v1", 3, vectorization_mode="sync")
    assert under_one_seed(gym.make("CartPole-v1"), many, steps=1000).verdict == "undetected"


@pytest.mark.parametrize("seed", range(5))
def test_a_side_that_does_not_repeat_itself_is_refused(seed):
    with pytest.raises(tracegap.Error, match=r"the second system, .* does not repeat itself"):
        under_one_seed(Room(), Slips(Room(), seed), seed=seed, alpha=1e-6)


def test_a_parting_that_the_budget_cannot_confirm_is_undecided():
    result = under_one_seed(Room(limit=20), Room(limit=21), steps=100)
    assert result.verdict == "undecided"
    assert "repeat itself" in result.shortfall
    assert result.steps <= 100


def test_chaos_in_single_precision_is_not_called_different():
    result = under_one_seed(Logistic(), Logistic(np.float32), steps=5000)
    assert result.verdict == "undecided"
    assert "by degrees" in result.shortfall
    early = under_one_seed(Logistic(), Logistic(np.float32), steps=2000, horizon=2)
    assert early.verdict == "undetected"


def test_a_fault_is_found_beside_that_chaos():
    result = under_one_seed(Logistic(), Logistic(np.float32, kink=0.95))
    assert result.verdict == "different"
    ((right,), (wrong,)) = differing(result)["observation[0]"]
    assert right > 0.95
    assert right - wrong == pytest.approx(0.01, abs=1e-4)


@pytest.mark.parametrize(
    ("right", "wrong"), [(Lock, partial(Lock, 2.0)), (Logistic, partial(Logistic, kink=0.9))]
)
def test_a_replay_fails_until_the_port_is_mended(right, wrong):
    found = tracegap.diff(right, wrong, same_seed=True)
    assert found.methods == ["same-seed"]
    again = tracegap.replay(right, wrong, found)
    assert (again.verdict, again.first_difference) == ("different", found.first_difference)
    assert tracegap.replay(right, right, found.first_difference).verdict == "undetected"
    other = Logistic if right is Lock else Lock
    with pytest.raises(tracegap.Error, match="none of these systems' actions"):
        tracegap.replay(other, other, found)


def test_a_policy_leads_the_way():
    result = tracegap.evaluate(Lock(), Lock(2.0), CODE.__getitem__, same_seed=True)
    assert (result.verdict, result.episodes) == ("different", 1)


def test_the_assertion_names_the_field():
    with pytest.raises(AssertionError, match="reward: 1 in the first, 2 in the second"):
        assert_same_behavior(Lock(), Lock(2.0), same_seed=True)


@pytest.mark.parametrize("option", [{"within": 0.1}, {"method": "transitions"}])
def test_options_of_other_methods_are_refused(option):
    with pytest.raises(tracegap.Error, match="Leave one of them out"):
        under_one_seed(Lock(), Lock(), **option)


def test_a_log_is_refused():
    with pytest.raises(tracegap.Error, match="needs two simulators"):
        under_one_seed(Lock(), [[0, 1], [0, 0]])


def test_a_weak_pass_suggests_it_only_where_the_resets_match():
    class Reseeded(Logistic):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=None if seed is None else seed + 1)

    def is_suggested(other):
        result = tracegap.compare(Logistic(), other, steps=1000)
        assert result.verdict != "different"
        return any("same_seed" in note for note in result.notes)

    assert is_suggested(Logistic())
    assert not is_suggested(Reseeded())
