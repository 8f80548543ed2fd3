"""Storm's models, and through stormpy, PRISM and JANI files."""

import importlib
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tracegap.errors import Error, blamed_on

SUFFIXES = (".prism", ".pm", ".nm", ".jani")
Constants = str | Mapping[str, bool | int | float]
# Storm's default of 10 digits would hide small differences.
_DIGITS_OF_A_DOUBLE = 17


def is_storms(system: Any) -> bool:
    return type(system).__module__.partition(".")[0] == "stormpy"


def name_of(source: Any) -> str:
    return "Storm model" if is_storms(source) else os.fsdecode(source)


def _stormpy(source: Any) -> Any:
    remedy = f"reading {name_of(source)} needs stormpy 2 or later: pip install stormpy --upgrade"
    try:
        stormpy = importlib.import_module("stormpy")
    except ImportError as error:
        raise Error(remedy) from error
    if int(stormpy.__version__.partition(".")[0]) < 2:
        raise Error(remedy)
    return stormpy


def _built(stormpy: Any, source: Any, constants: Constants | None) -> Any:
    if not is_storms(source):
        is_jani = Path(source).suffix.lower() == ".jani"
        source = (
            stormpy.parse_jani_model(source)[0] if is_jani else stormpy.parse_prism_program(source)
        )
    if constants:
        source = stormpy.instantiate_constants(source, constants)[0]
    if hasattr(source, "nr_states"):
        return source
    options = stormpy.BuilderOptions()
    options.set_build_all_labels()
    options.set_build_all_reward_models()
    options.set_build_choice_labels()
    return stormpy.build_model(source, options=options)


def drn_text(source: Any, constants: Constants | None = None) -> str:
    stormpy = _stormpy(source)
    with (
        blamed_on(f"building {name_of(source)}, stormpy", Error),
        tempfile.TemporaryDirectory() as folder,
    ):
        options = stormpy.io.DirectEncodingExporterOptions()
        options.output_precision = _DIGITS_OF_A_DOUBLE
        path = Path(folder) / "model.drn"
        stormpy.io.export_to_drn(_built(stormpy, source, constants), path, options=options)
        text = path.read_text(encoding="utf-8")
    # A proof takes 0.10000000000000001 as it is written, and Storm meant 0.1.
    return re.sub(r"\b\d+\.\d{15,}(e-\d+)?", lambda number: repr(float(number[0])), text)
