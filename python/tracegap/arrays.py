"""A model from NumPy's and SciPy's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap import _core
from tracegap.adapters import name_of
from tracegap.errors import Error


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
) -> _core.Model:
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
