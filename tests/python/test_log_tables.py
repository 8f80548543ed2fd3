"""A table's columns and values mean the same in a frame and in each kind of file."""

import datetime
import decimal
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from test_values import Shows

import tracegap


def verdict(*sides, **options):
    return tracegap.compare(*sides, alpha=1e-4, progress=False, **options).verdict


def visits(values=("a", "b", "c"), seed=0):
    chosen = np.random.default_rng(seed).integers(len(values), size=600)
    return pd.DataFrame(
        {"episode": np.arange(600) // 3, "observation": [values[i] for i in chosen]}
    )


def is_step_for_step(first, second, **options):
    result = tracegap.compare(first, second, progress=False, **options)
    return result.verdict == "undetected" and result.logs.steps_compared == result.logs.steps


@pytest.mark.parametrize(
    "values",
    [
        [" the", "the", "the "],
        [1e-05, 0.5, 3.0],
        [True, False],
        [[0, 1], [1, 0]],
        [np.array([0.0, 1.5]), np.array([10.0, 0.0])],
        [np.eye(2, dtype=int), np.ones((2, 2), int)],
        [(np.int64(0), np.True_), (np.int64(1), np.False_)],
        [("left", 1), ("go on", 2)],
        [{"y": 1, "x": (2, 3)}, {"y": 0, "x": (3, 2)}],
        [((1, 2), (), (3,)), ((1,), (2,), (3,))],
    ],
    ids=str,
)
def test_a_value_is_one_symbol_in_a_frame_its_files_and_a_simulator(values, tmp_path):
    frame = visits(values)
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert len(tracegap.read_log(tmp_path / "a.csv").observations) == len(values)
    assert is_step_for_step(frame, tmp_path / "a.csv")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    assert is_step_for_step(frame, tmp_path / "a.jsonl")
    frame.assign(episode=np.arange(600) // 2).to_csv(tmp_path / "b.csv", index=False)
    live = Shows(lambda rng, _: values[rng.integers(len(values))])
    named = tracegap.adapters.name_of
    assert verdict(tmp_path / "b.csv", live, discretize=named) == "undetected"


def typed(path, *cells, header="observation"):
    rows = "".join(f"{i};{cells[i % len(cells)]}\n" for i in range(600))
    path.write_text(f"episode;{header}\n{rows}")
    return path


@pytest.mark.parametrize("spelt", ["0.50", ".5", "5e-1", "+0.5", "0,5", "5.0E-01"])
@pytest.mark.parametrize(("header", "rest"), [("observation", ""), ("obs_0;obs_1", ";7")])
def test_a_number_is_itself_however_it_is_spelt(spelt, header, rest, tmp_path):
    clean = typed(tmp_path / "a.csv", f"0.5{rest}", f"2{rest}", header=header)
    assert is_step_for_step(
        clean, typed(tmp_path / "b.csv", spelt + rest, f"2e0{rest}", header=header)
    )


@pytest.mark.parametrize("spelt", ["1,500", "1.500", "1,500.25", "1.500,25", "1 500", "(5)"])
@pytest.mark.parametrize(("header", "rest"), [("observation", ""), ("obs_0;obs_1", ";7")])
def test_a_number_with_two_readings_is_refused(spelt, header, rest, tmp_path):
    with pytest.raises(tracegap.InputError, match=re.escape(spelt)):
        tracegap.read_log(typed(tmp_path / "a.csv", spelt + rest, f"2{rest}", header=header))


def test_a_word_among_real_numbers_is_refused_at_its_line(tmp_path):
    with pytest.raises(tracegap.InputError, match=r"a\.csv:3: the observation 'n/a'"):
        tracegap.read_log(typed(tmp_path / "a.csv", "0.1", "n/a", *map(str, np.arange(600) + 0.5)))


def test_actions_match_whatever_spaces_one_log_has_round_them(tmp_path):
    clean = typed(tmp_path / "a.csv", "go;x", "stay;x", header="action;observation")
    padded = typed(tmp_path / "b.csv", "go;x", "stay ;x", header="action;observation")
    assert is_step_for_step(clean, padded)


def test_pairs_are_not_taken_for_one_number(tmp_path):
    with pytest.raises(tracegap.InputError, match="one number or two"):
        tracegap.read_log(typed(tmp_path / "a.csv", "3,1", "3,10"))


@pytest.mark.parametrize("slip", ["pay ", " pay", "Pay"])
def test_a_slip_in_typing_gives_no_difference(slip, tmp_path):
    clean = typed(tmp_path / "a.csv", "pay", "pay", "go")
    result = tracegap.compare(clean, typed(tmp_path / "b.csv", "pay", slip, "go"))
    assert (result.verdict, f"'{slip}'" in result.shortfall) == ("undecided", True)
    assert verdict(clean, tmp_path / "b.csv", observations=["pay"]) == "different"


MOVES = np.random.default_rng(1).choice(["L", "R"], 600)


@pytest.mark.parametrize(
    ("column", "cells", "remedy"),
    [
        ("button", MOVES, "action=button"),
        ("chosenAction", ["L"] * 600, "action=chosenAction"),
        ("torque", np.random.default_rng(1).normal(size=600), "action=torque"),
        ("obs_extra", [0] * 600, "observation=observation+obs_extra"),
        ("logged", pd.date_range("2024", periods=600)[::-1], "time=logged"),
        ("tick", -np.arange(600), "time=tick"),
        ("created", 1_700_000_000 - np.arange(600), "time=created"),
        ("run", np.arange(600) % 2, "episode=episode+run"),
        ("r", [1] * 600, "reward=r"),
    ],
)
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_spare_column_that_could_matter_is_asked_about(column, cells, remedy, is_saved, tmp_path):
    frame = visits().assign(**{column: cells})
    frame.to_csv(tmp_path / "a.csv")

    def read(**options):
        if is_saved:
            return tracegap.read_log(tmp_path / "a.csv", **options)
        return tracegap.as_log(frame, **options)

    with pytest.raises(tracegap.InputError) as raised:
        read()
    taken, left = re.findall('columns="(.*?)"', str(raised.value))
    assert taken == remedy
    assert read(columns=taken, layout="after").steps == 600
    assert is_step_for_step(read(columns=left), visits())


def test_columns_that_are_plainly_unused_may_hold_anything():
    rng = np.random.default_rng(0)
    frame = visits().assign(
        row=np.arange(600),
        wall=pd.date_range("2024", periods=600, freq="s"),
        worker=np.arange(600) // 3 % 4,
        log_prob=rng.normal(size=600),
        info=[{"lives": i % 2, "at": object()} for i in range(600)],
        uuid=[rng.bytes(8).hex() for _ in range(600)],
        note=[decimal.Decimal(i % 5) for i in range(600)],
        born=datetime.date(2024, 1, 1),
        span=pd.Interval(0, 1),
    )
    assert is_step_for_step(frame, visits())


def cases(time):
    """Each is open, check, close."""
    steps = [(case, i) for case in range(100) for i in range(3)]
    return pd.DataFrame(
        [{"case": case, "activity": ("open", "check", "close")[i]} | time(i) for case, i in steps]
    )


@pytest.mark.parametrize(
    "time",
    [
        lambda i: {"timestamp": 1_700_000_000_000_000_000 + i},
        lambda i: {"timestamp": pd.Timestamp("2024-03-01", tz="CET") + pd.Timedelta(i, "ns")},
        lambda i: {"time": pd.Timedelta(i, "s")},
        lambda i: {"date": datetime.date(2024, 1, 30) + datetime.timedelta(i)},
        lambda i: {"date": f"2024-01-0{i + 1}", "time": f"1{3 - i}:00"},
    ],
)
def test_any_time_puts_a_shuffled_table_in_order(time, tmp_path):
    shuffled = cases(time).sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv", index=False)
    for log in (shuffled, tmp_path / "a.csv"):
        assert is_step_for_step(log, cases(lambda _: {}))


def test_a_year_of_two_digits_may_come_first():
    with pytest.raises(tracegap.InputError, match="year first or last"):
        tracegap.as_log(cases(lambda i: {"date": ("24-01-30", "24-01-31", "24-02-01")[i]}))


def test_ties_have_no_order_in_a_table_that_has_none():
    newest_first = cases(lambda i: {"date": f"2024-01-0{1 + i // 2}"})[::-1]
    with pytest.raises(tracegap.InputError, match='columns="time=date"'):
        tracegap.as_log(newest_first)
    log = tracegap.as_log(newest_first, columns={"time": "date"})
    assert log.first_steps == "99: check; open; close"


def write_workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Visits in May"


WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "npz": lambda frame, path: np.savez(path, **{name: list(frame[name]) for name in frame}),
    "xlsx": write_workbook,
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "lines.json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize("values", [("a", "NA", " a"), ([0, 1.5], [2, 0])], ids=str)
def test_other_kinds_of_file(ending, values, tmp_path):
    path = tmp_path / f"a.{ending}"
    WRITERS[ending](visits(values), path)
    assert is_step_for_step(path, visits(values))


def test_the_packages_command_reads_them_too(tmp_path):
    visits().to_parquet(tmp_path / "a.parquet")
    WRITERS["npz"](visits("aab", 1), tmp_path / "b.npz")
    (tmp_path / "broken.parquet").write_text("episode,observation\n")

    def run(*arguments):
        command = [sys.executable, "-m", "tracegap", *arguments, "--json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    rows = json.loads(run("matrix", "a.parquet", "b.npz", "broken.parquet").stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["different", None, None]
    assert "broken.parquet: cannot read it" in rows[1]["error"]
    visits().rename(columns={"observation": "seen"}).to_parquet(tmp_path / "c.parquet")
    assert "--columns observation=NAME" in run("diff", "a.parquet", "c.parquet").stderr


def test_a_matrix_of_frames():
    rows = tracegap.matrix([visits(), visits(seed=1), visits("aab")]).rows
    assert [row.verdict for row in rows] == ["undetected", "different", "different"]
