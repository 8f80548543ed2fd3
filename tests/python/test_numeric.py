"""Observations that are numbers, and actions that are, however they are packed."""

import collections
import shlex
import sys

import gymnasium as gym
import numpy as np
import pytest
from environments import (
    REALS,
    Walker,
    assert_equal,
    counter,
    field_that_differs,
    vector,
    verdict_after,
)
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TransformObservation

import tracegap
from tracegap import adapters

Point = collections.namedtuple("Point", "x y z")
ONE = Box(-np.inf, np.inf, (), float)


def into_one_buffer():
    buffer = np.zeros(3)

    def pack(place):
        buffer[:] = place
        return buffer

    return pack


@pytest.mark.parametrize(
    ("pack", "space"),
    [
        (np.float32, REALS),
        (lambda place: place.tolist(), REALS),
        (lambda place: tuple(place.tolist()), Tuple([ONE] * 3)),
        (lambda place: Point(*place), None),
        (lambda place: np.repeat(place, 2)[::2], REALS),
        (lambda place: place.astype(">f8"), REALS),
        (lambda place: place.reshape(3, 1), Box(-9, 9, (7,))),
        (np.array, Box(-9, 9, (3,), int)),
        (into_one_buffer(), REALS),
    ],
    ids=[
        "float32",
        "list",
        "tuple",
        "named",
        "strided",
        "big-endian",
        "misshapen",
        "miscalled",
        "reused",
    ],
)
def test_packing_is_no_difference(pack, space):
    assert_equal(Walker(), Walker(1, pack, space))
    assert field_that_differs(Walker(), Walker(1.5, pack, space)) == "observation[2]"


def nested(gain, keys):
    def pack(place):
        parts = {"arm": (place[:2], int(place[0] > 0)), "leg": place[2]}
        return {key: parts[key] for key in keys}

    return Walker(gain, pack, Dict(arm=Tuple([Box(-9, 9, (2,)), Discrete(2)]), leg=ONE))


def test_a_dict_is_matched_by_its_keys():
    assert_equal(nested(1, ["arm", "leg"]), nested(1, ["leg", "arm"]))
    first, second = nested(1, ["arm", "leg"]), nested(1.5, ["leg", "arm"])
    assert field_that_differs(first, second) == "observation['leg']"


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", [Walker, lambda gain: nested(gain, ["arm", "leg"])])
def test_a_vector_environment_shows_the_same_numbers(make, mode):
    def many(gain):
        return gym.vector.SyncVectorEnv([lambda: make(gain)] * 5, copy=False, autoreset_mode=mode)

    assert_equal(make(1), many(1))
    assert field_that_differs(make(1), many(1.5)) in ("observation[2]", "observation['leg']")


@pytest.mark.parametrize(("usual", "other"), [(np.nan, np.inf), (np.inf, -np.inf), (np.nan, 0)])
def test_nan_and_infinity_are_values(usual, other):
    def spoiled(value):
        return Walker(1, lambda place: np.where([False, place[0] > 0.5, False], value, place))

    assert_equal(spoiled(usual), spoiled(usual))
    result = tracegap.compare(spoiled(usual), spoiled(other), steps=20_000, early_stop=True)
    assert result.finding.field == "observation[1]"
    assert result.coverage.fields[1].not_finite > 0
    assert tracegap.replay(spoiled(usual), spoiled(other), result).verdict == "different"


def grid(mark, dtype=int):
    def pack(state):
        cells = np.zeros((2, 3), dtype)
        cells[0, state % 3], cells[1, 2] = 1, mark * (state == 2)
        return cells

    return TransformObservation(counter(), pack, Box(0, 9, (2, 3), dtype))


def test_a_grid_keeps_its_names():
    result = tracegap.compare(grid(1), grid(2, np.uint8), episodes=2000, early_stop=True)
    assert result.witness.trace[0].observation == "((1, 0, 0), (0, 0, 0))"
    assert result.witness.trace[-1].observation.startswith("((0, 0, 1), (0, 0, ")
    assert tracegap.replay(grid(1), grid(2), result, episodes=500).verdict == "different"


def test_a_grid_meets_its_port_in_floats():
    assert_equal(grid(1), grid(1, np.float32))
    assert field_that_differs(grid(1), grid(1.5, np.float32)) == "observation[1, 2]"


def test_an_image():
    def screen(brightness):
        def pack(place):
            image = np.zeros((36, 36, 3), np.uint8)
            image[int(18 + 5 * place[0]), :, 1] = brightness
            return image

        return Walker(1, pack, Box(0, 255, (36, 36, 3), np.uint8))

    assert_equal(screen(200), screen(200))
    assert "observation[:, :, 1]" in field_that_differs(screen(200), screen(201))


def test_pooling_still_hides_a_difference_between_grids():
    kept = ["((1, 0, 0), (0, 0, 0))"]
    assert_equal(grid(1), grid(2), observations=kept)


def late(change, usual=np.array, space=REALS):
    """It changes long after any trial."""
    env = Walker(1, lambda place: (change if len(env.taken) > 200 else usual)(place), space)
    return env


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: late(lambda place: place[:2]), r"shape from \(3,\) to \(2,\)"),
        (lambda: late(lambda place: None), "not numeric"),
        (lambda: late(np.array, np.round, Box(-9, 9, (3,), int)), "began with whole numbers"),
        (lambda: late(lambda place: np.full(3, 2**60 + 1)), "would lose digits"),
        (lambda: late(lambda p: {"a": p, "b": 1}, lambda p: {"a": p}, None), "just the parts"),
        (
            lambda: Walker(1, lambda p: {"at": p, "say": "go"}, Dict(at=REALS, say=spaces.Text(2))),
            r"observation\['say'\] is of a Text space",
        ),
        (
            lambda: Walker(1, np.array, spaces.Sequence(ONE, stack=True)),
            "observation is of a Sequence space",
        ),
    ],
)
def test_what_cannot_be_read_is_refused(make, message):
    with pytest.raises(tracegap.Error, match=message):
        verdict_after(2000, make(), make())


def test_whole_numbers_that_do_not_fit_a_field_stay_symbols():
    def showing(pack, space):
        return TransformObservation(counter(), pack, space)

    growing = showing(np.arange, spaces.Sequence(Discrete(5), stack=True))
    assert_equal(growing, growing)
    vanishing = showing(lambda s: np.array([s, s]) if s < 3 else None, MultiDiscrete([5, 5]))
    assert_equal(vanishing, vanishing)
    boards = [
        showing(lambda s, low=low: np.array([2**60 + low, s]), Box(0, 2**62, (2,), int))
        for low in (0, 1)
    ]
    assert verdict_after(2000, *boards) == "different"
    sizes = [showing(lambda s, n=n: np.full(n, s), MultiDiscrete([5] * n)) for n in (2, 3)]
    assert verdict_after(2000, *sizes) == "different"


def test_real_numbers_beside_symbols_are_refused():
    model = tracegap.model_from_arrays([[[1]], [[1]]])
    with pytest.raises(tracegap.Error, match=r"continuous, and a model.*discretize="):
        tracegap.compare(Walker(), model)
    with pytest.raises(tracegap.Error, match=r"continuous.*discretize="):
        tracegap.compare(Walker(), Walker(), discretize=(np.sign, None))


MIXED = Dict(turn=Tuple([Box(-0.1, 0.3, (2, 1), float), Discrete(3, start=-1)]), go=Box(0, 1, ()))


@pytest.mark.filterwarnings("ignore:.*Casting input")
@pytest.mark.parametrize("size", [None, 3])
@pytest.mark.parametrize(
    ("space", "push"),
    [
        (Box(-2, 2, (1,)), lambda action: action[0]),
        (MIXED, lambda action: action["turn"][0].sum() + action["turn"][1] + action["go"]),
        (Discrete(10**6, start=5), lambda action: action / 1e6),
        (MultiDiscrete([200, 300]), lambda action: action[1] / 300),
    ],
)
def test_continuous_actions_are_of_their_space(space, push, size):
    made = []

    def make(gain=1):
        made.append(Walker(gain, actions=space, push=push))
        return made[-1]

    assert_equal(make(), vector(make, AutoresetMode.NEXT_STEP, size) if size else make())
    taken = [action for env in made for action in env.taken]
    assert all(map(space.contains, taken))
    assert len({float(push(action)) for action in taken}) > 50
    assert field_that_differs(make(), make(1.5)) == "observation[2]"


def test_an_action_is_not_written_over_by_the_next():
    env = Walker(actions=Box(-1, 1, (1,)), push=lambda action: pushes.append(action[0]) or 0)
    pushes = []
    assert_equal(env, env)
    assert [action[0] for action in env.taken] == pushes


def test_unbounded_actions_are_named_and_can_be_narrowed():
    env = Walker(actions=Box(-np.inf, np.inf, (1,)), push=lambda action: action[0])
    assert "no bound" in " ".join(tracegap.compare(env, env, steps=500).notes)
    env.taken.clear()
    tracegap.compare(env, env, steps=500, actions=Box(40, 50, (1,)))
    assert (np.min(env.taken), np.max(env.taken)) == (40, 50)


def test_symbols_with_continuous_actions():
    def walker(gain):
        return Walker(gain, actions=Box(-1, 1, (1,)), push=lambda action: action[0])

    assert_equal(walker(1), walker(1), discretize=np.floor)
    assert verdict_after(50_000, walker(1), walker(-1), discretize=np.floor) == "different"


class Barring(gym.Wrapper):
    """It cannot be pushed up past a wall."""

    def __init__(self, wall):
        super().__init__(Walker())
        self.wall = wall

    def action_masks(self):
        return [True, self.env.place[0] < self.wall]

    def step(self, action):
        assert self.action_masks()[action]
        return self.env.step(action)


def test_masks_go_with_numbers():
    assert_equal(Barring(0.5), vector(lambda: Barring(0.5), AutoresetMode.SAME_STEP))
    assert verdict_after(20_000, Barring(0.5), Barring(0)) == "different"


class Carts(adapters.Adapter):
    """Every episode is shown through one buffer."""

    batch = 4
    shows_numbers = True

    def __init__(self, gain):
        super().__init__("carts", adapters.Box(-1, 1, (1,)))
        self.gain, self.buffer = gain, np.zeros(2)

    def seed(self, seed):
        self.random = np.random.default_rng(seed)

    def shown(self, episode):
        self.buffer[:] = self.places[episode]
        return self.sighting(self.buffer, truncated=self.time == 5)

    def reset(self, count):
        self.places, self.time = self.random.uniform(size=(count, 2)), 0
        return [self.shown(i) for i in range(count)]

    def step(self, actions):
        self.time += 1
        for place, action in zip(self.places, actions, strict=True):
            place += 0 if action is None else action * [1, self.gain]
        return [0 if action is None else self.shown(i) for i, action in enumerate(actions)]


def test_a_subclass_may_be_numeric():
    one_by_one = Carts(1)
    one_by_one.batch = 1
    assert_equal(Carts(1), one_by_one)
    assert field_that_differs(Carts(1), Carts(1.5)) == "observation[1]"


def test_a_subclass_of_an_adapter_is_not_passed_by():
    class Contrary(adapters.Environment):
        def step_one(self, action):
            return super().step_one(1 - action)

    class Contraries(adapters.VectorEnvironment):
        def step(self, actions):
            return super().step([action if action < 0 else 1 - action for action in actions])

    for changed in Contrary(Walker()), Contraries(vector(Walker, AutoresetMode.NEXT_STEP)):
        assert verdict_after(20_000, Walker(), changed) == "different"


PROGRAM = """
import json, random, sys
greeting = {"protocol": 2, "actions": 2, "arrays": "lists"}
print(json.dumps(greeting | {"fields": [{"shape": [3], "dtype": "float64"}]}), flush=True)
for message in map(json.loads, sys.stdin):
    if "reset" in message:
        if "seed" in message:
            random.seed(message["seed"])
        place, time = [random.uniform(-1, 1) for _ in range(3)], 0
    else:
        push, time = 2 * message["step"][0] - 1, time + 1
        place = [x + push * rise for x, rise in zip(place, (0.1, 0.2, 0.3))]
    answer = {"observations": [place], "rewards": [0.5], "truncated": [time == 8]}
    print(json.dumps(answer), flush=True)
"""


def test_a_program_may_be_numeric(tmp_path):
    (tmp_path / "walker.py").write_text(PROGRAM)
    program = "exec:" + shlex.join([sys.executable, str(tmp_path / "walker.py")])
    assert_equal(program, Walker(), policy=lambda seen: int(seen[0] < 0))
    assert field_that_differs(Walker(1.5), program) == "observation[2]"
