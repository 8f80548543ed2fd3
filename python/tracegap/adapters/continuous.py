"""Actions that are numbers in ranges, where there are too many to list."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tracegap.adapters.layout import Layout
from tracegap.adapters.spaces import (
    Unlisted,
    actions_of,
    bounds_of,
    is_one_number,
    mapped,
    whole_number,
)
from tracegap.errors import Error

# Past this, a bound only says that there is none.
_LARGEST_BOUND = 1e15


def _zero(space: Any) -> Any:
    if (bounds := bounds_of(space)) is None:
        raise Error(
            f"the action space {space} can be neither listed nor read as numbers. "
            "List the actions to try in actions=."
        )
    return (
        whole_number(space, 0) if is_one_number(space) else np.zeros(bounds[0].shape, space.dtype)
    )


class ContinuousActions:
    """Turns the engine's numbers into actions of a space, in its own types and shapes."""

    def __init__(self, space: Any) -> None:
        self.layout = layout = Layout(mapped(_zero, space), space)

        def ends(side: int) -> Any:
            parts = layout.parts(mapped(lambda leaf: bounds_of(leaf)[side].astype(float), space))
            return np.concatenate([np.ravel(part) for part in parts])

        low, high = ends(0), ends(1)
        has_low, has_high = abs(low) <= _LARGEST_BOUND, abs(high) <= _LARGEST_BOUND
        low, high = np.where(has_low, low, -np.inf), np.where(has_high, high, np.inf)
        wholes = [leaf.is_whole for leaf in layout.leaves for _ in range(leaf.size)]
        #: Each number's low, high, and whether it is whole.
        self.ranges = list(zip(low.tolist(), high.tolist(), wholes, strict=True))
        # The package's own few steps need finite ends.
        self._low = np.where(has_low, low, np.minimum(high, 0) - 1)
        self._high = np.where(has_high, high, self._low + 2)
        # Testers work in single precision, where a bound may round to just outside the space.
        self._rounded_ends = [
            (end.astype(np.float32), end)
            for end in (self._low, self._high)
            if np.any(end.astype(np.float32) != end)
        ]
        first = layout.leaves[0]
        is_plain_box = layout.is_one_array and first.shape and not self._rounded_ends
        self._box = (first.dtype, first.shape) if is_plain_box else None

    def drawn(self, draw: np.random.Generator, count: int) -> Any:
        """The numbers of this many random actions."""
        numbers = draw.uniform(self._low, self._high, (count, len(self.ranges)))
        return np.where([is_whole for *_, is_whole in self.ranges], numbers.round(), numbers)

    def action(self, numbers: Any) -> Any:
        """One action, or a batch."""
        for rounded, end in self._rounded_ends:
            numbers = np.where(numbers == rounded, end, numbers)
        return self.layout.value(numbers)

    def lowest(self) -> Any:
        return self.action(self._low)

    def action_from_bytes(self, numbers: bytes) -> Any:
        if self._box is None:
            return self.action(np.frombuffer(numbers))
        return np.frombuffer(numbers).astype(self._box[0]).reshape(self._box[1])

    def rows(self, numbers: bytes) -> Any:
        """A row for each episode. That of an idle one is NaN."""
        return np.frombuffer(numbers).reshape(-1, len(self.ranges))

    def batch(self, rows: Any, count: int) -> Any:
        """Idle episodes, and those past the last row, take the lowest action."""
        filled = np.tile(self._low, (count, 1))
        np.copyto(filled[: len(rows)], rows, where=~np.isnan(rows[:, :1]))
        return self.action(filled)


def actions_for(space: Any) -> Sequence[Any] | ContinuousActions:
    try:
        return actions_of(space)
    except Unlisted:
        return ContinuousActions(space)
