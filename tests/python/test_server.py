import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import made_up_lm as lm
import pytest

import tracegap

KEY = "sk-not-a-real-key"
PROMPTS = [[7, 10]]


@pytest.fixture
def api():
    """A server on loopback. It gives the statuses in `faults` first, and then completions."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], request))
            status = server.faults.pop(0) if server.faults else 200
            [record] = lm.sample(1, len(server.requests), length=request["max_tokens"], top_k=8)
            reply = {"choices": [{"token_ids": record["tokens"], "finish_reason": "length"}]}
            if status != 200:
                reply = {"error": {"message": f"No luck with {self.headers['Authorization']}"}}
            if status is None:
                server.has_ended.wait(60)
                return
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.has_ended = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.has_ended.set()
        server.shutdown()


def test_a_server_is_sampled_and_what_it_drew_is_saved(api, tmp_path):
    api.faults = [429, 503]
    saved = tmp_path / "drawn.jsonl"
    server = tracegap.Server(
        api.url, PROMPTS, model="m", api_key=KEY, save=saved, top_p=1, concurrency=1
    )
    result = tracegap.compare(
        tracegap.Scorer(lm.logits), server, episodes=30, report=tmp_path / "page.html"
    )
    assert result.causes[0].text == "It samples as it would with top-k 8."
    assert len(api.requests) == 32
    path, key, request = api.requests[-1]
    assert (path, key) == ("/v1/completions", f"Bearer {KEY}")
    assert request | {"seed": 0} == {
        "model": "m",
        "prompt": [7, 10],
        "max_tokens": 32,
        "logprobs": 1,
        "top_p": 1,
        "seed": 0,
    }
    assert len({each[2]["seed"] for each in api.requests}) == 30
    assert tracegap.compare(tracegap.Scorer(lm.logits, top_k=8), saved).steps == 30 * 32
    assert KEY not in "".join(
        [repr(result), repr(vars(server)), *(it.read_text() for it in tmp_path.iterdir())]
    )


def test_a_chat_goes_to_its_own_path_and_no_key_is_taken_from_the_environment(api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    chat = [{"role": "user", "content": "Hi"}]
    tracegap.Server(api.url, [chat]).draw_log(1, 0)
    [(path, key, request)] = api.requests
    assert (path, key, request["messages"], request["logprobs"]) == (
        "/v1/chat/completions",
        None,
        chat,
        True,
    )


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (400, 1), (307, 1), (500, 2)])
def test_an_error_gives_its_status_and_not_the_key(api, status, tries):
    api.faults = [status] * 9
    server = tracegap.Server(api.url, PROMPTS, api_key=KEY, retries=1, concurrency=1)
    with pytest.raises(tracegap.Error, match=rf"status {status}.*No luck with Bearer \[key\]"):
        tracegap.compare(tracegap.Scorer(lm.logits), server)
    assert len(api.requests) == tries


def test_a_few_completions_that_a_server_fails_on_are_drawn_anew(api):
    api.faults = [200, 500, 500]
    server = tracegap.Server(api.url, PROMPTS, retries=1, concurrency=1)
    result = tracegap.compare(tracegap.Scorer(lm.logits, top_k=8), server, episodes=30)
    assert (result.verdict, len(server.records)) == ("undetected", 30)
    assert server.lost == [api.requests[1][2]]
    api.faults = [500, 500, 200] * 10
    with pytest.raises(tracegap.Error, match="status 500"):
        server.draw_log(10, 0)


def test_a_server_that_hangs_is_left_at_the_time_limit(api):
    api.faults = [200] * 10 + [None]
    server = tracegap.Server(api.url, PROMPTS, concurrency=1, retries=0)
    result = tracegap.compare(tracegap.Scorer(lm.logits, top_k=8), server, time_limit=2)
    assert (result.stopped, len(server.records)) == ("time-limit", 10)


def test_a_late_failure_keeps_what_was_drawn_and_is_no_pass(api):
    api.faults = [200] * 10 + [400]
    server = tracegap.Server(api.url, PROMPTS, concurrency=1)
    with pytest.raises(tracegap.SimulatorError, match="status 400") as caught:
        tracegap.compare(tracegap.Scorer(lm.logits, top_k=8), server)
    assert (caught.value.result.verdict, len(server.records)) == ("undecided", 10)
