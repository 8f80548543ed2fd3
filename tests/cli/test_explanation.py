"""Which entries of two models differ, and what each does."""

import copy
import json
from random import Random

import pytest
from harness import SHARED, Page, needs_shared, result_of, run, shared_table
from reference import Tables, divergence, random_tables, scaled

PATIENT = "--time-limit=200"


def explained(first, second, tmp_path, *options):
    paths = first.write(tmp_path / "a.json"), second.write(tmp_path / "b.json")
    return result_of("diff", *paths, "--horizon=4", PATIENT, *options)["explanation"]


def row_shares(entries):
    shares = {}
    for entry in entries:
        key = entry["table"], entry["state"], entry["action"]
        shares[key] = shares.get(key, 0) + entry["share"]
    return shares


def with_transitions_moved(model, key, step):
    """More chance of the row's first next state, and the same observations on each arrival."""
    changed = copy.deepcopy(model)
    favoured = next(iter(model.steps[key]))[0]
    changed.steps[key] = scaled(
        {to: chance * (1 + step * (to[0] == favoured)) for to, chance in model.steps[key].items()}
    )
    return changed


@pytest.mark.parametrize("seed", range(6))
def test_small_changes_share_as_the_derivatives_do(seed, tmp_path):
    """The divergence is quadratic in small changes, so by Euler its derivatives sum to twice it."""
    random = Random(seed)
    first = random_tables(random, actions=1, outcomes=12)
    keys = list(first.steps)
    sizes = [random.uniform(-1e-4, 1e-4) for _ in keys]

    def moved(scales):
        model = first
        for key, size, scale in zip(keys, sizes, scales, strict=True):
            model = with_transitions_moved(model, key, size * scale)
        return model

    second = moved([1, 1, 1])
    random.shuffle(second.states)
    shares = row_shares(explained(first, second, tmp_path)["ranked"])
    for key in keys:
        more, less = (
            divergence(first, moved([1 + nudge * (each == key) for each in keys]), 4)
            for nudge in (0.1, -0.1)
        )
        expected = (more - less) / 0.2 / (2 * divergence(first, second, 4))
        assert shares[("transition", *key)] == pytest.approx(
            expected, abs=2e-3 * max(1, abs(expected))
        )


def fork(left, twin, lost, start=0.5):
    """Two coins, of which the right has a twin, and a state that nothing leads to."""

    def toss(state, heads):
        return {(state, "<h>"): heads, (state, "t"): 1 - heads}

    steps = {
        ("left", "go"): toss("left", left),
        ("right", "go"): {("right", "t"): 1 - twin, ("twin", "t"): twin},
        ("twin", "go"): {("twin", "t"): 1},
        ("lost", "go"): toss("lost", lost),
    }
    states = ["left", "right", "twin", "lost"]
    return Tables(states, ["go"], ["<h>", "t"], {"left": start, "right": 1 - start}, steps)


def test_harmless_changes_are_set_apart(tmp_path):
    found = explained(fork(0.5, 0.1, 0.5), fork(0.6, 0.9, 0.1), tmp_path)
    assert [(e["table"], e["next_state"], e["share"]) for e in found["ranked"]] == [
        ("observation", "left", pytest.approx(0.5))
    ] * 2
    assert {(e["table"], e["state"] or e["next_state"]) for e in found["harmless"]} == {
        ("transition", "right"),
        ("observation", "lost"),
    }
    same = explained(fork(0.5, 0.1, 0.5), fork(0.5, 0.9, 0.1), tmp_path)
    assert (same["ranked_count"], same["harmless_count"]) == (0, 4)


def test_the_start_has_its_share(tmp_path):
    """The first step shows heads with 0.5 * 0.5 against 0.75 * 0.6."""
    found = explained(fork(0.5, 0.1, 0.5), fork(0.6, 0.1, 0.5, start=0.75), tmp_path, "--horizon=1")
    assert row_shares(found["ranked"]) == {
        ("start", "left", None): pytest.approx(0.25 * 0.5 / 0.2 / 2),
        ("start", "right", None): pytest.approx(0.25 * 0.5 / 0.2 / 2),
        ("observation", None, "go"): pytest.approx(0.75 * 0.1 / 0.2),
    }


def test_an_observation_at_reset(tmp_path):
    paths = [fork(0.5, 0.1, 0.5).write(tmp_path / name) for name in ("a.json", "b.json")]
    for path, chance in zip(paths, (0.5, 0.25), strict=True):
        model = json.loads(path.read_text())
        del model["start"]
        model["reset"] = [
            {"observation": "<h>", "probability": chance, "start": {"left": 1}},
            {"observation": "t", "probability": 1 - chance, "start": {"left": 1}},
        ]
        path.write_text(json.dumps(model))
    ranked = result_of("diff", *paths, PATIENT)["explanation"]["ranked"]
    assert [
        (e["table"], e["state"], e["observation"], e["second"], e["share"]) for e in ranked
    ] == [
        ("start", "left", "<h>", 0.25, pytest.approx(0.5)),
        ("start", "left", "t", 0.75, pytest.approx(0.5)),
    ]
    assert run("diff", *paths, PATIENT, f"--report={tmp_path / 'page'}").returncode == 1
    page = Page((tmp_path / "page").read_text())
    assert "start in left, showing <h>" in page.text
    assert "h" not in page.tags


@needs_shared
def test_swapped_entries_come_first(tmp_path):
    rows = [row for row in shared_table("cases/divergence.tsv") if ".swap-" in row["second"]]
    for row in rows:
        paths = [SHARED / "cases" / row[side] for side in ("first", "second")]
        found = result_of("diff", *paths, "--early-stop", PATIENT)["explanation"]
        entries = found["harmless" if row["shortest_witness"] == "none" else "ranked"]
        assert found["ranked_count"] + found["harmless_count"] == len(entries) == 2, row
        assert entries[0]["table"] == row["second"].split("swap-")[1].removesuffix(".pomdp")
        assert entries[0]["first"] == pytest.approx(entries[1]["second"])
        assert entries[0]["second"] == pytest.approx(entries[1]["first"])
        assert sum(entry["share"] for entry in entries) == pytest.approx(len(found["ranked"]) / 2)
