"""A made-up language model, and a sampler of it that is written from the settings' definitions."""

import numpy as np

VOCABULARY = 400
_tables = np.random.default_rng(0).normal(0, 1.6, (2, VOCABULARY, VOCABULARY))
# As in a real model, a few tokens are common everywhere.
_tables[0] += 6 - 0.7 * np.log1p(np.arange(VOCABULARY))


def logits(ids):
    ids = np.asarray(ids)
    return _tables[0][ids] + _tables[1][np.concatenate([[0], ids[:-1]])]


def softmax(row):
    weights = np.exp(row - row.max())
    return weights / weights.sum()


def chances(row, prompt, tokens, **settings):
    row = row.copy()
    used = list({*prompt, *tokens})
    penalty = settings.get("repetition_penalty", 1)
    row[used] = np.where(row[used] > 0, row[used] / penalty, row[used] * penalty)
    counts = np.bincount(np.array(tokens, int), minlength=len(row))
    row -= counts * settings.get("frequency_penalty", 0)
    row -= (counts > 0) * settings.get("presence_penalty", 0)
    heat = settings.get("temperature", 1)
    if heat == 0:
        return np.eye(1, len(row), row.argmax())[0]
    order = np.argsort(-row)[: settings.get("top_k")]
    ranked = softmax(row[order] / (1 if settings.get("temperature_last") else heat))
    is_kept = np.cumsum(ranked) - ranked < settings.get("top_p", 2)
    kept = order[is_kept & (ranked >= settings.get("min_p", 0) * ranked[0])]
    law = np.zeros(len(row))
    law[kept] = softmax(row[kept] / heat)
    return law


def sample(count, seed=0, *, length=16, prompts=5, model=logits, fault=None, top=None, **settings):
    """`fault(law, prompt, position)` changes the law. With `top`, it records logprobs."""
    rng = np.random.default_rng(seed)
    records = []
    for i in range(count):
        prompt, tokens, entries = [7, 10 + i % prompts], [], []
        for position in range(length):
            row = model((prompt + tokens)[-2:])[-1]
            law = chances(row, prompt, tokens, **settings)
            law = fault(law, prompt, position) if fault else law
            tokens.append(int(np.searchsorted(np.cumsum(law), rng.random() * law.sum())))
            if top is not None:
                own = np.log(softmax(row))
                ranked = {str(each): own[each] for each in np.argsort(-own)[:top]}
                entries.append((own[tokens[-1]], ranked))
        records.append({"prompt": prompt, "tokens": tokens})
        if top is not None:
            records[-1]["logprobs"] = [each[0] for each in entries]
        if top:
            records[-1]["top_logprobs"] = [each[1] for each in entries]
    return records


def noisy(deviation):
    errors = np.random.default_rng(1).normal(0, deviation, (VOCABULARY, VOCABULARY))
    return lambda ids: logits(ids) + errors[np.asarray(ids)]
