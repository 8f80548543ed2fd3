"""Samples the cells of the learner's table that decide its next hypothesis.

The learner spreads its own samples over the whole table, so a few in the right cells save it many
rounds. And while a state has an input that was never tried, it asks no oracle.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache

from tracegap._aalpy.hypothesis import History
from tracegap._aalpy.samples import LEAST_GAP, Samples

#: A history is worth samples if it comes this often, or its last step does by the likeliest way.
OFTEN = 0.05
# Once a new state shows, ways that are this much rarer wait, so that it gets the likelier one.
_RIVAL_WAY = 0.6


class Table:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._hypothesis = hypothesis = samples.hypothesis
        self._best_reach = hypothesis.best_reach()
        self._separator = cache(hypothesis.separator)
        self._is_growing = False

    def _transitions(self) -> list[History]:
        """The likeliest first."""
        own = self._hypothesis.histories
        found = [each for history in own for each in self._samples.extensions(history)]
        found = [each for each in found if each not in self._hypothesis.access]
        return sorted(found, key=self._samples.reach, reverse=True)

    def _matters(self, history: History) -> bool:
        before, (letter, output) = history[:-1], history[-1]
        state = self._hypothesis.state_after(before)
        chance = self._hypothesis.chances(state, letter).get(output, 0)
        return max(self._best_reach[state] * chance, self._samples.reach(history)) >= OFTEN

    def settle_transitions(self) -> None:
        least_reach = 0.0
        for history in self._transitions():
            reach = self._samples.reach(history)
            if reach >= least_reach and self._matters(history) and not self._identify(history):
                self._prepare(history)
                least_reach = max(least_reach, _RIVAL_WAY * reach)

    def _identify(self, history: History) -> bool:
        """Rules out all states but one as the history's end. Returns whether any is left."""
        samples, own = self._samples, self._hypothesis.histories
        left = [s for s, each in enumerate(own) if not samples.are_apart(history, each)]
        left = [s for s in left if not self._rule_out(history, own[s])]
        while len(left) > 1:
            pair, ruled_out = left[:2], []
            if found := self._separator(*pair, LEAST_GAP):
                way, letter = found
                ruled_out = [s for s in pair if samples.part(history + way, own[s] + way, letter)]
            left = [s for s in left if s not in (ruled_out or pair[1:])]
        return bool(left)

    def _rule_out(self, history: History, own: History) -> bool:
        """Follows up the gaps that the samples so far hint at."""
        samples = self._samples
        gaps = {letter: samples.gap(history, own, letter) for letter in self._hypothesis.alphabet}
        hints = sorted((i for i in gaps if gaps[i] > 0), key=lambda i: -gaps[i])
        return samples.are_apart(history, own) or any(samples.part(history, own, i) for i in hints)

    def _prepare(self, history: History) -> None:
        """For a history that is to become a state, and the states that will show behind it."""
        samples, known = self._samples, list(self._hypothesis.histories)
        self._is_growing = True
        queue = [history]
        known.append(history)
        for state in queue:
            samples.fill(state)
            for longer in samples.extensions(state):
                if samples.reach(longer) >= OFTEN:
                    samples.fill(longer)
                if all(samples.are_apart(longer, each) for each in known):
                    known.append(longer)
                    queue.append(longer)

    def back(self, counterexample: History) -> bool:
        """Returns whether the learner now has the samples to act on it."""
        history, (letter, _) = counterexample[:-1], counterexample[-1]
        own = self._hypothesis.own_history(history)
        if history == own:
            return True
        if not self._samples.part(history, own, letter):
            return False
        for end in range(1, len(history) + 1):
            if history[:end] not in self._hypothesis.access:
                self._samples.fill(history[:end])
        return True

    def leave_no_input_untried(self) -> None:
        """After any transition that may become a state before the next query."""
        samples, own = self._samples, self._hypothesis.histories
        for history in self._transitions():
            if all(samples.are_apart(history, each) for each in own):
                self._prepare(history)
            elif self._is_growing and samples.reach(history) >= OFTEN:
                samples.fill(history)

    def sharpen(self, goes_on: Callable[[], bool]) -> None:
        """Samples the chances whose expected squared error falls most for a step."""
        samples, hypothesis = self._samples, self._hypothesis
        worths = [
            reach**2 * samples.reach(own) / (len(own) + 1)
            for own, reach in zip(hypothesis.histories, self._best_reach, strict=True)
        ]

        def priority(state: int, index: int) -> float:
            counts = samples.counts(hypothesis.histories[state], hypothesis.alphabet[index])
            size = sum(counts.values()) + 1e-9
            # An output may have been missed so far, and is ever less likely to have been.
            spread = 1 - sum((n / size) ** 2 for n in counts.values()) + math.exp(-size / 10)
            return -worths[state] * spread / (size + 1) ** 2

        indices = range(len(hypothesis.alphabet))
        queue = sorted((priority(s, i), s, i) for s in range(len(worths)) for i in indices)
        while queue and goes_on():
            _, state, index = heapq.heappop(queue)
            if samples.add(hypothesis.histories[state], hypothesis.alphabet[index]):
                heapq.heappush(queue, (priority(state, index), state, index))
