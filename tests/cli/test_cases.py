"""Pairs of public models whose divergence a separate exact solver has computed."""

import itertools
import json
import statistics
import subprocess

import pytest
from harness import EXECUTABLE, SHARED, needs_shared, result_of, run, shared_table

pytestmark = needs_shared
CORPUS = SHARED / "corpus" / "pomdp"


def rows_where(wanted):
    return [row for row in shared_table("cases/divergence.tsv") if wanted(float(row["divergence"]))]


def compare(row, *options):
    models = [SHARED / "cases" / row[side] for side in ("first", "second")]
    return result_of(
        "compare", *models, "--horizon", row["horizon"], "--gamma", row["gamma"], *options
    )


@pytest.mark.parametrize("steering", [["--black-box"], pytest.param([], marks=pytest.mark.full)])
def test_estimates_reach_the_exact_values(steering):
    ratios = {
        row["second"]: compare(row, "--episodes=1e7", *steering)["divergence"]
        / float(row["divergence"])
        for row in rows_where(lambda exact: exact >= 1e-4)
    }
    assert len(ratios) == 37
    assert 0.98 <= statistics.mean(ratios.values()) <= 1.02
    assert {name: ratio for name, ratio in ratios.items() if not 0.85 <= ratio <= 1.2} == {}


@pytest.mark.full
def test_estimates_reach_the_exact_values_of_fresh_pairs(tmp_path):
    """The learner was tuned on the table's pairs, and never on these."""
    horizons = {row["first"]: row["horizon"] for row in rows_where(lambda _: True)}
    kinds = ["swap-transition", "swap-observation", "spread-transitions", "spread-observations"]
    ratios = []
    for seed, (first, kind) in enumerate(itertools.product(horizons, kinds), start=1000):
        pair = [SHARED / "cases" / first, tmp_path / "changed.pomdp"]
        assert (
            run("perturb", pair[0], "--kind", kind, "--seed", seed, "-o", pair[1]).returncode == 0
        )
        exact = result_of("exact", *pair, "--horizon", horizons[first])["divergence"]
        if exact < 1e-4:
            continue
        result = result_of(
            "compare",
            *pair,
            "--horizon",
            horizons[first],
            "--episodes=1e7",
            "--alpha=1e-6",
            "--black-box",
        )
        assert result["interval"][0] <= exact
        ratios.append(result["divergence"] / exact)
    print(len(ratios), "pairs:", statistics.mean(ratios), min(ratios), max(ratios))
    assert len(ratios) >= 25
    assert 0.98 <= statistics.mean(ratios) <= 1.02
    assert min(ratios) >= 0.85


def test_early_stops_come_early():
    rows = rows_where(lambda exact: exact >= 1e-4)
    results = [
        compare(row, "--early-stop", "--black-box", "--seed", seed)
        for row in rows
        for seed in range(8)
    ]
    assert {result["verdict"] for result in results} == {"different"}
    assert statistics.median(result["episodes"] for result in results) <= 1500
    assert all(result["witness"]["p_first"] != result["witness"]["p_second"] for result in results)


def test_steering_finds_every_divergence_above_1e_5():
    rows = rows_where(lambda exact: exact > 1e-5)
    assert len(rows) == 39
    assert [row["second"] for row in rows if compare(row)["verdict"] != "different"] == []


def test_steering_finds_what_takes_many_particular_steps(tmp_path):
    """`exact` puts these at 0.0018 or more, and at 2.8e-5 to 3.6e-5."""
    aloha, changed = CORPUS / "cassandra/aloha.10.pomdp", tmp_path / "changed.pomdp"
    assert run("perturb", aloha, "--kind=swap-observation", "-o", changed).returncode == 0
    mit = [CORPUS / "cassandra/mit.pomdp", SHARED / "cases/models/mit.swap-transition.pomdp"]
    for pair, exact in (([aloha, changed], 0.0018), (mit, 2.8e-5)):
        result = result_of("compare", *pair)
        assert result["verdict"] == "different"
        assert result["divergence"] > exact / 2


def test_pairs_without_a_divergence_are_undetected():
    rows = rows_where(lambda exact: exact == 0)
    assert {compare(row, "--alpha=1e-6", "--black-box")["verdict"] for row in rows} == {
        "undetected"
    }


@pytest.mark.parametrize(
    ("first", "second", "exact"),
    [
        ("hallway.pomdp", "gym-pomdps/hallway.pomdp", 0),
        ("aloha.10.pomdp", "nova/aloha_10.pomdp", 0),
        ("mit.pomdp", "nova/mit.pomdp", 0),
        ("cheese.95.pomdp", "lambda-discrepancy/cheese.95.POMDP", 0.02223),
        ("network.pomdp", "lambda-discrepancy/network.POMDP", 0.2977537609),
        ("mcc-example1.pomdp", "cassandra/mcc-example2.pomdp", 0.008227307954),
    ],
)
def test_real_pairs(first, second, exact):
    result = result_of(
        "compare", CORPUS / "cassandra" / first, CORPUS / second, "--horizon", 3, "--alpha", "1e-6"
    )
    assert result["verdict"] == ("different" if exact else "undetected")
    assert result["interval"][0] <= exact <= result["interval"][1]


def test_the_whole_process_stays_under_max_memory():
    models = [
        CORPUS / "cassandra/hallway.pomdp",
        SHARED / "cases/models/hallway.split-states.pomdp",
    ]
    command = [
        EXECUTABLE,
        "compare",
        *models,
        "--episodes=1e7",
        "--max-memory=64M",
        "--device=cpu",
        "--json",
    ]
    done = subprocess.run(
        ["time", "-f", "%M", *command], capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout)["memory_limited"]
    assert int(done.stderr.split()[-1]) < 64 * 1024
