"""Random systems go through other tools' writers. Each equals a copy of itself in another order,
and a twin in our own JSON, and differs from a changed copy."""

import itertools
import json
from dataclasses import dataclass, replace
from random import Random

import pytest
from harness import result_of, run

SEEDS = range(4)
# Each holds a sign that parts a label somewhere.
INPUTS = [["a", "b"], ["GET /x", "GET /y"], ["set:0", "set:1"], ["<Tab>", "<Enter>"], ["0", "1"]]
OUTPUTS = ["low", "<Bell>", "x|y", "code:7"]
ON_EDGES = ("mealy", "onfsm", "smm")


@dataclass
class System:
    """State 0 is the start. `rows` has (target, sixteenths) by state and input."""

    inputs: list
    outputs: list
    rows: dict

    @property
    def states(self):
        return range(len(self.outputs))


def random_system(random, inputs, outputs, chance):
    """The first input goes round all the states, so every change can be seen."""
    size = random.randint(3, 6)
    rows = {}
    for state, symbol in itertools.product(range(size), inputs):
        target = (state + 1) % size if symbol == inputs[0] else random.randrange(size)
        other = random.choice([each for each in range(size) if each != target])
        share = random.randint(1, 7)
        rows[state, symbol] = [(target, share), (other, 16 - share)] if chance else [(target, 16)]
    shown = [*outputs[:2], *(random.choice(outputs) for _ in range(size - 2))]
    return System(inputs, shown, rows)


def with_another_output(system, outputs):
    """The last state shows something else."""
    other = next(each for each in outputs if each != system.outputs[-1])
    return replace(system, outputs=[*system.outputs[:-1], other])


def shuffled(random, items):
    return random.sample(list(items), len(items))


def twin(system, at_reset=True, shown=None):
    """`shown` gives a state's distribution of observations."""
    shown = shown or (lambda state: {system.outputs[state]: 1})
    start = {
        "reset": [
            {"observation": o, "probability": p, "start": {"0": 1}} for o, p in shown(0).items()
        ]
    }
    return json.dumps(
        {
            "format": "tracegap-model",
            "version": 1,
            "states": len(system.outputs),
            "actions": system.inputs,
            "observations": sorted({each for state in system.states for each in shown(state)}),
            **(start if at_reset else {"start": {"0": 1}}),
            "transitions": [
                {"state": state, "action": symbol, "next": {to: n / 16 for to, n in row}}
                for (state, symbol), row in system.rows.items()
            ],
            "emissions": [{"next": state, "observation": shown(state)} for state in system.states],
        }
    )


@pytest.fixture
def check(saved):
    def verdicts(write, system, changed, twin_text, *options):
        path = saved(write(system))
        others = [(write(system), "equivalent"), (write(changed), "different")]
        for text, verdict in others + [(twin_text, "equivalent")] * bool(twin_text):
            found = result_of("equiv", path, saved(text), *options)["verdict"]
            assert found == verdict, path.read_text() + text

    return verdicts


def aalpy_text(random, system, kind):
    from aalpy import automata
    from aalpy.utils import save_automaton_to_file

    state_type, machine_type = {
        "dfa": (automata.DfaState, automata.Dfa),
        "moore": (automata.MooreState, automata.MooreMachine),
        "ndmoore": (automata.NDMooreState, automata.NDMooreMachine),
        "mealy": (automata.MealyState, automata.MealyMachine),
        "onfsm": (automata.OnfsmState, automata.Onfsm),
        "mdp": (automata.MdpState, automata.Mdp),
        "smm": (automata.StochasticMealyState, automata.StochasticMealyMachine),
        "mc": (automata.McState, automata.MarkovChain),
    }[kind]
    states = []
    for number, output in zip(shuffled(random, system.states), system.outputs, strict=True):
        own = [output == "accept"] if kind == "dfa" else [output]
        states.append(state_type(f"s{number}", *own * (kind not in ON_EDGES)))
    for (source, symbol), row in shuffled(random, system.rows.items()):
        state = states[source]
        for target, share in shuffled(random, row):
            to, output, chance = states[target], system.outputs[target], share / 16
            if kind in ("dfa", "moore", "mealy"):
                state.transitions[symbol] = to
                if kind == "mealy":
                    state.output_fun[symbol] = output
            elif kind == "mc":
                state.transitions.append((to, chance))
            else:
                state.transitions[symbol].append(
                    {
                        "ndmoore": to,
                        "onfsm": (output, to),
                        "mdp": (to, chance),
                        "smm": (to, output, chance),
                    }[kind]
                )
    machine = machine_type(states[0], shuffled(random, states))
    return save_automaton_to_file(machine, file_type="string")


@pytest.mark.parametrize("seed", range(len(INPUTS)))
@pytest.mark.parametrize("kind", ["dfa", "moore", "ndmoore", "mealy", "onfsm", "mdp", "smm", "mc"])
def test_aalpy(kind, seed, check, saved):
    pytest.importorskip("aalpy")
    random = Random(seed)
    inputs = ["step"] if kind == "mc" else INPUTS[seed]
    outputs = ["accept", "reject"] if kind == "dfa" else OUTPUTS
    system = random_system(random, inputs, outputs, kind in ("mdp", "smm", "mc"))
    options = []
    if kind == "dfa" and "/" in inputs[0]:
        assert "--dot-kind" in run("info", saved(aalpy_text(random, system, kind))).stderr
        options = ["--dot-kind=dfa"]
    check(
        lambda each: aalpy_text(random, each, kind),
        system,
        with_another_output(system, outputs),
        twin(system, at_reset=kind not in ON_EDGES),
        *options,
    )


def automatalib_text(random, system, kind):
    numbers = shuffled(random, system.states)
    lines = []
    for state in sorted(system.states, key=numbers.__getitem__):
        number, output = numbers[state], system.outputs[state]
        shape = "doublecircle" if output == "accept" else "circle"
        label = f"{number} / {output}" if kind == "moore" else number
        lines.append(f's{number} [shape="{shape}" label="{label}"];')
    for (state, symbol), [(target, _)] in shuffled(random, system.rows.items()):
        output = system.outputs[target]
        escaped = [each.replace("<", "&lt;").replace(">", "&gt;") for each in (symbol, output)]
        label = {"mealy": f'"{symbol} / {output}"', "html": f"<{'<br />'.join(escaped)}>"}.get(
            kind, f'"{symbol}"'
        )
        lines.append(f"s{numbers[state]} -> s{numbers[target]} [label={label}];")
    lines += [
        '__start0 [label="" shape="none" width="0" height="0"];',
        f"__start0 -> s{numbers[0]};",
    ]
    return "digraph g {\n\n" + "\n".join(lines) + "\n\n}\n"


@pytest.mark.parametrize("seed", range(len(INPUTS)))
@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy", "html"])
def test_automatalib(kind, seed, check):
    random = Random(seed)
    outputs = ["accept", "reject"] if kind == "dfa" else ["Alert / Closed", *OUTPUTS]
    system = random_system(random, INPUTS[seed], outputs, chance=False)
    check(
        lambda each: automatalib_text(random, each, kind),
        system,
        with_another_output(system, outputs),
        twin(system, at_reset=kind in ("dfa", "moore")),
        *["--dot-kind=dfa"] * (kind == "dfa" and "/" in system.inputs[0]),
    )


def flexfringe_text(random, system, with_counts):
    """A state's output is how many of 16 traces stop there. The rest take its two edges evenly."""
    numbers = [-1, *shuffled(random, range(1, len(system.outputs)))]
    lines = ['-1 [label="root" shape=box];', "I -> -1;"]
    for state in shuffled(random, system.states):
        scale = random.randint(1, 9)
        stops, goes = system.outputs[state] * scale, (16 - system.outputs[state]) * scale
        fin = f"1:{stops} , " if stops else ""
        totals = f"\n{goes} {stops}" if with_counts else ""
        label = f"{numbers[state]} #{stops + goes} fin: {fin}\n path: 1:{goes} , {totals}"
        lines.append(f'{numbers[state]} [ label="{label}" , style=filled, penwidth=3.2581];')
        for symbol in shuffled(random, system.inputs):
            target = numbers[system.rows[state, symbol][0][0]]
            count = f"{goes // 2} " if with_counts else ""
            lines.append(f'{numbers[state]} -> {target} [label="{symbol} {count}" , penwidth=1 ];')
    return "// produced with flexfringe // \ndigraph DFA {\n" + "\n".join(lines) + "\n}\n"


@pytest.mark.parametrize("seed", range(len(INPUTS)))
@pytest.mark.parametrize("with_counts", [False, True])
def test_flexfringe(with_counts, seed, check, saved):
    random = Random(seed)
    stops = [2, 6, 0]
    system = random_system(random, INPUTS[seed], stops, chance=False)

    def shown(state):
        return {
            "(stops as 1)": system.outputs[state] / 16,
            "(goes on)": 1 - system.outputs[state] / 16,
        }

    def write(each):
        return flexfringe_text(random, each, with_counts)

    check(
        write,
        system,
        with_another_output(system, stops),
        None if with_counts else twin(system, shown=shown),
    )
    acceptor = replace(system, outputs=["accept" if each else "reject" for each in system.outputs])
    assert (
        run("equiv", saved(write(system)), saved(twin(acceptor)), "--dot-kind=dfa").returncode == 0
    )
    if with_counts:
        steps = [f"step={system.inputs[0]}", "step=(stops as 1)"]
        found = result_of("predict", saved(write(system)), *steps)["probability"]
        assert found == pytest.approx(7 / 16 * 6 / 16)


def pomdp_py_text(random, system, state_name, path):
    import pomdp_py
    from pomdp_py.utils.interfaces.conversion import to_pomdp_file

    names = [state_name(number) for number in shuffled(random, system.states)]
    number = {name: state for state, name in enumerate(names)}

    class Moves(pomdp_py.TransitionModel):
        def probability(self, target, state, action):
            return dict(system.rows[number[state], action]).get(number[target], 0) / 16

        def get_all_states(self):
            return shuffled(random, names)

    class Sights(pomdp_py.ObservationModel):
        def probability(self, observation, target, _):
            return float(observation == system.outputs[number[target]])

        def get_all_observations(self):
            return shuffled(random, sorted(set(system.outputs)))

    class Rewards(pomdp_py.RewardModel):
        def sample(self, *_):
            return 0

    class Actions(pomdp_py.PolicyModel):
        def get_all_actions(self, *_, **__):
            return shuffled(random, system.inputs)

    belief = pomdp_py.Histogram({name: float(name == names[0]) for name in names})
    agent = pomdp_py.Agent(belief, Actions(), Moves(), Sights(), Rewards())
    to_pomdp_file(agent, path, float_precision=6)
    return path.read_text()


@pytest.mark.parametrize(
    "spelling", ["s{}", "Cell({},1)", "{},1", "{}", "1{}", "pos:{}", "[{};0]", "room#{}", "-{}.5"]
)
def test_pomdp_py(spelling, check, tmp_path):
    pytest.importorskip("pomdp_py")
    random = Random(spelling)
    inputs, outputs = ([spelling.format(each) for each in range(size)] for size in (2, 3))
    system = random_system(random, inputs, outputs, chance=True)

    def write(each):
        return pomdp_py_text(random, each, spelling.format, tmp_path / "written")

    check(write, system, with_another_output(system, outputs), twin(system, at_reset=False))


def prism_text(random, system, kind, cost=1):
    """A POMDP has one label, so its other observations must be told by their behaviour."""
    numbers = shuffled(random, system.states)
    classes = shuffled(random, sorted(set(system.outputs)))

    def values(state):
        return {"x": numbers[state], "o": classes.index(system.outputs[state])}

    lines = [kind, "observables o endobservables" * (kind == "pomdp"), "module m"]
    lines += [f"{name}:[0..9] init {value};" for name, value in values(0).items()]
    for (state, symbol), row in shuffled(random, system.rows.items()):
        updates = [
            f"{share}/16:" + "&".join(f"({name}'={value})" for name, value in values(to).items())
            for to, share in shuffled(random, row)
        ]
        lines.append(f"[{symbol}] x={numbers[state]} -> {' + '.join(updates)};")
    lines.append("endmodule")
    labelled = system.outputs[:1] if kind == "pomdp" else classes
    lines += [f'label "{each}" = o={classes.index(each)};' for each in labelled]
    rewards = [
        f'rewards "time" x={numbers[0]}: 2; endrewards',
        f'rewards "cost" [a] true: {cost}; endrewards',
    ]
    return "\n".join(lines + shuffled(random, rewards))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["dtmc", "mdp", "pomdp"])
def test_stormpy(kind, seed, check, saved, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    random = Random(seed)
    outputs = ["red", "green", "blue", "grey"]
    system = random_system(random, ["a"] if kind == "dtmc" else ["a", "b"], outputs, chance=True)

    def write(each, cost=1):
        program = stormpy.parse_prism_program(str(saved(prism_text(random, each, kind, cost))))
        goal = f"Pmax=? [F x={random.randrange(3)} & o>0]"
        properties = stormpy.parse_properties(f"{goal}; Pmax=? [F x=1]", program)
        options = stormpy.BuilderOptions(properties, build_full=True)
        stormpy.io.export_to_drn(stormpy.build_model(program, options=options), tmp_path / "m.drn")
        return (tmp_path / "m.drn").read_text()

    # With an output of its own, a change in the odds of state 1 is seen at once.
    other = system.rows[0, "a"][1][0]
    system.outputs[1] = "white"
    changed = replace(system, rows={**system.rows, (0, "a"): [(1, 8), (other, 8)]})
    check(write, system, changed, None, "--observe-rewards")
    if kind != "pomdp":
        labelled = twin(system).replace('"a"', '"step"') if kind == "dtmc" else twin(system)
        check(write, system, changed, labelled, "--observe-labels")
    pair = [saved(write(system)), saved(write(system, cost=3))]
    assert result_of("equiv", *pair, "--observe-rewards")["verdict"] == "different"
    assert run("equiv", *pair, "--observe-rewards", "--reward-model=time").returncode == 0


def pomdpx_text(random, system, floor):
    """Beside the system's hidden state, a lift is fully observed. Each step takes it down."""

    def variable(tag, attributes, values):
        listed = " ".join(shuffled(random, values))
        return f"<{tag} {attributes}><ValueEnum>{listed}</ValueEnum></{tag}>"

    def table(name, parents, entries):
        rows = [
            f"<Entry><Instance>{instance}</Instance><ProbTable>{chance}</ProbTable></Entry>"
            for instance, chance in shuffled(random, entries)
        ]
        head = f"<Var>{name}</Var><Parent>{parents}</Parent>"
        return f"<CondProb>{head}<Parameter>{''.join(rows)}</Parameter></CondProb>"

    def section(tag, parts):
        return f"<{tag}>{''.join(shuffled(random, parts))}</{tag}>"

    moves = [(f"{a} x{s} x{to}", n / 16) for (s, a), row in system.rows.items() for to, n in row]
    sights = [(f"x{state} {output}", 1) for state, output in enumerate(system.outputs)]
    variables = [
        variable(
            "StateVar", 'vnamePrev="x" vnameCurr="x1"', [f"x{each}" for each in system.states]
        ),
        variable("StateVar", 'vnamePrev="f" vnameCurr="f1" fullyObs="true"', ["down", "up"]),
        variable("ObsVar", 'vname="o"', ["red", "green"]),
        variable("ObsVar", 'vname="bell"', ["quiet", "rings"]),
        variable("ActionVar", 'vname="a"', system.inputs),
        variable("ActionVar", 'vname="button"', ["push", "leave"]),
    ]
    sections = [
        section("Variable", variables),
        section(
            "InitialStateBelief",
            [table("x", "null", [("x0", 1)]), table("f", "null", [(floor, 1)])],
        ),
        section(
            "StateTransitionFunction",
            [table("x1", "a x", moves), table("f1", "f", [("* down", 1)])],
        ),
        section(
            "ObsFunction",
            [
                table("o", "x1", sights),
                table("bell", "button", [("push rings", 1), ("leave quiet", 1)]),
            ],
        ),
    ]
    return section("pomdpx", sections)


@pytest.mark.parametrize("seed", SEEDS)
def test_pomdpx(seed, check, saved):
    random = Random(seed)
    outputs = ["red", "green"]
    system = random_system(random, ["a", "b"], outputs, chance=True)
    check(
        lambda each: pomdpx_text(random, each, "up"),
        system,
        with_another_output(system, outputs),
        None,
    )
    pair = [saved(pomdpx_text(random, system, floor)) for floor in ("up", "down")]
    assert result_of("equiv", *pair)["witness"]["trace"][0]["observation"] in ("up", "down")
