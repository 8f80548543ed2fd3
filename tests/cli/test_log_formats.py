"""However a log is saved, it gives the same result."""

import csv
import gzip
import json
import math
import random
import unicodedata
from datetime import datetime, timedelta
from xml.sax.saxutils import quoteattr

import pytest
from harness import SHARED, TIGERS, assert_refused, needs_shared, result_of, run
from recordings import rows_of, tiger_episodes, write_table

EPISODES = tiger_episodes(0.7, 1500, 1, length=4)
ROWS = rows_of(EPISODES)


def outcome(log, *options):
    result = result_of("compare", log, TIGERS[0], *options)
    assert result["verdict"] == "different"
    # Which episode comes first, and its name, depend on the file.
    del result["logs"]["first_steps"]
    return (
        round(math.log(result["p_value"]), 6),
        result["logs"],
        result["witness"]["backing"]["matched"],
    )


@pytest.fixture
def clean(tmp_path):
    return write_table(tmp_path / "clean.csv", ROWS, lineterminator="\n")


RESAVINGS = {
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "crlf and a mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "a title": lambda text: ("Tiger runs,,\n,,\n" + text).encode(),
    "blank rows": lambda text: text.replace("\ne7,", "\n\n,,\ne7,").encode(),
    "spaces": lambda text: text.replace(",", ", ").encode(),
    "capitals": lambda text: text.replace("episode,action", "Episode ID,ACTION").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("way", RESAVINGS)
def test_tables_as_spreadsheets_save_them(clean, tmp_path, way):
    saved = tmp_path / ("saved.csv.gz" if way == "gzip" else "saved.csv")
    saved.write_bytes(RESAVINGS[way](clean.read_text()))
    assert outcome(saved) == outcome(clean)


def test_named_columns_and_quotes(clean, tmp_path):
    rows = [[seen, 'a, "b"\nc', run_id, action] for run_id, action, seen in ROWS]
    saved = write_table(
        tmp_path / "a.csv", rows, ("ear", "remark", "visit", "deed"), quoting=csv.QUOTE_ALL
    )
    named = ("--columns", "episode=visit,action=deed,observation=ear")
    assert outcome(saved, *named, "--layout", "after") == outcome(clean)
    assert_refused(run("info", saved, *named), "--layout before", "--layout after")
    assert_refused(run("info", saved), "a.csv", "--columns")


@pytest.mark.parametrize(
    "spell", [str, lambda n: str(datetime(2024, 12, 31, 23, 58) + timedelta(minutes=n))]
)
def test_times_put_rows_in_order(clean, tmp_path, spell):
    rows = [[*row, spell(i % 4)] for i, row in enumerate(ROWS)]
    random.Random(0).shuffle(rows)
    saved = write_table(tmp_path / "a.csv", rows, ("episode", "action", "observation", "time"))
    assert outcome(saved) == outcome(clean)


@pytest.mark.parametrize(
    "line",
    [
        lambda steps: steps,
        lambda steps: {"steps": [{"action": a, "observation": o} for a, o in steps]},
        lambda steps: {"actions": [a for a, _ in steps], "observations": [o for _, o in steps]},
    ],
)
def test_json_lines(clean, tmp_path, line):
    saved = tmp_path / "a.jsonl"
    saved.write_text("".join(json.dumps(line(steps)) + "\n" for steps in EPISODES))
    assert outcome(saved) == outcome(clean)


def test_xes(clean, tmp_path):
    def text(key, value):
        return f"<string key={quoteattr(key)} value={quoteattr(value)}/>"

    traces = [
        f"<trace>{text('concept:name', f'e{i}')}"
        + "".join(f"<event>{text('action', a)}{text('concept:name', o)}</event>" for a, o in steps)
        + "</trace>"
        for i, steps in enumerate(EPISODES)
    ]
    saved = tmp_path / "a.xes.gz"
    saved.write_bytes(gzip.compress(f"<?xml version='1.0'?><log>{''.join(traces)}</log>".encode()))
    assert outcome(saved, "--columns", "action=action") == outcome(clean)
    assert result_of("info", saved)["actions"] == 0


def event_log(path, events, heading=""):
    def attributes(event):
        return "".join(f"<string key='{key}' value='{value}'/>" for key, value in event.items())

    trace = "".join(f"<event>{attributes(event)}</event>" for event in events)
    path.write_text(f"<log>{heading}{f'<trace>{trace}</trace>' * 50}</log>")
    return path


EVENTS = [
    {"concept:name": "Pay", "lifecycle:transition": "COMPLETE", "time:timestamp": "2024-01-02"},
    {"concept:name": "Pay", "lifecycle:transition": "START", "time:timestamp": "2024-01-01"},
]


@pytest.mark.parametrize(
    ("heading", "steps"),
    [
        ("", "Pay (start); Pay"),
        ("<classifier keys='concept:name'/>", "Pay; Pay"),
        (
            "<classifier keys='org:resource'/>"
            "<classifier keys='concept:name lifecycle:transition'/>",
            "Pay (start); Pay",
        ),
        ("""<classifier keys="'task code' concept:name"/>""", "(7, Pay); (7, Pay)"),
        (
            "<global><string key='task code' value=''/></global><classifier keys='task code'/>",
            "7; 7",
        ),
    ],
)
def test_the_classifier_gives_the_activity(heading, steps, tmp_path):
    events = [event | {"task code": 7} for event in EVENTS]
    log = event_log(tmp_path / "a.xes", events, heading)
    assert result_of("info", log)["first_steps"] == f"0: {steps}"


def test_a_result_begins_with_how_its_logs_were_read(tmp_path):
    rows = [[0, "hear-left", "listen"], [0, "hear-right", "listen"]]
    log = write_table(tmp_path / "a.csv", rows, ("episode", "state", "action"))
    steps = "0: see hear-left; do listen, see hear-right"
    assert steps in run("diff", log, TIGERS[0]).stdout.split("Compared")[0]
    assert result_of("compare", TIGERS[0], log)["logs"]["first_steps"] == ["", steps]


def test_transitions_are_read_in_both_logs_or_neither(tmp_path):
    named = event_log(tmp_path / "a.xes", EVENTS, "<classifier keys='concept:name'/>")
    sides = named, event_log(tmp_path / "b.xes", EVENTS)
    assert_refused(run("compare", *sides), "--columns lifecycle=")
    assert result_of("compare", *sides, "--columns", "lifecycle=")["verdict"] == "undetected"


@needs_shared
@pytest.mark.parametrize(
    "twins",
    [
        ("receipt.csv", "08_receipt.xes.gz"),
        ("roadtraffic100traces.csv", "roadtraffic100traces.xes"),
    ],
)
def test_public_twins_are_equal_step_for_step(twins):
    result = result_of("compare", *[SHARED / "logs" / name for name in twins], "--complete")
    assert result["verdict"] == "undetected"
    assert result["logs"]["steps_compared"] == result["logs"]["steps"]


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1", "cp1252", "utf-16-be"])
def test_an_encoding_is_named(encoding, tmp_path):
    log = tmp_path / "a.csv"
    log.write_text("case,activity\n" + "1,caf\xe9\n" * 100_000, encoding=encoding)
    read = result_of("info", log, "--encoding", encoding)
    assert (read["observation_names"], read["steps"]) == (["caf\xe9"], 100_000)
    assert_refused(run("info", log), "UTF-16" if "16" in encoding else "--encoding")


@pytest.mark.parametrize(
    ("name", "phrase"), [("a.parquet", "Parquet"), ("a.xlsx", "workbook"), ("a.json", "records")]
)
def test_formats_that_need_python_are_named(name, phrase, tmp_path):
    (tmp_path / name).write_text('[{"case": 1, "activity": "a"}]')
    assert_refused(run("info", tmp_path / name), phrase, "pip install")


def test_a_batch_takes_logs(clean, tmp_path):
    write_table(tmp_path / "same.csv", ROWS, ("visit", "action", "observation"))
    manifest = tmp_path / "pairs.csv"
    manifest.write_text(
        f"first,second,columns\nclean.csv,same.csv,episode=visit\nclean.csv,{TIGERS[0]},\n"
    )
    arguments = "batch", manifest, "-o", tmp_path / "results.jsonl", "--json"
    rows = json.loads(run(*arguments).stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["undetected", "different"]
    write_table(tmp_path / "same.csv", ROWS[4:], ("visit", "action", "observation"))
    assert json.loads(run(*arguments).stdout)["reused"] == 1


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.csv", b"episode,action,observation\n0,listen,x\n0,,x\n0,listen,x\n", "a.csv:3"),
        ("a.csv", b"episode,observation\n0,x\n0,caf\xe9\n", "UTF-8"),
        ("a.csv", b'episode,observation\n0,x\n0,"open\n0,y\n', "a.csv:"),
        ("a.csv", b"episode,observation\n", "a.csv"),
        ("a.csv", b"episode,observation\n0,x\n#REF!,x\n", "a.csv:3"),
        ("a.csv", b"episode,observation\n0,x\nNaN,x\n", "a.csv:3"),
        ("a.jsonl", b'["x"]\n["x", \n', "a.jsonl:2"),
        ("a.jsonl", b'Runs\n["x"]\n', "a.jsonl:1: this line is not a whole JSON"),
        ("a.xes", b"<log>\n<trace>\n</log>", "a.xes:3"),
        ("a.csv.gz", gzip.compress(b"episode,observation\n" + b"0,x\n" * 999)[:-12], "a.csv.gz"),
    ],
)
def test_a_broken_log_is_refused_by_place(tmp_path, name, content, phrase):
    (tmp_path / name).write_bytes(content)
    assert_refused(run("info", tmp_path / name), phrase)


def test_a_last_column_with_no_name_is_named_as_unread(clean, tmp_path):
    rows = [[*row, i] for i, row in enumerate(ROWS)]
    saved = write_table(tmp_path / "a.csv", rows, ("episode", "action", "observation", ""))
    assert outcome(saved) == outcome(clean)
    assert "a.csv:2: a column with no name" in run("info", saved).stderr


def one_step_log(path, observations):
    return write_table(path, list(enumerate(observations)), ("case", "activity"))


def test_an_accent_is_the_same_however_it_is_composed(tmp_path):
    logs = [
        one_step_log(tmp_path / f"{form}.csv", [unicodedata.normalize(form, "café"), "tea"] * 100)
        for form in ("NFC", "NFD")
    ]
    result = result_of("compare", *logs)
    assert (result["verdict"], result["logs"]["steps_compared"]) == ("undetected", [200, 200])


@pytest.mark.parametrize("other", ["Pay bill", "pay bill.", "pay\xa0bill", "\uff50ay bill"])
def test_symbols_that_look_alike_are_named(tmp_path, other):
    first = one_step_log(tmp_path / "a.csv", ["pay bill", "tea"])
    second = one_step_log(tmp_path / "b.csv", ["pay bill", other])
    assert any("count as two" in note for note in result_of("compare", first, second)["notes"])
    assert not result_of("compare", first, first)["notes"]


def test_wide_digits_name_the_same_episode(tmp_path):
    log = tmp_path / "a.csv"
    log.write_text("case,activity\n12,a\n\uff11\uff12,b\n", encoding="utf-8")
    assert result_of("info", log)["episodes"] == 1


@pytest.mark.parametrize(
    ("rewards", "phrase"),
    [
        (["0", "(5)"], "may be negative"),
        (["0", "-1,000"], "thousands"),
        (["1,5", "1.000"], "thousands"),
        (["1,000", "0,250"], None),
        (["1.000", "(2,)"], None),
    ],
)
def test_a_reward_that_could_be_two_numbers_is_refused(tmp_path, rewards, phrase):
    rows = [[i, "a", reward] for i, reward in enumerate(rewards)]
    done = run("info", write_table(tmp_path / "a.csv", rows, ("case", "activity", "reward")))
    if phrase:
        assert_refused(done, rewards[1], phrase)
    else:
        assert done.returncode == 0


@pytest.mark.parametrize("order", [sorted, lambda rows: sorted(rows, key=lambda row: row[1])])
def test_an_episode_is_known_again_after_ids_have_only_risen(tmp_path, order):
    rows = order([[case, step, "ab"[step]] for case in range(500) for step in range(2)])
    result = result_of("info", write_table(tmp_path / "a.csv", rows, ("case", "step", "activity")))
    assert (result["episodes"], result["longest_episode"]) == (500, 2)


def test_symbols_that_differ_in_one_letter_stay_apart(tmp_path):
    names = ["a" * i + "b" + "a" * (size - i) for size in range(20) for i in range(size + 1)]
    log = one_step_log(tmp_path / "a.csv", names * 2)
    assert result_of("info", log)["observations"] == len(names)


@pytest.mark.parametrize(("fault", "phrase"), [("0,a,b,c", "cells"), ('0,"a', "never closed")])
@pytest.mark.parametrize("line", [2, 150_000, 300_002])
def test_a_fault_anywhere_in_a_large_table_is_named(tmp_path, fault, phrase, line):
    lines = ["case,activity", *[f"{i // 10},step" for i in range(300_000)]]
    lines.insert(line - 1, fault)
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_refused(run("info", tmp_path / "a.csv"), f"a.csv:{line}:", phrase)
