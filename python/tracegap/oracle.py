"""An equivalence oracle for AALpy's stochastic learners. It needs `aalpy`."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from aalpy.base import Oracle
from aalpy.learning_algs.stochastic.DifferenceChecker import AdvancedHoeffdingChecker
from aalpy.learning_algs.stochastic.StochasticTeacher import StochasticTeacher

from tracegap import results
from tracegap._aalpy.hypothesis import History, Hypothesis
from tracegap._aalpy.samples import Samples
from tracegap._aalpy.table import OFTEN, Table
from tracegap.commands import compare

# Off the learner's rows an episode goes on with this chance, by the inputs that it has tried least.
_GOING_ON = 0.94
_SURPRISES_IN_A_QUERY = 20
# A counterexample that the learner has had so often is one that it cannot use.
_MOST_REPEATS = 2
# A shorter way is given up once it should have shown the surprise this often.
_SHOWINGS_MISSED = 10
_MOST_TRIES_TO_SHORTEN = 40
# The steps for sharper chances double with each query, up to this share of all steps.
_SHARPENING_SHARE = 0.15


class TracegapOracle(Oracle):  # type: ignore[misc]
    """Give it to `run_stochastic_Lstar` with `custom_oracle=True`.

    A query explores for `steps` fresh steps of the system, and holds them against the
    hypothesis's exact chances. A right hypothesis gets a counterexample with a chance of at most
    `alpha`. It also samples what the learner needs for its next hypothesis. `result` is the latest
    comparison, in which inputs and outputs are numbered.
    """

    sul: Any

    def __init__(
        self,
        alphabet: Sequence[Any],
        sul: Any,
        *,
        steps: int = 2000,
        alpha: float = 1e-6,
        seed: int = 0,
    ) -> None:
        super().__init__(list(alphabet), sul)
        self.steps, self.alpha = steps, alpha
        self.result: results.Comparison | None = None
        self._random = random.Random(seed)
        self._has_passed = False
        self._given: Counter[History] = Counter()
        self._sharpening_steps = 0

    def reset_counter(self) -> None:
        """AALpy calls this when it has found a counterexample by itself."""
        self._has_passed = False

    def _reset(self) -> None:
        self.sul.pre()
        self.num_queries += 1

    def _step(self, letter: Any) -> Any:
        self.num_steps += 1
        return self.sul.step(letter)

    def _play(self, way: History, last: Any) -> None:
        self._reset()
        if all(self._step(letter) == output for letter, output in way):
            self._step(last)
        self.sul.post()

    def _explore(self, hypothesis: Hypothesis) -> list[History]:
        plan = hypothesis.plan()
        tried: Counter[tuple[Any, ...]] = Counter()

        def choose(history: History, arrival: tuple[Any, ...]) -> Any:
            if history in plan:
                return self._random.choices(self.alphabet, plan[history])[0]
            return min(self.alphabet, key=lambda i: tried[arrival, i] + self._random.random())

        episodes, end = [], self.num_steps + self.steps
        while self.num_steps < end:
            history: History = ()
            state = before = hypothesis.start
            self._reset()
            while history in plan or self._random.random() < _GOING_ON:
                # A transition that leads to a wrong state shows only in the step after it.
                arrival, before = (before, history[-1:]), state
                letter = choose(history, arrival)
                tried[arrival, letter] += 1
                history += ((letter, output := self._step(letter)),)
                if output not in hypothesis.rows[state][letter]:
                    break
                state = hypothesis.rows[state][letter][output][0]
            self.sul.post()
            episodes.append(history)
        return episodes

    @staticmethod
    def _shortened(samples: Samples, found: History) -> History:
        """Reaches a state on the way by its own history, as late as still gives the surprise."""
        letter, output = found[-1]
        share = samples.counts(found[:-1], letter)[output] / (samples.size(found[:-1], letter) + 1)
        for cut in reversed(range(len(found))):
            way = samples.hypothesis.own_history(found[:cut]) + found[cut:-1]
            for _ in range(_MOST_TRIES_TO_SHORTEN):
                if output in samples.counts(way, letter):
                    return (*way, found[-1])
                is_missed = share * samples.size(way, letter) > _SHOWINGS_MISSED
                if is_missed or not samples.add(way, letter):
                    break
        return found

    def _forbidden(self, samples: Samples, table: Table) -> History | None:
        """Of all steps so far, one that the hypothesis forbids and the learner can act on."""

        def is_useful(history: History) -> bool:
            return self._given[history] < _MOST_REPEATS and samples.reach(history[:-1]) >= OFTEN

        backed = []
        for found in islice(filter(is_useful, samples.surprises()), _SURPRISES_IN_A_QUERY):
            short = self._shortened(samples, found)
            if is_useful(short) and table.back(short):
                backed.append(short)
            else:
                self._given[found] += 1
        # The learner finds those at its own rows by itself, now that it has their samples.
        access = samples.hypothesis.access
        return min(backed, key=lambda each: each[:-2] in access, default=None)

    def _witness(self, hypothesis: Hypothesis, episodes: list[History]) -> History | None:
        numbered = [hypothesis.numbered(each) for each in episodes]
        self.result = compare(hypothesis.model(), numbered, alpha=self.alpha, progress=False)
        if self.result.witness is None:
            return None
        outputs = list(hypothesis.outputs)
        return tuple(
            (self.alphabet[int(step.action or 0)], outputs[int(step.observation or 0)])
            for step in self.result.witness.trace
        )

    def _sharpen(self, table: Table) -> None:
        spent, began = self._sharpening_steps, self.num_steps
        end = began + min(spent + self.steps, _SHARPENING_SHARE * self.sul.num_steps - spent)
        table.sharpen(lambda: self.num_steps < end)
        self._sharpening_steps += self.num_steps - began

    def find_cex(self, hypothesis: Any) -> list[Any] | None:
        numbered = Hypothesis(hypothesis, self.alphabet)
        if not hasattr(self.sul, "teacher"):
            # Outside the learner, it keeps a tree of samples of its own.
            kind = "mdp" if numbered.is_mdp else "smm"
            self.sul = StochasticTeacher(self.sul, 0, self, kind, AdvancedHoeffdingChecker()).sul
        samples = Samples(numbered, self.sul.teacher, self._play)
        table = Table(samples)
        table.settle_transitions()
        witness = self._witness(numbered, self._explore(numbered))
        found = self._forbidden(samples, table)
        # A row that the learner has needs only more samples.
        if not found and witness and witness[:-1] not in numbered.access:
            is_useful = not self._given[witness] and samples.reach(witness[:-1]) >= OFTEN
            found = witness if is_useful and table.back(witness) else None
        # After a first pass the learner is likely to stop, and to leave these samples unused.
        if found or self._has_passed:
            self._sharpen(table)
            table.leave_no_input_untried()
        self._has_passed = not found
        if not found:
            return None
        self._given[found] += 1
        return numbered.counterexample(found)
