"""Checks two speculative samplers of distilgpt2 against plain sampling.

pip install torch transformers
python examples/speculative_sampling.py [SEQUENCES]

Speculative sampling lets a cheap draft model propose tokens, and must give exactly the target's
distribution. The usual slip is to redraw a rejected token from the target, and not from what the
draft left over. Its text still reads well.
"""

import sys
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

import tracegap

Tokens = tuple[int, ...]
Chances = NDArray[np.float64]
LanguageModel = Callable[[Tokens], Chances]

PROMPT = "The weather today is"
LENGTH = 3
LOOKAHEAD = 2


def draw(chances: Chances, rng: np.random.Generator) -> int:
    totals = np.cumsum(chances)
    return int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))


def plainly(target: LanguageModel, rng: np.random.Generator) -> Tokens:
    tokens: Tokens = ()
    while len(tokens) < LENGTH:
        tokens += (draw(target(tokens), rng),)
    return tokens


def speculatively(
    target: LanguageModel, draft: LanguageModel, rng: np.random.Generator, is_right: bool
) -> Tokens:
    tokens: Tokens = ()
    while len(tokens) < LENGTH:
        proposed = tokens
        for _ in range(min(LOOKAHEAD, LENGTH - len(tokens))):
            proposed += (draw(draft(proposed), rng),)
        for token in proposed[len(tokens) :]:
            wanted, offered = target(tokens), draft(tokens)
            if rng.random() * offered[token] >= wanted[token]:
                tokens += (draw(np.maximum(wanted - offered, 0) if is_right else wanted, rng),)
                break
            tokens += (token,)
    return tokens


def check(
    target: LanguageModel, draft: LanguageModel, spell: Callable[[int], str], sequences: int
) -> dict[str, tracegap.results.Comparison]:
    """Each sampler against the plain one, on so many sequences of both together."""

    def sampler(name: str, sample: Callable[[np.random.Generator], Tokens]) -> tracegap.Sampler:
        return tracegap.Sampler(lambda rng: [spell(token) for token in sample(rng)], name=name)

    plain = sampler("plain", lambda rng: plainly(target, rng))
    candidates = [
        sampler("right", lambda rng: speculatively(target, draft, rng, is_right=True)),
        sampler("wrong", lambda rng: speculatively(target, draft, rng, is_right=False)),
    ]
    return {
        each.name: tracegap.compare(plain, each, episodes=sequences // 2, early_stop=True)
        for each in candidates
    }


def main(sequences: int = 5000) -> None:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    network = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    prompt = tuple(tokenizer.encode(PROMPT))

    @lru_cache(maxsize=2000)
    def next_chances(context: Tokens) -> Chances:
        with torch.inference_mode():
            logits = network(torch.tensor([context]), logits_to_keep=1).logits[0, -1]
        return np.asarray(logits.double().softmax(0))

    results = check(
        lambda tokens: next_chances(prompt + tokens),
        # The draft is cheap since it reads only the last token.
        lambda tokens: next_chances((prompt + tokens)[-1:]),
        tokenizer.convert_ids_to_tokens,
        sequences,
    )
    for name, result in results.items():
        print(f"The {name} sampler\n{result}\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
