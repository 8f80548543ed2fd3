"""Public model files, against what their sources list."""

import itertools
import re

import pytest
from harness import SHARED, assert_refused, needs_shared, result_of, run, shared_table

pytestmark = needs_shared
CORPUS = SHARED / "corpus"
INVALID = {
    "pomdp/lambda-discrepancy/paint.POMDP": "sums to 2",
    "drn/stormpy/interval-tiny-01.drn": "intervals",
    "dot/Bluetooth/CYBLE-416045-02_Crash_No_Response_stochastic.dot": "to 2",
    "dot/Bluetooth/CYW43455_stochastic.dot": "to 2",
    "dot/arithmetics.dot": "pushdown",
}
BROKERS = ["ActiveMQ", "emqtt", "mosquitto", "VerneMQ", "hbmqtt"]


def test_every_valid_file_is_read_at_its_listed_size():
    rows = [row for row in shared_table("corpus/SOURCES.tsv") if row["path"] not in INVALID]
    assert len(rows) > 150
    for row in rows:
        result = result_of("info", CORPUS / row["path"])
        # The list leaves out fully observed variables and "(unavailable)", and counts
        # unnamed actions as one.
        is_flat = row["path"].startswith(("pomdp/", "dot/"))
        for size in ("states", "actions", "observations") if is_flat else ("states",):
            assert result[size] == int(row[size]), row["path"]


@pytest.mark.parametrize(("path", "cause"), INVALID.items())
def test_an_invalid_file_is_refused(path, cause):
    done = run("info", CORPUS / path)
    assert_refused(done, cause)
    assert re.search(re.escape(path) + r":\d+: ", done.stderr)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("Tiger", "sarsop/Tiger"),
        ("Hallway", "cassandra/hallway"),
        ("Hallway2", "cassandra/hallway2"),
    ],
)
def test_pomdpx_twins(name, twin):
    pair = [CORPUS / f"pomdpx/sarsop/{name}.pomdpx", CORPUS / f"pomdp/{twin}.pomdp"]
    # Some twins pay a step's mean reward, where the original pays on arrival.
    assert result_of("equiv", *pair, "--match=index", "--ignore-rewards")["verdict"] == "equivalent"


@pytest.mark.parametrize("names", list(itertools.combinations(BROKERS, 2)))
def test_mqtt_brokers(names):
    pair = [CORPUS / f"dot/MQTT/{name}__two_client_will_retain.dot" for name in names]
    length = {"emqtt": 0, "mosquitto": 5, "VerneMQ": 3, "hbmqtt": 2}[names[1]]
    witness = result_of("equiv", *pair)["witness"]
    assert (len(witness["trace"]) if witness else 0) == length
    assert run("compare", *pair, "--early-stop").returncode == (1 if length else 0)
