"""What crosses between the user's code and the engine: values, settings and instances."""

import collections
import json
from contextlib import ExitStack

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from environments import Masked, Walker, assert_equal, counter, field_that_differs, verdict_after
from gymnasium.spaces import Box, Discrete, MultiDiscrete

import tracegap
from tracegap import _engine, results, testing
from tracegap.adapters import Adapter, Jax, compiling
from tracegap.adapters.values import copied

LEVELS = np.array([0.1, 1 / 3, 0.0001, -2.7, 3.0000000000000004])


def verdict(first, second, **options):
    return tracegap.compare(first, second, **{"alpha": 1e-4, "early_stop": True} | options).verdict


class Shows(gym.Env):
    """Shows `draw(random, action)` at its one step, and `draw(random, None)` at reset."""

    def __init__(self, draw, space=None, actions=None):
        self.draw, self.observation_space = draw, space
        self.action_space = Discrete(1) if actions is None else actions
        self.closed = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(self.np_random, None), {}

    def step(self, action):
        return self.draw(self.np_random, action), 0.0, True, False, {}

    def close(self):
        self.closed += 1


@pytest.fixture
def runs(monkeypatch):
    """The operands and the keywords of each run that the engine is asked for."""
    asked, run = [], tracegap._core.run

    def recording(command, operands, keywords, *rest, **named):
        asked.append((operands, keywords))
        return run(command, operands, keywords, *rest, **named)

    monkeypatch.setattr(tracegap._core, "run", recording)
    return asked


@pytest.mark.parametrize("form", ["array", "list", "dict", "steps", "episodes"])
def test_a_sampler_may_reuse_its_buffer(form):
    array, numbers = np.zeros(1 if form == "steps" else 3, int), iter(range(1000))
    listed, holder = [], {"observations": array}

    def refilled():
        array[:] = next(numbers)
        listed[:] = array.tolist()
        return {"list": listed, "dict": holder}.get(form, array)

    function = {
        "steps": lambda: (refilled() for _ in range(3)),
        "episodes": lambda count: (refilled() for _ in range(count)),
    }.get(form, refilled)
    log = tracegap.Sampler(function).draw_log(4, 0)
    assert len(log.observations) == (12 if form == "steps" else 4)


def test_a_sampler_stops_when_it_is_told_to():
    answers = iter([True, True, False])
    one_by_one = tracegap.Sampler(lambda: [0, 1])
    assert one_by_one.draw_log(100, 0, lambda: next(answers)).episodes == 3
    assert one_by_one.draw_log(100, 0, lambda: False).episodes == 1
    at_once = tracegap.Sampler(lambda count: [[0, 1]] * count)
    assert at_once.draw_log(100, 0, lambda: False).episodes == 100


def test_an_episode_may_be_a_frame():
    log = tracegap.as_log([pd.DataFrame({"observation": ["a", "b"]})])
    assert log.observations == ["a", "b"]


def test_copies_keep_their_types_and_share_nothing():
    pair, letter = collections.namedtuple("Pair", "left right"), object()
    value = pair(collections.OrderedDict(a=[np.zeros(2)]), letter)
    twin = copied(value)
    twin.left["a"][0] += 1
    assert value.left["a"][0].tolist() == [0, 0]
    assert (type(twin), type(twin.left), twin.right) == (pair, collections.OrderedDict, letter)


@pytest.mark.parametrize("shown", [int, lambda n: np.full(3, n + 0.5)], ids=["symbols", "numbers"])
@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (lambda n: np.array([n]), lambda action: action),
        (lambda n: [n], lambda action: action),
        (lambda n: {"push": [n]}, lambda action: action["push"]),
        (lambda n: (np.array([n]), 0), lambda action: action[0]),
    ],
    ids=["array", "list", "dict", "tuple"],
)
def test_a_simulator_may_change_its_action(pack, unpack, shown):
    taken = set()

    def spoiling(_, action):
        if action is not None:
            taken.add(int(unpack(action)[0]))
            unpack(action)[0] += 10
        return shown(0)

    actions = [pack(0), pack(1)]
    verdict_after(200, Shows(spoiling), Shows(spoiling), actions=actions)
    assert taken == {0, 1}
    assert [unpack(each)[0] for each in actions] == [0, 1]


@pytest.mark.parametrize("space", [MultiDiscrete([2]), Box(0, 1, (1,))])
def test_a_vector_environment_may_change_its_actions(space):
    largest = []

    def spoiling(_, action):
        if action is not None:
            largest.append(action[0])
            action += 10
        return 0

    pool = gym.vector.SyncVectorEnv([lambda: Shows(spoiling, Discrete(1), space)] * 4)
    verdict_after(200, pool, Shows(spoiling, Discrete(1), space))
    assert max(largest) <= 1


def test_an_adapter_of_ones_own_is_given_copies():
    adapter = Adapter("own", [[0], [1]])
    adapter.action_values[1][0] = 7
    assert adapter.action_values[1] == [1]


def test_discretize_may_change_its_observation():
    state = np.array([5.0])

    def halved(observation):
        observation /= 2
        return int(observation[0])

    assert_equal(Shows(lambda *_: state), Shows(lambda *_: np.array([5.0])), discretize=halved)
    assert state[0] == 5


def levels_as(form, values, folder):
    """`values` go by episode and step, and perhaps by number."""
    if form in ("array", "list"):
        return values if form == "array" else [{"observations": list(each)} for each in values]
    path = folder / f"{values.dtype}.{form}"
    if form == "jsonl":
        path.write_text("\n".join(json.dumps({"observations": each}) for each in values.tolist()))
        return path
    rows = values.reshape(-1, values[0, 0].size)
    names = (
        [f"observation_{i}" for i in range(rows.shape[1])] if values.ndim > 2 else ["observation"]
    )
    frame = pd.DataFrame(rows, columns=names)
    frame["episode"] = np.arange(len(rows)) // values.shape[1]
    if form == "frame":
        return frame
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("shape", [(400, 2), (400, 2, 2)], ids=["numbers", "vectors"])
@pytest.mark.parametrize("double", ["array", "frame", "csv"])
@pytest.mark.parametrize("single", ["array", "list", "frame", "csv", "jsonl"])
def test_levels_in_single_precision_equal_their_doubles(single, double, shape, tmp_path):
    first, second = np.random.default_rng(0).choice(LEVELS, (2, *shape))
    sides = levels_as(double, first, tmp_path), levels_as(single, second.astype("f4"), tmp_path)
    assert verdict(*sides) == "undetected"


def test_levels_match_a_model_and_a_simulator():
    names = [str(each) for each in LEVELS]
    model = tracegap.model_from_arrays(
        [[[1]]] * 5, [[each] for each in np.eye(5)], actions=names, observations=names
    )
    env = Shows(lambda _, action: "start" if action is None else str(action))
    chosen = np.random.default_rng(0).choice(LEVELS, (200, 1)).astype("f4")
    log = [{"actions": each, "observations": each} for each in chosen]
    assert verdict(log, model) == "undetected"
    assert verdict(log, env, actions=LEVELS.tolist()) == "undetected"


@pytest.mark.parametrize(
    "pair",
    [
        (2**24, 2**24 + 1),
        (2.0**30, 2.0**30 + 1),
        (1e9 + 0.25, 1e9 + 0.5),
        (0.1, 0.100001),
        ("7", "007"),
        (1e-60, 2e-60),
    ],
)
def test_other_numbers_stay_apart(pair):
    assert verdict(*([["start", each]] * 100 for each in pair)) == "different"


@pytest.mark.parametrize("held_for", [1, 3])
def test_reals_with_many_zeros_are_reals(held_for):
    rng = np.random.default_rng(0)

    def sparse(mean):
        values = np.where(rng.random((2000, 3)) < 0.05, rng.normal(mean, 1, (2000, 3)), 0)
        return np.repeat(values, held_for, axis=1)

    assert tracegap.as_log(sparse(0)).observations == []
    assert verdict(sparse(0), sparse(100)) == "different"


def test_many_levels_that_recur_are_symbols():
    levels = np.random.default_rng(0).integers(0, 50, (500, 3)) + 0.5
    assert len(tracegap.as_log(levels).observations) == 50


def noisy(shape, gap, kind=float):
    """One cell gains what its neighbour in a row loses."""
    shift = np.zeros(shape)
    shift.flat[[7, 8]] = gap, -gap
    return Shows(lambda rng, _: (3 * rng.normal(size=shape) + shift).astype(kind))


def test_every_number_of_a_wide_vector_is_kept():
    assert field_that_differs(noisy(1100, 0), noisy(1100, 50), steps=2000) in (
        "observation[7]",
        "observation[8]",
    )


@pytest.mark.parametrize("shape", [(20, 20), (5000,)])
@pytest.mark.parametrize("kind", [float, int])
def test_a_change_that_sums_and_patches_miss_is_found(shape, kind):
    # These second differences have no sum and no moment, and lie in one patch.
    shift = np.zeros(shape)
    shift.flat[:3] = 200, -400, 200
    sides = [
        Shows(lambda rng, _, by=by: (3 * rng.normal(size=shape) + by).astype(kind))
        for by in (0, shift)
    ]
    assert field_that_differs(*sides, steps=2000).startswith("scrambled sum")


def test_scrambled_sums_allow_each_cell_its_tolerance():
    rng = np.random.default_rng(0)
    # Equal cells, so that some signed sums cancel to nothing.
    exact = np.full((12, 12), 1e6 + 0.1)
    rounded = exact * (1 + rng.uniform(-1e-6, 1e-6, exact.shape))
    assert_equal(Shows(lambda *_: exact), Shows(lambda *_: rounded))


def test_rewards_are_observed_only_where_all_sides_state_them(runs, tmp_path):
    def observes(other, **options):
        verdict(Shows(lambda *_: 0), other, episodes=100, **options)
        return runs[-1][1].get("observe_rewards") is True

    paying = tracegap.model_from_arrays([[[1]]], rewards=[[1]])
    silent = tracegap.model_from_arrays([[[1]]])
    tracegap.convert(paying, tmp_path / "paying.json")
    assert (paying.has_rewards, silent.has_rewards) == (True, False)
    assert observes(Shows(lambda *_: 0))
    assert observes(paying)
    assert observes(tmp_path / "paying.json")
    assert observes([{"observations": [0], "rewards": [1]}])
    assert not observes(silent)
    assert not observes([[0]])
    assert not observes(paying, ignore_rewards=True)


def test_not_observing_rewards_leaves_them_out(runs, tigers):
    tracegap.equiv(*tigers, observe_rewards=False)
    assert runs[-1][1]["ignore_rewards"] is True
    tracegap.refine(tigers[0], tigers[0], episodes=100)
    assert not runs[-1][1].keys() & {"ignore_rewards", "observe_rewards"}


def test_an_undecided_run_fails_the_assertion(monkeypatch, tigers):
    fields = vars(tracegap.compare(*tigers, episodes=100))
    undecided = results.Comparison.from_json(
        fields | {"verdict": "undecided", "shortfall": "Too few.", "witness": None, "text": ""}
    )
    monkeypatch.setattr(testing, "compare", lambda *_, **__: undecided)
    with pytest.raises(AssertionError, match="Too few"):
        testing.assert_same_behavior(*tigers)


def test_a_log_file_reaches_the_engine_as_a_path(runs, tmp_path):
    path = tmp_path / "visits.txt"
    path.write_text("visit,colour\n" + "".join(f"{i},red\n" for i in range(100)))
    frame = pd.read_csv(path)
    columns = {"episode": "visit", "observation": "colour"}
    assert verdict(path, frame, columns=columns) == "undetected"
    [(operands, _)] = runs
    assert operands[0] == str(path)


@pytest.mark.parametrize(("spent", "given", "left"), [(3, None, 7), (1, 4, 3), (30, 4, 2)])
def test_preparing_comes_off_the_time_limit(spent, given, left, runs, monkeypatch):
    times = iter([0, spent])
    monkeypatch.setattr(compiling.CompileClock, "without_compiling", lambda _: next(times))
    tracegap.diff([[0]] * 100, [[0]] * 100, time_limit=given)
    assert runs[-1][1]["time_limit"] == left


def adapted(cleanup, *systems, **settings):
    operands = list(systems)
    _engine._adapt_simulators("compare", operands, settings, cleanup)
    return operands


def test_a_factory_gives_another_instance_that_is_read_alike():
    made = []

    def make():
        made.append(Shows(lambda rng, _: rng.normal(size=2)))
        return made[-1]

    with ExitStack() as cleanup:
        first, second = adapted(cleanup, make, make())
        assert first._another_instance()._reset_block(1).numbers.shape == (1, 2)
        assert second._another_instance() is None
    assert [each.closed for each in made] == [0, 1, 1]

    with ExitStack() as cleanup:
        first, _ = adapted(cleanup, lambda: Masked(0), Masked(0), reward_digits=2)
        another = first._another_instance()
        another.seed(0)
        assert another._time_steps[another.reset_one()].mask == b"\1\0"
        assert another._time_steps[another.sighting(0, 1 / 3)].reward == 0.33


def test_a_factory_that_makes_nothing_new_gives_no_instance():
    env, other, once = Walker(), Walker(), iter([Walker()])
    turns = iter([Walker(), other])
    for factory in lambda: env, lambda: gym.Wrapper(env), once.__next__, turns.__next__:
        with ExitStack() as cleanup:
            assert adapted(cleanup, factory, other)[0]._another_instance() is None
    with ExitStack() as cleanup:
        sizes = iter([2, 3])
        first, _ = adapted(cleanup, lambda: counter(next(sizes)), counter())
        assert first._another_instance() is None


@pytest.mark.full
def test_only_compiling_is_counted_as_compiling():
    pytest.importorskip("jax")
    system = Jax(lambda key: (0, 0), lambda key, state, action: (action, 0, 0.0, True, False), 2)
    compiling.CLOCK.unclaimed = 0.0
    system.reset(1)
    system.step([0])
    assert compiling.CLOCK.unclaimed > 0
    compiling.CLOCK.unclaimed = 0.0
    system.reset(1)
    system.step([1])
    assert compiling.CLOCK.unclaimed == 0
