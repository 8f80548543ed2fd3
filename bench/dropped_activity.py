"""Holds random halves of an event log against each other: dropped_activity.py [LOG.csv [SPLITS]].

In a tenth of one half's cases, each activity that most cases have is in turn dropped, and each two
that are neighbours in most cases are swapped. By default the log is the shared receipt.csv.
"""

import sys
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from timing import SHARED, shared_is_missing

import tracegap

CASE, ACTIVITY = "case:concept:name", "concept:name"
CHANGED_SHARE = 0.1


def changed(case: list[str], names: list[str]) -> list[str]:
    """One name is dropped, and two are swapped where they are first neighbours."""
    if len(names) == 1:
        return [each for each in case if each != names[0]]
    for place, pair in enumerate(pairwise(case)):
        if list(pair) == names:
            return [*case[:place], *names[::-1], *case[place + 2 :]]
    return case


def compared(cases: list[list[str]], names: list[str], seed: int, complete: bool) -> Any:
    places = np.random.default_rng(seed).permutation(len(cases)) / (len(cases) // 2)
    halves: list[list[tuple[int, str]]] = [[], []]
    for number, (case, place) in enumerate(zip(cases, places, strict=True)):
        steps = changed(case, names) if place < CHANGED_SHARE else case
        halves[int(place < 1)] += [(number, each) for each in steps]
    frames = [pd.DataFrame(half, columns=[CASE, ACTIVITY]) for half in halves]
    return tracegap.diff(*frames, complete=complete, progress=False)


def main(path: str = "", splits: str = "100") -> None:
    if not path and shared_is_missing():
        return
    log = pd.read_csv(path or SHARED / "logs/receipt.csv")
    cases = [list(case) for _, case in log.groupby(CASE, sort=False)[ACTIVITY]]
    counts = Counter(each for case in cases for each in {*zip(case), *pairwise(case)})
    common = sorted((each for each in counts if counts[each] > len(cases) / 2), key=len)
    print("| Change | Differs | Named | Undecided | With `--complete` | Named | Undecided |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for names in map(list, [(), *common]):
        kind = ["nothing", "skipped", "swapped"][len(names)]
        cells = [f"{' and '.join(names)} {kind}".strip()]
        for complete in (False, True):
            results = [compared(cases, names, seed, complete) for seed in range(int(splits))]
            verdicts = Counter(each.verdict for each in results)
            firsts = [
                (each.causes[0].kind, each.causes[0].names) for each in results if each.causes
            ]
            cells += map(
                str, [verdicts["different"], firsts.count((kind, names)), verdicts["undecided"]]
            )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
