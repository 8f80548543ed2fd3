"""AALpy's hypothesis, as the oracle reads it."""

import heapq
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tracegap._core import Model
from tracegap.commands import parse_model
from tracegap.errors import Error

#: Inputs, each with its output.
History = tuple[tuple[Any, Any], ...]
#: A history, and the input that comes next.
Cell = tuple[History, Any]

# Beside a row that has chance in it, one that has shown a single output needs few more samples.
_WORTH_OF_A_SURE_ROW = 0.2


def gap_between(first: Mapping[Any, float], second: Mapping[Any, float]) -> float:
    """The widest gap in an output's share, given counts or chances. It is 0 if either has none."""
    totals = sum(first.values()), sum(second.values())
    if not all(totals):
        return 0
    return max(
        abs(first.get(each, 0) / totals[0] - second.get(each, 0) / totals[1])
        for each in (*first, *second)
    )


class Hypothesis:
    """An MDP or a stochastic Mealy machine, with its states numbered."""

    def __init__(self, automaton: Any, alphabet: Sequence[Any]) -> None:
        states = automaton.states
        if not all(hasattr(state, "transitions") for state in states) or not hasattr(
            automaton, "step_to"
        ):
            raise Error("this oracle is for MDPs and stochastic Mealy machines.")
        self.alphabet = alphabet
        self.is_mdp = hasattr(automaton.initial_state, "output")
        self.labels = [state.output if self.is_mdp else None for state in states]
        index = {id(state): i for i, state in enumerate(states)}
        self.start = index[id(automaton.initial_state)]
        #: By state and input: each output's next state and chance.
        self.rows = [
            {
                letter: {
                    each[0].output if self.is_mdp else each[1]: (index[id(each[0])], each[-1])
                    for each in state.transitions[letter]
                }
                for letter in alphabet
            }
            for state in states
        ]
        prefixes = [(state.prefix or ())[1 if self.is_mdp else 0 :] for state in states]
        #: By state, the history whose samples the learner takes its probabilities from.
        self.histories: list[History] = [
            tuple(zip(each[::2], each[1::2], strict=True)) for each in prefixes
        ]
        self.access = set(self.histories)
        #: The numbers that `model` and `numbered` give to outputs.
        self.outputs: dict[Any, int] = {}

    def state_after(self, history: History) -> int:
        state = self.start
        for letter, output in history:
            state = self.rows[state][letter].get(output, (state, 0))[0]
        return state

    def best_reach(self) -> list[float]:
        """By state, the chance of the likeliest history that leads to it."""
        best = [0.0] * len(self.rows)
        queue = [(-1.0, self.start)]
        while queue:
            negated, state = heapq.heappop(queue)
            if best[state] == 0:
                best[state] = -negated
                for row in self.rows[state].values():
                    for target, chance in row.values():
                        heapq.heappush(queue, (negated * chance, target))
        return best

    def own_history(self, history: History) -> History:
        """That of the state which this one leads to."""
        return self.histories[self.state_after(history)]

    def counterexample(self, history: History) -> list[Any]:
        opening = [self.labels[self.start]] if self.is_mdp else []
        return opening + [each for step in history for each in step]

    def _number(self, output: Any) -> int:
        return self.outputs.setdefault(output, len(self.outputs))

    def numbered(self, history: History) -> list[tuple[int, int]]:
        return [(self.alphabet.index(letter), self._number(output)) for letter, output in history]

    def model(self) -> Model:
        transitions, emissions = [], []
        for state, rows in enumerate(self.rows):
            for action, row in enumerate(rows.values()):
                arrivals: dict[int, dict[str, float]] = defaultdict(dict)
                for output, (target, chance) in row.items():
                    arrivals[target][str(self._number(output))] = chance
                key = {"state": str(state), "action": str(action)}
                totals = {str(target): sum(each.values()) for target, each in arrivals.items()}
                transitions.append(key | {"next": totals})
                for target, each in arrivals.items():
                    shares = {seen: chance / totals[str(target)] for seen, chance in each.items()}
                    emissions.append(key | {"next": str(target), "observation": shares})
        sizes = {"states": len(self.rows), "actions": len(self.alphabet)}
        tables = {"start": {str(self.start): 1}, "transitions": transitions, "emissions": emissions}
        header = {"format": "tracegap-model", "version": 1, "observations": len(self.outputs)}
        return parse_model(json.dumps(header | sizes | tables), "the hypothesis")

    def plan(self) -> dict[History, list[float]]:
        """For each history on the way to a state's own, how much each input leads to."""
        on_the_way = {each[:end] for each in self.access for end in range(len(each) + 1)}
        weights: dict[History, list[float]] = {}
        for history in sorted(on_the_way, key=len, reverse=True):
            weights[history] = [
                (history in self.access) * (1 if len(row) > 1 else _WORTH_OF_A_SURE_ROW)
                + sum(
                    chance * sum(weights.get((*history, (letter, output)), ()))
                    for output, (_, chance) in row.items()
                )
                + 1e-9
                for letter, row in self.rows[self.state_after(history)].items()
            ]
        return weights

    def separator(self, first: int, second: int, least_gap: float) -> Cell | None:
        """The shortest likely way after which an input's chances differ between two states."""
        queue: list[tuple[int, int, History]] = [(first, second, ())]
        seen = {(first, second)}
        for one, other, way in queue:
            gaps = {
                letter: gap_between(self.chances(one, letter), self.chances(other, letter))
                for letter in self.alphabet
            }
            if max(gaps.values()) >= least_gap:
                return way, max(gaps, key=gaps.__getitem__)
            for letter, row in self.rows[one].items():
                for output, (after, chance) in row.items():
                    pair = after, self.rows[other][letter].get(output, (after, 0))[0]
                    if pair not in seen and pair[0] != pair[1] and chance >= least_gap:
                        seen.add(pair)
                        queue.append((*pair, (*way, (letter, output))))
        return None

    def chances(self, state: int, letter: Any) -> dict[Any, float]:
        return {output: chance for output, (_, chance) in self.rows[state][letter].items()}
