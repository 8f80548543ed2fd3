"""Fits hidden Markov models to more and more data, and measures how faithful each is."""

import logging

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import tracegap

LENGTH = 20
RESTARTS = 3


def fitted(sequences: np.ndarray) -> CategoricalHMM:
    data, lengths = sequences.reshape(-1, 1), [LENGTH] * len(sequences)
    fits = [
        CategoricalHMM(
            2, n_features=3, n_iter=1000, random_state=seed, implementation="scaling"
        ).fit(data, lengths)
        for seed in range(RESTARTS)
    ]
    return max(fits, key=lambda fit: fit.score(data, lengths))


def main() -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    truth = CategoricalHMM(2, n_features=3)
    truth.startprob_ = np.array([0.7, 0.3])
    truth.transmat_ = np.array([[0.9, 0.1], [0.2, 0.8]])
    truth.emissionprob_ = np.array([[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]])
    random = np.random.RandomState(0)
    data = np.array([truth.sample(LENGTH, random)[0] for _ in range(3000)])

    print("| Sequences | Exact divergence | Estimate | Verdict |\n|---:|---:|---:|---|")
    for count in (3, 30, 300, 3000):
        pair = [tracegap.model_from_hmm(hmm) for hmm in (truth, fitted(data[:count]))]
        exact, estimate = tracegap.exact(*pair), tracegap.compare(*pair)
        print(
            f"| {count} | {exact.divergence:.2g} | {estimate.divergence:.2g} | {estimate.verdict} |"
        )


if __name__ == "__main__":
    main()
