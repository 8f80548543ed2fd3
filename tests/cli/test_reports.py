import csv
import re
import shutil
import subprocess

import pytest
from harness import TIGERS, Page, run

SCRIPT = "<script>document.title='ran'</script>"


def as_written(path):
    return Page(path.read_text())


def in_chromium(path):
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        *offline,
        f"--user-data-dir={path}.profile",
    ]
    return Page(
        subprocess.check_output([*command, "--dump-dom", path.as_uri()], text=True, timeout=120)
    )


@pytest.fixture
def odd_models(tmp_path):
    paths = [tmp_path / "=1+1", tmp_path / '"><img src=x>']
    for path, chance in zip(paths, (0.2, 0.7), strict=True):
        outputs = {"<script>document.title='ran'<\\/script>": chance, "=1+1": 1 - chance}
        edges = "".join(f'a -> a [label="=2+2/{output}:{p}"];' for output, p in outputs.items())
        path.write_text(f"digraph {{ __start0 -> a; {edges} }}")
    return [path.name for path in paths]


@pytest.mark.parametrize("load", [as_written, in_chromium])
@pytest.mark.parametrize("command", ["compare", "matrix"])
def test_names_stay_text_in_a_page(load, command, odd_models, tmp_path):
    assert (
        run(command, *odd_models, "--episodes=2e4", "--report=r.html", cwd=tmp_path).returncode == 1
    )
    page = load(tmp_path / "r.html")
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert all(name in page.text for name in odd_models)
    assert (SCRIPT if command == "compare" else "Heat map") in page.text


@pytest.mark.parametrize("method", ["conditioned", "paper"])
def test_a_report_has_every_part(method, tmp_path):
    run("compare", *TIGERS, "--episodes=2e5", "--method", method, "--report", tmp_path / "r.html")
    page = as_written(tmp_path / "r.html")
    parts = ["What each system shows", "Learning curve", "The top of the policy", "Node visits"]
    # The paper's method finds no difference on this budget.
    assert ("Witness" in page.text) == (method == "conditioned")
    assert all(part in page.text for part in parts)
    assert "svg" in page.tags
    assert not {"nan", "inf"} & set(page.text.split())


def page_for(tmp_path, *arguments):
    run(*arguments, "--report=r.html", cwd=tmp_path)
    return (tmp_path / "r.html").read_text()


def test_a_pass_names_options_as_code_and_has_no_witness(tmp_path):
    html = page_for(tmp_path, "compare", TIGERS[0], TIGERS[0], "--episodes=1e4")
    assert "more <code>episodes</code> look closer" in html
    assert "Witness" not in html


def test_the_upper_bound_is_seen_to_cross_the_margin(tmp_path):
    options = ["--black-box", "--within=0.02", "--horizon=3"]
    html = page_for(tmp_path, "compare", TIGERS[0], TIGERS[0], *options)
    upper, lower, margin = (
        [float(point.split(",")[1]) for point in points.split()]
        for points in re.findall(r'<polyline points="(.*?)"', html)
    )
    # In pixels, from the top.
    assert upper[0] + 10 < margin[0] < upper[-1] - 10 < lower[-1] - 20


def test_a_heat_map_tells_files_of_one_name_apart(tmp_path):
    paths = [tmp_path / folder / "model.pomdp" for folder in ("run1", "run2")]
    for path, tiger in zip(paths, TIGERS, strict=True):
        path.parent.mkdir()
        shutil.copy(tiger, path)
    html = page_for(tmp_path, "matrix", *paths, "--episodes=1e4")
    assert "<th>run1/model.pomdp</th><th>run2/model.pomdp</th>" in html


@pytest.mark.parametrize(
    ("pairs", "has_map"), [(["00", "01"], True), (["00", "11"], False), (["00", "01", "01"], False)]
)
def test_a_batch_has_a_heat_map_only_if_it_is_a_grid(pairs, has_map, tmp_path):
    rows = "".join(f"{TIGERS[int(first)]},{TIGERS[int(second)]}\n" for first, second in pairs)
    (tmp_path / "pairs.csv").write_text("first,second\n" + rows)
    assert ("Heat map" in page_for(tmp_path, "batch", "pairs.csv", "--episodes=1e4")) == has_map


def test_names_stay_text_in_a_spreadsheet(odd_models, tmp_path):
    run("matrix", *odd_models, "--episodes=2e4", "--csv=rows.csv", cwd=tmp_path)
    run("experiments", odd_models[0], "-o", "tests.csv", cwd=tmp_path)
    for name in ("rows.csv", "tests.csv"):
        with (tmp_path / name).open(newline="", encoding="utf-8-sig") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(cell.startswith("'=") for cell in cells)
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
