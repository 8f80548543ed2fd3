"""Models from other libraries' tables."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap._core import Model
from tracegap.adapters import name_of
from tracegap.commands import parse_model
from tracegap.errors import Error

Row = dict[str, float]


def _model(name: str, **fields: Any) -> Model:
    return parse_model(json.dumps({"format": "tracegap-model", "version": 1, **fields}), name)


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _by_action(table: Any) -> list[Any]:
    """One matrix stands for every action."""
    if _is_sparse(table) or (not _is_sparse(table[0]) and np.ndim(table[0]) == 1):
        table = [table]
    return [
        matrix.tocsr() if _is_sparse(matrix) else np.asarray(matrix, dtype=float)
        for matrix in table
    ]


def _rows(matrix: Any, what: str, shape: tuple[int, int], columns: Sequence[str]) -> list[Row]:
    if matrix.shape != shape:
        raise Error(
            f"{what} has the shape {matrix.shape}, and needs {shape}. "
            "The action comes first, then the state."
        )
    rows = []
    for index in range(shape[0]):
        if _is_sparse(matrix):
            span = slice(*matrix.indptr[index : index + 2])
            places, values = matrix.indices[span], matrix.data[span]
        else:
            places = np.flatnonzero(matrix[index])
            values = matrix[index, places]
        if not (abs(values.sum() - 1) <= 1e-5 and (values >= 0).all()):
            raise Error(
                f"row {index} of {what} sums to {values.sum():.9g}. "
                "Make it sum to 1, with no negative entry."
            )
        row: Row = defaultdict(float)
        for place, value in zip(places, values, strict=True):
            row[columns[place]] += float(value)
        rows.append(row)
    return rows


def _symbols(
    given: Sequence[Any] | None, count: int, what: str
) -> tuple[int | list[str], list[str]]:
    """What declares them, and their names."""
    names = [name_of(each) for each in (range(count) if given is None else given)]
    if len(names) != count:
        raise Error(f"there are {len(names)} names for {count} {what}.")
    return (count if given is None else names), names


def model_from_arrays(
    transitions: Any,
    emissions: Any = None,
    start: Any = None,
    *,
    rewards: Any = None,
    states: Sequence[Any] | None = None,
    actions: Sequence[Any] | None = None,
    observations: Sequence[Any] | None = None,
    name: str = "arrays",
) -> Model:
    """A model from NumPy arrays, or lists of SciPy sparse matrices.

    The indices are `transitions[action][state, next]`, `emissions[action][next, observation]` and
    `rewards[action, state]`. A single matrix serves every action. With no emissions the next state
    is shown, and with no start all states are as likely.
    """
    moves = _by_action(transitions)
    shows = [] if emissions is None else _by_action(emissions)
    count = max(len(moves), len(shows)) if actions is None else len(actions)
    if len(moves) not in (1, count) or len(shows) not in (0, 1, count):
        raise Error(
            f"there are {count} actions, but {len(moves)} matrices of transitions "
            f"and {len(shows)} of emissions."
        )
    size = moves[0].shape[0]
    declared_states, state_names = _symbols(states, size, "states")
    declared_actions, action_names = _symbols(actions, count, "actions")
    declared_shown, shown = (
        _symbols(observations, shows[0].shape[-1], "observations")
        if shows
        else (declared_states, state_names)
    )

    def listed(
        matrices: list[Any], what: str, key: str, value: str, columns: list[str]
    ) -> list[dict[str, Any]]:
        return [
            ({"action": action_names[action]} if len(matrices) > 1 else {})
            | {key: state, value: row}
            for action, matrix in enumerate(matrices)
            for state, row in zip(
                state_names,
                _rows(matrix, f"{what}[{action}]", (size, len(columns)), columns),
                strict=True,
            )
        ]

    paid = np.zeros((count, size)) if rewards is None else np.asarray(rewards, dtype=float)
    if paid.shape != (count, size) or not np.isfinite(paid).all():
        raise Error(
            f"rewards needs finite numbers in the shape {(count, size)}, "
            f"and has the shape {paid.shape}."
        )
    begins = np.full(size, 1 / size) if start is None else np.asarray(start, dtype=float)
    return _model(
        name,
        states=declared_states,
        actions=declared_actions,
        observations=declared_shown,
        start=_rows(begins.reshape(1, -1), "start", (1, size), state_names)[0],
        transitions=listed(moves, "transitions", "state", "next", state_names),
        emissions=listed(shows, "emissions", "next", "observation", shown)
        or [{"next": state, "observation": {state: 1}} for state in state_names],
        rewards=[
            {"action": action_names[a], "state": state_names[s], "reward": paid[a, s]}
            for a, s in np.argwhere(paid)
        ],
    )


def model_from_hmm(
    hmm: Any, *, observations: Sequence[Any] | None = None, name: str = "HMM"
) -> Model:
    """One of hmmlearn's models with discrete emissions. Its one action is "step"."""
    if not hasattr(hmm, "emissionprob_") or np.any(
        np.not_equal(getattr(hmm, "n_trials", None) or 1, 1)
    ):
        raise Error(
            "this needs a fitted HMM that emits one symbol a step, such as a CategoricalHMM."
        )
    # An HMM emits from its first state, so the first step leaves an extra state and arrives there.
    moves = np.pad(np.vstack([hmm.transmat_, hmm.startprob_]), ((0, 0), (0, 1)))
    shows = np.vstack([hmm.emissionprob_, hmm.emissionprob_[0]])
    return model_from_arrays(
        moves, shows, np.eye(len(moves))[-1], actions=["step"], observations=observations, name=name
    )


def model_from_gymnasium(env: Any, *, start: Any = None, name: str | None = None) -> Model:
    """The `P` table of a toy-text environment, or such a table with its `start`.

    It shows the state, at reset too. A time limit is no part of the table.
    """
    inner = getattr(env, "unwrapped", env)
    table = inner if isinstance(inner, dict) else getattr(inner, "P", None)
    begins = getattr(inner, "initial_state_distrib", None) if start is None else start
    if table is None or begins is None:
        raise Error(
            "this needs a table P, and initial_state_distrib or start=. "
            "Compare other environments as they are."
        )

    # One arrival can end the episode or not, and pay more than one reward. Each way is a state.
    arrivals: dict[tuple[int, float, bool], str] = {}
    waiting: list[tuple[int, float, bool]] = []

    def state_for(state: int, reward: float, ends: bool) -> str:
        key = (int(state), float(reward), bool(ends))
        if key not in arrivals:
            arrivals[key] = str(len(arrivals))
            waiting.append(key)
        return arrivals[key]

    reset = [
        {
            "observation": str(state),
            "probability": float(begins[state]),
            "start": {state_for(state, 0, False): 1},
        }
        for state in np.flatnonzero(begins).tolist()
    ]
    transitions: list[dict[str, Any]] = []
    while waiting:
        key = waiting.pop()
        for action, outcomes in table[key[0]].items():
            row: Row = defaultdict(float)
            for chance, *arrival in [(1, key[0], 0, True)] if key[2] else outcomes:
                row[state_for(*arrival)] += float(chance)
            transitions.append({"action": str(action), "state": arrivals[key], "next": row})
    shown = {
        state: f"{key[0]} (terminated)" if key[2] else str(key[0])
        for key, state in arrivals.items()
    }
    return _model(
        name or f"the table of {getattr(getattr(inner, 'spec', None), 'id', type(inner).__name__)}",
        states=len(arrivals),
        actions=sorted(
            {row["action"] for row in transitions}, key=lambda action: (len(action), action)
        ),
        observations=[str(state) for state in table]
        + sorted({text for text in shown.values() if " " in text}),
        reset=reset,
        transitions=transitions,
        emissions=[{"next": state, "observation": {text: 1}} for state, text in shown.items()],
        rewards=[{"next": state, "reward": key[1]} for key, state in arrivals.items() if key[1]],
    )
