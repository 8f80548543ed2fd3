"""A simulator that is restored predicts the other side, and is refitted to name the cause."""

import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from robots import FAULTS, Late, Sealed, acting, scaled, setting, showing

import tracegap

QUICK = ["Hopper, the thigh 1% heavier", "Pusher, a motor's sign", "CartPole, gravity 9.81"]


def compare(first, second, **settings):
    settings = {"alpha": 0.001, "early_stop": True, "steps": 20_000, **settings}
    return tracegap.compare(first, second, **settings)


def texts(result):
    return " ".join(cause.text for cause in result.causes)


class Cart(gym.Env):
    """No library's, so it is restored only on request."""

    action_space = gym.spaces.Box(-1, 1, (2,))
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, drag=0.3, noise=0.0, start=0.5, wind=0.0, real=np.float64):
        self.drag, self.noise, self.start, self.wind, self.real = drag, noise, start, wind, real

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-self.start, self.start, 2).astype(self.real)
        self._time, self._gusts = 0, {"now": self.wind * self.np_random.normal()}
        return self.state.astype(float), {}

    def step(self, action):
        place, speed = self.state
        push = action[0] + 0.4 * action[1] - np.sin(3 * place) - self.drag * speed
        speed += 0.2 * push + self._gusts["now"] + self.noise * self.np_random.normal()
        self.state = np.array([place + 0.2 * speed + 0.05 * action[1], speed], self.real)
        self._time += 1
        return self.state.astype(float), -(place**2), False, self._time == 50, {}


def put(env, observation):
    env.state = observation


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.full) for n in FAULTS]
)
def test_a_fault_is_found_soon_and_named(name):
    result = compare(*FAULTS[name].pair())
    assert result.verdict == "different"
    assert result.found_after <= 2000
    assert FAULTS[name].is_named_by(result.causes[0]), result


def test_the_second_side_is_restored_if_the_first_is_sealed():
    first = Sealed(setting(g=9.0)(gym.make("Pendulum-v1")))
    (cause,) = compare(first, gym.make("Pendulum-v1")).causes
    assert cause.text.startswith("The first behaves as the second would with g times 0.9")
    assert cause.interval[0] <= 0.9 <= cause.interval[1]


@pytest.mark.full
def test_gymnax_has_its_parameter_named():
    env, params = pytest.importorskip("gymnax").make("Pendulum-v1")
    (cause,) = compare((env, params), (env, params.replace(l=1.02))).causes
    assert (cause.names[0], cause.effect) == ("l", pytest.approx(1.02, rel=1e-3))


@pytest.mark.full
def test_dm_control_has_its_body_named(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    suite = pytest.importorskip("dm_control.suite")
    original, port = (suite.load("cartpole", "swingup", {"random": seed}) for seed in (1, 2))
    port.physics.named.model.body_mass["pole_1"] *= 1.05
    cause = compare(original, port).causes[0]
    assert (cause.names[0], round(cause.effect, 3)) == ("the mass of body pole_1", 1.05)


@pytest.mark.parametrize("restore", [False, True])
def test_a_findings_interval_holds_the_true_size(restore):
    paid_more = gym.wrappers.TransformReward(Cart(), lambda reward: reward + 0.58)
    result = compare(Cart(), paid_more, restore=restore)
    low, high = result.finding.size_interval
    assert result.finding.field == "reward"
    assert low <= -0.58 <= high < 0
    assert not result.notes


def test_a_field_that_is_always_zero_at_one_sides_reset_is_placed():
    class AtRest(Cart):
        def reset(self, **options):
            super().reset(**options)
            self.state[1] = 0
            return self.state.copy(), {}

    result = compare(Cart(), AtRest())
    assert "At reset, observation[1] is always 0 in the second" in texts(result)


def test_three_faults_at_once():
    port = scaled("gravity", 0.95)(scaled("dof_damping", 1.5, 4)(gym.make("Hopper-v5")))
    result = compare(gym.make("Hopper-v5"), Sealed(acting(lambda a: a[::-1])(port)))
    assert len(result.causes) == 3
    for words in ("action[0] and action[2] swapped", "gravity times 0.95", "leg_joint times 1.5"):
        assert words in texts(result)


def test_the_users_objects_are_left_as_they_were():
    original = scaled("gravity", 0.5)(gym.make("Hopper-v5"))
    model = original.unwrapped.model
    before = [each.copy() for each in (model.body_mass, model.geom_friction, model.opt.gravity)]
    result = compare(original, gym.make("Hopper-v5"))
    assert result.causes[0].effect == pytest.approx(2, rel=1e-3)
    for now, was in zip(
        (model.body_mass, model.geom_friction, model.opt.gravity), before, strict=True
    ):
        assert np.array_equal(now, was)


@pytest.mark.parametrize("restore", [True, put])
def test_any_environment_is_restored_on_request(restore):
    result = compare(Cart(), Cart(drag=0.31), restore=restore)
    assert result.found_after < 500
    assert (result.causes[0].names[0], result.causes[0].kind) == ("drag", "parameter")
    assert result.causes[0].effect == pytest.approx(0.31 / 0.3, rel=1e-3)


def test_restoring_is_suggested_only_where_it_was_not_tried():
    assert "restore=True may name the cause" in str(compare(Cart(), Cart(drag=0.5)))
    assert "restore=True" not in str(compare(Cart(), Cart(drag=0.5), restore=False))


def test_a_noisy_reference_names_a_parameter_within_its_interval():
    result = compare(Cart(noise=0.02), Cart(noise=0.02, drag=0.45), restore=True)
    low, high = result.causes[0].interval
    assert result.causes[0].names[0] == "drag"
    assert 1 < low <= 1.5 <= high


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (acting(lambda a: a[::-1]), "action[0] and action[1] swapped"),
        (lambda env: Late(env, 1), "one step late"),
        (showing(lambda seen: seen[[0, 1, 2, 3, 4, 5, 7, 6]]), "[6] and observation[7] swapped"),
    ],
)
def test_wiring_is_named_where_nothing_is_restored(change, words):
    result = compare(Sealed(gym.make("Swimmer-v5")), Sealed(change(gym.make("Swimmer-v5"))))
    assert result.coverage.step_gap is None
    assert words in result.causes[0].text


def test_a_wrong_restore_raises_no_alarm():
    def halve(env, observation):
        env.state = observation / 2

    assert compare(Cart(), Cart(), restore=halve, steps=5000).verdict == "undetected"


@pytest.mark.parametrize(
    ("port", "words"),
    [
        (Cart(start=1.5), "At reset, observation[0] and observation[1] are from"),
        (gym.wrappers.TimeLimit(Cart(), 20), "the second is truncated at step 20"),
    ],
)
def test_an_edge_is_named(port, words):
    assert words in texts(compare(Cart(), port, restore=True))


def test_a_pass_in_single_precision_says_what_it_rules_out():
    result = compare(Cart(), Cart(real=np.float32), restore=True, steps=5000)
    gap = result.coverage.step_gap
    assert result.verdict == "undetected"
    assert 0 < gap.largest < 10 * gap.single_precision < 1e-4 * gap.step
    assert "Single precision alone would cause" in str(result)


class Scattered(Cart):
    """Its speed is off by a few tolerances, as after an iterative solver in single precision."""

    def __init__(self, error):
        super().__init__()
        self.error = error

    def step(self, action):
        place = self.state[0]
        _, *rest = super().step(action)
        self.state[1] += self.error(place, self.np_random) * (place > 0.3)
        return self.state.copy(), *rest


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (lambda place, _: 1e-4 * np.sin(1e9 * place), "undetected"),
        (lambda place, _: 1e-2 * np.sin(1e9 * place), "different"),
        (lambda place, _: 1e-4, "different"),
        (lambda place, draw: draw.uniform(-1e-4, 1e-4), "different"),
    ],
    ids=["rounding", "coarse", "offset", "noise"],
)
def test_a_ports_own_scatter_excuses_a_small_miss(error, verdict):
    assert compare(Cart(), Scattered(error), restore=(put, put), steps=3000).verdict == verdict


def test_a_second_side_that_cannot_be_restored_is_no_error():
    port = Sealed(Scattered(lambda *_: 1e-4))
    assert compare(Cart(), port, restore=True, parameters=["drag"]).verdict == "different"


def test_a_finding_by_the_reference_is_replayed():
    first, second = FAULTS["CartPole, gravity 9.81"].pair()
    found = compare(first, second)
    assert tracegap.replay(first, second, found, steps=5000).verdict == "different"
    mended = Sealed(gym.make("CartPole-v1"))
    assert tracegap.replay(first, mended, found, steps=2000).verdict == "undetected"


def test_a_program_that_restores_has_its_parameter_named(examples):
    pendulum = f"exec:{sys.executable} {examples / 'pendulum_simulator.py'}"
    (cause,) = compare(f"{pendulum} 10", f"{pendulum} 9.8").causes
    assert cause.names == ["gravity"]
    assert cause.effect == pytest.approx(0.98, rel=1e-3)


def logged(env, policy, episodes=20):
    draw, rows = np.random.default_rng(0), []
    for episode in range(episodes):
        seen, is_over = env.reset(seed=episode)[0], False
        while not is_over:
            action = policy(seen, draw)
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append((episode, seen, action, reward, after, terminated, truncated))
            seen, is_over = after, terminated or truncated
    names = ["episode", "observation", "action", "reward", "next_observation"]
    return pd.DataFrame(rows, columns=[*names, "terminated", "truncated"])


def stand(seen, draw):
    return np.clip(-2 * seen[2:5] - 0.1 * seen[8:] + draw.normal(0, 0.2, 3), -1, 1).astype("f4")


def settle(seen, draw):
    return np.clip(-seen + draw.normal(0, 0.1, 2), -1, 1).astype("f4")


@pytest.mark.parametrize("open_loop", [False, True])
def test_a_reacting_log_passes_against_its_robot_and_names_a_mass(open_loop):
    log = logged(gym.make("Hopper-v5"), stand)
    result = tracegap.compare(log, gym.make("Hopper-v5"), alpha=0.001, open_loop=open_loop)
    assert result.verdict == "undetected"
    log = logged(scaled("body_mass", 1.02, 3)(gym.make("Hopper-v5")), stand)
    result = tracegap.compare(gym.make("Hopper-v5"), log, alpha=0.001, open_loop=open_loop)
    assert (result.verdict, result.causes[0].names[0]) == ("different", "the mass of body leg")
    assert result.causes[0].effect == pytest.approx(1.02, rel=1e-3)


def test_a_noisy_reacting_log():
    log = logged(Cart(noise=0.02), lambda seen, draw: settle(seen - draw.normal(0, 1, 2), draw), 60)
    assert tracegap.compare(log, Cart(noise=0.02), restore=put).verdict == "undetected"
    result = tracegap.compare(log, Cart(noise=0.02, drag=0.9), restore=put)
    assert (result.verdict, result.causes[0].names[0]) == ("different", "drag")


def test_a_false_claim_of_open_loop_gives_no_verdict():
    result = tracegap.compare(logged(Cart(), settle, 100), Cart(), open_loop=True)
    assert result.verdict == "undecided"
    assert "follow the observations" in result.shortfall


def test_a_reacting_log_needs_all_of_the_state():
    log = logged(Cart(wind=0.02), settle)
    with pytest.raises(tracegap.Error, match="restore= in Python"):
        tracegap.compare(log, Cart(wind=0.02))
    with pytest.raises(tracegap.Error, match="some of its state is hidden"):
        tracegap.compare(log, Cart(wind=0.02), restore=put)


def test_a_count_that_only_the_policy_reaches_gives_no_verdict():
    class PaysForStaying(gym.Wrapper):
        def reset(self, **options):
            self.stayed = 0
            return self.env.reset(**options)

        def step(self, action):
            seen, reward, *rest = self.env.step(action)
            self.stayed += abs(seen[2]) < 0.01
            return seen, reward + (self.stayed > 100), *rest

    def balance(seen, draw):
        return int(seen @ [0.1, 0.5, 10, 2] > 0)

    env = PaysForStaying(gym.make("CartPole-v1"))
    result = tracegap.compare(logged(env, balance), env)
    assert result.verdict == "undecided"
    assert "state that its observations do not show" in result.shortfall


def test_a_log_in_half_precision_passes():
    log = logged(Cart(), lambda _, draw: draw.uniform(-1, 1, 2).astype("f4"))
    for name in ("observation", "next_observation"):
        log[name] = [each.astype(np.float16) for each in log[name]]
    assert tracegap.compare(log, Cart(), restore=put).verdict == "undetected"
    assert tracegap.compare(log, Cart(drag=0.6), restore=put).verdict == "different"


def test_a_change_that_is_not_on_the_list_confirms_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heavier = setting(masspole=0.2, total_mass=1.2, polemass_length=0.1)(gym.make("CartPole-v1"))
    result = compare(gym.make("CartPole-v1"), Sealed(heavier))
    assert "gravity" not in [cause.names[0] for cause in result.causes if cause.confirmed]
    compare(gym.make("Hopper-v5"), gym.make("Hopper-v5", frame_skip=5))
    assert not list(tmp_path.iterdir())
