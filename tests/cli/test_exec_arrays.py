"""Protocol 2 of `exec:` programs."""

import json

import pytest
from harness import assert_refused, python, result_of, run

# Greets as its first argument says. At each step all episodes show its second, and the fifth ends
# them. With buffers, the third has each field's code for `struct`.
STEADY = """
import json, struct, sys
hello, shown, codes = json.loads(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:]
def say(buffer=b"", **message):
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\\n" + buffer)
    sys.stdout.flush()
say(**hello)
for request in map(json.loads, sys.stdin.buffer):
    count, steps = (request["reset"], 0) if "reset" in request else (count, steps + 1)
    ended = [steps == 5] * count
    if not codes:
        say(observations=[shown] * count, terminated=ended)
        continue
    buffer = b"".join(struct.pack("<" + c, *field) * count for c, field in zip(codes, shown))
    say(buffer, bytes=len(buffer), terminated=ended)
"""

# Shows twice its continuous action, which comes as a list.
DOUBLER = """
import json, sys
print(json.dumps({"protocol": 2, "arrays": "lists", "batch": 3,
    "fields": [{"shape": [2], "dtype": "float64"}],
    "action_ranges": [{"low": 1, "high": 2}, {"low": -4, "high": -3, "whole": True}]}), flush=True)
for request in map(json.loads, sys.stdin):
    actions = request.get("step") or [[1.5, -3]] * request["reset"]
    print(json.dumps({"observations": [a and [2 * a[0], 2 * a[1]] for a in actions]}), flush=True)
"""


def steady(shown, *codes, **hello):
    hello = {"protocol": 2, "actions": 2, "batch": 4, **hello}
    return python("-c", STEADY, json.dumps(hello), json.dumps(shown), *codes)


def listing(shown, dtype="float64", shape=()):
    return steady(shown, arrays="lists", fields=[{"dtype": dtype, "shape": shape}])


def ranges_of(result):
    return {each["field"]: (each["low"], each["high"]) for each in result["coverage"]["fields"]}


def test_each_dtype_crosses_whole():
    values = {
        "float32": ("f", -0.25),
        "float64": ("d", 1.5),
        "bool": ("?", 1),
        "int8": ("b", -3),
        "uint8": ("B", 200),
        "int16": ("h", -300),
        "uint16": ("H", 60000),
        "int32": ("i", -70000),
        "uint32": ("I", 2**31),
        "int64": ("q", -(2**40)),
        "uint64": ("Q", 10),
    }
    fields = [{"path": f"['{name}']", "dtype": name} for name in values]
    numbers = [[number] for _, number in values.values()]
    buffers = steady(numbers, *(code for code, _ in values.values()), fields=fields)
    lists = steady(numbers, fields=fields, arrays="lists")
    result = result_of("compare", buffers, lists, "--steps=2000", "--alpha=1e-6")
    assert result["verdict"] == "undetected"
    for name, (_, number) in values.items():
        assert ranges_of(result)[f"observation['{name}']"] == pytest.approx((number, number))


def test_continuous_actions_arrive_within_their_ranges():
    doubler = python("-c", DOUBLER)
    ranges = ranges_of(result_of("compare", doubler, doubler, "--steps=2000", "--horizon=5"))
    assert ranges["observation[0]"] == pytest.approx((2, 4))
    assert ranges["observation[1]"] == pytest.approx((-8, -6))


@pytest.mark.parametrize(
    ("other", "verdict"),
    [(float("nan"), "undetected"), ("nan", "undetected"), (float("inf"), "different")],
)
def test_nan_is_a_value(other, verdict):
    nan = steady([[0.5, float("nan")]], "2f", fields=[{"dtype": "float32", "shape": [2]}])
    result = result_of("compare", nan, listing([0.5, other], shape=[2]), "--steps=3000")
    assert result["verdict"] == verdict
    if verdict == "different":
        assert result["finding"]["field"] == "observation[1]"
        assert [side[0]["next"][1] for side in result["finding"]["examples"]] == ["nan", "inf"]


def test_whole_fields_have_the_symbols_of_protocol_1():
    fields = [{"dtype": "int8", "shape": [2, 2]}, {"dtype": "uint8", "shape": [1]}]
    arrays = steady([[1, 2, 3, -4], [10]], "4b", "B", fields=fields)
    same, other = (steady([[[1, 2], [3, -4]], last], protocol=1) for last in (10, 11))
    assert result_of("compare", arrays, same, "--episodes=200")["verdict"] == "undetected"
    [step] = result_of("compare", arrays, other, "--episodes=200")["witness"]["trace"]
    assert step["observation"] in ("(((1, 2), (3, -4)), 10)", "(((1, 2), (3, -4)), 11)")


def test_an_image_is_larger_than_a_pipe():
    def image(last):
        code = STEADY.replace("hello, shown, codes =", "hello, _, codes =").replace(
            "say(**hello)", f"say(**hello); shown = [[10] * 29999 + [{last}]]"
        )
        fields = [{"dtype": "uint8", "shape": [100, 100, 3]}]
        hello = {"protocol": 2, "actions": 2, "batch": 8, "fields": fields}
        return python("-c", code, json.dumps(hello), "0", "30000B")

    result = result_of("compare", image(10), image(11), "--steps=2000", "--early-stop")
    assert "observation[:, :, 2]" in result["finding"]["field"]


def test_a_fraction_under_protocol_1_is_told_a_greeting_that_works():
    fractions = steady([0.5, 2], protocol=1)
    done = run("compare", fractions, fractions)
    assert done.returncode == 2
    advice = done.stderr.partition("in the greeting, with ")[2].partition(". It wrote")[0]
    mended = steady([0.5, 2], **json.loads("{" + advice + "}"))
    assert result_of("compare", mended, mended, "--steps=500")["verdict"] == "undetected"


@pytest.mark.parametrize(
    ("hello", "message"),
    [
        ({"protocol": 3}, "protocols 1 and 2"),
        ({"protocol": 1, "fields": []}, 'needs "protocol": 2'),
        ({"fields": []}, "from 1 to 1,024 fields"),
        ({"fields": [{"dtype": "float16"}]}, "float32, float64"),
        ({"fields": [{"dtype": "uint8", "shape": [2**31] * 8}]}, "at most 1,048,576 numbers"),
        ({"fields": [{"dtype": "uint8", "shape": [2**20]}] * 2}, "at most 1,048,576 numbers"),
        ({"fields": [{"dtype": "uint8", "shape": [1] * 9}]}, "at most 8 dimensions"),
        ({"fields": [{"dtype": "uint8", "shape": [0]}]}, "size of 0"),
        ({"fields": [{"dtype": "uint8", "path": "arm"}]}, "'arm' is not a path"),
        ({"fields": [{"dtype": "uint8", "path": "[0]"}] * 2}, "two fields have the path"),
        ({"arrays": "text"}, '"buffers" or "lists"'),
        ({"action_ranges": [{"low": 0, "high": 1}]}, "not both"),
    ],
)
def test_a_greeting_that_does_not_fit_is_refused(hello, message):
    assert_refused(run("compare", steady(0, **hello), steady(0)), message)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (steady([[1.0]], "d", fields=[{"dtype": "float32"}]), "Check each dtype"),
        (steady(1.0, fields=[{"dtype": "float32"}]), 'need "arrays": "lists"'),
        (listing([1, 2]), "has 2 numbers, and its fields have 1"),
        (listing("one"), "needs a number"),
        (listing(0.5, "int32"), "0.5 is no int32"),
        (listing(2**53 + 1, "int64"), "past 2^53"),
    ],
    ids=lambda value: "" if value.startswith("exec:") else value,
)
def test_an_answer_that_does_not_fit_is_an_error(system, message):
    done = run("compare", system, system)
    assert done.returncode == 2
    assert message in done.stderr
