"""An equivalence oracle for AALpy's stochastic learners. It needs `aalpy`."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from aalpy.base import Oracle

from tracegap import results
from tracegap._core import Model
from tracegap.commands import compare, parse_model
from tracegap.errors import Error

#: An input's index and an output's.
_Step = tuple[int, int]
_History = tuple[_Step, ...]

# Beside a row that has chance in it, one that has shown a single output needs few more samples.
_WORTH_OF_A_SURE_ROW = 0.2
# Off the learner's rows an episode goes on with this chance, by the inputs that it has tried least.
_GOING_ON = 0.94
# Each step of a counterexample costs the learner rows for good, so shorter ones are tried so often.
_TRIES_TO_SHORTEN = 40
# After a pass the learner mostly refines its numbers, so the next query gets this share.
_SHARE_AFTER_A_PASS = 0.01


class _Hypothesis:
    """An MDP or a stochastic Mealy machine, with its states, inputs and outputs numbered."""

    def __init__(self, automaton: Any, alphabet: Sequence[Any]) -> None:
        states = automaton.states
        if not all(hasattr(state, "transitions") for state in states) or not hasattr(
            automaton, "step_to"
        ):
            raise Error("this oracle is for MDPs and stochastic Mealy machines.")
        self.is_mdp = hasattr(automaton.initial_state, "output")
        self.outputs: dict[Any, int] = {}
        index = {id(state): i for i, state in enumerate(states)}
        self.start = index[id(automaton.initial_state)]
        #: By state and input: each output's next state and chance.
        self.rows = [
            [
                {
                    self.number(each[0].output if self.is_mdp else each[1]): (
                        index[id(each[0])],
                        each[-1],
                    )
                    for each in state.transitions[letter]
                }
                for letter in alphabet
            ]
            for state in states
        ]
        inputs = {letter: i for i, letter in enumerate(alphabet)}
        prefixes = [(state.prefix or ())[1 if self.is_mdp else 0 :] for state in states]
        #: By state, the history whose samples the learner takes its probabilities from.
        self.histories = [
            tuple((inputs[i], self.number(o)) for i, o in zip(each[::2], each[1::2], strict=True))
            for each in prefixes
        ]
        self.access = set(self.histories)

    def number(self, output: Any) -> int:
        return self.outputs.setdefault(output, len(self.outputs))

    def state_after(self, history: _History) -> int:
        state = self.start
        for letter, output in history:
            state = self.rows[state][letter].get(output, (state, 0))[0]
        return state

    def model(self) -> Model:
        transitions, emissions = [], []
        for state, rows in enumerate(self.rows):
            for action, row in enumerate(rows):
                arrivals: dict[int, dict[str, float]] = defaultdict(dict)
                for output, (target, chance) in row.items():
                    arrivals[target][str(output)] = chance
                key = {"state": str(state), "action": str(action)}
                totals = {str(target): sum(each.values()) for target, each in arrivals.items()}
                transitions.append(key | {"next": totals})
                for target, each in arrivals.items():
                    shares = {seen: chance / totals[str(target)] for seen, chance in each.items()}
                    emissions.append(key | {"next": str(target), "observation": shares})
        sizes = {"states": len(self.rows), "actions": len(self.rows[0])}
        tables = {"start": {str(self.start): 1}, "transitions": transitions, "emissions": emissions}
        header = {"format": "tracegap-model", "version": 1, "observations": len(self.outputs)}
        return parse_model(json.dumps(header | sizes | tables), "the hypothesis")

    def plan(self) -> dict[_History, list[float]]:
        """For each history on the way to a state's own, how much each input leads to."""
        on_the_way = {each[:end] for each in self.access for end in range(len(each) + 1)}
        weights: dict[_History, list[float]] = {}
        for history in sorted(on_the_way, key=len, reverse=True):
            weights[history] = [
                (history in self.access) * (1 if len(row) > 1 else _WORTH_OF_A_SURE_ROW)
                + sum(
                    chance * sum(weights.get((*history, (letter, output)), ()))
                    for output, (_, chance) in row.items()
                )
                + 1e-9
                for letter, row in enumerate(self.rows[self.state_after(history)])
            ]
        return weights


class TracegapOracle(Oracle):  # type: ignore[misc]
    """Give it to `run_stochastic_Lstar` with `custom_oracle=True`.

    A query takes up to `steps` fresh steps of the system, and holds them against the
    hypothesis's exact chances. A right hypothesis gets a counterexample with a chance of at most
    `alpha`. `result` is the latest comparison, in which inputs and outputs are numbered.
    """

    def __init__(
        self,
        alphabet: Sequence[Any],
        sul: Any,
        *,
        steps: int = 25_000,
        alpha: float = 1e-6,
        seed: int = 0,
    ) -> None:
        super().__init__(list(alphabet), sul)
        self.steps, self.alpha = steps, alpha
        self.result: results.Comparison | None = None
        self._random = random.Random(seed)
        self._has_passed = False
        self._given: set[tuple[Any, ...]] = set()

    def reset_counter(self) -> None:
        """AALpy calls this when it has found a counterexample by itself."""
        self._has_passed = False

    def _run(
        self, hypothesis: _Hypothesis, choose: Callable[[_History, int], int | None]
    ) -> tuple[_History, bool]:
        """An episode, with whether the hypothesis allows it. `choose` is also given the state."""
        history: _History = ()
        state, is_allowed = hypothesis.start, True
        self.sul.pre()
        self.num_queries += 1
        while is_allowed and (letter := choose(history, state)) is not None:
            output = hypothesis.number(self.sul.step(self.alphabet[letter]))
            self.num_steps += 1
            history += ((letter, output),)
            row = hypothesis.rows[state][letter]
            is_allowed = output in row
            state = row[output][0] if is_allowed else state
        self.sul.post()
        return history, is_allowed

    def _explorer(self, hypothesis: _Hypothesis) -> Callable[[_History, int], int | None]:
        plan, letters = hypothesis.plan(), range(len(self.alphabet))
        tried: Counter[tuple[Any, ...]] = Counter()
        before = hypothesis.start

        def choose(history: _History, state: int) -> int | None:
            nonlocal before
            # A transition that leads to a wrong state shows only in the step after it.
            arrival, before = (before, history[-1:], state), state
            if history in plan:
                [letter] = self._random.choices(letters, plan[history])
            elif self._random.random() < _GOING_ON:
                letter = min(letters, key=lambda i: tried[arrival, i] + self._random.random())
            else:
                return None
            tried[arrival, letter] += 1
            return letter

        return choose

    def _shortened(self, hypothesis: _Hypothesis, found: _History) -> _History:
        """Reaches a state on the way by its own history, as late as still gives a surprise."""
        for cut in reversed(range(len(found))):
            test = hypothesis.histories[hypothesis.state_after(found[:cut])] + found[cut:]
            if test == found:
                break

            def follow(history: _History, _: int, test: _History = test) -> int | None:
                goes_on = len(history) < len(test) and history == test[: len(history)]
                return test[len(history)][0] if goes_on else None

            for _ in range(_TRIES_TO_SHORTEN):
                history, is_allowed = self._run(hypothesis, follow)
                if not is_allowed:
                    return history
        return found

    def find_cex(self, hypothesis: Any) -> list[Any] | None:
        numbered = _Hypothesis(hypothesis, self.alphabet)
        explore = self._explorer(numbered)
        end = self.num_steps + self.steps * (_SHARE_AFTER_A_PASS if self._has_passed else 1)
        self._has_passed = False
        episodes, is_allowed = [], True
        while is_allowed and self.num_steps < end:
            history, is_allowed = self._run(numbered, explore)
            episodes.append(history if is_allowed else self._shortened(numbered, history))
        self.result = compare(numbered.model(), episodes, alpha=self.alpha, progress=False)
        witness = self.result.witness
        if witness is not None:
            trace = [(int(step.action or 0), int(step.observation or 0)) for step in witness.trace]
            outputs = list(numbered.outputs)
            cex = [hypothesis.initial_state.output] if numbered.is_mdp else []
            cex += [each for i, o in trace for each in (self.alphabet[i], outputs[o])]
            # A row that the learner has needs only more samples, and it has just had them.
            is_news = (
                tuple(trace[:-1]) not in numbered.access and tuple(cex[:-1]) not in self._given
            )
            if is_news or not is_allowed:
                self._given.add(tuple(cex[:-1]))
                return cex
        self._has_passed = True
        return None
