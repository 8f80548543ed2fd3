"""Models from other libraries' tables."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap._core import Model
from tracegap.arrays import model_from_arrays as model_from_arrays
from tracegap.commands import parse_model
from tracegap.errors import Error

Row = dict[str, float]


def _model(name: str, **fields: Any) -> Model:
    return parse_model(json.dumps({"format": "tracegap-model", "version": 1, **fields}), name)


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
