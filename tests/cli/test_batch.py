import csv
import json
import os
import resource
import shutil

import pytest
from harness import (
    EXAMPLES,
    SHARED,
    TIGERS,
    assert_refused,
    killed_part_way,
    lines_in,
    needs_shared,
    result_of,
    run,
    under_mpi,
)

HEADER = ["first", "second", "horizon", "gamma", "seed", "owner"]
ROWS = [
    ["tiger-85.pomdp", "tiger-75.pomdp", "3", "0.5", "1", "a, b"],
    ["maze.pomdp", "maze-sticky.pomdp", "", "", "2", "=1+1"],
    ["tiger-85.pomdp", "tiger-85.pomdp", "4", "1", "3", ""],
]
# At a fifth of this, the mazes are told apart with only two seeds in three.
QUICK = "--episodes=1e5"


def manifest(folder, rows=ROWS, header=HEADER, encoding="utf-8", **dialect):
    for model in EXAMPLES.glob("*.pomdp"):
        if not (folder / model.name).exists():
            shutil.copy(model, folder)
    with (folder / "pairs.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return folder / "pairs.csv"


def batch(path, output, *options):
    return json.loads(run("batch", path, "-o", output, "--json", QUICK, *options).stdout)


def test_a_row_has_the_answer_of_compare(tmp_path):
    assert run("batch", manifest(tmp_path), "-o", tmp_path / "out", QUICK).returncode == 1
    for cells, line in zip(ROWS, lines_in(tmp_path / "out"), strict=True):
        options = [
            f"--{name}={cell}" for name, cell in zip(HEADER[2:5], cells[2:5], strict=True) if cell
        ]
        alone = result_of("compare", *(tmp_path / name for name in cells[:2]), QUICK, *options)
        for field in alone.keys() - {"seconds", "device", "device_detail", "notes"}:
            assert line[field] == alone[field]
        assert [line["first"], line["second"], line["extra"]] == [*cells[:2], {"owner": cells[5]}]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheets_manifest_gives_the_same_rows(delimiter, quoting, tmp_path):
    batch(manifest(tmp_path, lineterminator="\n"), tmp_path / "clean")
    rows = [[cell.replace("0.5", "0,5") for cell in row] for row in ROWS]
    saved = [
        [],
        ["First", " SECOND", "Horizon", "Gamma", "Seed", "owner"],
        rows[0],
        [""] * 6,
        *rows[1:],
        [],
    ]
    batch(
        manifest(tmp_path, saved, ["My pairs"], "utf-8-sig", delimiter=delimiter, quoting=quoting),
        tmp_path / "saved",
    )
    assert lines_in(tmp_path / "saved") == lines_in(tmp_path / "clean")


def test_a_bad_row_is_recorded_and_the_rest_go_on(tmp_path):
    bad = [["gone.pomdp", "maze.pomdp"], [*ROWS[0][:2], "soon"], ["maze.pomdp", "tiger-85.pomdp"]]
    assert (
        run("batch", manifest(tmp_path, bad + ROWS), "-o", tmp_path / "out", QUICK).returncode == 2
    )
    lines = lines_in(tmp_path / "out")
    for line, cause in zip(lines, ["gone.pomdp", "pairs.csv:3", "listen"], strict=False):
        assert cause in line["error"]
    assert [line["verdict"] for line in lines[3:]] == ["different", "different", "undetected"]


def test_a_rerun_does_only_what_is_missing_or_changed(tmp_path):
    path, output = manifest(tmp_path), tmp_path / "out"
    assert batch(path, output)["reused"] == 0
    whole = lines_in(output)
    assert batch(path, output)["reused"] == 3
    output.write_text(output.read_text()[:-40])
    assert batch(path, output)["reused"] == 2
    assert lines_in(output) == whole
    shutil.copy(tmp_path / "tiger-85.pomdp", tmp_path / "tiger-75.pomdp")
    assert batch(path, output)["reused"] == 2
    assert lines_in(output)[0]["verdict"] == "undetected"
    assert lines_in(tmp_path / "out.superseded") == whole[:1]
    assert batch(path, output, "--alpha=0.1")["reused"] == 0


def test_another_file_is_never_overwritten(tmp_path):
    (tmp_path / "out").write_text("my notes\n")
    assert_refused(
        run("batch", manifest(tmp_path), "-o", tmp_path / "out"), "out:1:", "left as it is"
    )
    assert (tmp_path / "out").read_text() == "my notes\n"


def test_a_full_disk_leaves_the_finished_rows(tmp_path):
    path, output = manifest(tmp_path), tmp_path / "out"
    assert_refused(run("batch", path, "-o", "/dev/full", QUICK), "No space left")
    done = run(
        "batch",
        path,
        "-o",
        output,
        QUICK,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
    )
    assert_refused(done, "cannot write", "finished rows are kept")
    finished = output.read_text().count("\n")
    assert 0 < finished < len(ROWS)
    assert batch(path, output)["reused"] == finished


@pytest.mark.parametrize("source", ["own", pytest.param("public", marks=needs_shared)])
@pytest.mark.parametrize("way", ["killed", "mpi"])
def test_the_rows_are_the_same_however_they_are_run(source, way, tmp_path):
    rows = [[*row[:4], seed] for seed in range(12) for row in ROWS]
    path = manifest(tmp_path, rows) if source == "own" else SHARED / "cases/divergence.tsv"
    batch(path, tmp_path / "alone", "--jobs=1")
    if way == "mpi":
        done = under_mpi(3, "batch", path, "-o", tmp_path / "out", QUICK)
        assert done.returncode == 1
        assert "took no part" not in done.stderr
    else:
        finished = killed_part_way(tmp_path / "out", "batch", path, QUICK)
        assert batch(path, tmp_path / "out")["reused"] == finished
    assert lines_in(tmp_path / "out") == lines_in(tmp_path / "alone")
    assert len(lines_in(tmp_path / "out")) == (36 if source == "own" else 55)


def test_a_fault_under_mpi_is_reported_and_ends_every_rank(tmp_path):
    done = under_mpi(2, "batch", tmp_path / "gone.csv")
    assert done.returncode == 2
    assert done.stderr.count("gone.csv: cannot read it") == 1


def test_matrix_shares_alpha_among_the_pairs():
    result = json.loads(
        run("matrix", *TIGERS, os.path.relpath(TIGERS[0]), QUICK, "--alpha=0.03", "--json").stdout
    )
    assert [row["verdict"] for row in result["rows"]] == ["different", "undetected", "different"]
    alone = result_of("compare", *TIGERS, QUICK, "--alpha=0.01")
    assert result["rows"][0]["alpha"] == pytest.approx(0.01)
    assert result["rows"][0]["p_adjusted"] == pytest.approx(3 * alone["p_value"], abs=0)


@pytest.mark.parametrize("command", ["batch", "matrix"])
def test_a_row_of_diff_gets_the_budget_and_the_device(command, tmp_path):
    pair = [EXAMPLES / name for name in ROWS[1][:2]]
    operands = pair if command == "matrix" else [manifest(tmp_path, [pair], HEADER[:2])]
    options = ["--histories=30", "--device=cpu", "--horizon=4"]
    [row] = json.loads(run(command, *operands, "--diff", *options, "--json").stdout)["rows"]
    alone = result_of("diff", *pair, *options)
    for field in ("histories", "device", "stopped", "divergence"):
        assert row[field] == alone[field]
    assert_refused(run(command, *operands, *options), "--histories needs --diff")
