"""A recording is the same system in each layout, or is refused with the option that settles it."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tracegap

ALPHA = 1e-4


def verdict(*sides, **options):
    return tracegap.compare(*sides, alpha=ALPHA, progress=False, **options).verdict


def transitions(env, count, seed, choose=None):
    rng, rows = np.random.default_rng(seed), []
    env.reset(seed=seed)
    for episode in range(count):
        state, is_over = env.reset()[0], False
        while not is_over:
            action = choose(state, rng) if choose else int(rng.integers(env.action_space.n))
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((episode, state, action, float(reward), terminated, truncated, after))
            state, is_over = after, terminated or truncated
    names = ["episode", "state", "action", "reward", "terminated", "truncated", "next_state"]
    return pd.DataFrame(rows, columns=names)


def lake(limit=6, **settings):
    """Many of its episodes reach the limit."""
    return gym.make("FrozenLake-v1", max_episode_steps=limit, **settings)


def walks(seed, **settings):
    def choose(state, rng):
        return (state + seed) % 4 if rng.random() < 0.5 else int(rng.integers(4))

    return transitions(lake(**settings), 2500, seed, choose)


def plain(rows):
    return rows.drop(columns="next_state")


def old_gym(rows):
    done = rows.terminated | rows.truncated
    return rows[["state", "action", "reward"]].assign(done=done)


def d4rl(rows):
    """An HDF5 file lists its names in order."""
    names = {
        "actions": "action",
        "observations": "state",
        "rewards": "reward",
        "terminals": "terminated",
        "timeouts": "truncated",
    }
    return {new: rows[old].to_numpy() for new, old in names.items()} | {"metadata": {"seed": 1}}


def minari(rows):
    return [
        {
            "observations": [*each.state, each.next_state.iloc[-1]],
            "actions": list(each.action),
            "rewards": list(each.reward),
            "terminations": list(each.terminated),
        }
        for _, each in rows.groupby("episode")
    ]


def rlds(rows):
    def steps(episode):
        last = len(episode["actions"])
        for i, observation in enumerate(episode["observations"]):
            yield {
                "action": episode["actions"][i] if i < last else 3,
                "discount": 1.0,
                "is_first": i == 0,
                "is_last": i == last,
                "is_terminal": i == last and episode["terminations"][-1],
                "observation": observation,
                "reward": episode["rewards"][i] if i < last else 9.0,
            }

    return [{"steps": steps(each)} for each in minari(rows)]


def flat_rlds(rows):
    return pd.DataFrame([step for episode in rlds(rows) for step in episode["steps"]])


def paid_on_arrival(rows):
    lines = [
        (number, state, [*each["actions"], None][i], [None, *each["rewards"]][i], i > 0 and ends)
        for number, each in enumerate(minari(rows))
        for i, (state, ends) in enumerate(
            zip(each["observations"], [False, *each["terminations"]], strict=True)
        )
    ]
    return pd.DataFrame(lines, columns=["episode", "obs", "action", "reward", "terminated"])


LAYOUTS = [lambda rows: rows, plain, old_gym, d4rl, minari, rlds, flat_rlds, paid_on_arrival]
SHORT = {"desc": ["SFG", "FHF"]}


@pytest.fixture(scope="module")
def rows():
    return walks(1, **SHORT)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_its_own_environment(layout, rows):
    log = tracegap.as_log(layout(rows))
    assert log.episodes == 2500
    assert log.first_steps.startswith(f"0: see 0; do {rows.action[0]}, see ")
    assert verdict(log, lake(**SHORT)) == "undetected"
    assert verdict(log, walks(2, **SHORT)) == "undetected"
    assert verdict(log, lake(desc=["SFG", "FFH"])) == "different"
    assert verdict(log, lake(**SHORT, reward_schedule=(2, 0, 0))) == "different"


def test_a_log_without_last_observations_against_a_model(rows):
    model = tracegap.model_from_gymnasium(lake(**SHORT))
    assert verdict(plain(rows), model) == "undetected"
    assert (
        verdict(plain(rows), tracegap.model_from_gymnasium(lake(desc=["SFG", "FFH"])))
        == "different"
    )
    result = tracegap.compare(old_gym(rows), model)
    assert (result.verdict, "horizon=5" in result.shortfall) == ("undecided", True)
    assert verdict(old_gym(rows), model, horizon=5) == "undetected"


def test_recordings_that_stop_at_random_do_not_favour_endings():
    whole = transitions(lake(100, **SHORT), 8000, 0)
    lengths = np.random.default_rng(0).geometric(0.4, 8000)
    cut = whole[whole.groupby("episode").cumcount() < lengths[whole.episode]]
    assert verdict(plain(cut), tracegap.model_from_gymnasium(lake(**SHORT))) == "undetected"


def test_without_flags_the_last_steps_cannot_be_held_against_a_simulator(rows):
    bare = rows[["episode", "state", "action"]]
    with pytest.raises(tracegap.Error, match="lacks each episode's last observation"):
        verdict(bare, lake(**SHORT))
    assert verdict(bare, walks(2, **SHORT)[list(bare)]) == "undetected"
    paid = bare.assign(reward=rows.reward)
    with pytest.raises(tracegap.Error, match="complete"):
        verdict(paid, paid)


@pytest.mark.parametrize(
    "order",
    [
        ["episode", "observation", "action", "terminated"],
        ["action", "episode", "observation", "terminated"],
        ["episode", "action", "observation", "terminated"],
    ],
)
def test_a_layout_that_nothing_shows_is_asked_for(order, rows):
    log = rows.rename(columns={"state": "observation"})[order]
    with pytest.raises(tracegap.InputError, match='layout="before"'):
        tracegap.as_log(log)
    assert verdict(log, lake(**SHORT), layout="before") == "undetected"


def test_the_order_of_json_keys_counts(tmp_path):
    path = tmp_path / "steps.jsonl"
    path.write_text(json.dumps({"episode": 0, "observation": "x", "action": "a"}))
    with pytest.raises(tracegap.InputError, match="layout"):
        tracegap.read_log(path)
    assert tracegap.read_log(path, layout="after").first_steps == "0: do a, see x"


@pytest.fixture(scope="module")
def poles():
    return transitions(gym.make("CartPole-v1"), 300, 0)


def written(rows, *digits):
    """With each part of the state in its own format."""
    states = np.stack(rows.state).astype(float)
    parts = {
        f"state_{i}": [float(format(each, digits[i % len(digits)])) for each in states[:, i]]
        for i in range(4)
    }
    return pd.DataFrame(parts).assign(action=rows.action, terminated=rows.terminated)


@pytest.mark.parametrize("digits", [[".17g"], [".2f"], [".3g"], [".2f", ".4f"]], ids=str)
def test_rounded_numbers_are_compared_at_their_digits(poles, digits):
    env = gym.make("CartPole-v1")
    assert verdict(written(poles, *digits), env, open_loop=True) == "undetected"
    env.unwrapped.force_mag = 11
    assert verdict(written(poles, *digits), env, open_loop=True) == "different"


def test_two_logs_may_be_rounded_differently(poles):
    other = transitions(gym.make("CartPole-v1"), 300, 1)
    assert verdict(written(poles, ".3f"), written(other, ".4f"), same_policy=True) == "undetected"


@pytest.mark.parametrize("has_ids", [False, True])
def test_lines_of_vectors_are_steps(has_ids, tmp_path):
    steps = [
        {"action": [0.5, i], "obs": [i, 0.25]}
        | ({"episode": i // 3} if has_ids else {"reward": 1.0, "done": i % 3 == 2})
        for i in range(6)
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, steps)))
    log = tracegap.read_log(tmp_path / "a.jsonl")
    assert (log.episodes, log.steps, log.observations[5]) == (2, 6, "(5, 0.25)")
