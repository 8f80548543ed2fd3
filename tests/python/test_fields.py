"""`fields` and `ignore_fields`."""

import gymnasium as gym
import numpy as np
import pytest

import tracegap


class Shows(gym.Env):
    """Shows what `show` makes of eight uniform numbers, for five steps."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, show, pay=0.0):
        self.show, self.pay = show, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.show(self.np_random.random(8)), {}

    def step(self, action):
        self.time += 1
        return self.show(self.np_random.random(8)), self.pay, self.time == 5, False, {}


def shifted(place):
    return lambda x: x + (np.arange(8) == place)


def compare(first, second, **settings):
    sides = (each if isinstance(each, gym.Env) else Shows(each) for each in (first, second))
    return tracegap.compare(*sides, steps=3000, early_stop=True, alpha=0.001, **settings)


def compared(result):
    return [each.field for each in result.coverage.fields if each.field != "reward"]


def differing(result):
    return [each.field for each in result.first_difference.fields]


@pytest.mark.parametrize(
    "choice",
    [{"fields": "observation[0:3]"}, {"fields": range(3)}, {"ignore_fields": ["observation[3:]"]}],
)
def test_a_short_observation_is_held_against_the_start_of_a_long_one(choice):
    result = compare(lambda x: x[:3], shifted(3), **choice)
    assert result.verdict == "undetected"
    assert compared(result) == ["observation[0]", "observation[1]", "observation[2]"]
    assert any("Only 3 numbers" in note for note in result.notes)
    assert compare(lambda x: x[:3], shifted(2), **choice).finding.field == "observation[2]"


def test_numbers_keep_their_names_past_a_hole():
    result = compare(np.copy, shifted(6), ignore_fields="observation[1:5],observation[7]")
    assert compared(result) == ["observation[0]", "observation[5]", "observation[6]"]
    assert result.finding.field == "observation[6]"
    again = tracegap.replay(
        Shows(np.copy), Shows(shifted(6)), result, fields="observation[6]", steps=3000
    )
    assert again.verdict == "different"


@pytest.mark.parametrize("name", ["arm", "observation['arm']", "observation[arm][:2]"])
def test_keys_of_a_dict(name):
    first, second = (lambda x: {"arm": x[:2], "old": x[2]}), (lambda x: {"arm": x[:2], "new": x})
    result = compare(first, second, fields=[name])
    assert result.verdict == "undetected"
    assert compared(result) == ["observation['arm'][0]", "observation['arm'][1]"]


def test_the_tree_reads_only_the_chosen_whole_numbers():
    def bits(last):
        return lambda x: (int(x[0] < 0.5), int(x[1] < 0.5), last)

    options = {"method": "conditioned", "horizon": 2}
    assert compare(bits(0), bits(1), ignore_fields="2", **options).verdict == "undetected"
    witness = compare(bits(0), bits(1), ignore_fields="0:2", **options).witness
    assert witness.trace[0].observation in ("0", "1")


def test_part_of_an_image_is_left_out():
    def image(*lit):
        seen = np.zeros((20, 20, 3), np.uint8)
        for cell in lit:
            seen[cell] = 1
        return lambda _: seen

    options = {"same_seed": True, "ignore_fields": "observation[0:2], observation[:, :, 1]"}
    hidden = (1, 5, 0), (9, 9, 1)
    assert compare(image(), image(*hidden), **options).verdict == "undetected"
    result = compare(image(), image(*hidden, (7, 8, 2)), **options)
    assert differing(result) == ["observation[7, 8, 2]"]


@pytest.mark.parametrize("same_seed", [False, True])
@pytest.mark.parametrize(
    ("choice", "verdict"),
    [
        ({"ignore_fields": "reward"}, "undetected"),
        ({"fields": "observation"}, "undetected"),
        ({"fields": "observation[0] reward"}, "different"),
        ({"fields": "reward"}, "different"),
        ({"ignore_fields": "observation[0]"}, "different"),
    ],
)
def test_the_reward_is_a_field(choice, verdict, same_seed):
    result = compare(Shows(np.copy, 1.0), Shows(np.copy, 2.0), same_seed=same_seed, **choice)
    assert result.verdict == verdict


def test_the_reward_alone_leaves_the_observation_out():
    assert compare(np.copy, shifted(0), fields="reward").verdict == "undetected"


@pytest.mark.parametrize("option", ["fields", "ignore_fields"])
@pytest.mark.parametrize("name", ["observation[8]", "observation[0, 0]", "arm", "observation[-1]"])
def test_a_name_that_matches_nothing_is_refused_with_the_names(option, name):
    with pytest.raises(tracegap.Error, match=r"has reward, observation\[0:8]"):
        compare(np.copy, np.copy, **{option: [name]})


def test_a_choice_must_leave_both_sides_the_same():
    with pytest.raises(tracegap.Error, match=r"leaves 3 numbers of .* and 5 of"):
        compare(lambda x: x[:3], np.copy, fields="observation[:5]")


def test_it_is_refused_where_it_cannot_be_honoured():
    with pytest.raises(tracegap.Error, match="needs two simulators"):
        tracegap.compare([[0, 1]], [[0, 1]], fields="observation[0]")
    with pytest.raises(tracegap.Error, match="hides what a policy"):
        compare(np.copy, np.copy, fields="observation[0]", policy=lambda _: 0)
    with pytest.raises(tracegap.Error, match="only symbols"):
        compare(lambda _: "a", lambda _: "a", ignore_fields="observation[0]")
