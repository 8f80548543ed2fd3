"""distilgpt2 under samplers with known faults, drawn by transformers' own code and kept on disk."""

import json
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

NAME = "distilbert/distilgpt2"
PROMPTS = [
    "The weather today is",
    "In a shocking finding,",
    "My favourite food is",
    "The president said that",
    "Once upon a time",
    "Scientists have found a",
    "The best way to",
    "He opened the door",
    "According to the report",
    "It was the first",
]
LENGTH = 16
BATCH = 200
Record = dict[str, Any]


@cache
def tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(NAME)


@cache
def network(rounding: str) -> Any:
    """The blocks' weights may be rounded: "4" is to 4 bits with a scale for each output, and "4g32"
    with a scale for every 32 weights."""
    bits, _, group = rounding.partition("g")
    model = AutoModelForCausalLM.from_pretrained(NAME).eval()
    for name, weight in model.named_parameters():
        if bits and ".h." in name and weight.ndim == 2:
            groups = weight.data.T.reshape(-1, int(group or len(weight)))
            unit = groups.abs().amax(1, keepdim=True) / (2 ** (int(bits) - 1) - 1)
            weight.data = ((groups / unit).round() * unit).reshape(weight.T.shape).T.contiguous()
    return model


def _speculate(logits: Any, prefix: Any) -> Any:
    """The law of a sampler that redraws a rejected token from the target, and not the residual."""
    # The draft is cheap since it reads only the last two tokens.
    target = logits.softmax(1)
    draft = network("")(prefix[:, -2:], logits_to_keep=1).logits[:, -1].softmax(1)
    accepted = torch.minimum(target, draft)
    return (accepted + (1 - accepted.sum(1, keepdim=True)) * target).log()


def _decode(prefix: Any, rounding: str, steps: list[Callable[[Any, Any], Any]]) -> Any:
    past, unread = DynamicCache(), prefix
    for _ in range(LENGTH):
        logits = network(rounding)(unread, cache=past, logits_to_keep=1).logits[:, -1]
        for step in steps:
            logits = step(prefix, logits)
        totals = logits.softmax(1).double().cumsum(1)
        unread = torch.searchsorted(totals, torch.rand(len(totals), 1) * totals[:, -1:])
        prefix = torch.cat([prefix, unread], 1)
    return prefix[:, -LENGTH:]


def draw(fault: str, numbers: range) -> list[Record]:
    """`fault` is "none", "no_bos", "residual", "bits=4", or a setting such as "top_p=0.9"."""
    import transformers

    kind, _, value = fault.partition("=")
    makers: dict[str, Callable[[], Callable[[Any, Any], Any]]] = {
        "temperature": lambda: transformers.TemperatureLogitsWarper(float(value)),
        "top_k": lambda: transformers.TopKLogitsWarper(int(value)),
        "top_p": lambda: transformers.TopPLogitsWarper(float(value)),
        "min_p": lambda: transformers.MinPLogitsWarper(float(value)),
        "repetition_penalty": lambda: transformers.RepetitionPenaltyLogitsProcessor(float(value)),
        "residual": lambda: lambda prefix, logits: _speculate(logits, prefix),
    }
    steps = [makers[kind]()] if kind in makers else []
    prompts = [[tokenizer().bos_token_id, *tokenizer().encode(each)] for each in PROMPTS]
    records = [{"prompt": prompts[i % len(prompts)], "tokens": []} for i in numbers]
    for size in {len(each) for each in prompts}:
        alike = [each for each in records if len(each["prompt"]) == size]
        for start in range(0, len(alike), BATCH):
            batch = alike[start : start + BATCH]
            prefix = torch.tensor([each["prompt"][kind == "no_bos" :] for each in batch])
            with torch.inference_mode():
                drawn = _decode(prefix, value if kind == "bits" else "", steps)
            for record, tokens in zip(batch, drawn.tolist(), strict=True):
                record["tokens"] = tokens
    return records


def sample(fault: str, count: int, seed: int, folder: Path) -> list[Record]:
    path = folder / f"{fault}-{seed}.json"
    records: list[Record] = json.loads(path.read_text()) if path.exists() else []
    if len(records) < count:
        torch.manual_seed(zlib.crc32(f"{path.name} {len(records)}".encode()))
        records += draw(fault, range(len(records), count))
        path.with_suffix(".part").write_text(json.dumps(records))
        path.with_suffix(".part").replace(path)
    return records[:count]
