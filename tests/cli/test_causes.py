import csv
import random
import re
from collections import Counter, defaultdict

import pytest
from harness import SHARED, Page, needs_shared, result_of, run
from recordings import tiger_log, write_table

ORDER = ["order", "<b>check", "pay", "send"]


def logs_of(folder, *sides):
    return [
        write_table(
            folder / f"{side}.csv",
            [[f"c{number}", activity] for number, case in enumerate(cases) for activity in case],
            ("case", "activity"),
        )
        for side, cases in enumerate(sides)
    ]


def without(activity, case):
    return [each for each in case if each != activity]


def test_a_cause_is_in_the_text_the_json_and_the_report(tmp_path):
    logs = logs_of(tmp_path, [ORDER] * 400, [without("<b>check", ORDER)] * 80 + [ORDER] * 320)
    sentence = "\"<b>check\" is skipped in 20% of the second's cases, and in 0% of the first's."
    options = ["--complete", "--independent"]
    [cause] = result_of("diff", *logs, *options)["causes"]
    assert (cause["kind"], cause["text"], cause["confirmed"]) == ("skipped", sentence, True)
    assert cause["backing"]["episodes"] == [[], [f"c{number}" for number in range(80)]]
    assert cause["explained"] == 1

    text = run("diff", *logs, *options, "--report", tmp_path / "report.html").stdout
    assert sentence in text
    assert "1. order\n" in text
    assert "do step" not in text
    html = (tmp_path / "report.html").read_text()
    page = Page(html)
    assert sentence in page.text
    assert "<b>check" not in html
    assert "order, then pay: 0% \u2192 20%" in page.text
    # The two links from "order" differ, and no others.
    assert html.count('marker-end="url(#s0)"') == html.count('marker-end="url(#s1)"') == 1


def test_the_labels_of_nested_arcs_lie_apart(tmp_path):
    logs = logs_of(tmp_path, ["abcde"] * 600, ["abcde"] * 400 + ["ae", "abde"] * 100)
    run("diff", *logs, "--report", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    outer, inner = map(float, re.findall(r'<text class="s1" x="\d+" y="(.*?)"', html))
    assert abs(outer - inner) >= 12


def test_the_graph_has_the_commonest_activities_and_those_of_a_cause(tmp_path):
    usual = [f"task-{number}" for number in range(30)]
    rare = [*usual[:2], "rare", *usual[2:]]
    logs = logs_of(tmp_path, [usual] * 500, ([usual] * 15 + [rare]) * 32)
    run("diff", *logs, "--report", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert html.count('"middle">task-') == 12
    assert html.count('"middle">rare<') == html.count('class="named"') == 1


@pytest.mark.parametrize("kind", ["small", "late"])
def test_no_divergence_of_0_stands_under_a_difference(tmp_path, kind):
    start, count = ([], 6) if kind == "small" else (list("abcdefghijkl"), 100)
    logs = logs_of(tmp_path, [[*start, *ORDER]] * count, [[*start, "order", "send"]] * count)
    result = result_of("diff", *logs)
    assert (result["verdict"], result["divergence"]) == ("different", None)
    assert "Divergence  not measured" in run("diff", *logs).stdout


def test_logs_with_actions_have_a_witness_and_no_causes(tmp_path):
    logs = [tiger_log(tmp_path / f"{each}.csv", each, 9000, each, length=3) for each in (0.85, 0.5)]
    result = result_of("diff", *logs)
    assert (result["verdict"], result["causes"]) == ("different", [])
    assert "do listen" in run("diff", *logs).stdout


@pytest.fixture(scope="module")
def receipt():
    cases = defaultdict(list)
    with (SHARED / "logs/receipt.csv").open() as file:
        for row in csv.DictReader(file):
            cases[row["case:concept:name"]].append(row["concept:name"])
    return list(cases.values())


def first_causes(cases, change, folder):
    """Over 20 random splits, with the change made to a tenth of the second half's cases."""
    found = Counter()
    for seed in range(20):
        rng = random.Random(seed)
        order = rng.sample(range(len(cases)), len(cases))
        half = len(cases) // 2
        changed = set(order[: half // 10])
        second = [change(cases[i]) if i in changed else cases[i] for i in sorted(order[:half])]
        logs = logs_of(folder, [cases[i] for i in sorted(order[half:])], second)
        causes = result_of("diff", *logs, "--complete")["causes"]
        found.update((cause["kind"], *cause["names"]) for cause in causes[:1])
    return found


@needs_shared
@pytest.mark.parametrize("rank", range(6))
def test_each_common_activity_of_receipt_is_found_skipped(receipt, rank, tmp_path):
    activity = Counter(each for case in receipt for each in case).most_common()[rank][0]
    found = first_causes(receipt, lambda case: without(activity, case), tmp_path)
    assert found["skipped", activity] >= 18


@needs_shared
@pytest.mark.parametrize("rank", range(4))
def test_neighbours_in_receipt_are_found_swapped(receipt, rank, tmp_path):
    pairs = Counter((case[i], case[i + 1]) for case in receipt for i in range(len(case) - 1))
    pair = pairs.most_common()[rank][0]

    def swapped(case):
        places = [i for i in range(len(case)) if tuple(case[i : i + 2]) == pair]
        return [*case[: places[0]], *pair[::-1], *case[places[0] + 2 :]] if places else case

    assert first_causes(receipt, swapped, tmp_path)[("swapped", *pair)] >= 18
