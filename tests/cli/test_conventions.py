"""Readers keep all of a file's behaviour, and add none."""

import io
import json
import tarfile

import pytest
from harness import EXAMPLES, SHARED, assert_refused, needs_shared, result_of, run, shared_table


@pytest.fixture
def verdict(saved):
    return lambda first, second, *options: result_of(
        "equiv", saved(first), saved(second), *options
    )["verdict"]


@pytest.fixture
def chance(saved):
    return lambda text, *steps: result_of("predict", saved(text), *steps)["probability"]


@pytest.fixture
def notes(saved):
    def of(text, *options):
        done = run("info", saved(text), *options)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return of


@needs_shared
def test_the_reported_cases():
    rows = shared_table("cases/reported/expected.tsv")
    assert rows
    for row in rows:
        pair = [SHARED / "cases/reported" / row[side] for side in ("first", "second")]
        status = run("equiv", *pair, *row["options"].split()).returncode
        assert status == (1 if row["expected"] == "different" else 0), row


def graph(nodes, *edges):
    """Each edge is its two ends, as in "ab", a blank, and its label."""
    lines = [f'{edge[0]} -> {edge[1]} [label="{edge[3:]}"]' for edge in edges]
    return "digraph g {\n__start0 -> a\n" + "\n".join([nodes, *lines]) + "\n}\n"


OUTPUTS = "a [label=idle]; b [label=busy]"
RECORDS = 'a [label="a|lo"]; b [label="b|hi"]'


@pytest.mark.parametrize(
    ("text", "steps", "expected"),
    [
        (graph(OUTPUTS, "aa PUT /a:0.25", "ab PUT /a:0.75", "bb PUT /a:1"), ["PUT /a=busy"], 0.75),
        (graph(RECORDS, "aa bit:0", "ab bit:1", "ba bit:0", "bb bit:1"), ["bit:1=hi"], 1),
        (graph(RECORDS, "ab gain:0.5", "ba gain:0.5"), ["gain:0.5=hi"], 1),
        (graph(RECORDS, "ab up/down", "ba up/down"), ["up/down=hi"], 1),
        (graph("b [shape=doublecircle]", "aa bit:0", "ab bit:1"), ["bit:1=accept"], 1),
        (graph("b [peripheries=2, shape=box]", "ab x"), ["x=accept"], 1),
        (graph('a [label="7 / lo"]; b [label="3 / "]', "ab x", "ba x"), ["x=(empty)", "x=lo"], 1),
        (graph("", "aa PUT /a / 1/2"), ["PUT /a=1/2"], 1),
        (graph("", "aa PUT /a/ok", "aa PUT /b/no"), ["PUT /b=no"], 1),
        (graph("", "aa PUT /a/ok", "aa GET /b/no"), ["GET /b=no"], 1),
        (graph("", "aa 0/1", "aa 1/1"), ["0=1", "1=1"], 1),
        (graph("", "aa bit:0/1", "aa bit:1/1"), ["bit:0=1"], 1),
        (graph("", "aa x/err:0", "aa y/err:1"), ["x=err:0"], 1),
        (graph("", r"aa x/a\d", "aa y/ad"), ["x=ad"], 0),
        (graph('a [label="p|q"]; b [label="r|q"]', "ab 0.5", "aa 0.5", "bb 1"), ["step=r|q"], 0.5),
        (graph(OUTPUTS, "ab 1/4", "aa 3/4", "bb 1"), ["step=busy"], 0.25),
        (graph("a -> a [label=<Esc>/<Beep>]"), ["<Esc>=<Beep>"], 1),
        (graph(RECORDS + "; a -> b [label=<Esc>]"), ["<Esc>=hi"], 1),
        (
            graph(
                "a -> a [label=<<table><tr><td>x</td><td>/</td><td>p</td></tr>"
                "<tr><td>y</td><td>/</td><td>q</td></tr></table>>]"
            ),
            ["x=p", "y=q"],
            1,
        ),
        ('digraph { in [shape=point]; in -> a; a -> a [label="x/y"] }', ["x=y"], 1),
    ],
)
def test_the_whole_graph_tells_its_kind(text, steps, expected, chance):
    assert chance(text, *steps) == expected


@pytest.mark.parametrize(
    "text",
    [
        graph(OUTPUTS, "aa bit:0", "ab bit:1", "ba bit:0", "bb bit:1"),
        graph(RECORDS, "aa mix:0.25", "ab mix:0.75", "bb mix:1"),
        graph(OUTPUTS, "ab PUT /a", "ba PUT /a"),
        graph("a [label=on]; b [label=off]; c [label=on]", "ab x/y", "bc x/y"),
        graph('a [label="p|x"]; b [label="q|x"]; c [label="p|x"]', "ab go", "bc go"),
        graph("", "aa 1/3", "aa 2/3"),
        graph("", "aa x/y", "aa z", "aa w"),
        graph("", "aa x/volt:0.5"),
    ],
)
def test_a_graph_that_reads_two_ways_asks(text, saved):
    assert_refused(run("info", saved(text)), "--dot-kind")


def test_a_json_field_may_not_come_twice(saved):
    text = dice(["1"])["json"].replace('"emissions"', '"transitions": [], "emissions"')
    assert_refused(run("info", saved(text)), "'transitions' comes twice")


def test_a_stack_is_refused_without_accepting_states(saved):
    assert_refused(run("info", saved(graph("", "aa x", "aa ) / ('a', '(')"))), "pushdown")


def counted(*states):
    """FlexFringe's form, for states that each lead to the next."""
    lines = [
        f'{i} [label="{i} #9 fin: {stops}\n path: 1:6 , "]; {i} -> {i + 1} [label="go "]'
        for i, stops in enumerate(states)
    ]
    return "digraph DFA {\nI -> 0\n" + "\n".join(lines) + "\n}"


def test_flexfringe_counts_are_behaviour(verdict, chance, saved):
    assert chance(counted("", "0:1 , 1:1 ,"), "go=(stops as 0)", "go=(not drawn)") == 1 / 8
    assert verdict(counted("1:2 ,", ""), counted("", "1:2 ,")) == "different"
    pair = [counted("0:1 ,", "1:2 ,"), counted("0:1 ,", "1:3 ,")]
    assert verdict(*pair) == "different"
    assert verdict(*pair, "--dot-kind=moore") == "equivalent"
    assert (
        result_of("predict", saved(pair[0]), "--dot-kind=dfa", "=reject", "go=accept")[
            "probability"
        ]
        == 1
    )
    assert_refused(run("info", saved(pair[0].replace("go ", r"go \nsize < 3"))), "guard")


def drn(kind, *states, rewards=""):
    """Each state is its line's end, and then its choices, as "name: target chance ..."."""
    lines = [f"@type: {kind}", "@reward_models", rewards, "@nr_states", str(len(states)), "@model"]
    for number, state in enumerate(states):
        head, *choices = state.split(";")
        lines.append(f"state {number} {head}")
        for choice in choices:
            name, numbers = (part.split() for part in choice.split(":"))
            lines.append("action " + " ".join(name))
            lines += [f"{to} : {p}" for to, p in zip(numbers[::2], numbers[1::2], strict=True)]
    return "\n".join(lines) + "\n"


def coin(first, second, kind="POMDP"):
    start = "{0} init" if kind == "POMDP" else "init"
    return drn(kind, f"{start}; toss: 1 0.3 2 0.7", f"{first}; toss: 1 1", f"{second}; toss: 2 1")


def test_drn_labels_tell_which_observation_is_which(verdict):
    heads = coin("{1} heads", "{2} tails")
    assert verdict(heads, coin("{8} heads", "{1} tails")) == "equivalent"
    assert verdict(heads, coin("{1} tails", "{2} heads")) == "different"
    assert verdict(heads, coin("{2} heads", "{1} tails"), "--match=index") == "different"
    assert verdict(heads, coin("{1} heads", "{1} tails")) == "different"
    assert verdict(heads, coin("{1} heads", "{2} edge")) == "equivalent"
    assert verdict(heads, coin("{1} heads", "{2} edge"), "--observe-labels") == "different"
    swapped = drn("MDP", "init; toss: 1 0.7 2 0.3", "heads; toss: 1 1", "tails; toss: 2 1")
    assert verdict(coin("heads", "tails", "MDP"), swapped) == "different"
    assert verdict(coin("tails", "heads", "MDP"), swapped) == "equivalent"


def test_drn_behaviour_tells_it_without_labels(verdict):
    split = drn(
        "POMDP",
        "{0} init; toss: 1 0.7 2 0.1 3 0.2",
        "{1}; toss: 1 1",
        "{2}; toss: 3 1",
        "{2}; toss: 2 1",
    )
    assert verdict(coin("{1}", "{2}"), split) == "equivalent"
    # Two branches that are alike, so that pairing one state settles the next.
    start = "init; go: 1 0.5 2 0.5"
    straight = drn("MDP", start, "; go: 3 1", "; go: 4 1", "; go: 0 1", "; go: 0 1")
    crossed = drn("MDP", start, "; go: 4 1", "; go: 3 1", "; go: 0 1", "; go: 0 1")
    assert verdict(straight, crossed) == "equivalent"


def test_a_renumbered_drn_keeps_its_divergence(saved):
    def divergence(second):
        return result_of(
            "exact", saved(coin("{1}", "{2}").replace("toss\n1 : 1", "toss\n0 : 1")), saved(second)
        )["divergence"]

    def changed(*classes):
        return (
            coin(*classes)
            .replace("toss\n1 : 1", "toss\n0 : 1")
            .replace("0.3", "0.4")
            .replace("0.7", "0.6")
        )

    assert divergence(changed("{2}", "{1}")) == pytest.approx(divergence(changed("{1}", "{2}")))


@pytest.mark.parametrize("names", [("0", "1"), ("__NOLABEL__",) * 2, ("go", "go")])
def test_the_order_of_nameless_choices_gives_no_verdict(names, saved):
    pair = [
        saved(drn("MDP", f"init; {names[0]}: {a} 1; {names[1]}: {1 - a} 1", f"; {names[0]}: 1 1"))
        for a in (0, 1)
    ]
    assert_refused(run("equiv", *pair), "order of choices", "--match")
    assert run("equiv", *pair, "--match=index").returncode == 1


def test_a_nameless_choice_may_come_before_or_after_a_named_one(verdict):
    choices = ["go: 0 1", "__NOLABEL__: 1 1"]
    pair = [drn("MDP", "init;" + ";".join(each), "; go: 1 1") for each in (choices, choices[::-1])]
    assert verdict(*pair) == "equivalent"


@pytest.mark.parametrize(
    "label", ["deadlock", "out_of_bounds", '"(y > 2)"', "((y > 2) & z)", "!(z)"]
)
def test_storms_own_labels_are_not_shown(label, verdict, notes):
    marked = coin(f"{label} won", "", "MDP")
    assert verdict(coin("won", "", "MDP"), marked, "--observe-labels") == "equivalent"
    assert label.strip('"') in notes(marked, "--observe-labels")


def test_labels_are_chosen(verdict, saved):
    pair = [coin("won odd", "deadlock", "MDP"), coin("won", "odd", "MDP")]
    assert verdict(*pair, "--labels=won") == "equivalent"
    assert verdict(*pair, "--labels=won,odd") == "different"
    assert verdict(*pair, "--labels=deadlock") == "different"
    assert_refused(run("equiv", *map(saved, pair), "--labels=wno"), "wno")


def paying(names, rewards):
    return drn("MDP", f"init; go [{rewards}]: 0 1", rewards=names)


def test_reward_models_match_by_name(verdict, saved):
    both = paying("fuel wear ", "3, 5")
    assert verdict(both, paying("wear fuel ", "5, 3"), "--observe-rewards") == "equivalent"
    assert (
        verdict(paying(" wear ", "3, 5"), paying("wear  ", "5, 3"), "--observe-rewards")
        == "equivalent"
    )
    pair = [saved(both), saved(paying("fuel wear ", "3, 6"))]
    witness = result_of("equiv", *pair, "--observe-rewards")["witness"]
    assert "(reward fuel=3, wear=" in witness["trace"][-1]["observation"]
    assert run("equiv", *pair).returncode == 1
    assert run("equiv", *pair, "--observe-rewards", "--reward-model=fuel").returncode == 0
    assert run("equiv", *pair, "--observe-rewards", "--reward-model=wear").returncode == 1
    assert_refused(run("equiv", *pair, "--reward-model=tea"), "fuel, wear")
    assert_refused(
        run("equiv", pair[0], saved(paying("", "3")), "--observe-rewards"), "--reward-model"
    )
    assert_refused(run("info", saved(paying("fuel ", "3,5"))), "decimal comma")
    assert_refused(run("info", saved(paying("fuel wear ", "3"))), ":8:", "2 reward models")


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_of_one_file(mode, verdict, saved):
    def packed(*names):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode=mode) as archive:
            for name in names:
                archive.add(EXAMPLES / name, name)
        return buffer.getvalue()

    assert verdict(packed("lamp.drn"), (EXAMPLES / "lamp.dot").read_text()) == "equivalent"
    assert_refused(run("info", saved(packed("lamp.drn", "lamp.dot"))), "lamp.drn, lamp.dot")


def dice(row):
    """One throw of a die, in each format."""
    faces = [f"f{i}" for i in range(len(row))]
    numbers = " ".join(row)
    head = f"states: 1\nactions: go\nobservations: {' '.join(faces)}\nT: * identity\n"
    return {
        "rows": f"{head}O: go\n{numbers}",
        "cells": f"{head}O: * : * : * 0\n"
        + "".join(f"O: go : 0 : {face} {p}\n" for face, p in zip(faces, row, strict=True)),
        "dot": graph("", *(f"aa go/{face}:{p}" for face, p in zip(faces, row, strict=True))),
        "drn": drn(
            "MDP",
            "init; go: " + " ".join(f"{i} {p}" for i, p in enumerate(row)),
            *["; go: 0 1"] * (len(row) - 1),
        ),
        "pomdpx": f"""<pomdpx><Variable><ActionVar vname="a"><ValueEnum>go</ValueEnum></ActionVar>
            <StateVar vnamePrev="x" vnameCurr="y" fullyObs="true">
            <ValueEnum>{" ".join(faces)}</ValueEnum></StateVar>
            </Variable><StateTransitionFunction><CondProb>
            <Var>y</Var><Parent>a</Parent><Parameter><Entry>
            <Instance>* -</Instance><ProbTable>{numbers}</ProbTable></Entry></Parameter></CondProb>
            </StateTransitionFunction></pomdpx>""",
        "json": json.dumps(
            {
                "format": "tracegap-model",
                "version": 1,
                "states": 1,
                "actions": ["go"],
                "observations": faces,
                "transitions": [{"next": [1]}],
                "emissions": [{"observation": [float(p) for p in row]}],
            }
        ),
    }


@pytest.mark.parametrize(
    "row",
    [
        ["0.33"] * 3,
        ["0.12"] * 8,
        ["0.016667"] * 60,
        ["3.33e-1"] * 3,
        ["0.99", "0.0", "0.0", "0.0"],
        ["0.912", "0.0876", "1.23e-05"],
    ],
)
def test_a_row_may_be_off_by_its_rounding(row, chance, notes, saved, tmp_path):
    expected = pytest.approx(float(row[0]) / sum(map(float, row)))
    for kind, text in dice(row).items():
        step = "go=0" if kind == "drn" else "go=f0"
        assert chance(text, step) == expected, kind
        assert "scaled to 1" in notes(text)
    for extension in ("pomdp", "json", "dot"):
        copy = tmp_path / f"copy.{extension}"
        assert run("convert", saved(dice(row)["dot"]), copy).returncode == 0
        assert chance(copy.read_text(), "go=f0") == expected
        assert "scaled" not in notes(copy.read_text())


@pytest.mark.parametrize(
    "row",
    [
        ["0.33000"] * 3,
        ["0.3"] * 3,
        ["0.32"] * 3,
        ["0.85", "0.14"],
        ["0.016668"] * 60,
        ["0.5", "0.25", *["0.0"] * 90],
    ],
)
def test_a_row_may_be_off_by_no_more(row, saved):
    for kind, text in dice(row).items():
        # A JSON number has no zeros at its end.
        if (kind, row[0]) != ("json", "0.33000"):
            assert_refused(run("info", saved(text)), "digits allow")


def wearing(states, rules, actions="use"):
    return f"states: {states}\nactions: {actions}\nobservations: 3\nO: * identity\n{rules}\n"


def test_numbers_as_names_or_indices(chance, saved):
    for states, rules in [
        ("1 2 3", "start: 0\nT: * identity\nT: use : 0 0 1 0\nT: use : 1 0 0 1"),
        ("1 2 3", "start: 1\nT: * identity\nT: use : 1 0 1 0\nT: use : 2 0 0 1\nT: use : 3 0 0 1"),
        ("1 2 3", "start: 0 1 0\nT: 0 identity\nT: 0 : 1 0 0 1"),
        ("2 0 1", "start: 0 1 0\nT: use identity\nT: use : 0 0 0 1"),
    ]:
        assert chance(wearing(states, rules), "use", "use=2") == 1
    mixed = wearing("1 2 3", "T: use : 0 uniform\nT: use : 1 uniform\nT: use : 3 uniform")
    assert_refused(run("info", saved(mixed)), ":6:", "both names (line 7) and indices (line 5)")


def test_commas_part_a_list_but_not_a_name(saved):
    for actions, rules, names in [
        ("go(0,1) go(1, 0)", "T: * identity", ["go(0,1)", "go(1, 0)"]),
        (
            "up,left down,left",
            "T : up,left identity\nT : down,left identity",
            ["up,left", "down,left"],
        ),
        ("up,left", "T: up identity\nT: left identity", ["up", "left"]),
    ]:
        assert result_of("info", saved(wearing(3, rules, actions)))["action_names"] == names


TIGER_X = (EXAMPLES / "tiger-85.pomdpx").read_text()


def test_a_fully_observed_variable_is_seen_at_reset(chance, saved):
    observed = TIGER_X.replace('vnameCurr="is"', 'vnameCurr="is" fullyObs="true"')
    assert chance(observed, "=left", "listen=left_hear-right") == pytest.approx(0.5 * 0.15)
    assert_refused(run("info", saved(observed.replace('"true"', '"yes"'))), "fullyObs")


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        (wearing(3, "T: * identity\natom 0 : 1"), [], "'atom'"),
        (wearing(3, "start: uniform\ninit_state: 1\nT: * identity"), [], "'start:' is left out"),
        (coin("won", "", "MDP"), [], "not shown: won"),
        (paying("fuel wear ", "3, 5"), ["--reward-model=wear"], "all but 'wear'"),
        (graph(OUTPUTS, "ab x/y"), [], "taken for names"),
        (graph("b [shape=doublecircle]", "ab x/y"), ["--dot-kind=mealy"], "which states accept"),
        (graph("", "aa x"), [], "rejects every word"),
    ],
)
def test_a_note_names_what_is_left_out(text, options, named, notes):
    assert named in notes(text, *options)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (TIGER_X.replace("RewardFunction", "RewardFunctions"), "<RewardFunctions>"),
        (TIGER_X.replace("InitialStateBelief", "InitialBelief"), "<InitialBelief>"),
        (graph('a [timers="t=2"]', "aa x/y"), "timers"),
        (graph('a -> a [label="z/y", probability=0.5]', "aa x/y"), "probability"),
    ],
)
def test_what_may_carry_behaviour_is_not_skipped(text, named, saved):
    assert_refused(run("info", saved(text)), named)
