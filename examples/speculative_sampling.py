"""Checks speculative samplers of distilgpt2 against its probabilities, and against plain sampling.

pip install torch transformers
python examples/speculative_sampling.py [SEED]

Speculative sampling lets a cheap draft model propose tokens, and must give exactly the target's
distribution. The usual slip is to redraw a rejected token from the target, and not from what the
draft left over. Its text still reads well.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

import tracegap

Tokens = tuple[int, ...]
Chances = NDArray[np.float32]
#: From contexts of one length to each one's chances of the next token.
LanguageModel = Callable[[list[Tokens]], Chances]
#: It yields what it would ask a model, so that many can share a batch, and returns its tokens.
Decoding = Generator[tuple[LanguageModel, Tokens], Chances, Tokens]

PROMPT = "The weather today is"
LENGTH = 3
LOOKAHEAD = 2
BATCH = 256
SEQUENCES = 2500


def draw(chances: Chances, rng: np.random.Generator) -> int:
    totals = np.cumsum(chances, dtype=float)
    return int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))


def plainly(target: LanguageModel, rng: np.random.Generator) -> Decoding:
    tokens: Tokens = ()
    while len(tokens) < LENGTH:
        tokens += (draw((yield target, tokens), rng),)
    return tokens


def speculatively(
    target: LanguageModel, draft: LanguageModel, is_right: bool, rng: np.random.Generator
) -> Decoding:
    tokens: Tokens = ()
    while len(tokens) < LENGTH:
        proposed, offers = tokens, []
        for _ in range(min(LOOKAHEAD, LENGTH - len(tokens))):
            offers.append((yield draft, proposed))
            proposed += (draw(offers[-1], rng),)
        for token, offered in zip(proposed[len(tokens) :], offers, strict=True):
            wanted = yield target, tokens
            if rng.random() * offered[token] >= wanted[token]:
                tokens += (draw(np.maximum(wanted - offered, 0) if is_right else wanted, rng),)
                break
            tokens += (token,)
    return tokens


def side_by_side(decodings: list[Decoding]) -> list[Tokens]:
    finished: dict[int, Tokens] = {}
    asked = {i: next(each) for i, each in enumerate(decodings)}
    while asked:
        batches = defaultdict(list)
        for model, context in dict.fromkeys(asked.values()):
            batches[model, len(context)].append(context)
        answers = {
            (model, context): chances
            for (model, _), contexts in batches.items()
            for context, chances in zip(contexts, model(contexts), strict=True)
        }
        for i in list(asked):
            try:
                asked[i] = decodings[i].send(answers[asked.pop(i)])
            except StopIteration as end:
                finished[i] = end.value
    return [finished[i] for i in range(len(decodings))]


def sampler(prompt: Tokens, name: str, decode: Callable[..., Decoding]) -> tracegap.Sampler:
    def sample(count: int, rng: np.random.Generator) -> list[dict[str, Tokens]]:
        return [
            {"prompt": prompt, "tokens": tokens}
            for done in range(0, count, BATCH)
            for tokens in side_by_side([decode(rng) for _ in range(min(BATCH, count - done))])
        ]

    return tracegap.Sampler(sample, name=name)


def check(
    reference: tracegap.Scorer,
    prompt: Tokens,
    target: LanguageModel,
    draft: LanguageModel,
    seed: int = 0,
) -> Iterator[tuple[str, tracegap.results.Comparison]]:
    wrong = sampler(prompt, "wrong", partial(speculatively, target, draft, False))
    right = sampler(prompt, "right", partial(speculatively, target, draft, True))
    plain = sampler(prompt, "plain", partial(plainly, target))
    for first, second in ((reference, wrong), (plain, wrong), (reference, right)):
        result = tracegap.compare(first, second, episodes=SEQUENCES, early_stop=True, seed=seed)
        yield f"{second.name} against {first.name}", result


def main(seed: int = 0) -> None:
    import torch

    reference = tracegap.LanguageModel("distilbert/distilgpt2")
    prompt = tuple(reference.tokenizer.encode(PROMPT))

    def next_chances(first_read: int, contexts: list[Tokens]) -> Chances:
        inputs = torch.tensor([(prompt + each)[first_read:] for each in contexts])
        with torch.inference_mode():
            return np.asarray(reference.model(inputs, logits_to_keep=1).logits[:, -1].softmax(1))

    # The draft is cheap since it reads only the last two tokens.
    target, draft = partial(next_chances, 0), partial(next_chances, -2)
    for name, result in check(reference, prompt, target, draft, seed):
        print(f"{name}\n{result}\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
