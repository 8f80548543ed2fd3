"""What each format's files mean. tests/host/io/formats_test.cpp has what holds for all of them."""

import gzip
import io
import json
import os
import re
import resource
import tarfile

import pytest
from harness import EXAMPLES, TIGERS, assert_refused, result_of, run

LAMP = (EXAMPLES / "lamp.drn").read_text()
TIGER_X = (EXAMPLES / "tiger-85.pomdpx").read_text()


def chance(path, *steps):
    return result_of("predict", path, *steps)["probability"]


def graph(body):
    return f"digraph g {{\n__start0 -> a\n{body}\n}}\n"


def test_formats_compare_across():
    assert run("equiv", EXAMPLES / "lamp.drn", EXAMPLES / "lamp.dot").returncode == 0
    assert (
        run("equiv", EXAMPLES / "tiger-85.pomdpx", TIGERS[0], "--observe-rewards").returncode == 0
    )
    assert result_of("exact", EXAMPLES / "tiger-85.pomdpx", TIGERS[1])[
        "divergence"
    ] == pytest.approx(0.0295958995)


def test_gzip(saved):
    packed = gzip.compress(LAMP.encode())
    assert chance(saved(packed), "press=1") == 0.9
    assert_refused(run("info", saved(packed[:-20])), "cut")
    assert_refused(run("info", saved(packed[:-8] + bytes(4) + packed[-4:])), "damaged")


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar(saved, form):
    def archive(*names):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", format=form) as tar:
            for name in names:
                member = tarfile.TarInfo(name)
                member.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
                member.size = len(LAMP) if member.isfile() else 0
                tar.addfile(member, io.BytesIO(LAMP.encode()))
        return packed.getvalue()

    alone = archive("a/", "a/._lampé.drn", "a/lampé.drn")
    assert chance(saved(alone), "press=1") == chance(saved(gzip.compress(alone)), "press=1") == 0.9
    assert_refused(run("info", saved(archive("one", "two"))), "2 files (one, two)")
    assert_refused(run("info", saved(archive("one")[:600])), "cut off")


@pytest.mark.parametrize(
    ("name", "keywords", "symbol"),
    [
        ("tiger-85.pomdp", "states|actions|observations|start|uniform|identity", "listen"),
        (
            "tiger-85.pomdpx",
            "CondProb|Entry|ProbTable|uniform|identity|null|TBL|vnamePrev",
            "listen",
        ),
        ("lamp.drn", "state|action|init|type|model", "press"),
        ("lamp.dot", "digraph|label|shape", "press"),
    ],
)
def test_letter_case_tabs_and_accents(name, keywords, symbol, saved):
    clean = (EXAMPLES / name).read_text()
    for text in (
        re.sub(keywords, lambda word: word[0].swapcase(), clean),
        clean.replace(" ", "\t"),
    ):
        assert run("equiv", EXAMPLES / name, saved(text)).returncode == 0
    accented = saved(clean.replace(symbol, "écouté"))
    assert "écouté" in result_of("info", accented)["action_names"]
    assert run("equiv", EXAMPLES / name, accented, "--match=index").returncode == 0


def test_a_fully_observed_variable_is_seen(saved):
    path = saved(TIGER_X.replace('vnameCurr="is"', 'vnameCurr="is" fullyObs="true"'))
    assert chance(path, "listen=left_hear-right") == pytest.approx(0.5 * 0.15)


def test_decision_diagrams_are_refused_by_name(saved):
    assert_refused(run("info", saved(TIGER_X.replace("TBL", "DD"))), ":12:", "decision-diagram")


def test_drn_kinds_and_missing_actions(saved):
    mdp = re.sub(r" \{.\}", "", LAMP).replace("POMDP", "MDP")
    assert chance(saved(mdp), "press=2") == 0.1
    assert chance(saved(mdp), "--observe-labels", "press=broken") == 0.1
    fewer = LAMP.replace("\taction wait [0]\n\t\t1 : 1\n", "").replace("\n6\n", "\n5\n")
    assert chance(saved(fewer), "press", "wait=(unavailable)", "press=0") == 0.9
    chain = (
        "@type: DTMC\n@nr_states\n2\n@model\n"
        "state 0 init\naction 0\n0 : 1/4\n1 : 3/4\nstate 1\naction 0\n0 : 1\n"
    )
    assert chance(saved(chain), "step", "step=0") == 1 / 16 + 3 / 4
    assert_refused(run("info", saved(LAMP.replace("POMDP", "CTMC"))), ":2:", "CTMC")


@pytest.mark.parametrize(
    ("body", "steps", "expected"),
    [
        ("b [shape=doublecircle]; a -> b [label=x]; b -> a [label=x]", ["x=accept", "x=reject"], 1),
        ("b [shape=doublecircle]; a -> b [label=x]", ["x=accept", "x=reject", "x=reject"], 1),
        (
            'a [label="{a|lo}"]; b [label="b|hi"]; a -> b [label=x]; b -> b [label=x]',
            ["=lo", "x=hi"],
            1,
        ),
        ('a -> a [label="x / one/two"]', ["x=one/two"], 1),
        ("a -> a [label=<x | y<br />p &amp; q>]", ["x=p & q", "y=p & q"], 1),
        (
            'a [label=lo]; b [label=hi]; a -> a [label="x:0.75"]; '
            'a -> b [label="x:0.25"]; b -> b [label="x:1"]',
            ["x=lo", "x=hi"],
            3 / 16,
        ),
        ('a -> a [label="x/p:0.25"]; a -> a [label="x/q:0.75"]', ["x=p", "x=q"], 3 / 16),
        (
            "a [label=lo]; b [label=hi]; a -> b [label=0.5]; a -> a [label=0.5]; b -> a [label=1]",
            ["step", "step=lo"],
            3 / 4,
        ),
    ],
)
def test_dot_kinds(body, steps, expected, saved):
    assert chance(saved(graph(body)), *steps) == expected


def test_an_ambiguous_graph_asks_for_its_kind(saved):
    path = saved(graph("a [label=lo]; b [label=hi]; a -> b [label=x]; b -> a [label=x]"))
    assert_refused(run("info", path), "--dot-kind")
    assert chance(path, "--dot-kind=moore", "x=hi") == 1


def cassandra(states, rules="T: * uniform"):
    return f"states: {states}\nactions: 2\nobservations: 2\n{rules}\nO: * uniform\n"


def json_model(states):
    return json.dumps(
        {
            "format": "tracegap-model",
            "version": 1,
            "states": states,
            "actions": 4,
            "observations": 1,
            "transitions": [{"next": {"0": 1}}],
            "emissions": [{"observation": {"0": 1}}],
        }
    )


HUGE = {
    "states": cassandra(2_000_000_000),
    "dense": cassandra(1_000_000),
    "star": cassandra(1_000_000, "T: * : * : * 0.000001"),
    "identity": cassandra(1_000_000, "T: * identity"),
    "json": json_model(2_000_000_000),
    "drn": LAMP.replace("\n3\n", "\n2000000000\n"),
    "pomdpx": TIGER_X.replace(
        "<ValueEnum>left right</ValueEnum>", "<NumValues>2000000000</NumValues>"
    ),
    "json nesting": '{"format": ' + "[" * 1_000_000,
    "dot nesting": "digraph " + "{" * 1_000_000,
    "xml nesting": "<pomdpx>" + "<a>" * 300_000 + "</a>" * 300_000 + "</pomdpx>",
}


@pytest.mark.skipif("TRACEGAP_SANITIZED" in os.environ, reason="ASan needs more address space")
@pytest.mark.parametrize("name", HUGE)
def test_a_huge_declaration_stays_within_a_gibibyte(name, saved):
    done = run(
        "info",
        saved(HUGE[name]),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert done.returncode == (0 if name == "identity" else 2)
    assert name == "identity" or re.search(r"/0:\d+: ", done.stderr)
