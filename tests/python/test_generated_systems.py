"""Random systems go through each library, and must equal their source but not a changed copy."""

import random
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pytest
from environments import Table
from gymnasium import wrappers
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import tracegap

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 5))]


def verdict(first, second, **options):
    options = {"episodes": 600, "horizon": 4, "alpha": 1e-5, "early_stop": True} | options
    return tracegap.compare(first, second, **options).verdict


def assert_equal_and_not_changed(build, system, reference, **options):
    assert verdict(build(system), build(system), **options) == "undetected"
    assert verdict(reference, build(system), **options) == "undetected"
    assert verdict(build(system), build(system.changed()), episodes=2e4, **options) == "different"


@dataclass
class Process:
    """It starts in state 0, and ends in the last state. Arriving pays."""

    moves: np.ndarray
    rewards: np.ndarray

    @staticmethod
    def random(seed):
        draw = np.random.default_rng(seed)
        states, actions = draw.integers(3, 6), draw.integers(2, 4)
        # Every chance is at least 1/16, so state 1 is soon reached, and so is the end.
        spread = draw.multinomial(16 - states, np.full(states, 1 / states), (states, actions))
        return Process((1 + spread) / 16, draw.integers(-2, 3, states) / 2)

    def changed(self):
        """One row, a step from the start, goes wholly to its least likely state."""
        moves = self.moves.copy()
        moves[1, -1] = np.eye(len(moves))[moves[1, -1].argmin()]
        return replace(self, moves=moves)

    def table(self, shift=0, bonus=0):
        """With every state's number shifted, and a bonus on every reward."""
        last = len(self.moves) - 1
        return {
            state + shift: {
                action: [
                    (chance, to + shift, self.rewards[to] + bonus, to == last)
                    for to, chance in enumerate(row)
                ]
                for action, row in enumerate(rows)
            }
            for state, rows in enumerate(self.moves)
        }

    def model(self, shift=0, bonus=0):
        return tracegap.model_from_gymnasium(self.table(shift, bonus), start={shift: 1})

    def env(self):
        table = self.table()
        env = Table(lambda state, action: table[state][action], *self.moves.shape[:2])
        env.P, env.initial_state_distrib = table, [1]
        return env

    def wrapped_env(self):
        """As `model(10, 5)`."""
        space = Discrete(len(self.moves), start=10)
        env = wrappers.TransformObservation(self.env(), lambda state: state + 10, space)
        return wrappers.RecordEpisodeStatistics(wrappers.TransformReward(env, lambda r: r + 5))


@pytest.mark.parametrize("seed", SEEDS)
def test_gymnasium(seed):
    system = Process.random(seed)
    assert_equal_and_not_changed(Process.wrapped_env, system, system.model(10, 5))
    assert verdict(system.env(), wrappers.StickyAction(system.env(), 0.9), episodes=2e4) == (
        "different"
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "mode",
    [
        pytest.param(mode, marks=() if mode == AutoresetMode.SAME_STEP else pytest.mark.full)
        for mode in AutoresetMode
    ],
)
@pytest.mark.parametrize("infos_in_a_list", [pytest.param(False, marks=pytest.mark.full), True])
@pytest.mark.parametrize(
    "kind", [SyncVectorEnv, pytest.param(AsyncVectorEnv, marks=pytest.mark.full)]
)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_gymnasium_vectors(kind, infos_in_a_list, mode, seed):
    def build(system):
        def make():
            env = kind([system.wrapped_env] * 3, autoreset_mode=mode, copy=False)
            env = wrappers.vector.TransformReward(env, lambda rewards: rewards + 1)
            return wrappers.vector.DictInfoToList(env) if infos_in_a_list else env

        return make

    system = Process.random(seed)
    assert_equal_and_not_changed(build, system, system.model(10, 6))


@pytest.mark.parametrize("seed", SEEDS)
def test_gymnasium_tables(seed):
    system = Process.random(seed)
    table = tracegap.model_from_gymnasium(wrappers.TimeLimit(system.env(), 3))
    assert verdict(table, system.env()) == "undetected"
    assert tracegap.equiv(table, system.changed().model()).verdict == "different"
    impostor = system.changed().env()
    impostor.P = system.table()
    with pytest.raises(tracegap.Error, match="does not follow its table"):
        tracegap.model_from_gymnasium(impostor)


def gymnax_env(system):
    import jax
    import jax.numpy as jnp
    from flax import struct
    from gymnax.environments import environment, spaces

    @struct.dataclass
    class State(environment.EnvState):
        place: int

    class Env(environment.Environment):
        default_params = environment.EnvParams(max_steps_in_episode=100)

        def reset_env(self, key, params):
            return jnp.int32(0), State(jnp.int32(0), jnp.int32(0))

        def step_env(self, key, state, action, params):
            to = jax.random.categorical(key, jnp.log(jnp.array(system.moves))[state.place, action])
            reward = jnp.array(system.rewards)[to]
            return to, State(state.time + 1, to), reward, to == len(system.moves) - 1, {}

        def action_space(self, params):
            return spaces.Discrete(system.moves.shape[1])

        def observation_space(self, params):
            return spaces.Discrete(len(system.moves))

    return Env()


@pytest.mark.full
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", ["careless", "careful", "legacy", "gym", "vector"])
def test_gymnax(way, seed):
    library = pytest.importorskip("gymnax.wrappers")
    from gymnax.wrappers import compat, purerl

    class Shifted(purerl.GymnaxWrapper):
        """Unless careful, it leaves the observation's copy in the info as it was."""

        def reset(self, key, params=None):
            observation, state = self._env.reset(key, params)
            return observation + 10, state

        def step(self, key, state, action, params=None):
            observation, state, reward, *endings, info = self._env.step(key, state, action, params)
            if way != "careless":
                info["final_observation"] += 10
            return observation + 10, state, reward + 5, *endings, info

    def build(system):
        env = purerl.LogWrapper(Shifted(gymnax_env(system)))
        if way == "gym":
            return library.GymnaxToGymWrapper(gymnax_env(system))
        if way == "vector":
            return library.GymnaxToVectorGymWrapper(gymnax_env(system), 64)
        # An adapter is compiled once, however often it is used.
        return tracegap.adapters.Gymnax(
            compat.LegacyStepAPIWrapper(env) if way == "legacy" else env
        )

    system = Process.random(seed)
    env = build(system)
    shift = () if way in ("gym", "vector") else (10, 5)
    assert verdict(env, env) == "undetected"
    assert verdict(env, system.model(*shift)) == "undetected"
    assert verdict(env, system.changed().model(*shift), episodes=2e4) == "different"


@pytest.mark.full
@pytest.mark.parametrize("seed", range(5))
def test_envpool(seed):
    """A pool's dynamics are compiled in, so only its settings are drawn."""
    envpool = pytest.importorskip("envpool")
    draw = random.Random(seed)
    name = draw.choice(["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalkingSlippery-v1"])
    limit = draw.randint(2, 3)

    def pool(steps):
        made = envpool.make(
            name, "gymnasium", num_envs=draw.randint(8, 32), num_threads=1, max_episode_steps=steps
        )
        return wrappers.vector.TransformReward(made, lambda rewards: rewards + 1)

    assert verdict(pool(limit), pool(limit)) == "undetected"
    paying = wrappers.TransformReward(gym.make(name), lambda reward: reward + 1)
    assert verdict(pool(limit), paying, horizon=limit - 1) == "undetected"
    assert verdict(pool(limit), pool(limit + 1)) == "different"


@dataclass
class Machine:
    """Input 0 leads from each state to the next. The others lead anywhere, or are missing."""

    kind: str
    inputs: list
    outputs: list
    shown: list
    seed: int

    def changed(self):
        """The output a step from the start."""
        return replace(self, shown=[self.shown[0], 1 - self.shown[1], *self.shown[2:]])

    def automaton(self):
        from aalpy import automata

        draw, size = random.Random(self.seed), len(self.shown)
        output = [self.outputs[each] for each in self.shown]

        def targets(state, letter):
            ahead = (state + 1) % size if letter == self.inputs[0] else draw.randrange(size)
            return [(ahead, 0.75), ((ahead + 1) % size, 0.25)]

        if self.kind == "MarkovChain":
            states = [automata.McState(f"s{i}", output[i]) for i in range(size)]
            for i, state in enumerate(states):
                state.transitions = [(states[to], p) for to, p in targets(i, self.inputs[0])]
            return automata.MarkovChain(states[0], states)
        edge = {
            "Dfa": lambda ways: f"s{ways[0][0]}",
            "MooreMachine": lambda ways: f"s{ways[0][0]}",
            "MealyMachine": lambda ways: (output[ways[0][0]], f"s{ways[0][0]}"),
            "Mdp": lambda ways: [(f"s{to}", p) for to, p in ways],
            "StochasticMealyMachine": lambda ways: [(f"s{to}", output[to], p) for to, p in ways],
        }[self.kind]
        setup = {}
        for i in range(size):
            letters = self.inputs[:1] if i == size - 1 else self.inputs
            edges = {letter: edge(targets(i, letter)) for letter in letters}
            setup[f"s{i}"] = edges if "Mealy" in self.kind else (output[i], edges)
        return getattr(automata, self.kind).from_state_setup(setup)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("kind", "inputs", "outputs"),
    [
        ("Dfa", "ab", [False, True]),
        ("Dfa", [True, False], [False, True]),
        ("MooreMachine", "ab", [True, False]),
        ("MooreMachine", [1, 0], [1.0, 2.5]),
        ("MealyMachine", "ab", [True, False]),
        ("MealyMachine", "ab", [("x", 1), None]),
        ("Mdp", "ab", [True, False]),
        ("StochasticMealyMachine", "ab", [False, True]),
        ("MarkovChain", "a", ["dry", "wet"]),
        ("MarkovChain", "a", [True, False]),
    ],
)
def test_aalpy(kind, inputs, outputs, seed, tmp_path):
    aalpy = pytest.importorskip("aalpy")
    random.seed(seed)
    shown = [0, 1, *random.choices([0, 1], k=random.randint(1, 2))]
    system = Machine(kind, list(inputs), outputs, shown, seed)

    def build(system):
        return aalpy.SULs.AutomatonSUL(system.automaton())

    aalpy.save_automaton_to_file(system.automaton(), tmp_path / "saved")
    assert_equal_and_not_changed(build, system, tmp_path / "saved.dot")
    assert verdict(tmp_path / "saved.dot", build(system.changed()), episodes=2e4) == "different"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("one_hot", [False, True])
def test_hmmlearn(one_hot, seed):
    library = pytest.importorskip("hmmlearn.hmm")
    draw = np.random.default_rng(seed)
    states, symbols = draw.integers(2, 4, 2)
    data = np.concatenate([np.arange(symbols), draw.integers(symbols, size=40)])

    def encoded(sequence):
        return np.eye(symbols, dtype=int)[sequence] if one_hot else np.reshape(sequence, (-1, 1))

    kind = library.MultinomialHMM if one_hot else library.CategoricalHMM
    hmm = kind(states, n_iter=2, random_state=seed).fit(encoded(data))
    model = tracegap.model_from_hmm(hmm)
    chance = tracegap.predict(model, [("step", seen) for seen in data[-4:].tolist()])
    if one_hot:
        hmm.n_trials = 1
    assert chance == pytest.approx(np.exp(hmm.score(encoded(data[-4:]))))

    # A first state that nothing leads to, as a fit leaves it.
    hmm.startprob_ = np.pad(hmm.startprob_, (1, 0))
    hmm.transmat_ = np.pad(hmm.transmat_, (1, 0))
    hmm.emissionprob_ = np.pad(hmm.emissionprob_, ((1, 0), (0, 0)), constant_values=np.nan)
    assert tracegap.equiv(model, tracegap.model_from_hmm(hmm)).verdict == "equivalent"
    hmm.emissionprob_[1:] = 0.9 * hmm.emissionprob_[1:] + 0.1 * np.eye(symbols)[0]
    assert tracegap.equiv(model, tracegap.model_from_hmm(hmm)).verdict == "different"
    hmm.startprob_ = np.full(states + 1, 1 / (states + 1))
    with pytest.raises(tracegap.Error, match=r"transmat_\[0\], of a state that is reached"):
        tracegap.model_from_hmm(hmm)
