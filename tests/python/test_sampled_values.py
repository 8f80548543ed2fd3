"""Plain draws and arrays, as people first give them."""

import numpy as np
import pytest

import tracegap
from tracegap import Error, Sampler, compare


def draws(values):
    return [[value] for value in values.tolist()]


@pytest.mark.parametrize("top", [10**6, 10**12])
@pytest.mark.parametrize(("shares", "word"), [((1, 0.8), "at most"), ((0.8, 1), "above")])
def test_whole_numbers_that_seldom_repeat_are_compared_by_size(top, shares, word):
    rng = np.random.default_rng(0)
    result = compare(*(draws(rng.integers(share * top, size=2000)) for share in shares))
    assert (result.verdict, result.witness) == ("different", None)
    assert result.causes[0].kind == "shift"
    assert f"The second's observations are {word} " in str(result)
    assert compare(*map(draws, rng.integers(top, size=(2, 2000)))).verdict == "undetected"


@pytest.mark.parametrize("model_side", [0, 1])
def test_a_shift_from_a_model_has_its_direction(model_side):
    names = [str(100 + 10 * i) for i in range(200)]
    model = tracegap.model_from_arrays([[1]], [[1 / 200] * 200], observations=names)
    lower = 100 + 10 * np.random.default_rng(0).integers(200, size=(2, 300)).min(0)
    pair = [draws(lower)] * 2
    pair[model_side] = model
    assert ("at most", "above")[model_side] in compare(*pair).causes[0].text


@pytest.mark.parametrize("steps", [1, 5, 25])
@pytest.mark.parametrize("offset", [0, 50_000])
@pytest.mark.parametrize("order", [list, reversed, np.random.default_rng(1).permutation])
def test_codes_in_order_of_appearance_are_not_sizes(offset, order, steps):
    words = np.random.default_rng(0).zipf(1.2, 6000).tolist()
    codes = {}
    coded = np.array([codes.setdefault(word, len(codes)) for word in words])
    assert coded[3000:].mean() > 2 * coded[:3000].mean()
    days = [np.array(list(order(day))) + offset for day in coded.reshape(6, -1, steps)]
    for first, second in ((0, 5), (5, 0), (4, 5)):
        assert compare(days[first], days[second]).verdict == "undetected"


@pytest.mark.parametrize(("words", "size"), [(100, 300), (1000, 3000), (1000, 10_000)])
def test_codes_of_a_vocabulary_that_is_soon_complete_are_not_sizes(words, size):
    rng = np.random.default_rng(0)
    codes = {}
    coded = [codes.setdefault(word, len(codes)) for word in rng.integers(words, size=2 * size)]
    days = rng.permuted(np.reshape(coded, (2, size)), axis=1)
    assert compare(*map(draws, days)).verdict == "undetected"


@pytest.mark.parametrize("order", [np.array, np.sort])
def test_small_numbers_have_sizes_too(order):
    ages = np.random.default_rng(0).normal([[35], [50]], 12, (2, 150)).astype(int)
    assert compare(*map(draws, order(ages))).causes[0].kind == "shift"


def test_a_sampler_may_go_on_with_a_logs_codes():
    codes = {}

    def sentence(rng):
        return [codes.setdefault(word, len(codes)) for word in rng.zipf(1.2, 5).tolist()]

    rng = np.random.default_rng(0)
    log = [sentence(rng) for _ in range(500)]
    assert compare(log, Sampler(sentence)).verdict == "undetected"


def test_counters_keep_their_sizes():
    """They too fill ranges with numbers that come once, but episodes do not take turns at one."""
    rng = np.random.default_rng(0)

    def walks(chance_of_two):
        moves = 1 + (rng.random((200, 50)) < chance_of_two)
        return rng.integers(10**4, 10**5, (200, 1)) + moves.cumsum(1)

    assert compare(walks(0), walks(0.1)).verdict == "different"


@pytest.mark.parametrize("changed", [None, "wait", "word", "reward"])
def test_a_gross_difference_after_histories_part_is_no_pass(changed):
    rng = np.random.default_rng(0)
    shape = (500, 20)

    def log(rate, change):
        is_late = np.arange(20) >= 14
        shown = rng.integers(2, size=shape) + 2 * is_late * (change == "word")
        if changed == "wait":
            shown = rng.exponential(1e4 + 1e6 * is_late * (change == "wait"), shape).astype(int)
        return {
            "episode": np.repeat(range(500), 20),
            "action": (rng.random(shape) < rate).astype(int).ravel(),
            "observation": shown.ravel(),
            "reward": rng.normal(50 * is_late * (change == "reward"), 1, shape).ravel(),
        }

    assert compare(log(0.3, None), log(0.7, None)).verdict == "undetected"
    if changed:
        assert "under one policy" in compare(log(0.3, None), log(0.7, changed)).shortfall


@pytest.mark.parametrize(("late_demand", "verdict"), [(20, "undetected"), (5, "undecided")])
def test_stock_levels_are_compared_with_their_neighbours(late_demand, verdict):
    rng = np.random.default_rng(0)

    def log(reorder_below, demands):
        stock, rows = rng.integers(20, 80, size=400), []
        for demand in demands:
            explores = rng.random(400) < 0.1
            order = np.where(explores, rng.integers(4, size=400), 3 * (stock < reorder_below))
            after = np.clip(stock + 15 * order - rng.poisson(demand, 400), 0, 100)
            rows.append((range(400), stock, order, after))
            stock = after
        columns = np.transpose(rows, (1, 2, 0)).reshape(4, -1)
        return dict(zip(("episode", "obs", "action", "next_obs"), columns, strict=True))

    assert compare(log(30, [20] * 30), log(60, [20] * 10 + [late_demand] * 20)).verdict == verdict


@pytest.mark.parametrize("seed", range(5))
def test_even_and_odd_numbers_are_no_shift(seed):
    halves = np.random.default_rng(seed).integers(10**5, size=(2, 5000))
    result = compare(draws(2 * halves[0]), draws(2 * halves[1] + 1))
    assert (result.verdict, len(result.causes)) == ("different", 0)


@pytest.mark.parametrize(("prize", "verdict"), [(1, "undetected"), (-100, "undecided")])
def test_a_simulator_imitates_a_policy_that_reacts(prize, verdict):
    gymnasium = pytest.importorskip("gymnasium")
    rng = np.random.default_rng(0)
    lake = {"id": "FrozenLake-v1", "desc": ["SFFFFFFF"] + ["FFFFFFFF"] * 6 + ["FFFFFFFG"]}
    env = gymnasium.make(**lake)
    rows = []
    for episode in range(300):
        state, ended = env.reset(seed=episode)[0], False
        while not ended:
            action = int(rng.integers(4)) if rng.random() < 0.2 else 1 + (state // 8 > state % 8)
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((episode, state, action, after, prize * reward, terminated, truncated))
            state, ended = after, terminated or truncated
    titles = ("episode", "obs", "action", "next_obs", "reward", "terminated", "truncated")
    log = dict(zip(titles, zip(*rows, strict=True), strict=True))
    assert compare(log, gymnasium.make(**lake)).verdict == verdict


def test_a_list_of_words_is_whole():
    assert compare(["no"] * 90 + ["not"] * 10, ["no"] * 10 + ["not"] * 90).verdict == "different"


def test_a_recorder_that_stops_by_what_it_saw_is_no_difference():
    rng = np.random.default_rng(0)
    first, second = rng.exponential(rng.choice([1e3, 1e4], (2, 1000, 1)), (2, 1000, 6)).astype(int)
    stopped = [each[: np.argmax([*(each[:-1] > 3000), True]) + 1] for each in second]
    assert compare(first, stopped).verdict == "undecided"


def test_policies_that_react_to_noisy_rewards_are_no_difference():
    def log(seed, sign):
        rng = np.random.default_rng(seed)
        hidden, actions = rng.integers(2, size=(2, 2000))
        steps = []
        for _ in range(4):
            rewards = rng.normal(hidden + actions)
            steps.append([actions, rng.random(2000) < 0.3 + 0.4 * (hidden == actions), rewards])
            actions = (sign * (rewards - 1) > 0).astype(int)
        titles = ("actions", "observations", "rewards")
        return [dict(zip(titles, each, strict=True)) for each in np.transpose(steps, (2, 1, 0))]

    assert "observe_rewards" in compare(log(0, 1), log(1, -1)).shortfall


def test_numbers_that_drift_within_both_logs_are_no_difference():
    def days(seed):
        rng = np.random.default_rng(seed)
        return draws((np.repeat(rng.normal(1e5, 1e4, 10), 300) + rng.normal(0, 1e4, 3000)).round())

    assert compare(days(1), days(2), independent=True).verdict == "different"
    assert compare(days(1), days(2)).verdict == "undecided"


@pytest.mark.parametrize(
    "die",
    [
        lambda faces: lambda rng: rng.integers(faces),
        lambda faces: lambda rng: np.array(rng.integers(faces)),
        lambda faces: lambda count, rng: rng.integers(faces, size=count),
        lambda faces: lambda count, rng: rng.integers(faces, size=count).tolist(),
    ],
)
def test_a_sampler_may_give_single_numbers(die):
    assert compare(Sampler(die(6)), Sampler(die(6)), episodes=500).verdict == "undetected"
    assert (
        compare(Sampler(die(6)), Sampler(die(7)), episodes=500).witness.trace[0].observation == "6"
    )


@pytest.mark.parametrize(
    ("system", "remedy"),
    [
        (lambda: 3, "goes in tracegap.Sampler"),
        (np.arange(50), r"\[\[x\] for x in values\]"),
        (np.eye(60), "model_from_arrays"),
        ([[0.9, 0.1], [0.5, 0.5]], "model_from_arrays"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_remedy(system, remedy):
    with pytest.raises(Error, match=remedy):
        compare(system, system)


def test_probabilities_are_not_taken_for_logits():
    reference = tracegap.Scorer(lambda ids: [[0.2, 0.3, 0.5]] * len(ids))
    with pytest.raises(Error, match="give their logs"):
        compare(reference, [{"prompt": [0], "tokens": [2, 1, 2]}] * 20)
