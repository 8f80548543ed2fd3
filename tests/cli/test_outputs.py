"""Nothing that a user has is lost, and nothing that a file holds steers the terminal."""

import json
import os
import re
import shutil
import stat
import sys

import pytest
from harness import EXAMPLES, assert_refused, run

A, B = "tiger-85.pomdp", "tiger-75.pomdp"
QUICK = "--episodes=2000"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in (A, B, "tiger_simulator.py"):
        shutil.copy(EXAMPLES / name, tmp_path)
    shutil.copy(EXAMPLES / A, tmp_path / "third.pomdp")
    (tmp_path / "link.pomdp").symlink_to(B)
    (tmp_path / "hard.pomdp").hardlink_to(tmp_path / B)
    (tmp_path / "twice.txt").write_text("listen listen\n")
    (tmp_path / "graph.pg").write_text("0 0 0 0\n")
    (tmp_path / "graph.alpha").write_text("0\n1 1\n")
    (tmp_path / "found.json").write_text('{"trace": [{"action": "listen", "observation": "x"}]}')
    (tmp_path / "pairs.csv").write_text(f"first,second\n{A},{B}\n{A},third.pomdp\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def batch(*options):
    return json.loads(run("batch", "pairs.csv", "-o", "out", QUICK, "--json", *options).stdout)


@pytest.mark.parametrize(
    "command",
    [
        f"compare {A} {B} --report ./{B}",
        f"compare {A} {B} --policy-out link.pomdp",
        f"exact {A} {B} --report hard.pomdp",
        f"evaluate {A} {B} --policy twice.txt --policy-out twice.txt",
        f"evaluate {A} {B} --policy graph.pg --report graph.alpha",
        f"replay {A} {B} --witness found.json --report found.json",
        f"convert {B} link.pomdp",
        f"perturb {A} --kind swap-observation -o {A}",
        f"minimize {A} -o {A}",
        f"psr {A} -o {A}",
        f"dual {A} -o {A}",
        f"experiments {A} -o {A}",
        f"batch pairs.csv --csv {B}",
        "batch pairs.csv --report link.pomdp",
        "batch pairs.csv -o third.pomdp",
        "batch pairs.csv --csv pairs.csv",
        f"matrix {A} {B} --csv {B}",
    ],
)
def test_no_output_overwrites_an_input(command, folder):
    before = contents(folder)
    assert_refused(run(*command.split()), "would overwrite the input")
    assert contents(folder) == before


def test_nor_the_program_of_a_simulator():
    done = run(
        "compare", A, f"exec:{sys.executable} tiger_simulator.py", "--report=tiger_simulator.py"
    )
    assert_refused(done, "--report would overwrite the input")


@pytest.mark.parametrize(
    "command",
    [
        f"compare {A} {B} --report out --policy-out ./out",
        "batch pairs.csv -o out --csv ./out",
        "batch pairs.csv --csv out --report out",
        "batch pairs.csv -o out --csv out.superseded",
    ],
)
def test_two_outputs_never_share_a_file(command, folder):
    before = contents(folder)
    assert_refused(run(*command.split()), "would both write")
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["one.html,", f"{B},"], "would overwrite the input"),
        ([",third.pomdp", ","], "would overwrite the input"),
        ([",", "pairs.csv,"], "would overwrite the input"),
        (["one.html,", "./one.html,"], "would both write"),
        (["one.html,", ",one.html"], "would both write"),
        ([",", "out,"], "would both write"),
    ],
)
def test_a_manifests_cells_are_guarded_too(cells, fault, folder):
    (folder / "pairs.csv").write_text(
        f"first,second,report,policy_out,seed\n{A},{B},{cells[0]}\n{A},third.pomdp,{cells[1]},soon\n"
    )
    before = contents(folder)
    done = run("batch", "pairs.csv", "-o", "out")
    assert_refused(done, fault)
    assert re.search("pairs.csv:[23]:", done.stderr)
    assert contents(folder) == before


def test_a_table_that_cannot_be_written_loses_no_result():
    done = run("batch", "pairs.csv", "--csv=/dev/full", QUICK, "--json")
    assert (done.returncode, len(json.loads(done.stdout)["rows"])) == (2, 2)


def test_devices_may_be_shared():
    assert run("exact", A, B, "--report=/dev/null", "--policy-out=/dev/null").returncode == 1


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_rewritten_file_keeps_its_mode(mode, folder):
    batch()
    (folder / "copy.json").touch()
    for name in ("out", "copy.json"):
        (folder / name).chmod(mode)
    assert run("convert", A, "copy.json").returncode == 0
    assert batch("--seed=1")["reused"] == 0
    for name in ("out", "out.superseded", "copy.json"):
        assert stat.S_IMODE((folder / name).stat().st_mode) == mode


def test_a_model_that_is_missing_for_one_run_costs_no_finished_row(folder):
    batch()
    finished = (folder / "out").read_text()
    (folder / "third.pomdp").rename(folder / "away")
    meanwhile = batch()
    assert (meanwhile["reused"], meanwhile["failed"]) == (1, 1)
    assert (folder / "out").read_text() == finished
    (folder / "away").rename(folder / "third.pomdp")
    assert batch()["reused"] == 2
    assert not (folder / "out.superseded").exists()


@pytest.mark.parametrize(
    ("column", "meant"),
    [("Horizons", "horizon"), ("gama", "gamma"), ("sede", "seed"), ("early stap", "early_stop")],
)
def test_a_column_one_letter_from_an_option_gets_a_note(column, meant, folder):
    (folder / "pairs.csv").write_text(f"first,second,{column},owner\n{A},{B},1,me\n")
    [note] = batch()["notes"]
    assert f"'{column}'" in note
    assert f"'{meant}'" in note


def test_an_error_names_the_option_as_its_caller_does(folder):
    assert_refused(run("compare", A, B, "--max-memory=5"), "--max-memory must be at least 1M")
    (folder / "pairs.csv").write_text(f"first,second,max_memory\n{A},{B},5\n")
    assert "pairs.csv:2: the column 'max_memory' must" in batch()["rows"][0]["error"]


@pytest.mark.parametrize(
    "command",
    [
        "info a.json",
        "compare a.json b.json --episodes=1e4",
        "exact a.json b.json",
        "equiv a.json b.json --json",
        f"equiv a.json {A}",
        "psr a.json",
        "perturb a.json --kind spread-observations",
        "experiments a.json",
        "dual a.json --depth=1",
        "homing a.json",
        "matrix a.json b.json \x1b[2J\nFORGED --episodes=1e3",
        "evaluate a.json b.json a.json --policy=twice.txt",
    ],
)
def test_control_characters_in_names_are_escaped(command, folder):
    odd = "\x1b[2J\r\x9b\u202e\nFORGED"
    for name, chance in (("a.json", 0.5), ("b.json", 0.9)):
        model = {
            "format": "tracegap-model",
            "version": 1,
            "states": [f"s{odd}", f"t{odd}"],
            "actions": [f"a{odd}"],
            "observations": [f"x{odd}", f"y{odd}"],
            "transitions": [{"state": 0, "next": [0, 1]}, {"state": 1, "next": [1, 0]}],
            "emissions": [
                {"next": 0, "observation": [chance, 1 - chance]},
                {"next": 1, "observation": [0, 1]},
            ],
        }
        if command.startswith("homing"):
            model["emissions"][0]["observation"] = [1, 0]
        (folder / name).write_text(json.dumps(model))
    done = run(*command.split(" "))
    shown = done.stdout + done.stderr
    assert "\\u001b" in shown
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|\nFORGED", shown)


@pytest.mark.parametrize(
    "launch",
    [
        "SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2",
        "SLURM_PROCID=1 SLURM_NTASKS=2",
        "PMI_RANK=0 PMI_SIZE=2",
    ],
)
def test_ranks_that_cannot_find_each_other_run_nothing(launch, folder):
    variables = dict(each.split("=") for each in launch.split())
    # Open MPI does not free all that it takes.
    environment = os.environ | variables | {"ASAN_OPTIONS": "detect_leaks=0"}
    assert_refused(run("batch", "pairs.csv", "-o", "out", env=environment), "run every row")
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    "launch",
    [
        "SLURM_PROCID=0 SLURM_NTASKS=8",
        "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1",
        "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1",
    ],
)
def test_a_lone_task_runs_every_row(launch):
    environment = os.environ | dict(each.split("=") for each in launch.split())
    done = run("batch", "pairs.csv", QUICK, "--json", env=environment)
    assert len(json.loads(done.stdout)["rows"]) == 2
