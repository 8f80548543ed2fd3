"""The double dual of random automata, against partition refinement and subset construction."""

from random import Random

import pytest
from harness import assert_refused, result_of, run

INPUTS = "ab"


def write_dot(path, nodes, edges):
    lines = [f"s{state} [{attributes}];" for state, attributes in enumerate(nodes)]
    lines += [f's{state} -> s{target} [label="{label}"];' for state, label, target in edges]
    path.write_text("digraph {\n__start0 -> s0;\n" + "\n".join(lines) + "\n}\n")
    return path


def reachable(start, successors):
    table, waiting = {}, [start]
    while waiting:
        state = waiting.pop()
        if state not in table:
            table[state] = successors(state)
            waiting += table[state].values()
    return table


def refined_size(table, output):
    block = {state: output(state) for state in table}
    while True:
        finer = {
            state: (block[state], *sorted((label, block[to]) for label, to in table[state].items()))
            for state in table
        }
        numbers = {key: number for number, key in enumerate(set(finer.values()))}
        if len(numbers) == len(set(block.values())):
            return len(numbers)
        block = {state: numbers[key] for state, key in finer.items()}


def check(path, start, successors, output, kind):
    """The machine has the least size, and moves in step with the reference."""
    machine = result_of("double-dual", path, "--dot-kind", kind)
    table = reachable(start, successors)
    assert machine["closed"]
    assert machine["states"] == refined_size(table, output)
    nodes = machine["nodes"]

    def in_step(pair):
        node = nodes[pair[1]]
        edges = {
            e["action"] + (f"/{e['observation']}" if kind == "mealy" else ""): e["node"]
            for e in node["edges"]
        }
        assert edges.keys() == table[pair[0]].keys()
        assert kind == "mealy" or node["output"] == output(pair[0])
        return {label: (to, edges[label]) for label, to in table[pair[0]].items()}

    (first,) = [i for i, node in enumerate(nodes) if node["start"]]
    reachable((start, first), in_step)


def subsets(edges):
    def successors(states):
        labels = {label for state, label, _ in edges if state in states}
        return {
            label: frozenset(to for state, own, to in edges if state in states and own == label)
            for label in labels
        }

    return successors


def random_edges(random, states, choices, outputs=("",)):
    return sorted(
        {
            (state, symbol + random.choice(outputs), random.randrange(states))
            for state in range(states)
            for symbol in INPUTS
            for _ in range(random.randint(1, choices))
        }
    )


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("choices", [1, 2])
def test_acceptors(seed, choices, tmp_path):
    random = Random(seed)
    accepts = [random.random() < 0.4 for _ in range(random.randint(2, 8))]
    edges = random_edges(random, len(accepts), choices)
    path = write_dot(tmp_path / "m", [f"shape={'double' * each}circle" for each in accepts], edges)
    check(
        path,
        frozenset([0]),
        subsets(edges),
        lambda states: "accept" if any(accepts[s] for s in states) else "reject",
        "dfa",
    )


@pytest.mark.parametrize("seed", range(15))
def test_moore_machines_and_their_update_graphs(seed, tmp_path):
    random = Random(seed)
    outputs = [random.choice("xyz") for _ in range(random.randint(2, 6))]
    edges = random_edges(random, len(outputs), 1)
    path = write_dot(tmp_path / "m", [f'label="s|{each}"' for each in outputs], edges)
    check(path, frozenset([0]), subsets(edges), lambda states: outputs[min(states)], "moore")

    moves = {(state, symbol): to for state, symbol, to in edges}
    tests = set()
    for output in set(outputs):
        tests.update(
            reachable(
                tuple(float(each == output) for each in outputs),
                lambda test: {
                    a: tuple(test[moves[s, a]] for s in range(len(outputs))) for a in INPUTS
                },
            )
        )
    dual = result_of("dual", path)
    order = [dual["columns"].index(f"s{state}") for state in range(len(outputs))]
    assert sorted(tuple(node["predictions"][i] for i in order) for node in dual["nodes"]) == sorted(
        tests
    )


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("choices", [1, 2])
def test_transducers(seed, choices, tmp_path):
    random = Random(seed)
    states = random.randint(2, 6)
    edges = random_edges(random, states, choices, ("/0", "/0", "/1"))
    check(
        write_dot(tmp_path / "m", ["shape=circle"] * states, edges),
        frozenset([0]),
        subsets(edges),
        lambda _: 0,
        "mealy",
    )


def test_a_nondeterministic_machine_cannot_be_compared(tmp_path):
    path = write_dot(tmp_path / "m", ["shape=circle"], [(0, "a/0", 0), (0, "a/1", 0)])
    for command in ("compare", "exact", "equiv"):
        assert_refused(run(command, path, path), "non-deterministic")
