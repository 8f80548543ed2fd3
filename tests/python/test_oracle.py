import random

import pytest
from aalpy.automata import Mdp, MdpState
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
    assert oracle.num_steps >= oracle.result.steps >= oracle.steps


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


def mdp_of(outputs, rows):
    states = {name: MdpState(name, output) for name, output in outputs.items()}
    for (name, letter), targets in rows.items():
        states[name].transitions[letter] = [(states[t], chance) for t, chance in targets.items()]
    return Mdp(next(iter(states.values())), list(states.values()))


def learned_from(machine):
    oracle = oracle_for(machine)
    return run_stochastic_Lstar(
        oracle.alphabet, oracle.sul, oracle, custom_oracle=True, print_level=0
    )


def test_states_that_differ_only_by_a_rare_output_are_told_apart():
    outputs = {"first": "quiet", "second": "quiet", "third": "quiet", "alarm": "loud"}
    rows = {(name, "reset"): {"first": 1} for name in outputs}
    rows["first", "go"] = {"second": 1}
    rows["second", "go"] = {"third": 1}
    rows["third", "go"] = {"third": 0.9, "alarm": 0.1}
    rows["alarm", "go"] = {"first": 1}
    assert len(learned_from(mdp_of(outputs, rows)).states) == len(outputs)


def test_a_lock_is_learned_to_its_last_state():
    code = "abbab"
    outputs = {str(i): "open" if i == len(code) else "shut" for i in range(len(code) + 1)}
    rows = {(name, letter): {"0": 1} for name in outputs for letter in "ab"}
    for i, letter in enumerate(code):
        rows[str(i), letter] = {str(i + 1): 1}
    assert len(learned_from(mdp_of(outputs, rows)).states) == len(outputs)
