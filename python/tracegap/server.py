"""A sampler for a server that speaks OpenAI's API for completions or for chat."""

import json
import os
import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np

from tracegap._core import Log
from tracegap._recordings import log_of
from tracegap.errors import Error
from tracegap.sampler import Sampler

#: Text, the ids of its tokens, or a chat's messages.
Prompt = str | Sequence[int] | Sequence[Mapping[str, Any]]

# Those that the API's own clients try again.
_PASSING_FAULTS = (408, 409, 429, *range(500, 600))
# llama.cpp fails on a completion that is not valid UTF-8, however often it is asked with that seed.
# Leaving out so few moves a chance by less than rounding may.
_LOST_ANYWAY = 2
_LOST_SHARE = 0.005
_SHOWN_LETTERS = 300
_SECONDS_BETWEEN_ASKING = 0.05
# A shorter one is a stand-in such as "EMPTY", and may be a word of the text.
_SHORTEST_KEY = 8


class Server(Sampler):
    """Draws completions of prompts that it picks at random, from the API at `url`.

    `url` is the part before "/completions", such as "http://localhost:8080/v1". Other keywords,
    such as `temperature`, go into each request, and None takes one out. `records` holds all that
    was drawn, and each is also added to the file `save` as it comes. `lost` holds the few requests
    that the server failed on, in whose place others were drawn.
    """

    def __init__(
        self,
        url: str,
        prompts: Sequence[Prompt],
        *,
        model: str | None = None,
        api_key: str | None = None,
        save: str | os.PathLike[str] | None = None,
        max_tokens: int = 32,
        concurrency: int = 4,
        retries: int = 5,
        timeout: float = 120,
        **parameters: Any,
    ) -> None:
        try:
            import urllib3
        except ImportError as error:
            raise Error(f"a Server needs: pip install urllib3 ({error})") from error
        address = urllib3.util.parse_url(url)
        if address.scheme not in ("http", "https") or address.auth or address.query:
            raise Error("url must be like http://localhost:8080/v1. Give any key as api_key.")
        if isinstance(prompts, str) or not len(prompts):
            raise Error("prompts must be a list of one or more prompts.")
        if parameters.keys() & {"seed", "n", "stream", "best_of", "echo"}:
            raise Error("each request must draw one whole, new completion, so leave out seed, n, "
                        "stream, best_of and echo.")  # fmt: skip
        super().__init__(self.draw_log, name=model or address.netloc)
        self.records: list[dict[str, Any]] = []
        self.lost: list[dict[str, Any]] = []
        self._url = url.rstrip("/")
        self._prompts = list(prompts)
        self._parameters = {"model": model, "max_tokens": max_tokens, **parameters}
        self._save = save
        self._saving = threading.Lock()
        self._concurrency = concurrency
        # The key comes from nowhere else, since the address may be anyone's.
        key = (api_key or "").strip()
        is_secret = len(key) >= _SHORTEST_KEY
        self._hide: Callable[[str], str] = lambda it: it.replace(key, "[key]") if is_secret else it
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            maxsize=concurrency,
            timeout=timeout,
            retries=urllib3.Retry(
                retries,
                allowed_methods=None,
                status_forcelist=_PASSING_FAULTS,
                backoff_factor=0.25,
                raise_on_status=False,
            ),
        )

    def _can_lose(self, request: dict[str, Any]) -> bool:
        with self._saving:
            if not self.records or len(self.lost) >= _LOST_ANYWAY + _LOST_SHARE * len(self.records):
                return False
            self.lost.append(request)
            return True

    def _complete(self, prompt: Prompt) -> dict[str, Any]:
        is_chat = len(prompt) > 0 and isinstance(prompt[0], Mapping)
        asked = (
            {"messages": prompt, "logprobs": True} if is_chat else {"prompt": prompt, "logprobs": 1}
        )
        # Each run draws afresh, so that a file that several have added to holds no copies.
        request = {**asked, "seed": secrets.randbits(31), **self._parameters}
        request = {name: value for name, value in request.items() if value is not None}
        url = self._url + ("/chat/completions" if is_chat else "/completions")
        try:
            reply = self._pool.request("POST", url, json=request, redirect=False)
            text = self._hide(reply.data.decode(errors="replace"))
            response = json.loads(text) if reply.status == HTTPStatus.OK else None
        except Exception as error:
            fault = self._hide(str(error))
            raise Error(f"{url} gave no answer ({fault}). Check the address.") from None
        if reply.status == HTTPStatus.INTERNAL_SERVER_ERROR and self._can_lose(request):
            return self._complete(prompt)
        if not isinstance(response, dict) or len(response.get("choices") or ()) != 1:
            raise Error(
                f"{url} gave status {reply.status} and no completion: {text[:_SHOWN_LETTERS]}"
            )
        record = {"request": request, "response": response}
        with self._saving:
            self.records.append(record)
            if self._save is not None:
                with Path(self._save).open("a", encoding="utf-8") as file:
                    file.write(json.dumps(record) + "\n")
        return record

    def draw_log(self, count: int, seed: int, goes_on: Callable[[], bool] = lambda: True) -> Log:
        """A round of requests counts whole or not at all, since short completions come sooner."""
        rng = np.random.default_rng(seed)
        drawn: list[dict[str, Any]] = []
        threads = ThreadPoolExecutor(self._concurrency)
        try:
            while len(drawn) < count and (not drawn or goes_on()):
                size = min(self._concurrency, count - len(drawn))
                picks = rng.integers(len(self._prompts), size=size)
                asked = [threads.submit(self._complete, self._prompts[i]) for i in picks]
                while wait(asked, _SECONDS_BETWEEN_ASKING).not_done and goes_on():
                    pass
                if not all(each.done() for each in asked):
                    break
                drawn += [each.result() for each in asked]
        finally:
            threads.shutdown(wait=False)
        if not drawn:
            raise Error(f"the run ended before {self.name} had answered. Raise `time_limit`.")
        return log_of(drawn, self.name, {})
