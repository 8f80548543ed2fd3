from pathlib import Path

import pytest


@pytest.fixture
def examples():
    return Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def tigers(examples):
    return [examples / f"tiger-{accuracy}.pomdp" for accuracy in (85, 75)]
