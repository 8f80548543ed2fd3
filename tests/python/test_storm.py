"""Storm's models and languages."""

import sys
from types import SimpleNamespace

import pytest

import tracegap

COIN = """{kind}
const double bias{value};
module coin
  side : [0..2] init 0;
  [toss] side=0 -> bias : (side'=1) + (1 - bias) : (side'=2);
  [toss] side>0 -> (side'=0);
endmodule
label "heads" = side=1;
"""


@pytest.fixture
def stormpy():
    return pytest.importorskip("stormpy")


@pytest.fixture
def coin(tmp_path):
    def write(heads=None, kind="mdp"):
        path = tmp_path / f"{kind}-{heads}.prism"
        path.write_text(COIN.format(kind=kind, value="" if heads is None else f" = {heads}"))
        return path

    return write


@pytest.mark.parametrize("kind", ["dtmc", "mdp"])
def test_files_programs_and_models_are_one_system(kind, coin, stormpy, tmp_path):
    program = stormpy.parse_prism_program(coin(0.1, kind))
    jani = program.to_jani([])[0]
    stormpy.io.export_jani_to_file(tmp_path / "coin.jani", jani, [])
    options = stormpy.BuilderOptions(build_full=True)
    built = [
        stormpy.build_model[number](program, options=options)
        for number in (float, stormpy.Rational)
    ]
    for system in (coin(0.1, kind), program, jani, tmp_path / "coin.jani", *built):
        result = tracegap.diff(system, coin(0.3, kind), horizon=1, observe_labels=True)
        assert result.divergence == pytest.approx(2 * 0.2**2)
        same = tracegap.diff(system, coin(0.1, kind), observe_labels=True)
        assert (same.verdict, same.proved) == ("equivalent", True)


def test_no_digit_is_lost(coin, stormpy):
    model = tracegap.model_from_storm(coin(), constants={"bias": 1 / 3}, observe_labels=True)
    assert tracegap.predict(model, ["toss=heads"]) == pytest.approx(1 / 3, rel=1e-15, abs=0)


def test_what_cannot_be_read_is_refused(coin, stormpy):
    with pytest.raises(tracegap.Error, match="constants"):
        tracegap.info(coin())
    rates = coin(0.5, "ctmc")
    with pytest.raises(tracegap.Error):
        tracegap.info(stormpy.parse_prism_program(rates, prism_compatibility=True))


@pytest.mark.parametrize("installed", [None, SimpleNamespace(__version__="1.14.0")])
def test_without_a_recent_stormpy_the_remedy_is_named(installed, coin, monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", installed)
    with pytest.raises(tracegap.Error, match="stormpy 2 or later: pip install stormpy"):
        tracegap.info(coin(0.5))


def test_our_formats_are_still_told_by_their_content(tigers, tmp_path):
    (tmp_path / "tiger.pm").write_text(tigers[0].read_text())
    assert tracegap.equiv(tmp_path / "tiger.pm", tigers[0]).proved
