import copy
import dataclasses
import json
import pickle
import tempfile
import typing

import numpy as np
import pytest

import tracegap

LISTEN = ["listen"] * 2
# The arguments that each function takes by position, from two models and the examples' folder.
CALLS = {
    "diff": lambda a, b, _: (a, b),
    "compare": lambda a, b, _: (a, b),
    "exact": lambda a, b, _: (a, b),
    "equiv": lambda a, b, _: (a, b),
    "evaluate": lambda a, b, _: (a, b, "graph.pg"),
    "evaluate_exactly": lambda a, b, _: (a, b, "graph.pg"),
    "rank": lambda a, b, _: (a, [b], "graph.pg"),
    "replay": lambda a, b, _: (a, b, tracegap.equiv(a, b).witness),
    "batch": lambda a, b, examples: (examples / "pairs.csv",),
    "matrix": lambda a, b, _: ([a, b],),
    "sweep": lambda a, b, _: (a,),
    "read_model": lambda a, b, _: (a,),
    "parse_model": lambda a, b, _: (a.read_text(),),
    "refine": lambda a, b, _: (a, b),
    "as_log": lambda a, b, _: ([[0, 1]],),
    "read_log": lambda a, b, _: ("log.jsonl",),
    "info": lambda a, b, _: (a,),
    "convert": lambda a, b, _: (a, "copy.json"),
    "perturb": lambda a, b, _: (a, "swap-observation"),
    "psr": lambda a, b, _: (a,),
    "predict": lambda a, b, _: (a, LISTEN),
    "experiments": lambda a, b, _: (a,),
    "separate": lambda a, b, _: (a, "left", "right"),
    "dual": lambda a, b, _: (a,),
    "double_dual": lambda a, b, _: (a,),
    "minimize": lambda a, b, _: (a,),
    "homing": lambda a, b, _: (a,),
}
# For the keywords that have no default to repeat, and to keep the runs short.
VALUES = {
    "encoding": "utf-8",
    "horizon": 4,
    "episodes": 200,
    "depth": 1,
    "start_node": 0,
    "observations": ["hear-left", "hear-right"],
    "discretize": int,
    "actions": [0],
    "action_mask": False,
    "progress": False,
    "time_limit": 100,
    "within": 1.9,
    "histories": 1000,
    "kinds": ["swap-observation"],
    "strengths": [0.5],
    "seeds": 1,
}
# Two models take these only with `method="transitions"`, which learns no policy to write.
FOR_THE_CRITIC = {"steps": 200, "time_limit": 100, "atol": 0.1, "rtol": 0.1, "policy": LISTEN}
FOR_SIMULATORS = ("fields", "ignore_fields", "restore", "parameters")
FOR_COMPLETIONS = ("greedy", "logit_tolerance")
FOR_LOGS = ("columns", "complete", "layout", "encoding", "same_policy", "open_loop")


def keywords_of(function):
    [typed] = typing.get_args(typing.get_type_hints(function)["settings"])
    return typing.get_type_hints(typed)


def test_every_function_with_keywords_is_tried():
    functions = {
        name
        for name in tracegap.__all__
        if "settings" in getattr(getattr(tracegap, name), "__annotations__", {})
    }
    # The last is tried with stormpy.
    assert functions == {*CALLS, "model_from_storm"}


@pytest.mark.parametrize("name", CALLS)
def test_every_typed_keyword_works(name, tigers, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "graph.pg").write_text("0 0 0 0\n")
    (tmp_path / "log.jsonl").write_text("[0, 1]\n")
    function = getattr(tracegap, name)
    defaults = {
        option: default
        for command in ("refine", "batch", "evaluate", "homing", "dual", "psr", "perturb")
        for option, _, _, default, _ in tracegap._core.options(command)
    }
    settings = {}
    for keyword, kind in keywords_of(function).items():
        if keyword in FOR_SIMULATORS + FOR_COMPLETIONS:
            settings[keyword] = None
        elif kind == tracegap.options.Path:
            settings[keyword] = tmp_path / f"{keyword}.{'csv' if name == 'experiments' else 'json'}"
        else:
            settings[keyword] = VALUES.get(keyword, defaults.get(keyword) or ["unused"])
    if name in ("batch", "matrix"):
        settings = {key: value for key, value in settings.items() if key not in FOR_THE_CRITIC}
    if "steps" in settings:
        critic = {key: FOR_THE_CRITIC[key] for key in FOR_THE_CRITIC if settings.pop(key, None)}
        function(*CALLS[name](*tigers, examples), **critic, method="transitions", horizon=5)
    if name in ("batch", "matrix"):
        settings |= {"diff": True, "time_limit": 1}
    if name == "sweep":
        settings["time_limit"] = 1
    if name == "batch":
        settings["observations"] = None
    if name == "rank":
        settings["exact"] = True
    if name in ("rank", "replay"):
        settings["within"] = None
    if name == "refine":
        settings |= {"states": None, "max_states": 3}
    if name.endswith("_log"):
        settings["columns"] = ["observation=observation"]
    else:
        settings = {key: value for key, value in settings.items() if key not in FOR_LOGS}
    # Only the files of other formats use these.
    unused = {key for key, value in settings.items() if value == ["unused"]}
    function(*CALLS[name](*tigers, examples), **settings | dict.fromkeys(unused))
    assert unused <= keywords_of(tracegap.read_model).keys()
    for value in settings.values():
        assert not hasattr(value, "exists") or value.stat().st_size > 0


def test_evaluate_gives_details(tigers):
    assert tracegap.evaluate(*tigers, LISTEN, episodes=1e4, details=True).curve


def test_messages_spell_options_as_keywords(tigers, examples):
    with pytest.raises(tracegap.Error, match=r"^max_memory= must be at least 1M"):
        tracegap.compare(*tigers, max_memory=5)
    with pytest.raises(tracegap.Error, match='match="index"'):
        tracegap.equiv(tigers[0], examples / "maze.pomdp")
    assert "more episodes= look closer" in str(tracegap.compare(tigers[0], tigers[0], episodes=100))
    with pytest.raises(TypeError, match="'max_memry'"):
        tracegap.parse_model(tigers[0].read_text(), max_memry=5)


def test_a_result_holds_its_policy(tigers, tmp_path):
    result = tracegap.exact(*tigers, horizon=2, policy_out=tmp_path / "written.json")
    policy = result.policy
    # Only listening twice tells the two ears apart.
    assert [policy.action(), policy.action(["hear-left"])] == LISTEN
    assert policy.action(["hear-left", "hear-left"]) is None
    assert policy.nodes[0].next.keys() == {"hear-left", "hear-right"}
    assert tracegap.evaluate_exactly(*tigers, policy).divergence == pytest.approx(0.01368)
    policy.save(tmp_path / "saved.json")
    assert (tmp_path / "saved.json").read_text() == (tmp_path / "written.json").read_text()


def test_a_result_can_be_stored(tigers):
    result = tracegap.compare(*tigers, episodes=1e4)
    assert result.policy.action() == "listen"
    for stored in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (stored, stored.policy) == (result, result.policy)
    assert json.loads(json.dumps(dataclasses.asdict(result)))["verdict"] == "different"


def test_a_page_is_made_only_when_it_is_read(tigers):
    result = tracegap.exact(*tigers, horizon=2)
    assert callable(vars(result)["html"])
    assert pickle.loads(pickle.dumps(result)).html == result.html
    assert "<html" in vars(result)["html"]
    assert dataclasses.replace(result, seconds=0).text == result.text


def test_numbers_reach_their_options_as_they_are(tigers):
    gamma, seed = np.float32(0.9), np.uint64(2**64 - 1)
    result = tracegap.compare(*tigers, gamma=gamma, seed=seed, episodes=1e2, early_stop=np.False_)
    assert (result.gamma, result.seed, result.episodes) == (float(gamma), 2**64 - 1, 100)
    for keyword, value, wanted in [
        ("seed", 2**64, "a whole number"),
        ("seed", "9" * 20, "a whole number"),
        ("seed", -1, "a whole number"),
        ("horizon", 2.5, "a whole number"),
        ("horizon", 2**32 + 2, "a smaller number"),
        ("horizon", True, "a whole number"),
        ("gamma", float("nan"), "a number"),
        ("early_stop", 2, "one of"),
    ]:
        with pytest.raises(tracegap.Error, match=f"^{keyword}= needs {wanted}"):
            tracegap.compare(*tigers, **{keyword: value})


@pytest.mark.parametrize("name", [name for name in CALLS if not name.endswith(("_log", "_model"))])
def test_a_result_declares_every_field_of_the_engine(name, tigers, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "graph.pg").write_text("0 0 0 0\n")
    build, unknown = tracegap.results.Record.from_json.__func__, set()

    def checking(kind, given):
        unknown.update(given.keys() - {each.name for each in dataclasses.fields(kind)})
        return build(kind, given)

    monkeypatch.setattr(tracegap.results.Record, "from_json", classmethod(checking))
    short = {"horizon": 2, "episodes": 2000, "details": True, "seeds": 1}
    function = getattr(tracegap, name)
    settings = {key: short[key] for key in short.keys() & keywords_of(function).keys()}
    function(*CALLS[name](*tigers, examples), **settings)
    # These are objects beside the fields.
    assert unknown <= {"policy", "model"}


def test_no_temporary_file_is_needed(tigers, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    found = tracegap.evaluate(*tigers, LISTEN, episodes=1e4)
    assert tracegap.replay(*tigers, found).verdict == "different"


def test_a_name_may_hold_an_equals_sign():
    model = tracegap.model_from_arrays(
        [[1]], [[0.25, 0.75]], actions=["a=b"], observations=["b=c", "c"]
    )
    assert tracegap.predict(model, [("a=b", "c"), "a=b=b=c"]) == 0.75 * 0.25
