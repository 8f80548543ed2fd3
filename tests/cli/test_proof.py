"""What `equiv` says, against exact fractions."""

import json
from decimal import Decimal
from fractions import Fraction
from itertools import count
from random import Random

import pytest
from exact_models import (
    Pomdp,
    are_equal,
    gap,
    random_pomdp,
    rank,
    widest_gaps,
    with_last_digit_changed,
    with_state_split,
)
from harness import EXAMPLES, SHARED, TIGERS, needs_shared, result_of, run

TOLERANCE = Fraction(1, 10**9)
DELICATE = SHARED / "cases" / "delicate"
CORPUS = SHARED / "corpus" / "pomdp" / "cassandra"
ANY_LENGTH = "of any length"


def equiv(first, second, folder, *options):
    return result_of("equiv", first.write(folder / "a"), second.write(folder / "b"), *options)


def trace_of(result):
    return [(int(step["action"]), int(step["observation"])) for step in result["witness"]["trace"]]


def psr_of(path, folder):
    assert run("psr", path, "-o", folder / "psr.json").returncode == 0
    return folder / "psr.json"


def seeds(quick, full):
    return [*range(quick), *(pytest.param(s, marks=pytest.mark.full) for s in range(quick, full))]


def check_against_fractions(first, second, result):
    first, second = first.exactly(), second.exactly()
    depth = {2: 7, 3: 5, 4: 4}[len(first.steps())]
    gaps = enumerate(widest_gaps(first, second, depth), 1)
    shortest = next((length for length, widest in gaps if widest > TOLERANCE), None)
    if result["verdict"] == "equivalent":
        assert shortest is None
        assert result["proved"] == are_equal(first, second)
        return
    trace = trace_of(result)
    whole = [model.probability(trace) for model in (first, second)]
    assert result["proved"]
    assert gap(*whole) > TOLERANCE
    assert result["relative_difference"] == pytest.approx(gap(*whole), rel=1e-12)
    assert result["witness"]["p_first"] == pytest.approx(
        whole[0] / first.probability(trace[:-1]), rel=1e-12, abs=0
    )
    assert len(trace) == shortest if shortest else len(trace) > depth


@pytest.mark.parametrize("seed", seeds(24, 300))
def test_a_change_in_one_last_digit(seed, tmp_path):
    random = Random(seed)
    first = random_pomdp(random)
    second = with_last_digit_changed(first, random)
    if seed % 3:
        second = with_state_split(second, random, in_doubles=seed % 3 == 2)
    check_against_fractions(first, second, equiv(first, second, tmp_path))


@pytest.mark.parametrize("seed", seeds(10, 200))
def test_a_model_equals_its_copies(seed, tmp_path):
    random = Random(seed)
    model = random_pomdp(random)
    split = equiv(model, with_state_split(model, random), tmp_path)
    assert (split["verdict"], split["proved"]) == ("equivalent", True)
    rounded = with_state_split(model, random, in_doubles=True)
    result = equiv(model, rounded, tmp_path)
    assert result["verdict"] == "equivalent"
    assert result["proved"] == are_equal(model.exactly(), rounded.exactly())
    for copy in "ab":
        psr = psr_of(tmp_path / copy, tmp_path)
        assert result_of("equiv", tmp_path / "a", psr)["verdict"] == "equivalent"
    assert result_of("psr", tmp_path / "a")["rank"] == rank(model.exactly())


def leaking(leak, heads, delay=0):
    """A fair coin that leaks, through `delay` more fair states, into one with other odds."""
    size, half = delay + 2, Decimal("0.5")
    moves = [[int(to == min(state + 1, size - 1)) for to in range(size)] for state in range(size)]
    moves[0][:2] = [1, Decimal(leak)]
    shows = [[half, half] for _ in range(size - 1)] + [[1 - Decimal(heads), Decimal(heads)]]
    return Pomdp([1] + [0] * (size - 1), [moves], [shows])


@pytest.mark.parametrize("in_doubles", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (leaking("1e-10", "0.5"), leaking("1e-10", "0.9")),
        (leaking("1e-30", "0.5"), leaking("1e-30", "0.9", delay=3)),
        (leaking("1e-30", "0.5"), leaking("1e-30", "0.55")),
        (leaking("1e-20", "0.9"), leaking("1.001e-20", "0.9")),
        (leaking("0", "0.9"), leaking("1e-100", "0.9")),
    ],
)
def test_a_difference_that_grows(first, second, in_doubles, tmp_path):
    """A run of heads has the widest gap of its length, since it favours the leak the most."""
    models = [first.exactly(), second.exactly()]
    # Fractions would grow to thousands of digits, and doubles give a gap of 1e-9 to seven.
    for row in models[0].rows() + models[1].rows():
        row[:] = map(float, row)
    weights = [model.start for model in models]
    for length in count(1):  # noqa: B007
        weights = [model.after(w, 0, 1) for model, w in zip(models, weights, strict=True)]
        if gap(*map(sum, weights)) > TOLERANCE:
            break
    if in_doubles:
        second = with_state_split(second, Random(1), in_doubles=True)
    result = equiv(first, second, tmp_path)
    assert (result["verdict"], result["proved"]) == ("different", True)
    assert len(trace_of(result)) == length
    paths = [tmp_path / "a", tmp_path / "b"]
    if length < 10:
        assert result_of("exact", *paths, "--horizon", length)["verdict"] == "different"
        assert result_of("exact", *paths, "--horizon", length - 1)["verdict"] == "undetected"


def test_a_leak_into_a_state_that_another_action_makes_likely(tmp_path):
    def model(leak):
        rare, likely = leaking(leak, "0.9"), leaking("0", "0.9")
        likely.moves[0][0] = [Decimal("0.5"), Decimal("0.5")]
        return Pomdp(rare.start, rare.moves + likely.moves, rare.shows + likely.shows)

    first, second = model("1e-30"), with_state_split(model("2e-30"), Random(1), in_doubles=True)
    trace = trace_of(equiv(first, second, tmp_path))
    assert gap(*(each.exactly().probability(trace) for each in (first, second))) > TOLERANCE


def test_a_trace_too_rare_for_a_double(tmp_path):
    """Twelve hidden steps of 1e-30 lead to the only state that can show observation 1."""

    def model(chance):
        moves = [[1] + [0] * 12 for _ in range(13)]
        for state in range(12):
            moves[state][state + 1] = Decimal("1e-30")
        shows = [[1, 0] for _ in range(12)] + [[1 - Decimal(chance), Decimal(chance)]]
        return Pomdp([1] + [0] * 12, [moves], [shows])

    result = equiv(model("0.2"), model("0.6"), tmp_path)
    assert trace_of(result) == [(0, 0)] * 11 + [(0, 1)]
    assert result["relative_difference"] == pytest.approx(0.5)


def test_any_length_is_said_only_with_a_proof(tmp_path):
    rounded = tmp_path / "rounded.pomdp"
    text = (EXAMPLES / "tiger-85.pomdp").read_text()
    rounded.write_text(text.replace("0.85 0.15", "0.8500000000000001 0.15"))
    for other, proved in ((EXAMPLES / "tiger-85.pomdpx", True), (rounded, False)):
        for command in ("equiv", "exact"):
            assert result_of(command, TIGERS[0], other)["proved"] == proved
        output = run("equiv", TIGERS[0], other).stdout
        assert (ANY_LENGTH in output, "Checked" in output) == (proved, not proved)
    assert result_of("exact", *TIGERS)["proved"]
    assert result_of("exact", *TIGERS, "--horizon=1")["proved"]


def test_rows_are_read_as_the_fractions_they_stand_for(tmp_path):
    def die(name, row):
        path = tmp_path / name
        path.write_text(f"states: 1\nactions: 1\nobservations: 3\nT: * identity\nO: 0\n{row}\n")
        return path

    for first, second, options in (
        ("uniform", "0.333333 0.333333 0.333333", []),
        (f"{1 / 7} {2 / 7} {4 / 7}", "0.142857 0.285714 0.571428", []),
        ("0.1 0.2 0.7", "0.3 0 0.7", ["--observations=2"]),
    ):
        result = result_of("equiv", die("a", first), die("b", second), *options)
        assert (result["verdict"], result["proved"]) == ("equivalent", True)


def test_a_psr_with_exact_numbers_is_proved_equal(tmp_path):
    def update(seen, weights):
        columns = [[weights[0], 0], [0, weights[1]]]
        return {"action": "0", "observation": str(seen), "weights": weights, "columns": columns}

    test = {"trace": [{"action": "0", "observation": "0"}], "scale": 0.125}
    psr = {"format": "tracegap-psr", "version": 1, "actions": 1, "observations": 2}
    psr |= {"core_tests": [test, test | {"scale": 1}], "start": [0.3, 0.7]}
    psr["updates"] = [update(0, [0.85, 0.15]), update(1, [0.15, 0.85])]
    (tmp_path / "psr.json").write_text(json.dumps(psr))
    model = Pomdp([0.3, 0.7], [[[1, 0], [0, 1]]], [[[0.85, 0.15], [0.15, 0.85]]])
    for other in (model.write(tmp_path / "model"), tmp_path / "psr.json"):
        result = result_of("equiv", tmp_path / "psr.json", other)
        assert (result["verdict"], result["proved"]) == ("equivalent", True)


def test_states_share_the_search(tmp_path):
    """States 0 and 2 differ by a leak, and 2 and 3 only in a 16th digit."""
    moves = [[1, Decimal("1e-20"), 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    shows = [[0.5, 0.5], [0.1, 0.9], [0.5, 0.5], [0.5, 0.5000000000000001]]
    path = Pomdp([1, 0, 0, 0], [moves], [shows]).write(tmp_path / "model")
    assert result_of("separate", path, 0, 2)["verdict"] == "different"
    result = result_of("separate", path, 2, 3)
    assert (result["verdict"], result["proved"]) == ("equivalent", False)
    assert ANY_LENGTH not in run("separate", path, 2, 3).stdout
    assert ANY_LENGTH in run("separate", EXAMPLES / "four-state.pomdp", "s1", "s3").stdout
    assert result_of("minimize", path)["merged"] == [["2", "3"]]


@needs_shared
def test_the_delicate_cases(tmp_path):
    result = result_of("equiv", CORPUS / "4x4.95.pomdp", DELICATE / "4x4.95.last-digit.pomdp")
    assert len(result["witness"]["trace"]) == 6
    result = result_of("equiv", DELICATE / "leak-fair.pomdp", DELICATE / "leak-biased.pomdp")
    assert {seen for _, seen in trace_of(result)} == {1}
    assert result["witness"]["p_first"] < result["witness"]["p_second"]
    for model in (DELICATE / "rare-paths.pomdp", CORPUS / "saci-s12-a6-z5.95.pomdp"):
        assert result_of("equiv", model, psr_of(model, tmp_path))["verdict"] == "equivalent"
    result = result_of("equiv", DELICATE / "dense.pomdp", DELICATE / "dense.pomdp")
    assert (result["verdict"], result["proved"]) == ("equivalent", True)


@pytest.mark.parametrize("command", ["equiv", "exact"])
@pytest.mark.parametrize("digit", "12")
def test_digits_past_a_doubles_are_not_proved_away(command, digit, tmp_path):
    for name, last in (("a", "1"), ("b", digit)):
        (tmp_path / name).write_text(
            "states: 1\nactions: 1\nobservations: 2\nT: * identity\n"
            f"O: * : 0 0.25000000000000000000000{last} 0.75\n"
        )
    result = result_of(command, tmp_path / "a", tmp_path / "b")
    assert result["verdict"] != "different"
    assert result["proved"] == (digit == "1")
