import pickle

import numpy as np
import pytest

import tracegap


def test_a_row_is_perturb_and_then_diff(tigers):
    model = tracegap.read_model(tigers[0])
    kinds, strengths = ["spread-observations", "swap-transition"], np.array([1 / 3, 1])
    result = tracegap.sweep(model, kinds=kinds, strengths=strengths, seeds=2, horizon=3)
    assert [(row.kind, row["strength"], row.seed) for row in result.rows] == [
        (kind, strength, seed) for kind in kinds for strength in strengths for seed in range(2)
    ]
    for row in result.rows:
        copy = tracegap.perturb(model, row.kind, strength=row.strength, seed=row.seed)
        alone = tracegap.diff(model, copy, horizon=3)
        assert row.divergence == pytest.approx(alone.divergence, rel=1e-4)
        assert (row.verdict, row.device) == (alone.verdict, alone.device)
    assert pickle.loads(pickle.dumps(result)) == result
    assert not hasattr(result.rows[0], "error")


def test_one_value_needs_no_list(tigers):
    result = tracegap.sweep(tigers[0], kinds="swap-observation", strengths=0.5, seeds=1, horizon=2)
    assert [(row.kind, row.strength) for row in result.rows] == [("swap-observation", 0.5)]


def test_errors_name_keywords(tigers):
    with pytest.raises(tracegap.Error, match=r"^strengths= needs at least one value"):
        tracegap.sweep(tigers[0], strengths=[])
    with pytest.raises(tracegap.Error, match=r"^kinds= needs one of"):
        tracegap.sweep(tigers[0], kinds=["shake"])
