"""Endpoint seats, against a loopback server that plays back scripted responses."""

import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from runner.judge_support import claim, wait_until

from evalarc_report.errors import InputError
from evalarc_report.runner.endpoint_seat import LONGEST_WAIT, wait_before_retry

pytest.importorskip("openai")

KEY = "synthetic-key-0123456789"
SLOW = (200, None)


def completion(content='{"passed": true}', model="served-2", finish="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return 200, json.dumps({"model": model, "choices": [choice]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        script = self.server.script
        status, text = script.pop(0) if len(script) > 1 else script[0]
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Set-Cookie", "session=1")
        self.end_headers()
        with suppress(OSError):
            while text is None and not self.server.closing.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write((text or "").encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("SEAT_PASS", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.closing = [completion()], [], threading.Event()
        server.seat = {
            "base_url": f"http://127.0.0.1:{server.server_port}/v1",
            "api_key_env": "SEAT_PASS",
            "prompt": "{{ claim }} at {{ address }}\n{{ lines }}",
            "retries": 2,
            "backoff": 0.001,
        }
        project.write_seats(server.seat)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_each_repeat_is_a_fresh_request_that_holds_only_the_case(project, server):
    project.write_cases(claim(claim="{{ 7 * 7 }} <b>", finder="linter"))
    project.write_seats({**server.seat, "parameters.temperature": 0.5})
    project.judge(repeats=3, concurrency=1)
    message = {"role": "user", "content": "{{ 7 * 7 }} <b> at a.py:3\n    f = open(p)\n"}
    assert len(server.requests) == 3
    for path, headers, body in server.requests:
        assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert body == {"model": "m", "messages": [message], "temperature": 0.5}
        assert "Cookie" not in headers


def test_the_model_is_the_one_that_the_server_names(project, server):
    server.script = [completion(), (400, "no"), completion(model=None)]
    result = project.judge(repeats=3, concurrency=1)
    models = [
        (r["judge_model"], r["model_source"], r["configured_model"]) for r in project.judgments
    ]
    assert models == [("served-2", "server", "m"), (None, None, "m"), ("m", "config", "m")]
    assert "model_changed" in [notice.code for notice in result.warnings]


def test_429_and_500_are_tried_again(project, server):
    server.script = [(429, "slow down"), (500, "oops"), completion()]
    project.judge()
    assert ([row["passed"] for row in project.judgments], len(server.requests)) == ([True], 3)


@pytest.mark.parametrize(
    ("response", "reason", "requests"),
    [
        ((429, "slow down"), "HTTP 429 after 3 tries: slow down", 3),
        ((500, "oops"), "HTTP 500 after 3 tries: oops", 3),
        ((404, "no such model"), "HTTP 404 after 1 try", 1),
        ((200, "<html>"), "not a chat completion", 1),
        ((200, '{"choices": []}'), "not a chat completion", 1),
        ((200, "[1]"), "not a chat completion", 1),
        (completion(None), "not a chat completion", 1),
        (completion("I would reject this."), "not one JSON object", 1),
        (completion('{"passed": fa', finish="length"), "cut off at the token limit", 1),
    ],
)
def test_a_failed_call_is_an_error_and_not_a_reject(project, server, response, reason, requests):
    server.script = [response]
    project.judge()
    (row,) = project.judgments
    assert reason in row["error"]
    assert (row["passed"], row["judge_model"], len(server.requests)) == (None, None, requests)


def test_a_response_that_trickles_for_ever_times_out(project, server):
    server.script = [SLOW]
    project.judge(timeout=0.5)
    assert project.judgments[0]["error"] == "the request timed out after 0.5 s"


def test_a_kill_abandons_requests_in_flight_and_records_none(project, server):
    server.script = [SLOW]
    command = project.command("--repeats", "8", "--concurrency", "8", "--timeout", "9999")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(lambda: len(server.requests) == 8 or run.poll() is not None)
        finally:
            run.terminate()
        said = run.communicate()[1]
    assert (run.returncode, len(server.requests), said.count("\n")) == (130, 8, 1), said
    assert not (project.output / "judgments.jsonl").exists()


def test_a_server_that_is_gone_is_an_error(project, server):
    server.shutdown()
    server.server_close()
    project.judge()
    assert project.judgments[0]["error"].startswith("the connection failed")


def test_a_key_that_the_server_echoes_is_not_saved_or_shown(project, server):
    echo = completion(json.dumps({"passed": True, "explanation": KEY}))
    server.script = [(401, f"bad key {KEY[:15]}***"), (400, "x" * 485 + KEY), echo, completion(KEY)]
    result = project.judge(repeats=4, concurrency=1)
    assert len(project.judgments) == 4
    assert KEY[:12] not in project.everything_saved + result.model_dump_json()


def test_a_seat_without_a_key_does_not_borrow_the_default_one(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    del server.seat["api_key_env"]
    project.write_seats(server.seat)
    project.judge()
    assert KEY not in str(server.requests[0][1])


def test_a_missing_key_stops_a_run_but_not_a_dry_run(project, server, monkeypatch):
    monkeypatch.delenv("SEAT_PASS")
    assert project.judge(dry_run=True).calls == 1
    with pytest.raises(InputError, match="SEAT_PASS is not set"):
        project.judge()
    assert server.requests == []


def test_a_prompt_that_fails_on_any_case_stops_before_the_first_call(project, server):
    project.write_cases(claim("c1"), claim("c2", address=None))
    with pytest.raises(InputError, match=r"case 'c2' .*'address' is undefined"):
        project.judge()
    assert server.requests == []


def test_the_wait_doubles_obeys_retry_after_and_is_capped():
    assert 1 <= wait_before_retry(1, 1, "") <= 1.25
    assert 4 <= wait_before_retry(3, 1, "soon") <= 5
    assert 4 <= wait_before_retry(3, 1, "nan") <= 5
    assert wait_before_retry(1, 1, "30") == 30
    assert wait_before_retry(1, 1, "86400") == LONGEST_WAIT
