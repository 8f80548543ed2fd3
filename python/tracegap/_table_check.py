"""Checks a toy-text environment's `P` table against its real steps.

A step that the table does not list refutes it at once. Wrong chances are found by likelihood
ratios, which stay valid although the walk picks its actions by what it has seen.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tracegap.adapters.layers import checked_answer, env_name, layers_of
from tracegap.adapters.spaces import actions_of
from tracegap.adapters.values import name_of
from tracegap.errors import Error

# Every row is tried several times, and a small table has its chances measured to a few percent.
# The most is a few seconds of stepping.
_STEPS_PER_ROW = 12
_FEWEST_STEPS = 20_000
_MOST_STEPS = 200_000
# Episodes can be long, so the start is measured by resets of its own.
_RESETS = 2_000
# Ends a walk that is stuck in an environment with no time limit.
_LONGEST_EPISODE = 1_000
# The chance that a true table is refused.
_FALSE_REFUSAL = 1e-9
# A reward may pass through a float32.
_REWARD_TOLERANCE = 1e-6
# Random actions vary the past, on which hidden dynamics such as sticky actions depend.
_RANDOM_ACTIONS = 0.2
# The walk heads for the least tried rows up to some 50 steps away. A sweep of planning costs about
# a step for each 500 entries, so these spend no more on planning than on stepping.
_DISCOUNT = 0.98
_SWEEPS = 10
_FEWEST_STEPS_PER_PLAN = 50
_ENTRIES_PER_PLANNED_STEP = 50
# Of the Dirichlet prior on the true chances: Jeffreys's.
_PRIOR = 0.5


class Arrival(NamedTuple):
    state: int
    reward: float
    ends: bool


# By state and action, the chance of each arrival.
Table = Mapping[int, Mapping[Any, Mapping[Arrival, float]]]


@contextmanager
def _borrowed(env: Any) -> Iterator[None]:
    """Puts back each layer's attributes: its state, its clock and its random generator."""
    saved = [(vars(each), dict(vars(each))) for each in layers_of(env) if hasattr(each, "__dict__")]
    try:
        for attributes, _ in saved:
            if attributes.get("render_mode") == "human":
                attributes["render_mode"] = None
        yield
    finally:
        for attributes, before in saved:
            attributes.clear()
            attributes.update(before)


class _Explorer:
    """Plans in the table to reach the rows that were tried least. Random walks miss far ones."""

    def __init__(self, table: Table, start: Mapping[int, float]) -> None:
        self._index = {state: i for i, state in enumerate(table)}
        self._actions = list(next(iter(table.values())))
        self._tries = np.zeros((len(table), len(self._actions)))
        # An ending leads to an extra state, which is worth what a reset is.
        entries = [
            (i * len(self._actions) + a, len(table) if to.ends else self._index[to.state], chance)
            for i, rows in enumerate(table.values())
            for a, action in enumerate(self._actions)
            for to, chance in rows[action].items()
        ]
        self._rows, self._targets, self._chances = map(np.array, zip(*entries, strict=True))
        self._start = np.array([start.get(state, 0.0) for state in table])
        self._values = np.zeros(len(table))
        self._ahead: Any = np.zeros_like(self._tries)
        self._steps_per_plan = _FEWEST_STEPS_PER_PLAN + len(entries) // _ENTRIES_PER_PLANNED_STEP
        self._steps = 0
        self._draw = random.Random(0)

    def _plan(self) -> None:
        novelty = (1 + self._tries) ** -2
        for _ in range(_SWEEPS):
            values = np.append(self._values, self._start @ self._values)
            sums = np.bincount(self._rows, self._chances * values[self._targets], self._tries.size)
            self._ahead = _DISCOUNT * sums.reshape(self._tries.shape)
            self._values = np.maximum(novelty, self._ahead).max(axis=1)

    def action(self, state: int) -> Any:
        if self._steps % self._steps_per_plan == 0:
            self._plan()
        self._steps += 1
        i = self._index[state]
        if self._draw.random() < _RANDOM_ACTIONS:
            choice = self._draw.randrange(len(self._actions))
        else:
            rows = zip(self._tries[i].tolist(), self._ahead[i].tolist(), strict=True)
            # Until the next plan, what lies ahead is overrated, the more so the more it is tried.
            worth = [max((1 + tries) ** -2, ahead) for tries, ahead in rows]
            choice = worth.index(max(worth))
        self._tries[i, choice] += 1
        self._ahead[i, choice] *= _DISCOUNT
        return self._actions[choice]


def _log_likelihood_ratio(counts: Mapping[int, int], chances: tuple[float, ...]) -> float:
    """Of unknown chances against these."""
    weight = _PRIOR * len(chances)
    return (
        math.lgamma(weight)
        - math.lgamma(weight + sum(counts.values()))
        + sum(
            math.lgamma(_PRIOR + count) - math.lgamma(_PRIOR) - count * math.log(chances[place])
            for place, count in counts.items()
        )
    )


class _Check:
    def __init__(self, env: Any, table: Table, start: Mapping[int, float] | None) -> None:
        self._env = env
        self._name = env_name(env)
        self._table = table
        self._start = start
        arrivals = (to for rows in table.values() for row in rows.values() for to in row)
        self._states = {str(state): state for state in [*table, *(to.state for to in arrivals)]}
        self._start_places = {state: i for i, state in enumerate(start or ())}
        self._starts: Counter[int] = Counter()
        # By where they were drawn and their listed chances, how often each outcome came.
        self._counts: dict[tuple[Hashable, tuple[float, ...]], Counter[int]] = defaultdict(Counter)
        self._time_limit: int | None = None
        self._longest_uncut = 0

    def _refuse(self, fault: str) -> NoReturn:
        raise Error(
            f"{self._name} does not follow its table P: {fault}. A wrapper, or its own step, adds "
            "to the table. Compare the environment as it is, or give its P with start= to take "
            "the table alone."
        )

    def _reset(self, **seed: int) -> int:
        shown = name_of(checked_answer(self._name, "reset", self._env.reset(**seed))[0])
        state = self._states.get(shown)
        if state is None or state not in (self._start or self._table):
            self._refuse(f"a reset showed {shown}, which is no start of the table")
        self._starts[state] += 1
        return state

    def _step(self, state: int, action: Any, previous: Any) -> tuple[Arrival, bool]:
        seen, reward, ends, truncated, _ = checked_answer(
            self._name, "step", self._env.step(action)
        )
        shown, row = self._states.get(name_of(seen)), self._table[state][action]
        misses = [
            (abs(to.reward - reward), place, to)
            for place, to in enumerate(row)
            if (to.state, to.ends) == (shown, bool(ends))
            and math.isclose(to.reward, reward, rel_tol=_REWARD_TOLERANCE)
        ]
        if not misses:
            self._refuse(
                f"in state {state}, action {action} showed {name_of(seen)}, paid {reward:g} and "
                f"{'ended' if ends else 'went on'}, which the table does not list"
            )
        _, place, arrival = min(misses)
        if len(row) > 1:
            chances = tuple(row.values())
            # Rows with the same chances are pooled too, which shows a small error in all of them.
            for where in ((state, action), "", (action, previous, "")):
                self._counts[where, chances][place] += 1
        return arrival, bool(truncated)

    def _check_clock(self, time: int, is_cut: bool) -> None:
        if is_cut:
            self._time_limit = min(time, self._time_limit or time)
        else:
            self._longest_uncut = max(time, self._longest_uncut)
        if self._time_limit is not None and self._time_limit <= self._longest_uncut:
            self._refuse(f"it cut off one episode at step {self._time_limit}, and not another")

    def _check_chances(self) -> None:
        if self._start is not None:
            counts = {self._start_places[state]: count for state, count in self._starts.items()}
            self._counts[None, tuple(self._start.values())].update(counts)
        # The most contexts that there could be, since which are met depends on the walk.
        rows = sum(len(rows) for rows in self._table.values())
        contexts = 1 + rows * (3 + len(next(iter(self._table.values()))))
        for (where, chances), counts in self._counts.items():
            if _log_likelihood_ratio(counts, chances) < math.log(contexts / _FALSE_REFUSAL):
                continue
            total = counts.total()
            place = max(range(len(chances)), key=lambda i: abs(counts[i] / total - chances[i]))
            self._refuse(
                f"{'a start' if where is None else 'an outcome'} that has the chance "
                f"{chances[place]:.3g} came {counts[place]} times in {total}"
            )

    def run(self) -> None:
        listed = list(map(name_of, next(iter(self._table.values()))))
        space = getattr(self._env, "action_space", None)
        if space is not None and sorted(map(name_of, actions_of(space))) != sorted(listed):
            self._refuse(f"its action space is {space}, and the table has {len(listed)} actions")
        self._reset(seed=0)
        for _ in range(_RESETS):
            self._reset()
        total = self._starts.total()
        explorer = _Explorer(self._table, {state: n / total for state, n in self._starts.items()})
        left = min(max(_STEPS_PER_ROW * len(self._table) * len(listed), _FEWEST_STEPS), _MOST_STEPS)
        while left > 0:
            state, previous = self._reset(), None
            for time in range(1, _LONGEST_EPISODE + 1):
                action = explorer.action(state)
                (state, _, ends), truncated = self._step(state, action, previous)
                left, previous = left - 1, action
                if ends:
                    break
                self._check_clock(time, truncated)
                if truncated:
                    break
        self._check_chances()


def check_table(env: Any, table: Table, start: Mapping[int, float] | None) -> None:
    """Raises `Error` if the environment, with its wrappers, departs from the table or the start."""
    with _borrowed(env):
        _Check(env, table, start).run()
