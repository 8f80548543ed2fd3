"""References that give the law of each next token. docs/samplers.md is the guide."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from inspect import signature
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from tracegap.errors import Error

Ids = list[int]
Logits = NDArray[np.float32]

_BYTES_PER_LOGIT = 4
# More are no quicker, and their attention takes room.
_MOST_TOKENS_IN_A_BATCH = 2048
_NO_LETTER = "\N{REPLACEMENT CHARACTER}"


class Sampling(TypedDict, total=False):
    """Applied in the order of transformers: the penalties, the temperature, and then the cuts."""

    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    #: The temperature comes after the cuts, as in llama.cpp.
    temperature_last: bool | None


NEUTRAL = dict.fromkeys(Sampling.__annotations__, 0.0) | dict.fromkeys(
    ("temperature", "top_p", "repetition_penalty"), 1.0
)


def _as_floats(logits: Any) -> Logits:
    if hasattr(logits, "detach"):
        logits = logits.detach().float().cpu()
    return np.ascontiguousarray(logits, np.float32)


def are_probabilities(rows: NDArray[Any]) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(-1), 1, atol=1e-3))


class Scorer:
    """A reference, and the settings that its logits are meant to be sampled with.

    `function` takes a list of token ids. For each position it gives the logits of the token after
    it. `end_tokens` are those that end a completion, which a log may leave out.
    """

    def __init__(
        self,
        function: Callable[[Ids], Any],
        *,
        name: str = "the reference",
        end_tokens: Sequence[int] = (),
        **sampling: Unpack[Sampling],
    ) -> None:
        if unknown := sampling.keys() - NEUTRAL.keys():
            raise TypeError(f"{min(unknown)} is no setting. They are {', '.join(NEUTRAL)}.")
        self.function = function
        self.name = name
        self.end_tokens = list(map(int, end_tokens))
        given: dict[str, Any] = dict(sampling)
        self.sampling = NEUTRAL | {key: float(it) for key, it in given.items() if it is not None}
        # Some engines keep all tokens at -1.
        self.sampling["top_k"] = max(self.sampling["top_k"], 0)

    def _logits(self, completions: list[tuple[Ids, Ids]], max_bytes: int) -> Iterator[Logits]:
        """The rows that each completion's tokens were drawn from, in order."""
        for prompt, tokens in completions:
            read = (prompt + tokens)[:-1]
            logits = self.function(read)
            shape = tuple(logits.shape if hasattr(logits, "shape") else np.shape(logits))
            if shape[:-1] not in ((len(read),), (1, len(read))):
                raise Error(
                    f"{self.name} was given {len(read)} tokens, and gave the shape {shape}. "
                    "It must give a row of logits for each token."
                )
            rows = logits[0] if len(shape) == 3 else logits
            if are_probabilities(_as_floats(rows[-1:])) and are_probabilities(_as_floats(rows)):
                raise Error(
                    f"{self.name} gave rows that sum to 1, and must give logits. If they are "
                    "probabilities, give their logs. If they are logits, take 1 from each."
                )
            step = max(max_bytes // (_BYTES_PER_LOGIT * shape[-1]), 1)
            for start in range(len(prompt) - 1, len(read), step):
                yield _as_floats(rows[start : start + step])


class LanguageModel(Scorer):
    """A causal model of transformers, or its name or folder, as a `Scorer` that also reads text.

    A name is loaded in single precision. The model's own generation config plays no part.
    """

    def __init__(self, model: Any, tokenizer: Any = None, **sampling: Unpack[Sampling]) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise Error(
                f"a LanguageModel needs: pip install torch transformers ({error})"
            ) from error
        if not hasattr(model, "forward"):
            model = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
        self.model = model
        # A model that was made in memory has none.
        self.tokenizer: Any = tokenizer or model.name_or_path or None
        if self.tokenizer is not None and not hasattr(self.tokenizer, "decode"):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.tokenizer)
        self._stopping: dict[str, Ids] = {}
        ends = [model.config.eos_token_id, model.generation_config.eos_token_id]
        super().__init__(
            model,
            name=model.name_or_path or "the reference",
            end_tokens=[each for end in ends if end is not None for each in np.ravel(end)],
            **sampling,
        )

    def _spell(self, token: int) -> str:
        if self.tokenizer is None:
            return f" {token}"
        # Some tokenizers drop the space that a text begins with.
        before = self.tokenizer.encode("a", add_special_tokens=False)
        text = self.tokenizer.decode([*before, token], clean_up_tokenization_spaces=False)
        return str(text[len(self.tokenizer.decode(before)) :])

    @cached_property
    def _pieces(self) -> list[str]:
        before = self.tokenizer.encode("a", add_special_tokens=False)
        pairs = [[*before, token] for token in range(len(self.tokenizer))]
        texts = self.tokenizer.batch_decode(pairs, clean_up_tokenization_spaces=False)
        skipped = len(self.tokenizer.decode(before))
        return [text[skipped:] for text in texts]

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Of tokens that are spelled alike, a byte comes first and the usual one last."""
        spelled = {piece: token for token, piece in enumerate(self._pieces)}
        whole = {piece: token for piece, token in spelled.items() if _NO_LETTER not in piece}
        return dict(self.tokenizer.get_vocab()) | whole

    @cached_property
    def _unspelled(self) -> Ids:
        """The tokens that their text does not name, such as the parts of a letter."""
        return [token for token, piece in enumerate(self._pieces) if self._ids.get(piece) != token]

    def _read_prompt(self, prompt: str | None, is_chat: bool) -> Ids:
        if prompt is None or self.tokenizer is None:
            raise Error(
                f"{self.name} cannot score a completion without its prompt, or text without a "
                "tokenizer. Give each record its 'prompt' or 'messages'."
            )
        if not is_chat:
            return list(self.tokenizer.encode(prompt) or [self.model.config.bos_token_id])
        return list(
            self.tokenizer.apply_chat_template(
                json.loads(prompt), add_generation_prompt=True, return_dict=False
            )
        )

    def _tokenize(
        self, ids: Ids, pieces: list[str], text: str | None, stops: list[str]
    ) -> tuple[Ids, Ids]:
        """The ids as far as they are known, and the tokens that the record would not have shown."""
        unrecorded: Ids = []
        if self.tokenizer is None:
            return ids, unrecorded
        for stop in filter(None, stops):
            if stop not in self._stopping:
                pieces_of = enumerate(self._pieces)
                self._stopping[stop] = [token for token, it in pieces_of if stop[0] in it]
            unrecorded += self._stopping[stop]
        if not pieces and ids:
            return ids, unrecorded
        unrecorded += self._unspelled
        if not pieces:
            text = (text or "").partition(_NO_LETTER)[0]
            return list(self.tokenizer.encode(text, add_special_tokens=False)), unrecorded
        known: Ids = []
        for i, piece in enumerate(pieces):
            token = self._ids.get(piece)
            # Servers join the parts of a letter, under the id of the last.
            if ids and ids[i] in self.end_tokens:
                token = ids[i]
            elif token is None or (ids and token != ids[i]):
                if piece.isascii() and piece and not piece.startswith(("bytes:", "\\x")):
                    raise Error(
                        f"{piece!r} is not a token of {self.name}, or has another id there. "
                        "Check that both use one tokenizer."
                    )
                break
            known.append(token)
        return known, unrecorded

    def _logits(self, completions: list[tuple[Ids, Ids]], max_bytes: int) -> Iterator[Logits]:
        config = self.model.config.get_text_config()
        most_rows = max(max_bytes // (_BYTES_PER_LOGIT * config.vocab_size), 1)
        longest = max(len(prompt) + len(tokens) for prompt, tokens in completions) - 1
        greatest = max(max(prompt + tokens) for prompt, tokens in completions)
        if longest > getattr(config, "max_position_embeddings", longest):
            raise Error(f"a sequence of {longest + 1} tokens is longer than {self.name} can read.")
        if greatest >= config.vocab_size:
            raise Error(f"{self.name} has no token {greatest}. Check that both use one tokenizer.")
        was_training = self.model.training
        self.model.eval()
        try:
            batch: list[tuple[Ids, Ids]] = []
            for each in completions:
                width = max(len(prompt) + len(tokens) for prompt, tokens in [*batch, each])
                rows = width - min(len(prompt) for prompt, _ in [*batch, each])
                if batch and len(batch) >= min(most_rows // rows, _MOST_TOKENS_IN_A_BATCH // width):
                    yield from self._batch_logits(batch, most_rows)
                    batch = []
                batch.append(each)
            yield from self._batch_logits(batch, most_rows)
        finally:
            self.model.train(was_training)

    def _batch_logits(self, batch: list[tuple[Ids, Ids]], most_rows: int) -> Iterator[Logits]:
        """Only a batch of one may have more rows than fit, and it is then read piece by piece."""
        import torch

        read = [torch.tensor((prompt + tokens)[:-1]) for prompt, tokens in batch]
        # No token attends to the padding after it.
        inputs = torch.nn.utils.rnn.pad_sequence(read, batch_first=True).to(self.model.device)
        width, done = inputs.shape[1], 0
        past: dict[str, Any] = {}
        # transformers has renamed it.
        cache = (
            "cache" if "cache" in signature(self.model.forward).parameters else "past_key_values"
        )
        for start in range(min(len(prompt) for prompt, _ in batch) - 1, width, most_rows):
            end = min(start + most_rows, width)
            with torch.inference_mode():
                output = self.model(
                    inputs[:, done:end],
                    attention_mask=torch.ones_like(inputs[:, :end]),
                    use_cache=end < width or done > 0,
                    logits_to_keep=end - start,
                    **past,
                )
            past, done = {cache: output[cache]} if end < width else {}, end
            for (prompt, _), own, rows in zip(batch, read, output.logits, strict=True):
                kept = rows[start - end :][max(len(prompt) - 1 - start, 0) : len(own) - start]
                yield _as_floats(kept)


def from_text(text: str) -> LanguageModel:
    """From "hf:NAME", with any settings after it, as in "hf:gpt2,temperature=0.7,top_k=50"."""
    name, *settings = text.removeprefix("hf:").split(",")
    pairs = (each.replace(" ", "").partition("=") for each in settings)
    sampling: Any = {key.replace("-", "_"): json.loads(value.lower()) for key, _, value in pairs}
    return LanguageModel(name, **sampling)
