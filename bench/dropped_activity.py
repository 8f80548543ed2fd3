"""Holds random halves of an event log against each other: dropped_activity.py LOG.csv [SPLITS].

Each activity that most cases have is in turn dropped from 5% of the cases of one half.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import tracegap

CASE, ACTIVITY = "case:concept:name", "concept:name"


def compared(log: pd.DataFrame, dropped: str | None, seed: int, complete: bool) -> Any:
    cases = np.random.default_rng(seed).permutation(np.asarray(log[CASE].unique()))
    second = cases[: len(cases) // 2]
    lacks = log[CASE].isin(second[: round(0.05 * len(second))]) & (log[ACTIVITY] == dropped)
    is_second = log[CASE].isin(second)
    halves = [
        tracegap.as_log(half, complete=complete)
        for half in (log[~is_second], log[is_second & ~lacks])
    ]
    return tracegap.diff(*halves, progress=False)


def main(path: str, splits: str = "100") -> None:
    log = pd.read_csv(path)
    cases_with = log.groupby(ACTIVITY)[CASE].nunique()
    common = cases_with.index[cases_with > log[CASE].nunique() / 2]
    print("| Dropped | Differs | It ends the witness | Stops differ | Differs, `--complete` |")
    print("|---|---:|---:|---:|---:|")
    for dropped in [None, *common]:
        plain, whole = (
            [compared(log, dropped, seed, complete) for seed in range(int(splits))]
            for complete in (False, True)
        )
        found = [each.witness for each in plain if each.verdict == "different"]
        counts = [
            len(found),
            sum(witness.trace[-1].observation == dropped for witness in found),
            sum(each.logs.stops.differ for each in plain),
            sum(each.verdict == "different" for each in whole),
        ]
        print("|", " | ".join(map(str, [dropped or "nothing", *counts])), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
