import csv
import itertools
import json
import math
import re
import statistics

import pytest
from harness import (
    EXAMPLES,
    TIGERS,
    Page,
    assert_refused,
    killed_part_way,
    lines_in,
    result_of,
    run,
    under_mpi,
)

KINDS = ["swap-transition", "swap-observation", "spread-transitions", "spread-observations"]
TIGER = TIGERS[0]
MAZE = EXAMPLES / "maze.pomdp"
# With one state, it has no transition to change.
COIN = "states: 1\nactions: toss\nobservations: heads tails\nT: * identity\nO: toss\n0.75 0.25\n"


def swept(*arguments):
    return json.loads(run("sweep", *arguments, "--json").stdout)


def keys_of(result):
    return [(row["kind"], row["strength"], row["seed"]) for row in result["rows"]]


def test_the_default_is_the_papers_experiment():
    assert keys_of(swept(TIGER, "--horizon=2")) == list(itertools.product(KINDS, [1], range(10)))


@pytest.mark.parametrize(
    "options", [[], ["--measure=kl"], ["--within=0.01", "--ignore-rewards"], ["--histories=20"]]
)
def test_a_row_is_perturb_and_then_diff(options, tmp_path):
    options = ["--horizon=3", "--tolerance=0", "--device=cpu", *options]
    result = swept(MAZE, "--strengths=1,0.125", "--seeds=2", "--diff", *options)
    assert keys_of(result) == list(itertools.product(KINDS, [1, 0.125], range(2)))
    copy = tmp_path / "copy.json"
    for row in result["rows"]:
        change = [f"--{name}={row[name]}" for name in ("kind", "strength", "seed")]
        assert run("perturb", MAZE, *change, "-o", copy).returncode == 0
        alone = result_of("diff", MAZE, copy, *options)
        assert alone.keys() - row.keys() == {"device_detail"}
        for field in ("verdict", "proved", "stopped", "device", "measure"):
            assert row[field] == alone[field]
        if "--histories=20" in options:
            assert row["histories"] == alone["histories"]
        numbers = [[float(bound) for bound in each["interval"]] for each in (row, alone)]
        assert numbers[0] == pytest.approx(numbers[1], rel=1e-9, abs=1e-12)


def test_a_sampled_row_names_the_seed_of_its_copy():
    options = ["--kinds=spread-observations", "--seeds=2", "--black-box", "--episodes=1e4"]
    assert [row["seed"] for row in swept(TIGER, *options, "--seed=7")["rows"]] == [0, 1]


def test_a_kind_with_nothing_to_change_fails_only_its_rows(saved):
    options = ["--kinds=swap-transition,swap-observation", "--strengths=0.5,1", "--seeds=3"]
    arguments = [saved(COIN), *options, "--horizon=1", "--measure=tv"]
    result = swept(*arguments)
    assert all("no distribution" in row["error"] for row in result["rows"][:6])
    # The chance of heads goes from 0.75 to 0.5, and then to 0.25.
    assert [row["divergence"] for row in result["rows"][6:]] == pytest.approx(
        [0.25] * 3 + [0.5] * 3
    )
    done = run("sweep", *arguments)
    assert done.returncode == 2
    assert done.stdout.count("6 rows of swap-transition failed") == 1


def test_the_outputs_sum_up_the_rows(tmp_path):
    files = ["-o", tmp_path / "out", "--csv", tmp_path / "csv", "--report", tmp_path / "html"]
    done = run("sweep", TIGER, "--strengths=0.01,0.1", "--seeds=4", "--horizon=2", *files)
    assert done.returncode == 1
    rows = lines_in(tmp_path / "out")
    page = (tmp_path / "html").read_text()
    lines = [line.split() for line in done.stdout.splitlines()]
    medians = []
    for (kind, strength), group in itertools.groupby(rows, lambda r: (r["kind"], r["strength"])):
        values = [row["divergence"] for row in group]
        medians.append(statistics.median(values))
        cells = [f"{value:.3g}" for value in (min(values), medians[-1], max(values))]
        assert [kind, str(strength), "4", "of", "4", *cells] in [line[:8] for line in lines]
        assert "\n".join([kind, str(strength), "4 of 4", *cells]) in Page(page).text
    points = " ".join(re.findall(r'<polyline points="(.*?)"', page)).split()
    heights = [float(point.split(",")[1]) for point in points]
    assert statistics.correlation(heights, list(map(math.log, medians))) < -0.9999
    with (tmp_path / "csv").open() as file:
        table = list(csv.DictReader(file))
    for name in ("kind", "strength", "seed", "divergence", "histories"):
        assert [type(rows[0][name])(line[name]) for line in table] == [row[name] for row in rows]


def test_the_page_draws_zero_and_infinity_and_keeps_names_as_text(tmp_path):
    model = tmp_path / '"><img src=x>'
    model.write_text(MAZE.read_text())
    run("sweep", model, "--horizon=1", "--measure=kl", "--report", tmp_path / "html")
    html = (tmp_path / "html").read_text()
    page = Page(html)
    assert "img" not in page.tags
    assert model.name in page.text
    chart = html[html.index("<svg") : html.index("</svg>")]
    assert {"0", "∞"} <= set(Page(chart).text.split())
    assert not re.search(r"nan|inf\b", chart)


def test_a_wider_sweep_does_only_the_new_rows(tmp_path):
    model = tmp_path / "tiger.pomdp"
    model.write_bytes((EXAMPLES / "tiger-85.pomdp").read_bytes())
    common = [model, "--horizon=2", "-o", tmp_path / "out"]
    assert swept(*common, "--seeds=2", "--strengths=0.5")["reused"] == 0
    wider = ["--seeds=3", "--strengths=0.25,0.5"]
    result = swept(*common, *wider)
    assert result["reused"] == 8
    assert keys_of(result) == list(itertools.product(KINDS, [0.25, 0.5], range(3)))
    assert swept(*common, *wider, "--device=cpu", "--jobs=2")["reused"] == 24
    model.write_bytes((EXAMPLES / "tiger-75.pomdp").read_bytes())
    assert swept(*common, *wider)["reused"] == 0
    assert swept(*common, *wider, "--histories=100")["reused"] == 0


@pytest.mark.parametrize("way", ["killed", "mpi", "pieces"])
def test_the_rows_are_the_same_however_they_are_run(way, tmp_path):
    # Without a budget, the clock decides which search goes first.
    budget = ["--horizon=3", "--tolerance=0", "--histories=1000"]
    arguments = ["sweep", MAZE, *budget, "--strengths=0.1,1", "--seeds=60"]
    run(*arguments, "-o", tmp_path / "alone")
    if way == "mpi":
        done = under_mpi(3, *arguments, "-o", tmp_path / "out")
        assert done.returncode == 1
        assert "Rank" not in done.stderr
    elif way == "killed":
        # So many seeds that it cannot end first. One job takes them in order.
        finished = killed_part_way(tmp_path / "out", *arguments, "--seeds=10000", "--jobs=1")
        assert swept(*arguments[1:], "-o", tmp_path / "out")["reused"] == min(finished, 60)
    else:
        run(*arguments, "--jobs=7", "--threads=1", "-o", tmp_path / "out")
    assert lines_in(tmp_path / "out") == lines_in(tmp_path / "alone")
    assert len(lines_in(tmp_path / "out")) == 480


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ("--kinds=swap-transition,shake", "--kinds needs one of swap-transition, "),
        ("--kinds=,", "--kinds needs values"),
        ("--kinds=swap-transition,swap-transition", "--kinds has a value twice"),
        ("--strengths=0.5,strong", "--strengths needs a number such as 0.5, not 'strong'"),
        ("--strengths=0.5,2", "--strengths must be above 0 and at most 1, not 2"),
        ("--strengths=0", "--strengths must be above 0"),
        ("--strengths=0.5,5e-1", "--strengths has a value twice"),
        ("--seeds=0", "--seeds must be at least 1"),
        ("--seeds=1e9", "at most 1,000,000 rows"),
        ("--histories=0", "--histories must be from 1"),
        ("--method=transitions", "gives no divergence"),
    ],
)
def test_a_bad_option_is_refused(option, phrase):
    assert_refused(run("sweep", TIGER, option), phrase)


def test_options_that_no_row_could_run_with_are_refused_once():
    assert_refused(
        run("sweep", TIGER, "--black-box", "--histories=10"), "--histories", "--black-box"
    )


def test_a_model_that_cannot_be_swept_is_refused(saved, tmp_path):
    assert_refused(run("sweep", tmp_path / "gone.pomdp"), "gone.pomdp: cannot read it")
    assert_refused(run("sweep", "exec:true"), "is a simulator")
    run("psr", TIGER, "-o", tmp_path / "psr.json")
    assert_refused(run("sweep", tmp_path / "psr.json"), "PSR")
    model = saved(COIN)
    assert_refused(run("sweep", model, "--csv", model), "--csv")
