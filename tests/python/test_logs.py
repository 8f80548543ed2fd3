from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tracegap
from tracegap.testing import assert_same_behavior


def chain(count, rng, staying=0.8, length=8):
    flips = rng.random((count, length)) > staying
    return np.cumsum(flips, axis=1) % 2


@pytest.mark.parametrize(
    "form",
    [
        lambda array: array,
        lambda array: array.tolist(),
        lambda array: [list(row) for row in array],
        lambda array: ["".join(map(str, row)) for row in array],
        lambda array: [{"observations": row} for row in array],
        lambda array: {"episode": np.repeat(range(len(array)), 8), "observation": array.ravel()},
        lambda array: pd.DataFrame(
            {"case": np.repeat(range(len(array)), 8).astype(str), "activity": array.ravel()}
        ).astype({"activity": "category"}),
        lambda array: (
            pd.DataFrame(array).stack().rename_axis(["episode", "step"]).to_frame("obs")[::-1]
        ),
    ],
)
def test_every_form_gives_one_result(form):
    rng = np.random.default_rng(0)
    first, second = chain(1000, rng), chain(1000, rng, 0.7)
    expected = tracegap.compare(first, second)
    assert expected.verdict == "different"
    result = tracegap.compare(first, form(second))
    assert (result.p_value, result.logs.steps) == (pytest.approx(expected.p_value), (8000, 8000))


def test_a_frame_with_its_own_names_and_a_file(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"who": np.repeat(range(500), 8), "what": chain(500, rng).ravel()})
    frame["when"] = pd.date_range("2024-01-01", periods=len(frame), freq="s", tz="UTC")
    frame.to_csv(tmp_path / "a.csv")
    columns = {"episode": "who", "observation": "what", "time": "when"}
    shuffled = frame.sample(frac=1, random_state=0)
    result = tracegap.diff(tmp_path / "a.csv", shuffled, columns=columns)
    assert (result.verdict, result.logs.steps_compared) == ("undetected", (4000, 4000))
    assert tracegap.read_log(tmp_path / "a.csv", columns=columns).episodes == 500


def test_causes_are_typed_records():
    def orders(skipped):
        return tracegap.Sampler(lambda rng: "acd" if rng.random() < skipped else "abcd")

    result = tracegap.diff(orders(0), orders(0.2), episodes=1000)
    [cause] = result.causes
    assert (cause.kind, cause.names, cause.confirmed) == ("skipped", ["b"], True)
    assert cause.interval[0] < cause.effect < cause.interval[1]
    assert cause.backing.matched[0] == 0
    assert cause.text in str(result)
    assert result.comparison.causes == result.causes


def record(env, count, seed):
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    episodes = []
    for number in range(count):
        steps, seen = [], [env.reset()[0]]
        while not steps or not any(steps[-1][2:]):
            action = int(rng.integers(env.action_space.n))
            observation, *rest, _ = env.step(action)
            seen.append(observation)
            steps.append((action, *rest))
        actions, rewards, terminations, _ = map(np.array, zip(*steps, strict=True))
        episodes.append(
            SimpleNamespace(
                id=number,
                observations=np.array(seen),
                actions=actions,
                rewards=rewards,
                terminations=terminations,
            )
        )
    return SimpleNamespace(iterate_episodes=lambda: iter(episodes))


def test_a_recording_against_its_environment_and_its_table():
    lake = gym.make("FrozenLake-v1")
    recorded = record(lake, 1000, 0)
    assert_same_behavior(recorded, lake)
    assert_same_behavior(recorded, tracegap.model_from_gymnasium(lake), observe_rewards=True)
    dry = gym.make("FrozenLake-v1", is_slippery=False)
    for other in (dry, tracegap.model_from_gymnasium(dry)):
        assert tracegap.compare(recorded, other).verdict == "different"


def test_real_numbers_are_replayed_only_on_request():
    env = gym.make("CartPole-v1")
    recorded = record(env, 400, 0)
    with pytest.raises(tracegap.Error, match="open_loop"):
        tracegap.compare(recorded, env, restore=False)
    assert tracegap.compare(recorded, env, open_loop=True).verdict == "undetected"
    env.unwrapped.gravity = 10.5
    assert tracegap.compare(env, recorded, open_loop=True).verdict == "different"


def test_a_minari_data_set(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make("FrozenLake-v1"))
    env.action_space.seed(0)
    for seed in range(100):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    with pytest.warns(UserWarning, match="."):
        dataset = env.create_dataset("lake/random-v0")
    assert tracegap.as_log(dataset).steps == dataset.total_steps
    assert_same_behavior(dataset, gym.make("FrozenLake-v1"))
    assert tracegap.compare(dataset, gym.make("FrozenLake-v1", is_slippery=False)).witness


def test_samplers_stop_early_and_repeat_by_the_seed():
    usual = tracegap.Sampler(lambda count, rng: chain(count, rng))
    restless = tracegap.Sampler(lambda seed: chain(1, np.random.default_rng(seed), 0.7)[0])
    runs = [tracegap.compare(usual, restless, early_stop=True) for _ in range(2)]
    assert runs[0].verdict == "different"
    assert runs[0].episodes < 20_000
    assert runs[0].p_value == runs[1].p_value
    assert assert_same_behavior(usual, usual).logs.episodes == (10_000, 10_000)


def test_a_sampler_against_a_model():
    model = tracegap.model_from_arrays([[[0.8, 0.2], [0.2, 0.8]]], np.eye(2), [1, 0])
    for staying, verdict in ((0.8, "undetected"), (0.78, "different")):
        sampler = tracegap.Sampler(lambda count, rng, p=staying: chain(count, rng, p))
        assert tracegap.compare(model, sampler).verdict == verdict


def test_where_a_samplers_sequences_end_is_compared():
    def words(chance):
        return tracegap.Sampler(lambda rng: "a" * (rng.geometric(chance) - 1))

    assert tracegap.compare(words(0.3), words(0.3)).verdict == "undetected"
    assert tracegap.compare(words(0.3), words(0.35)).verdict == "different"


def test_a_samplers_faults_are_named():
    good = tracegap.Sampler(lambda count: [[0]] * count)
    with pytest.raises(tracegap.Error, match="asked for 64"):
        tracegap.compare(good, tracegap.Sampler(lambda count: [[0]]))
    with pytest.raises(tracegap.Error) as raised:
        tracegap.compare(good, tracegap.Sampler(lambda: 1 / 0))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_sampler_that_fails_late_leaves_the_result_so_far():
    drawn = []

    def tiring(count):
        drawn.append(count)
        if sum(drawn) > 500:
            raise MemoryError
        return [[i % 4 // 3] for i in range(count)]

    fair = tracegap.Sampler(lambda count: [[i % 2] for i in range(count)])
    with pytest.raises(tracegap.SimulatorError) as raised:
        tracegap.compare(fair, tracegap.Sampler(tiring))
    assert isinstance(raised.value.__cause__, MemoryError)
    result = raised.value.result
    assert (result.verdict, result.logs.episodes) == ("different", (sum(drawn[:-1]),) * 2)


def test_a_slightly_wrong_temperature_shows_in_the_tail():
    def zipf(power):
        weights = np.arange(1, 20_001.0) ** -power
        chances = weights / weights.sum()
        return tracegap.Sampler(lambda count, rng: rng.choice(20_000, (count, 1), p=chances))

    verdicts = [
        tracegap.compare(zipf(1), zipf(power), episodes=2500).verdict for power in (1, 1.08)
    ]
    assert verdicts == ["undetected", "different"]


@pytest.mark.parametrize("complete", [False, True])
def test_logs_of_one_process_raise_false_alarms_within_alpha(complete):
    rng = np.random.default_rng(0)

    def cases(cut_after):
        whole = [rng.permutation(5)[: rng.integers(1, 6)].tolist() for _ in range(150)]
        cut = [each[: each.index(cut_after) + 1] if cut_after in each else each for each in whole]
        return tracegap.as_log(cut, complete=complete)

    # Where cases need not be complete, the second recording stops by what it saw.
    runs, alpha = 200, 0.1
    results = [
        tracegap.compare(cases(None), cases(None if complete else 0), alpha=alpha, progress=False)
        for _ in range(runs)
    ]
    alarms = sum(each.verdict == "different" for each in results)
    assert alarms <= runs * alpha + 3 * (runs * alpha * (1 - alpha)) ** 0.5


def paid_by_a_spring(rng, raised, count, length=20):
    """A log of noisy places, each of which pays its square, and so much more."""
    places = np.zeros((count, length))
    for step in range(length):
        places[:, step] = 0.9 * places[:, step - 1] + rng.normal(0, 0.3, count)
    before = np.pad(places[:, :-1], ((0, 0), (1, 0)))
    return {
        "episode": np.repeat(range(count), length),
        "observation": places.ravel(),
        "reward": before.ravel() ** 2 + raised,
    }


def ended_at_the_win(tolerances, seed):
    """The logs grow by less than it takes to confirm a rule."""
    rng, atol = np.random.default_rng(seed), 1e-3
    for growth in range(20):
        count = round(30 * 1.2**growth)
        logs = [paid_by_a_spring(rng, raised, count) for raised in (0, tolerances * atol)]
        result = tracegap.compare(*logs, alpha=1e-3, atol=atol, observe_rewards=True, seed=seed)
        if result.verdict == "different" or "atol" in str(result.shortfall):
            break
    return result


@pytest.mark.full
@pytest.mark.parametrize("seed", range(2))
def test_a_win_on_logs_that_the_tolerance_may_explain_is_undecided(seed):
    within = ended_at_the_win(0.7, seed)
    assert within.verdict == "undecided"
    assert "atol" in within.shortfall
    assert ended_at_the_win(4, seed).verdict == "different"
