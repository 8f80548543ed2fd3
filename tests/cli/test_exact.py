import json
from random import Random

import pytest
from harness import EXAMPLES, SHARED, TIGERS, needs_shared, result_of, run, shared_table
from reference import Tables, divergence, random_tables, split_and_shuffled, tables_of

CORPUS = SHARED / "corpus" / "pomdp"


def close_to(exact):
    return pytest.approx(exact, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize(("horizon", "exact"), [(1, 0), (2, 0.01368), (10, 0.0295958995)])
def test_tigers(horizon, exact):
    result = result_of("exact", *TIGERS, "--horizon", horizon)
    assert result["divergence"] == close_to(exact)
    assert result["verdict"] == ("different" if exact else "undetected")


@pytest.mark.parametrize("seed", range(12))
def test_properties_of_random_models(seed, tmp_path):
    random = Random(seed)
    models = [random_tables(random, states=random.randint(1, 4)) for _ in range(2)]
    a, b = (model.write(tmp_path / name) for model, name in zip(models, "ab", strict=True))
    gamma = random.choice([0.5, 0.95, 1])
    values = [0]
    for horizon in (1, 2, 4):
        options = ["--horizon", horizon, "--gamma", gamma]
        result = result_of("exact", a, b, *options)
        low, high = result["interval"]
        expected = divergence(*models, horizon, gamma)
        assert 0 <= low <= expected <= high <= 2
        assert result["divergence"] == close_to(expected)
        assert result_of("exact", b, a, *options)["divergence"] == close_to(expected)
        assert high >= values[-1]
        values.append(low)
    simulated = result_of("compare", a, b, *options, "--episodes=1e5", "--alpha=1e-6")
    assert simulated["interval"][0] <= high

    twin = split_and_shuffled(models[0], random).write(tmp_path / "twin")
    assert result_of("exact", a, twin)["divergence"] == 0
    assert result_of("equiv", a, twin)["verdict"] == "equivalent"


def test_equivalence_without_matching_states(tmp_path):
    """One tosses the coin and shows it later; the other tosses it when it is shown."""
    symbols = ["go"], ["wait", "heads", "tails"]
    early = {
        ("start", "go"): {("heads", "wait"): 0.3, ("tails", "wait"): 0.7},
        ("heads", "go"): {("start", "heads"): 1},
        ("tails", "go"): {("start", "tails"): 1},
    }
    late = {
        ("start", "go"): {("held", "wait"): 1},
        ("held", "go"): {("start", "heads"): 0.3, ("start", "tails"): 0.7},
    }
    result = result_of(
        "equiv",
        Tables(["start", "heads", "tails"], *symbols, {"start": 1}, early).write(tmp_path / "a"),
        Tables(["start", "held"], *symbols, {"start": 1}, late).write(tmp_path / "b"),
    )
    assert result["verdict"] == "equivalent"
    assert result["traces"] > 0


def test_a_difference_behind_unlikely_steps_is_found(tmp_path):
    def fuse(name, bang):
        steps = {
            (f"s{i}", "go"): {(f"s{i + 1}", "on"): 1e-4, ("s0", "off"): 1 - 1e-4} for i in range(60)
        }
        steps["s60", "go"] = {("s0", "on"): bang, ("s0", "off"): 1 - bang}
        states = [f"s{i}" for i in range(61)]
        return Tables(states, ["go"], ["on", "off"], {"s0": 1}, steps).write(tmp_path / name)

    result = result_of("equiv", fuse("a", 0.5), fuse("b", 0.6))
    assert len(result["witness"]["trace"]) == 61
    assert result["difference"] == pytest.approx(0.1)


def test_equiv_tells_rounding_from_change(tmp_path):
    rounded = tmp_path / "rounded.pomdp"
    rounded.write_text(
        (EXAMPLES / "tiger-85.pomdp").read_text().replace("0.85 0.15", "0.850001 0.149999")
    )
    assert "rounding" in run("equiv", TIGERS[0], rounded).stdout
    assert "rounding" not in run("equiv", *TIGERS).stdout
    assert run("equiv", TIGERS[0], rounded, "--rtol", "1e-3").returncode == 0
    assert "tracegap equiv" in run("compare", TIGERS[0], rounded, "--episodes=1e3").stdout


@pytest.mark.parametrize("limit", [["--time-limit", "1e-9"], ["--max-memory", "1M"]])
def test_bounds_hold_at_a_limit(limit, tmp_path):
    random = Random(1)
    models = [random_tables(random, 4, 3, 3, outcomes=12).write(tmp_path / name) for name in "ab"]
    cut = json.loads(run("exact", *models, "--horizon", 9, "--json", *limit).stdout)
    full = result_of("exact", *models, "--horizon", 9, "--tolerance", "1e-2")
    assert cut["stopped"] == limit[0][2:]
    assert cut["interval"][0] <= full["interval"][1]
    assert full["interval"][0] <= cut["interval"][1]


def test_markov_models_of_two_orders():
    models = [EXAMPLES / f"markov-{order}.json" for order in (1, 2)]
    assert len(result_of("equiv", *models)["witness"]["trace"]) == 3
    # Two like days leave a gap of 0.1, and two unlike ones a gap of 0.3.
    expected = 2 * 0.5**2 * (0.75**2 * 2 * 0.1**2 + 0.25**2 * 2 * 0.3**2)
    assert result_of("exact", *models, "--horizon=3", "--gamma=1")["divergence"] == close_to(
        expected
    )
    assert result_of("compare", *models, "--early-stop")["verdict"] == "different"


def test_an_observation_at_reset_is_undiscounted_and_outside_the_horizon(tmp_path):
    def model(name, heads):
        reset = [
            {"observation": side, "probability": chance, "start": {side: 1}}
            for side, chance in (("heads", heads), ("tails", 1 - heads))
        ]
        sides = ["heads", "tails"]
        (tmp_path / name).write_text(
            json.dumps(
                {"format": "tracegap-model", "version": 1, "states": sides, "actions": ["look"]}
                | {"observations": sides, "reset": reset, "transitions": [{"next": [1, 0]}]}
                | {"emissions": [{"observation": [heads, 1 - heads]}]}
            )
        )
        return tmp_path / name

    arguments = [model("a", 0.5), model("b", 0.8), "--horizon=1", "--gamma=0.1"]
    expected = 0.18 + (0.4 + 0.1) * 0.18
    assert result_of("exact", *arguments)["divergence"] == close_to(expected)
    low, high = result_of("compare", *arguments, "--alpha=1e-6")["interval"]
    assert low < expected < high


@needs_shared
def test_every_public_case(tmp_path):
    rows = shared_table("cases/divergence.tsv")
    assert len(rows) == 55
    for row in rows:
        paths = [SHARED / "cases" / row[side] for side in ("first", "second")]
        bounds = result_of("exact", *paths, "--horizon", row["horizon"], "--gamma", row["gamma"])
        assert bounds["divergence"] == close_to(float(row["divergence"])), row
        witness = result_of("equiv", *paths)["witness"]
        assert (str(len(witness["trace"])) if witness else "none") == row["shortest_witness"], row
        for path, field in zip(paths if witness else [], ("p_first", "p_second"), strict=False):
            assert witness[field] == pytest.approx(
                tables_of(path, tmp_path).last_step(witness["trace"])
            )


@needs_shared
@pytest.mark.parametrize(
    ("first", "second", "length", "exact"),
    [
        ("hallway", "gym-pomdps/hallway.pomdp", 0, 0),
        ("aloha.10", "nova/aloha_10.pomdp", 0, 0),
        ("mit", "nova/mit.pomdp", 0, 0),
        ("hallway", "lambda-discrepancy/hallway.POMDP", 2, 0.0002997072817),
        ("cheese.95", "lambda-discrepancy/cheese.95.POMDP", 2, 0.02223),
        ("network", "lambda-discrepancy/network.POMDP", 1, 0.2977537609),
        ("mcc-example1", "cassandra/mcc-example2.pomdp", 1, 0.008227307954),
        ("4x4.95", "gym-pomdps/4x4.pomdp", 1, 2.87e-12),
    ],
)
def test_real_pairs(first, second, length, exact):
    paths = [CORPUS / "cassandra" / f"{first}.pomdp", CORPUS / second]
    assert result_of("exact", *paths, "--horizon", 3)["divergence"] == close_to(exact)
    witness = result_of("equiv", *paths)["witness"]
    assert (len(witness["trace"]) if witness else 0) == length
