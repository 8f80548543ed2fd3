"""The tables of samplers in README.md: find_sampler_faults.py {scored,text} [SEEDS [FAULT...]]."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from faulty_samplers import LENGTH, PROMPTS, Record, network, sample, tokenizer

import tracegap

FOLDER = Path(os.environ.get("BUILD_DIR", "build")) / "sampler-data"
ALPHA = 0.01
#: With the completions that are drawn of each.
SCORED = {
    "none": 125,
    "temperature=0.9": 125,
    "top_p=0.95": 125,
    "top_k=50": 125,
    "repetition_penalty=1.1": 125,
    "temperature=1.13": 125,
    "top_p=0.917": 125,
    "top_k=73": 125,
    "min_p=0.034": 125,
    "repetition_penalty=1.063": 125,
    "residual": 250,
    "no_bos": 400,
    "bits=4": 625,
    "bits=4g32": 625,
}
TEXT = [*list(SCORED)[1:5], "residual", "no_bos", "bits=4", "bits=8"]
TEXT_SIZES = [20, 50, 100, 200, 400, 700, 1000]
TEXT_SHARE = 120


class TimedModel(tracegap.LanguageModel):
    forward_seconds = 0.0

    def _logits(self, completions: Any, max_bytes: int) -> Iterator[Any]:
        began = time.perf_counter()
        for rows in super()._logits(completions, max_bytes):
            self.forward_seconds += time.perf_counter() - began
            yield rows
            began = time.perf_counter()


def scored_row(fault: str, seeds: int) -> str:
    setting, _, value = fault.partition("=")
    needs, values, shares, texts = [], [], [], []
    for seed in range(seeds):
        reference = TimedModel(network(""), tokenizer())
        records = sample(fault, SCORED[fault], seed, FOLDER)
        result = tracegap.compare(reference, records, seed=seed, early_stop=len(records) > 250)
        needs.append(result.found_after or np.inf)
        shares.append(result.seconds / reference.forward_seconds - 1)
        named = [each for each in result.causes if each.confirmed]
        if named and [each.names for each in named] == [[setting]]:
            values.append(named[0].effect)
        elif named or result.causes:
            texts.append(f"{result.causes[0].text} ({result.causes[0].confirmed})")
    errors = [abs(each / float(value) - 1) for each in values]
    print(fault, needs, texts, file=sys.stderr)
    return (
        f"| {fault} | {sum(np.isfinite(needs))} | {statistics.median(needs):,.0f} | {len(values)} "
        f"| {max(errors, default=np.nan):.1%} | {statistics.median(shares):.2f} |"
    )


def hamming_rejects(first: list[Record], second: list[Record]) -> bool:
    """The MMD of Gao, Liang and Guestrin's Model Equality Testing, held against 2,000 shuffles."""
    rng = np.random.default_rng(0)
    totals = np.zeros(2000)
    for start in range(len(PROMPTS)):
        own = first[start :: len(PROMPTS)] + second[start :: len(PROMPTS)]
        tokens = np.array([each["tokens"] for each in own])
        alike = (tokens[:, None] == tokens[None]).sum(2)
        sides = np.repeat([-1.0, 1.0], len(own) // 2)
        signs = np.vstack([sides, rng.permuted(np.tile(sides, (len(totals) - 1, 1)), axis=1)])
        totals += ((signs @ alike) * signs).sum(1)
    return bool((totals >= totals[0]).mean() <= ALPHA)


def ours_rejects(first: list[Record], second: list[Record]) -> bool:
    return tracegap.compare(first, second, alpha=ALPHA).verdict == "different"


def text_row(fault: str, seeds: int) -> str:
    """A seed's own completions come first, and then the others', so large samples overlap."""
    pools = [
        [record for seed in range(seeds) for record in sample(each, TEXT_SHARE, seed, FOLDER)]
        for each in ("none", fault)
    ]

    def median_need(rejects: Callable[..., bool]) -> str:
        needs = []
        for start in range(0, seeds * TEXT_SHARE, TEXT_SHARE):
            first, second = (pool[start:] + pool[:start] for pool in pools)
            found = (size for size in TEXT_SIZES if rejects(first[:size], second[:size]))
            needs.append(LENGTH * next(found, np.inf))
        return f"{statistics.median(needs):,.0f}"

    return f"| {fault} | {median_need(ours_rejects)} | {median_need(hamming_rejects)} |"


def main(table: str, seeds: str = "10", *faults: str) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    row, usual = (scored_row, list(SCORED)) if table == "scored" else (text_row, TEXT)
    for fault in faults or usual:
        print(row(fault, int(seeds)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
