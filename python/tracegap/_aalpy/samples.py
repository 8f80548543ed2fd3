"""The learner's tree of all steps so far, and the means to add to it."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from tracegap._aalpy.hypothesis import History, Hypothesis, gap_between

#: Hoeffding's bound needs dozens of samples to confirm a narrower gap.
LEAST_GAP = 0.3
# A narrower one is followed up if it may be this wide, and is so many standard errors.
_LEAST_NARROW_GAP = 0.07
_TELLING_ERRORS = 4
_MOST_STEPS_TO_PART = 8000
# A history that comes less often costs too much to sample.
_LEAST_REACH = 0.005
# The hypothesis's chances count as so many samples, or a history seen once would seem certain.
_PRIOR_SAMPLES = 3


class Samples:
    def __init__(
        self, hypothesis: Hypothesis, teacher: Any, play: Callable[[History, Any], None]
    ) -> None:
        """`play` follows a history for as long as the system does, and then gives an input."""
        self.hypothesis = hypothesis
        self._play = play
        self._differ = teacher.compatibility_checker.are_cells_different
        self._nodes: dict[History, Any] = {(): teacher.root_node}

    def _node(self, history: History) -> Any:
        if (node := self._nodes.get(history)) is None:
            node = self._nodes[()]
            for step in history:
                node = node and node.get_child(*step)
            self._nodes[history] = node
        return node

    def counts(self, history: History, letter: Any) -> dict[Any, int]:
        node = self._node(history)
        return node.get_output_frequencies(letter) if node else {}

    def size(self, history: History, letter: Any) -> int:
        return sum(self.counts(history, letter).values())

    def extensions(self, history: History) -> list[History]:
        alphabet = self.hypothesis.alphabet
        return [(*history, (i, o)) for i in alphabet for o in self.counts(history, i)]

    def reach(self, history: History) -> float:
        """The chance of its outputs, given its inputs."""
        chance, node, state = 1.0, self._nodes[()], self.hypothesis.start
        for letter, output in history:
            counts = node.get_output_frequencies(letter) if node else {}
            node = node and node.get_child(letter, output)
            state, expected = self.hypothesis.rows[state][letter].get(output, (state, 0))
            chance *= counts.get(output, 0) + _PRIOR_SAMPLES * expected
            chance /= sum(counts.values()) + _PRIOR_SAMPLES
        return chance

    def gap(self, first: History, second: History, letter: Any) -> float:
        return gap_between(self.counts(first, letter), self.counts(second, letter))

    def differ_at(self, first: History, second: History, letter: Any) -> bool:
        """By the learner's own test."""
        return bool(self._differ(self.counts(first, letter), self.counts(second, letter)))

    def are_apart(self, first: History, second: History) -> bool:
        if self.hypothesis.is_mdp and self._label(first) != self._label(second):
            return True
        one, other = self._node(first), self._node(second)
        return bool(one and other) and any(
            self._differ(one.get_output_frequencies(letter), other.get_output_frequencies(letter))
            for letter in one.children
        )

    def _label(self, history: History) -> Any:
        return history[-1][1] if history else self.hypothesis.labels[self.hypothesis.start]

    def surprises(self) -> Iterator[History]:
        """The histories whose last step the hypothesis forbids, the shortest first."""
        queue: deque[tuple[Any, int, History]] = deque()
        queue.append((self._nodes[()], self.hypothesis.start, ()))
        while queue:
            node, state, history = queue.popleft()
            # Whoever takes a surprise may add samples.
            for letter, children in list(node.children.items()):
                row = self.hypothesis.rows[state][letter]
                for output, child in list(children.items()):
                    if output not in row:
                        yield (*history, (letter, output))
                    elif child.children:
                        queue.append((child, row[output][0], (*history, (letter, output))))

    def add(self, history: History, letter: Any) -> bool:
        """Returns whether it got one more sample."""
        before = self.size(history, letter)
        while self.reach(history) >= _LEAST_REACH:
            self._play(history, letter)
            if self.size(history, letter) > before:
                return True
        return False

    def fill(self, history: History) -> None:
        """Tries each input that has not been tried after it."""
        for letter in self.hypothesis.alphabet:
            if not self.counts(history, letter):
                self.add(history, letter)

    def _is_telling(self, first: History, second: History, letter: Any) -> bool:
        """Whether the gap is wide, or narrow and yet beyond chance."""
        one, other = self.counts(first, letter), self.counts(second, letter)
        n, m = sum(one.values()), sum(other.values())
        if not n or not m or gap_between(one, other) >= LEAST_GAP:
            return True
        for output in (*one, *other):
            gap = abs(one.get(output, 0) / n - other.get(output, 0) / m)
            share = (one.get(output, 0) + other.get(output, 0)) / (n + m)
            error = (share * (1 - share) * (1 / n + 1 / m)) ** 0.5
            may_be_wide = gap + 2 * (gap / min(n, m)) ** 0.5 > _LEAST_NARROW_GAP
            # The larger cell should have shown it several times.
            is_foreign = (
                output not in (one if n > m else other) and gap * max(n, m) > _TELLING_ERRORS
            )
            if may_be_wide and (gap > _TELLING_ERRORS * error or is_foreign):
                return True
        return False

    def part(self, first: History, second: History, letter: Any) -> bool:
        """Samples an input after both histories, until the learner would tell them apart or they
        look alike. Returns which."""

        def cost(history: History) -> float:
            return (len(history) + 1) / (self.reach(history) + 1e-9)

        while not self.differ_at(first, second, letter):
            if not self._is_telling(first, second, letter):
                return False
            sizes = {each: self.size(each, letter) for each in (first, second)}
            within_means = [
                each for each in sizes if sizes[each] * cost(each) < _MOST_STEPS_TO_PART
            ]
            # Where the bound narrows most for a step.
            within_means.sort(key=lambda each: sizes[each] ** 1.5 * cost(each))
            if not any(self.add(each, letter) for each in within_means):
                return False
        return True
