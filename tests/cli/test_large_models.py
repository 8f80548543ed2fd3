import pytest
from harness import SHARED, assert_refused, needs_shared, result_of, run


@needs_shared
@pytest.mark.full
@pytest.mark.parametrize("kind", ["spread-observations", "swap-transition"])
def test_the_largest_benchmark_needs_no_options(tmp_path, kind):
    pair = [tmp_path / "model.safetensors", tmp_path / "copy.safetensors"]
    run("convert", SHARED / "corpus/pomdpx/sarsop/RockSample_11_11.pomdpx", pair[0])
    run("perturb", pair[0], "--kind", kind, "--strength=0.1", "-o", pair[1])
    for command in (["equiv"], ["diff", "--early-stop"], ["exact", "--time-limit=5"], ["compare"]):
        assert result_of(*command, *pair)["verdict"] == "different"
    if kind == "spread-observations":
        assert_refused(run("compare", *pair, "--max-memory=1G"), "--max-memory")
    for path in pair:
        path.unlink()
