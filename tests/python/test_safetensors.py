"""The binary format, against the safetensors package and the layout that the docs give."""

import gzip
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tracegap

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TIGER = EXAMPLES / "tiger-85.pomdp"
OURS = {"format": "tracegap-binary", "version": "1"}
ENTRY = np.dtype([("index", "<u8"), ("value", "<f8")])
TRANSITION = np.dtype([("next", "<u4"), ("emission", "<u4"), ("reward", "<u8"), ("value", "<f8")])
ANY = 2**32 - 1


@pytest.fixture
def tiger(tmp_path):
    tracegap.convert(TIGER, tmp_path / "tiger.safetensors")
    return tmp_path / "tiger.safetensors"


def table(name, rows, dtype=ENTRY):
    entries = np.array([entry for row in rows for entry in row], dtype)
    return {
        name: entries.view("<u8").reshape(len(entries), -1),
        f"{name}.bounds": np.cumsum([0, *map(len, rows)], dtype="<u8"),
    }


def coin(states):
    """A ring of states that each show heads with chance 1/4."""
    description = {"states": states, "actions": ["toss"], "observations": ["heads", "tails"]}
    ring = [[((state + 1) % states, 0, 0, 1.0)] for state in range(states)]
    return {
        "description": np.frombuffer(json.dumps(description).encode(), "u1"),
        "start": table("start", [[(0, 1.0)]])["start"],
        **table("transitions", ring, TRANSITION),
        **table("emissions", [[(0, 0.25), (1, 0.75)]]),
        **table("rewards", [[(ANY, 0.0)]]),
    }


def test_the_package_reads_what_convert_writes(tiger):
    tensors = load_file(tiger)
    checksum = zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
    with safe_open(tiger, "np") as file:
        assert file.metadata() == OURS | {"crc32": f"{checksum:08x}"}
    assert json.loads(tensors["description"].tobytes())["actions"][0] == "listen"
    listening = tensors["transitions"].view(TRANSITION)[0, 0]
    begin, end = tensors["emissions.bounds"][listening["emission"] :][:2]
    assert tensors["emissions"].view(ENTRY)[begin:end, 0].tolist() == [(0, 0.85), (1, 0.15)]


@pytest.mark.parametrize("states", [1, 40_000])
def test_what_the_package_writes_is_read(tmp_path, states):
    path = tmp_path / "coin.safetensors"
    save_file(coin(states), path, OURS)
    model = tracegap.read_model(path)
    # The larger one is mapped, and the model outlives the file.
    assert (str(path) in Path("/proc/self/maps").read_text()) == (states > 1)
    tracegap.convert(TIGER, path)
    text = "states: 1 actions: toss observations: heads tails T: * identity O: * : * 0.25 0.75"
    result = tracegap.equiv(model, tracegap.parse_model(text))
    assert (result.verdict, result.proved) == ("equivalent", True)


def test_it_is_told_by_content(tiger):
    for data in (tiger.read_bytes(), gzip.compress(tiger.read_bytes())):
        tiger.with_suffix("").write_bytes(data)
        assert tracegap.equiv(TIGER, tiger.with_suffix("")).proved
        assert tracegap.equiv(TIGER, tracegap.parse_model(data)).verdict == "equivalent"


def test_commands_write_it(tmp_path, tiger):
    out = tmp_path / "out.safetensors"
    for command in (tracegap.psr, tracegap.minimize):
        command(tiger, output=out)
        assert tracegap.equiv(TIGER, out, ignore_rewards=True).verdict == "equivalent"
    changed = tracegap.perturb(tiger, kind="spread-observations", output=out)
    assert tracegap.equiv(changed.model, out).verdict == "equivalent"
    assert tracegap.equiv(tiger, out).verdict == "different"
    tracegap.refine(tiger, EXAMPLES / "tiger-75.pomdp", output=out)
    assert tracegap.equiv(tiger, out).verdict == "different"


def test_digits_that_a_double_lacks_still_keep_a_proof_back(tmp_path):
    text = "states: 1 actions: 1 observations: 2 T: * identity O: * : * {} {}"
    plain = tracegap.parse_model(text.format("0.25", "0.75"))
    longer = tracegap.parse_model(text.format("0.25" + "0" * 20 + "1", "0.74" + "9" * 21))
    tracegap.convert(longer, tmp_path / "longer.safetensors")
    assert tracegap.equiv(longer, tmp_path / "longer.safetensors").proved
    assert not tracegap.equiv(plain, tmp_path / "longer.safetensors").proved


def test_a_reward_model_can_be_chosen_afterwards(tmp_path):
    source = tmp_path / "two.drn"
    source.write_text(
        "@type: DTMC\n@reward_models\ncost time\n@nr_states\n1\n@model\n"
        "state 0 [2, 3] init\n\taction 0\n\t\t0 : 1\n"
    )
    tracegap.convert(source, tmp_path / "two.safetensors")
    for name, reward in (("cost", 2), ("time", 3)):
        model = tracegap.read_model(tmp_path / "two.safetensors", reward_model=name)
        assert model.outcomes(0, 0)[0][2] == reward


@pytest.mark.parametrize(
    ("tensor", "field", "value", "fault"),
    [
        ("transitions", "next", 2, "out of range"),
        ("transitions", "emission", 99, "out of range"),
        ("transitions", "reward", 2**32, "out of range"),
        ("transitions", "emission", 1, "emission_on_arrival"),
        ("transitions", "value", 0.9, "sum to 0.9"),
        ("transitions", "value", np.nan, "not a positive number"),
        ("emissions", "index", 2**32, "out of range"),
        ("emissions", "index", 1, "do not rise"),
        ("emissions", "value", -0.85, "not a positive number"),
        ("emissions", "value", np.inf, "sum to inf"),
        ("start", "value", 0.7, "sum to 1.2"),
        ("rewards", "value", np.nan, "not finite"),
        ("rewards", "index", 0, "no last entry"),
    ],
)
def test_a_faulty_entry_is_named(tiger, tensor, field, value, fault):
    tensors = load_file(tiger)
    tensors[tensor].view(TRANSITION if tensor == "transitions" else ENTRY)[field][0] = value
    with safe_open(tiger, "np") as file:
        metadata = file.metadata()
    for kept, message in ((metadata, "checksum"), (OURS, f"'{tensor}' has, in row 0, .*{fault}")):
        save_file(tensors, tiger.with_name("faulty.safetensors"), kept)
        with pytest.raises(tracegap.Error, match=f"faulty.safetensors: .*{message}"):
            tracegap.read_model(tiger.with_name("faulty.safetensors"))


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({"lm_head.weight": np.ones((4, 4), "f2")}, {"format": "pt"}, "not a tracegap model"),
        ({"lm_head.weight": np.ones((4, 4), "f2")}, None, "not a tracegap model"),
        (coin(2), OURS | {"version": "2"}, "newer tracegap"),
        ({"description": coin(2)["description"]}, OURS, "'start' is missing"),
        (coin(2) | {"rest": np.ones(1)}, OURS, "'rest' has no place"),
        (coin(2) | {"start": np.ones((1, 2))}, OURS, "type U64"),
        (coin(2) | {"description": coin(3)["description"]}, OURS, "has 2 rows, not 3"),
        (coin(2) | {"transitions.bounds": np.array([0, 9, 2], "u8")}, OURS, "must rise"),
    ],
)
def test_other_files_are_refused(tmp_path, tensors, metadata, message):
    save_file(tensors, tmp_path / "other.safetensors", metadata)
    with pytest.raises(tracegap.Error, match=message):
        tracegap.read_model(tmp_path / "other.safetensors")


@pytest.mark.parametrize(
    ("offsets", "message"),
    [([0, 16], "overlap"), ([16, 0], "backwards"), ([0, 2**63], "cut off"), ([-1, 8], "proper")],
)
def test_faulty_offsets_are_refused(tiger, offsets, message):
    data = tiger.read_bytes()
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    header["emissions"]["data_offsets"] = offsets
    text = json.dumps(header).encode()
    with pytest.raises(tracegap.Error, match=message):
        tracegap.parse_model(len(text).to_bytes(8, "little") + text + data[8 + length :])
