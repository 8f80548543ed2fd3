import random

import pytest
from aalpy.learning_algs import run_stochastic_Lstar
from aalpy.SULs import AutomatonSUL
from aalpy.utils import get_faulty_coffee_machine_MDP

import tracegap
from tracegap.oracle import TracegapOracle


def with_prefixes(machine):
    queue = [machine.initial_state]
    queue[0].prefix = (queue[0].output,)
    for state in queue:
        for letter, outcomes in state.transitions.items():
            for target, _ in outcomes:
                if target not in queue:
                    target.prefix = (*state.prefix, letter, target.output)
                    queue.append(target)
    return machine


def oracle_for(machine):
    random.seed(0)
    return TracegapOracle(machine.get_input_alphabet(), AutomatonSUL(machine))


def test_the_truth_has_no_counterexample():
    oracle = oracle_for(get_faulty_coffee_machine_MDP())
    assert oracle.find_cex(with_prefixes(get_faulty_coffee_machine_MDP())) is None
    assert oracle.result.steps == oracle.num_steps >= oracle.steps


def test_a_missing_output_is_a_shortest_counterexample():
    hypothesis = with_prefixes(get_faulty_coffee_machine_MDP())
    state, letter = next(
        (state, letter)
        for state in hypothesis.states
        for letter, outcomes in state.transitions.items()
        if len(outcomes) > 1
    )
    (kept, _), (dropped, _) = sorted(state.transitions[letter], key=lambda each: -each[1])
    state.transitions[letter] = [(kept, 1.0)]
    cex = oracle_for(get_faulty_coffee_machine_MDP()).find_cex(hypothesis)
    assert cex == [*state.prefix, letter, dropped.output]


@pytest.mark.parametrize("kind", ["mdp", "smm"])
def test_the_learner_ends_near_the_truth(kind, tmp_path):
    machine = get_faulty_coffee_machine_MDP()
    oracle = oracle_for(machine)
    learned = run_stochastic_Lstar(
        oracle.alphabet, oracle.sul, oracle, automaton_type=kind, custom_oracle=True, print_level=0
    )
    machine.save(str(tmp_path / "true"))
    learned.save(str(tmp_path / "learned"))
    # A wrong structure costs 0.02 a step or more, and a few thousand samples a row leave 1e-4.
    assert tracegap.exact(tmp_path / "true.dot", tmp_path / "learned.dot").divergence < 0.01
