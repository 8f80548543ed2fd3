"""Learns where a simulator's state lies in its observations, from some of its own steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

# As shares of a state's spread: the error of an exact match, and the most that any may have.
_EXACT = 1e-4
_LOOSEST = 0.3
_OFF_THE_CIRCLE = 1e-4
_MOST_ANGLES = 40


def _is_clipped(observations: Numbers) -> NDArray[np.bool_]:
    """A number that varies smoothly is hardly ever whole, unless it is held at a limit."""
    return np.asarray((observations == observations.round()) & (observations != 0))


def _standardised(columns: Numbers) -> Numbers:
    return np.asarray((columns - columns.mean(0)) / (columns.std(0) + 1e-300))


class Decoder:
    """Each number of the state is read off one of the observation's, off an angle that is shown
    by its cosine and sine, or off the difference of two such angles. The rest are as at a reset.
    """

    def __init__(self, observations: Numbers, states: Numbers) -> None:
        """The first row is of a reset."""
        self._at_reset = states[0].copy()
        is_finite = np.isfinite(observations).all(1) & np.isfinite(states).all(1)
        observations, states = observations[is_finite], states[is_finite]
        moving = np.flatnonzero(np.ptp(states, axis=0) > 0)
        states = states[:, moving]
        line_errors, sources, factors, offsets = self._fit_lines(observations, states)
        turn_errors, turns, centres = self._fit_angles(observations, states)
        by_angle = (turn_errors < line_errors / 2) & (turn_errors < _EXACT)
        by_line = ~by_angle & (line_errors < _LOOSEST)
        self._lines = moving[by_line], sources[by_line], factors[by_line], offsets[by_line]
        self._turns = moving[by_angle], turns[:, by_angle], centres[:, by_angle]
        read = np.unique(sources[by_line])
        self._may_clip = read[(observations[:, read] != observations[:, read].round()).any(0)]
        self.reads_any = bool(by_line.any() or by_angle.any())

    @staticmethod
    def _fit_lines(observations: Numbers, states: Numbers) -> tuple[Numbers, ...]:
        # Ranks are not misled by a limit, nor by a number that is only nearly proportional.
        ranks = [_standardised(each.argsort(0).argsort(0)) for each in (observations, states)]
        likeness = abs(_standardised(observations).T @ _standardised(states))
        likeness += abs(ranks[0].T @ ranks[1]) * (observations.std(0) > 0)[:, None]
        sources = likeness.argmax(0)
        shown = observations[:, sources]
        weights = ~_is_clipped(shown) | _is_clipped(shown).all(0)
        means = [np.average(each, 0, weights) for each in (shown, states)]
        shown, states = (shown - means[0]) * weights, (states - means[1]) * weights
        factors = (shown * states).sum(0) / ((shown**2).sum(0) + 1e-300)
        errors = (states - factors * shown).std(0) / (states.std(0) + 1e-300)
        offsets = means[1] - factors * means[0]
        # The fit would add the rounding of single precision to a number that is shown as it is.
        is_same = (abs(factors - 1) < _EXACT) & (abs(offsets) < _EXACT * states.std(0))
        return errors, sources, np.where(is_same, 1, factors), np.where(is_same, 0, offsets)

    def _fit_angles(self, observations: Numbers, states: Numbers) -> tuple[Numbers, ...]:
        squares = observations**2
        is_on_circle = np.triu(np.outer(*[observations.std(0) > 0] * 2), 1)
        for row in squares[:: len(squares) // 8 + 1]:
            is_on_circle &= abs(row[:, None] + row - 1) < _OFF_THE_CIRCLE
        self._circles = np.argwhere(is_on_circle)[:_MOST_ANGLES].T
        alone = np.vstack([np.zeros(self._circles.shape[1]), np.eye(self._circles.shape[1])])
        differences = (alone[:, None] - alone).reshape(len(alone) ** 2, -1).T
        angles = self._angles(observations) @ differences
        agreement = np.exp(-1j * angles).T @ np.exp(1j * states) / len(states)
        best = abs(agreement).argmax(0)
        offsets = np.angle(agreement[best, range(len(best))])
        errors = np.angle(np.exp(1j * (states - angles[:, best] - offsets))).std(0) / states.std(0)
        return errors, differences[:, best], np.array([offsets, np.median(states, 0)])

    def _angles(self, observations: Numbers) -> Numbers:
        return np.arctan2(observations[..., self._circles[1]], observations[..., self._circles[0]])

    def states(
        self, observations: Numbers, start: Numbers | None = None
    ) -> tuple[Numbers, list[bool]]:
        """For rows of observations, written over `start`. Also says which show their state."""
        states = np.tile(self._at_reset, (len(observations), 1)) if start is None else start
        places, sources, factors, offsets = self._lines
        states[:, places] = observations[:, sources] * factors + offsets
        places, turns, (offsets, usual) = self._turns
        if len(places):
            away = self._angles(observations) @ turns + offsets - usual
            states[:, places] = usual + (away + np.pi) % (2 * np.pi) - np.pi
        is_hidden = _is_clipped(observations[:, self._may_clip]).any(1)
        return states, np.asarray(~is_hidden & np.isfinite(states).all(1)).tolist()
