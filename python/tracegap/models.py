"""Models from other libraries' arrays and tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from typing_extensions import Unpack

from tracegap import _core, _storm, options
from tracegap._core import Model
from tracegap._table_check import Arrival, Table, check_table
from tracegap.adapters import name_of
from tracegap.adapters.layers import env_name
from tracegap.commands import parse_model
from tracegap.errors import Error, blamed_on


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def _numbers(values: Any, what: str, dimensions: int | None = None) -> Any:
    try:
        array = np.asarray(values.toarray() if _is_sparse(values) else values, dtype=float)
    except (TypeError, ValueError) as error:
        raise Error(f"{what} must hold numbers, in rows of one length.") from error
    if dimensions not in (None, array.ndim) or array.size == 0:
        raise Error(f"{what} has the shape {array.shape}, and needs {dimensions or 1} filled axes.")
    return array


def _coordinates(matrix: Any, what: str) -> tuple[Any, ...]:
    if _is_sparse(matrix) and matrix.ndim == 2:
        matrix = matrix.tocoo()
        rows, columns, values = matrix.row, matrix.col, matrix.data
    else:
        matrix = _numbers(matrix, what, 2)
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns]
    return *matrix.shape, rows.astype(np.int64), columns.astype(np.int64), values.astype(float)


def _by_action(table: Any, what: str) -> list[tuple[Any, ...]]:
    """One matrix stands for every action."""
    if _is_sparse(table) and table.ndim == 3:
        actions, states, width = table.shape
        stacked = table.reshape((-1, width)).tocsr()
        table = [stacked[action * states : (action + 1) * states] for action in range(actions)]
    try:
        is_one = _is_sparse(table) or (not _is_sparse(table[0]) and np.ndim(table[0]) == 1)
    except (LookupError, TypeError, ValueError) as error:
        raise Error(f"{what} must be a matrix, or a list with one for each action.") from error
    return [
        _coordinates(matrix, f"{what}[{action}]")
        for action, matrix in enumerate([table] if is_one else table)
    ]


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

    def names(given: Sequence[Any] | None) -> list[str]:
        return [] if given is None else [name_of(each) for each in given]

    return _core.model_from_arrays(
        _by_action(transitions, "transitions"),
        [] if emissions is None else _by_action(emissions, "emissions"),
        [] if start is None else _numbers(start, "start").ravel().tolist(),
        [] if rewards is None else _numbers(rewards, "rewards", 2).tolist(),
        names(states),
        names(actions),
        names(observations),
        name,
    )


def _reachable(start: Any, moves: Any) -> Any:
    reached = frontier = start > 0
    while frontier.any():
        frontier = (moves[frontier] > 0).any(axis=0) & ~reached
        reached = reached | frontier
    return reached


def _hmm_tables(hmm: Any) -> list[Any]:
    """Its start, transitions and emissions, with a distribution in every row."""
    fields = ("startprob_", "transmat_", "emissionprob_")
    trials = getattr(hmm, "n_trials", None)
    if not all(hasattr(hmm, field) for field in fields) or not (
        trials is None or np.all(np.equal(trials, 1))
    ):
        raise Error(
            "this needs a fitted HMM that emits one symbol a step, such as a CategoricalHMM."
        )
    tables = start, moves, shows = [np.array(getattr(hmm, field), float) for field in fields]
    size = start.size
    if start.ndim != 1 or moves.shape != (size, size) or shows.shape[:-1] != (size,):
        shapes = ", ".join(f"{f} {t.shape}" for f, t in zip(fields, tables, strict=True))
        raise Error(f"the HMM's shapes do not agree: {shapes}. Each needs a row for every state.")
    # A fit leaves zeros or NaN for a state that it never used. Any row will do there.
    unreachable = ~_reachable(start, moves)
    for field, table in zip(fields, (start[np.newaxis], moves, shows), strict=True):
        is_valid = np.isclose(table.sum(axis=1), 1) & (table >= 0).all(axis=1)
        for state in np.flatnonzero(~is_valid):
            if field == "startprob_" or not unreachable[state]:
                where = "" if field == "startprob_" else f"[{state}], of a state that is reached,"
                raise Error(
                    f"the HMM's {field}{where} sums to {table[state].sum():.9g}. Make it sum to 1 "
                    "with no negative entry; a fit may need more data, fewer states or a prior."
                )
            table[state] = 1 / table.shape[1]
    return tables


def model_from_hmm(
    hmm: Any, *, observations: Sequence[Any] | None = None, name: str = "HMM"
) -> Model:
    """One of hmmlearn's models with discrete emissions. Its one action is "step"."""
    with blamed_on("reading the HMM", Error):
        start, moves, shows = _hmm_tables(hmm)
    # An HMM emits from its first state, so the first step leaves an extra state and arrives there.
    moves = np.pad(np.vstack([moves, start]), ((0, 0), (0, 1)))
    shows = np.vstack([shows, shows[0]])
    return model_from_arrays(
        moves, shows, np.eye(len(moves))[-1], actions=["step"], observations=observations, name=name
    )


def model_from_storm(
    source: Any,
    *,
    constants: _storm.Constants | None = None,
    name: str | None = None,
    **settings: Unpack[options.Reading],
) -> Model:
    """A stormpy model or program, or a PRISM or JANI file with values for its `constants`."""
    text = _storm.drn_text(source, constants)
    return parse_model(text, name or _storm.name_of(source), **settings)


def _numbered(items: Any) -> Any:
    return items.items() if isinstance(items, Mapping) else enumerate(items)


def _reachable_rows(listed: Any, start: Mapping[int, float]) -> Table:
    """The rows of the states that an episode can act in."""
    table: dict[int, dict[Any, dict[Arrival, float]]] = {}
    waiting = list(start)
    while waiting:
        if (state := waiting.pop()) in table:
            continue
        table[state] = {}
        for action, outcomes in _numbered(listed[state]):
            row = table[state][action] = defaultdict(float)
            for chance, following, reward, ends in outcomes:
                if chance != 0:
                    row[Arrival(int(following), float(reward), bool(ends))] += float(chance)
            waiting += [arrival.state for arrival in row if not arrival.ends]
    return table


def _model_of_table(name: str, table: Table, start: Mapping[int, float], all_states: Any) -> Model:
    # One arrival can end the episode or not, and pay more than one reward. Each way is a state.
    states: dict[Arrival, str] = {}
    waiting: list[Arrival] = []

    def state_for(arrival: Arrival) -> str:
        if arrival not in states:
            states[arrival] = str(len(states))
            waiting.append(arrival)
        return states[arrival]

    reset = [
        {
            "observation": str(state),
            "probability": chance,
            "start": {state_for(Arrival(state, 0, False)): 1},
        }
        for state, chance in start.items()
    ]
    actions = {action for rows in table.values() for action in rows}
    transitions: list[dict[str, Any]] = []
    while waiting:
        at = waiting.pop()
        stay = {at._replace(reward=0): 1.0}
        for action, row in (dict.fromkeys(actions, stay) if at.ends else table[at.state]).items():
            following = {state_for(arrival): chance for arrival, chance in row.items()}
            transitions.append({"action": str(action), "state": states[at], "next": following})
    # A model has no endings but in its names: see "What counts as an observation" in the manual.
    shown = {
        state: f"{at.state} (terminated)" if at.ends else str(at.state)
        for at, state in states.items()
    }
    endings = sorted({shown[state] for at, state in states.items() if at.ends})
    fields = {
        "states": len(states),
        "actions": sorted(map(str, actions), key=lambda action: (len(action), action)),
        "observations": [*map(str, all_states), *endings],
        "reset": reset,
        "transitions": transitions,
        "emissions": [{"next": state, "observation": {text: 1}} for state, text in shown.items()],
        "has_rewards": True,
        "rewards": [{"next": own, "reward": at.reward} for at, own in states.items() if at.reward],
    }
    return parse_model(json.dumps({"format": "tracegap-model", "version": 1, **fields}), name)


def model_from_gymnasium(env: Any, *, start: Any = None, name: str | None = None) -> Model:
    """The `P` table of a toy-text environment, or such a table with its `start`.

    It shows the state, at reset too. A time limit is no part of the table. An environment is run
    with its wrappers, and refused if its steps do not follow the table.
    """
    inner = getattr(env, "unwrapped", env)
    listed = inner if isinstance(inner, Mapping | list) else getattr(inner, "P", None)
    begins = getattr(inner, "initial_state_distrib", None) if start is None else start
    if listed is None or begins is None:
        raise Error(
            "this needs a table P, and initial_state_distrib or start=. "
            "Compare other environments as they are."
        )
    shape = (
        "P[state][action] as (chance, next, reward, terminated), from each state's start chance,"
    )
    with blamed_on(f"reading {shape}", Error):
        chances = {int(state): float(chance) for state, chance in _numbered(begins) if chance != 0}
        table = _reachable_rows(listed, chances)
        model = _model_of_table(
            name or f"the table of {env_name(inner)}", table, chances, dict(_numbered(listed))
        )
    if hasattr(env, "step"):
        with blamed_on(f"checking its table, {env_name(env)}"):
            # With a start of the caller's, the environment's own resets may lead to other rows.
            everywhere = dict.fromkeys(dict(_numbered(listed)), 1.0)
            if start is None:
                check_table(env, table, chances)
            else:
                check_table(env, _reachable_rows(listed, everywhere), None)
    return model
