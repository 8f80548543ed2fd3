"""A model as arrays, for the JAX baselines."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HORIZON = 10


@dataclass(frozen=True)
class Model:
    """One entry per outcome. The start is a step out of the extra state `states`."""

    state: NDArray[np.int64]
    action: NDArray[np.int64]
    next_state: NDArray[np.int64]
    observation: NDArray[np.int64]
    probability: NDArray[np.float64]

    @staticmethod
    def read(exporter: Path, path: Path) -> "Model":
        text = subprocess.run([exporter, path], capture_output=True, text=True, check=True).stdout
        columns = np.loadtxt(text.splitlines()).T
        state, action, next_state, observation = columns[:4].astype(np.int64)
        return Model(state, action, next_state, observation, columns[4])

    @property
    def states(self) -> int:
        return int(self.state.max())

    @property
    def actions(self) -> int:
        return int(self.action.max()) + 1

    @property
    def observations(self) -> int:
        return int(self.observation.max()) + 1

    def probability_under_random_actions(self) -> NDArray[np.float64]:
        return np.where(self.state == self.states, 1, 1 / self.actions) * self.probability

    def expected_observation_sum(self) -> float:
        """What a correct sampler's observation indices add up to over an episode, on average."""
        belief = np.zeros(self.states + 1)
        belief[-1] = 1
        total = 0.0
        for _ in range(HORIZON + 1):
            flow = belief[self.state] * self.probability_under_random_actions()
            total += float(flow @ self.observation)
            belief = np.zeros_like(belief)
            np.add.at(belief, self.next_state, flow)
        return total
