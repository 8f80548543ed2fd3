"""A log as users save it reads as its clean twin does, or is refused with the cause."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from test_log_layouts import SHORT, lake, minari, old_gym, transitions, verdict, walks
from test_log_tables import cases, is_step_for_step, visits
from test_references import logged

import tracegap


def pendulum(limit=40):
    return gym.make("Pendulum-v1", max_episode_steps=limit)


def cartpole(limit=60):
    return gym.make("CartPole-v1", max_episode_steps=limit)


def brake(seen, draw):
    return np.clip(-seen[2:] + draw.normal(0, 0.3), -2, 2).astype("f4")


def balance(seen, draw):
    """A replay of its actions soon lets the pole fall."""
    return int(seen @ [0.1, 0.5, 10, 2] > 0)


def with_done(rows):
    flags = ["terminated", "truncated"]
    return rows.drop(columns=flags).assign(done=rows[flags].any(axis=1))


def assert_in_doubt(result, words):
    assert result.verdict == "undecided"
    assert words in result.shortfall


def limit_in(result):
    assert result.verdict == "different"
    (cause,) = result.causes
    assert cause.text.startswith("The time limits differ")
    return cause.effect


@pytest.mark.parametrize(("make", "policy"), [(pendulum, brake), (cartpole, balance)])
@pytest.mark.parametrize("saved", [pd.DataFrame, with_done])
def test_a_reacting_log_shows_another_time_limit(make, policy, saved):
    log = saved(logged(make(60), policy))
    assert tracegap.compare(log, make(60)).verdict == "undetected"
    assert limit_in(tracegap.compare(log, make(59))) == 59
    assert_in_doubt(tracegap.compare(make(61), log), "The log is truncated at step 60")
    assert tracegap.compare(log, make(50), horizon=49).verdict == "undetected"


def test_so_does_a_log_of_symbols_or_of_blind_actions():
    blind = logged(pendulum(6), lambda _, draw: draw.uniform(-2, 2, 1).astype("f4"), 60)
    for log, make, options in [(walks(1), lake, {}), (blind, pendulum, {"open_loop": True})]:
        assert limit_in(tracegap.compare(log, make(5), **options)) == 5
        assert_in_doubt(tracegap.compare(log, make(7), **options), "horizon=5")
        assert verdict(log, make(7), horizon=5, **options) == "undetected"
        assert verdict(log, make(7), columns="truncated=", **options) == "undetected"


@pytest.mark.parametrize(
    "saved", [pd.DataFrame, lambda rows: rows.drop(columns="next_observation")]
)
def test_a_done_flag_shows_another_rule_of_termination(saved):
    def falling_at(angle):
        env = cartpole(40)
        env.unwrapped.theta_threshold_radians = angle
        return env

    rows = logged(falling_at(0.2), lambda seen, _: int(seen[2] > 0), 150)
    assert 0.2 < rows.terminated.sum() / 150 < 0.8
    log = tracegap.as_log(saved(with_done(rows)), layout="before")
    assert tracegap.compare(log, falling_at(0.2)).verdict == "undetected"
    assert tracegap.compare(log, falling_at(0.1)).verdict == "different"
    assert_in_doubt(tracegap.compare(log, falling_at(0.3)), "only cut off")


def test_a_restoring_that_resets_the_count_raises_no_alarm():
    def put(env, seen):
        env.reset()
        env.unwrapped.state = np.array([np.arctan2(seen[1], seen[0]), seen[2]])

    log = logged(pendulum(), brake)
    assert verdict(log, pendulum(), restore=put) == "undetected"
    assert_in_doubt(tracegap.compare(log, pendulum(30), restore=put), "truncated at step 30")


def test_a_recorder_may_stop_where_it_likes():
    whole = logged(pendulum(), brake, 40)
    step = whole.groupby("episode").cumcount() + 1
    assert verdict(whole[step <= 25], pendulum()) == "undetected"
    assert verdict(whole[step <= 25].drop(columns="truncated"), pendulum()) == "undetected"
    last = np.random.default_rng(0).integers(20, 23, 40)[whole.episode]
    flagged = whole.assign(truncated=step == last)[step <= last]
    assert verdict(flagged, pendulum()) == "undetected"
    assert verdict(with_done(flagged), pendulum()) != "different"
    goes_on = whole.assign(truncated=step >= 25)
    assert verdict(goes_on, pendulum(25)) == "undetected"


def test_weak_signs_of_another_limit_give_no_verdict():
    log = logged(pendulum(), brake)
    for weak in (log[log.episode < 5], log.drop(columns="truncated")):
        assert_in_doubt(tracegap.compare(weak, pendulum(30)), "truncated at step 30")


def test_a_truncation_that_the_policy_avoids_is_no_time_limit():
    class GivesUp(gym.Wrapper):
        """It truncates at step 30, unless the pendulum was braked at nearly every step."""

        def reset(self, **options):
            self.steps = self.slips = 0
            return self.env.reset(**options)

        def step(self, action):
            self.steps += 1
            self.slips += int(abs(action[0] + np.clip(self.unwrapped.state[1], -2, 2)) > 0.01)
            *shown, truncated, info = self.env.step(action)
            return *shown, truncated or (self.steps == 30 and self.slips > 2), info

    log = logged(GivesUp(pendulum()), lambda seen, _: np.clip(-seen[2:], -2, 2))
    assert verdict(log, GivesUp(pendulum())) == "undetected"


@pytest.mark.parametrize("other", [with_done, old_gym, pd.DataFrame])
@pytest.mark.parametrize("limit", [2, 4])
def test_a_done_flag_may_mark_two_time_limits(other, limit):
    first, second = with_done(walks(1, limit=3)), other(walks(2, limit=limit))
    last = min(limit, 3)
    assert_in_doubt(tracegap.compare(first, second), f"horizon={last - 1}")
    assert verdict(first, second, horizon=last - 1) == "undetected"
    assert verdict(first, other(walks(2, limit=limit, is_slippery=False))) == "different"


@pytest.mark.parametrize("orient", [None, "index", "split", "table"])
@pytest.mark.parametrize(("name", "indent"), [("a.json", 0), ("a.json", 2), ("a.jsonl", 0)])
def test_each_way_that_pandas_writes_json(orient, name, indent, tmp_path):
    frame = visits().set_axis(np.random.default_rng(0).permutation(600))
    frame.to_json(tmp_path / name, orient=orient, indent=indent)
    assert tracegap.read_log(tmp_path / name).episodes == 200
    assert is_step_for_step(tmp_path / name, visits())


@pytest.mark.parametrize("orient", ["dict", "list", "index", "split"])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_each_dict_that_a_frame_gives(orient, name, tmp_path):
    (tmp_path / name).write_text(json.dumps(visits().to_dict(orient)))
    for log in (tracegap.as_log(visits().to_dict(orient)), tracegap.read_log(tmp_path / name)):
        assert log.episodes == 200
        assert is_step_for_step(log, visits())


def interleaved(rows, lanes):
    """As a vector environment is logged, with nothing to say which lane a row is of."""
    lane = rows.episode % lanes
    tick = rows.groupby(lane).cumcount()
    kept = rows.assign(tick=tick, lane=lane)[tick < lane.value_counts().min()]
    return kept.sort_values(["tick", "lane"])[list(rows)]


@pytest.fixture(scope="module")
def recordings():
    swings = logged(pendulum(), brake, 32).set_axis(
        ["episode", "state", "action", "reward", "next_state", "terminated", "truncated"], axis=1
    )
    return {
        "lake": transitions(lake(100), 1500, 0),
        "poles": transitions(cartpole(), 300, 0),
        "swings": swings,
    }


@pytest.mark.parametrize("name", ["lake", "poles", "swings"])
@pytest.mark.parametrize("lanes", [2, 16])
def test_interleaved_environments_are_refused(recordings, name, lanes):
    rows = recordings[name]
    assert tracegap.as_log(old_gym(rows)).episodes == rows.episode.nunique()
    mixed = interleaved(rows, lanes)
    with pytest.raises(tracegap.InputError, match=f"{lanes} environments"):
        tracegap.as_log(old_gym(mixed))
    with pytest.raises(tracegap.InputError, match="environments"):
        tracegap.as_log(mixed.drop(columns="episode").assign(time=np.arange(len(mixed))))


@pytest.mark.parametrize("name", ["lake", "poles", "swings"])
def test_sorted_or_repeated_episodes_are_not_taken_for_lanes(recordings, name):
    episodes = [each for _, each in recordings[name].groupby("episode")]
    for order in (sorted(episodes, key=len), [each for each in episodes[:300] for _ in range(2)]):
        assert tracegap.as_log(old_gym(pd.concat(order))).episodes == len(order)


@pytest.mark.parametrize("name", ["lake", "poles", "swings"])
def test_rows_that_contradict_the_order_of_the_columns_are_refused(recordings, name):
    rows = recordings[name][["episode", "state", "action", "next_state", "terminated"]]
    before = rows.drop(columns="next_state")
    after = before.assign(state=rows.next_state)
    assert tracegap.as_log(before).first_steps.startswith("0: see ")
    with pytest.raises(tracegap.InputError, match='layout="after"'):
        tracegap.as_log(after)
    assert tracegap.as_log(after, layout="after").steps == len(rows)

    def action_first(log):
        return log[["episode", "action", "state", "terminated"]].rename(columns={"state": "obs"})

    assert tracegap.as_log(action_first(after)).steps == len(rows)
    with pytest.raises(tracegap.InputError, match='layout="before"'):
        tracegap.as_log(action_first(before))


def dreamer(rows, acts_on_arrival):
    """A row has the reward that came with its observation, and the action before it or after it."""
    for each in minari(rows):
        actions, last = each["actions"], len(each["actions"])
        idle = [0 * actions[0]]
        for i, action in enumerate(idle + actions if acts_on_arrival else actions + idle):
            yield {
                "observation": each["observations"][i],
                "action": action,
                "reward": [0.0, *each["rewards"]][i],
                "is_first": i == 0,
                "is_last": i == last,
                "is_terminal": i == last and each["terminations"][-1],
            }


@pytest.mark.parametrize("acts_on_arrival", [False, True])
@pytest.mark.parametrize("name", ["lake", "poles", "swings"])
def test_dreamers_rows(recordings, name, acts_on_arrival):
    rows = walks(1, **SHORT) if name == "lake" else recordings[name]
    env = {"lake": lake(**SHORT), "poles": cartpole(), "swings": pendulum()}[name]
    saved = pd.DataFrame(dreamer(rows, acts_on_arrival))
    for log in [saved, saved.drop(columns="is_last")] if acts_on_arrival else [saved]:
        assert tracegap.as_log(log).first_steps == tracegap.as_log(rows).first_steps
    assert verdict(saved, env, steps=3000) == "undetected"


@pytest.mark.parametrize("digits", [3, 4])
def test_vectors_that_numpy_printed(digits, tmp_path):
    """It turns to exponents in a vector whose numbers are far apart in size."""
    first, second = (transitions(cartpole(), 300, seed) for seed in (0, 1))
    with np.printoptions(precision=digits):
        first.to_csv(tmp_path / "a.csv", index=False)
    assert "e-0" in (tmp_path / "a.csv").read_text()
    assert verdict(tmp_path / "a.csv", second, same_policy=True) == "undetected"
    assert verdict(tmp_path / "a.csv", cartpole(), open_loop=True) == "undetected"
    env = cartpole()
    env.unwrapped.force_mag = 11
    assert verdict(tmp_path / "a.csv", env) == "different"


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%Y%m%d", "%d%m%Y%H%M", "%d%m%Y%H%M%S"])
@pytest.mark.parametrize("kind", [int, float, str])
def test_dates_that_are_typed_as_numbers(form, kind):
    days = pd.to_datetime(["2023-11-30 09:30", "2023-12-13 08:00", "2024-01-02 07:15"])
    rows = cases(lambda i: {"date": kind(days[i].strftime(form))})
    for log in (rows, rows.sample(frac=1, random_state=0)):
        assert is_step_for_step(log, cases(lambda _: {}))


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        ((1022024, 2012024, 3012024), "its day or its month"),
        ((300124, 310124, 10224), "year first"),
    ],
)
def test_numbers_that_are_dates_in_two_ways_are_refused(dates, words):
    with pytest.raises(tracegap.InputError, match=words):
        tracegap.as_log(cases(lambda i: {"date": dates[i]}))


def test_info_describes_a_log(tmp_path):
    visits().to_csv(tmp_path / "a.csv", index=False)
    for log in (visits(), tracegap.as_log(visits()), tmp_path / "a.csv"):
        info = tracegap.info(log)
        assert (info.episodes, info.steps, info.longest_episode) == (200, 600, 3)
        assert sorted(info.observation_names) == ["a", "b", "c"]
        assert "is a valid log" in str(info)
